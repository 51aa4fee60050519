/* Runs one command, and turns its outcome into a message and an exit status.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "command.h"

#include <errno.h>
#include <stdio.h>

void fkc_warn (const char *const *warnings)
{
  for (; *warnings; warnings++)
    fprintf (stderr, "fkc: warning: %s\n", *warnings);
}

static gboolean check_words (const FkcCommand *command, char **words, GError **error)
{
  guint count = g_strv_length (words);

  if (count < command->least_words)
    return fkc_misuse (error, "an argument is missing");
  if (count > command->most_words)
    return fkc_misuse (error, "\"%s\" is one argument too many", words[command->most_words]);
  return TRUE;
}

static gboolean flush_output (GError **error)
{
  if (fflush (stdout) == 0 && !ferror (stdout))
    return TRUE;
  return fkc_fail (error, FK_ERROR_FILE, "cannot write the output: %s", g_strerror (errno));
}

FkcStatus fkc_command_run (const FkcCommand *command, int argc, char **argv)
{
  g_autofree char *name = g_strconcat ("fkc ", command->name, NULL);
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) words = NULL;
  const GOptionEntry rest[] = {
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words, NULL, command->usage },
    { NULL },
  };

  g_set_prgname (name);
  g_option_context_set_summary (context, command->summary);
  g_option_context_set_description (context, "\"man fkc\" has more.");
  for (guint i = 0; i < G_N_ELEMENTS (command->options) && command->options[i]; i++)
    g_option_context_add_main_entries (context, command->options[i], NULL);
  g_option_context_add_main_entries (context, rest, NULL);

  gboolean is_parsed = g_option_context_parse (context, &argc, &argv, &error);
  if (!words)
    words = g_new0 (char *, 1);
  if (is_parsed && check_words (command, words, &error) && command->run (words, &error) &&
      flush_output (&error))
    return FKC_DONE;

  g_autofree char *message =
      fk_message_escape (error->message, g_error_matches (error, FK_ERROR, FK_ERROR_COMPILE));
  fprintf (stderr, "fkc: %s\n", message);
  if (error->domain != G_OPTION_ERROR)
    return FKC_REFUSED;
  fprintf (stderr, "Usage: %s %s\n\"%s --help\" lists the options.\n", name, command->usage, name);
  return FKC_MISUSED;
}
