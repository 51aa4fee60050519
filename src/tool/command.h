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
  guint least_words, most_words;  /* These count the arguments that are not options. */
  const GOptionEntry *options[2]; /* These lists are optional, and are read before `run`. */
  /* @words is ended by NULL. An error of G_OPTION_ERROR is wrong usage, and any other a refusal. */
  gboolean (*run) (char **words, GError **error);
} FkcCommand;

extern const FkcCommand fkc_ops, fkc_formats, fkc_backends, fkc_explain, fkc_emit, fkc_run;

/* Reads the options in @argv, which starts with the command's name, runs it and prints its error.
 */
FkcStatus fkc_command_run (const FkcCommand *command, int argc, char **argv);

/* These set @error to wrong usage, or to the FkError @code, and give FALSE to return. */
#define fkc_misuse(error, ...) \
  (g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), FALSE)
#define fkc_fail(error, code, ...) (g_set_error (error, FK_ERROR, code, __VA_ARGS__), FALSE)

/* Prints each of @warnings, which is ended by NULL. */
void fkc_warn (const char *const *warnings);
