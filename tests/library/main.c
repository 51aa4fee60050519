/* Tests of what only the library offers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "library.h"

FkChain *parse_chain (const char *text)
{
  g_autoptr (GError) error = NULL;
  FkChain *chain = fk_chain_new (text, &error);
  if (!chain)
    g_error ("%s: %s", text, error->message);
  return chain;
}

FkShape parse_shape (const char *text)
{
  g_autoptr (GError) error = NULL;
  FkShape shape = { 0 };
  fk_shape_parse (text, &shape, &error);
  g_assert_no_error (error);
  return shape;
}

FkStats get_stats (FkDevice *device)
{
  FkStats stats;
  fk_device_get_stats (device, &stats);
  return stats;
}

void take_error (GError **error, FkError code, const char *words)
{
  if (!*error || !g_error_matches (*error, FK_ERROR, (gint) code) ||
      !strstr ((*error)->message, words))
    g_error ("wanted error %d with \"%s\", but got: %s", code, words,
        *error ? (*error)->message : "none");
  g_clear_error (error);
}

int main (int argc, char **argv)
{
  if (argc == 5 && g_str_equal (argv[1], "--exit"))
    play_exit_role (argv[2], argv[3], (guint) g_ascii_strtoull (argv[4], NULL, 10));
  g_test_init (&argc, &argv, NULL);
  add_text_tests ();
  add_builder_tests ();
  add_message_tests ();
  add_explain_tests ();
  add_array_tests ();
  add_program_tests ();
  add_promise_tests ();
  add_exit_tests ();
  return g_test_run ();
}
