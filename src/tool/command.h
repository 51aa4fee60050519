/* fkc's commands, and what they share: options, messages and exit statuses.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>

typedef enum {
  FKC_DONE,
  FKC_REFUSED, /* A chain, a file or a device. */
  FKC_MISUSED, /* The command line. */
} FkcStatus;

typedef struct {
  const char *name;
  const char *usage; /* What follows the name. */
  const char *summary;
  guint least_words, most_words; /* These count the arguments that are not options. */
  /* Optional. Adds the command's options, which are read before `run`. */
  void (*add_options) (GOptionContext *context);
  /* @words is ended by NULL. An error of G_OPTION_ERROR is wrong usage, and any other a refusal. */
  gboolean (*run) (char **words, GError **error);
} FkcCommand;

extern const FkcCommand fkc_ops, fkc_formats, fkc_backends, fkc_explain, fkc_emit, fkc_run;

/* Reads the options in @argv, which starts with the command's name, runs it and prints its error.
 */
FkcStatus fkc_command_run (const FkcCommand *command, int argc, char **argv);

/* Sets @error to wrong usage. Returns: FALSE */
gboolean fkc_misuse (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Prints each of @warnings, which is ended by NULL. */
void fkc_warn (const char *const *warnings);
