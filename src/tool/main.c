/* fkc: the compiler on the command line.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <locale.h>
#include <stdio.h>

#include "outputs.h"

static const FkcCommand *const commands[] = {
  &fkc_ops,
  &fkc_formats,
  &fkc_backends,
  &fkc_explain,
  &fkc_emit,
  &fkc_run,
};

static void print_help (FILE *stream)
{
  fprintf (stream,
      "Usage: fkc COMMAND [ARGUMENT...]\n\n"
      "Compiles chains of image ops, such as 'resize:640x360|div:255|write:chw', into fused "
      "kernels.\n\nCommands:\n");
  for (guint i = 0; i < G_N_ELEMENTS (commands); i++)
    fprintf (stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
  fprintf (stream,
      "\n\"fkc COMMAND --help\" lists a command's options, and \"fkc --version\" prints the "
      "version.\n");
}

static const FkcCommand *find_command (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (commands); i++)
    if (g_str_equal (commands[i]->name, name))
      return commands[i];
  return NULL;
}

int main (int argc, char **argv)
{
  fkc_outputs_hold_standard_streams ();
  /* Only for GLib's help texts. Numbers keep their point. */
  setlocale (LC_CTYPE, "");

  if (argc < 2) {
    print_help (stderr);
    return FKC_MISUSED;
  }
  gboolean wants_help = g_strv_contains ((const char *[]){ "--help", "-h", "help", NULL }, argv[1]);
  const FkcCommand *command = find_command (argv[wants_help && argc > 2 ? 2 : 1]);

  if (command && wants_help)
    return (int) fkc_command_run (command, 2, (char *[]){ argv[2], "--help", NULL });
  if (command)
    return (int) fkc_command_run (command, argc - 1, argv + 1);
  if (wants_help) {
    print_help (stdout);
  } else if (g_str_equal (argv[1], "--version")) {
    printf ("fkc %s\n", FKC_VERSION);
  } else {
    g_autofree char *name = fk_message_escape (argv[1], FALSE);
    fprintf (stderr, "fkc: unknown command \"%s\"\n", name);
    print_help (stderr);
    return FKC_MISUSED;
  }
  return FKC_DONE;
}
