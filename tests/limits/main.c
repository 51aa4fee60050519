/* Tests that what is past a limit is refused cheaply, and that what is within it works.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <sys/resource.h>
#include <time.h>

#include "cost.h"

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* ASan slows all work, and holds on to freed memory. */
#if defined __SANITIZE_ADDRESS__ || __has_feature(address_sanitizer)
#define SLACK 4
#else
#define SLACK 1
#endif

char *repeat (const char *start, const char *middle, guint times, const char *end)
{
  GString *text = g_string_new (start);

  for (guint i = 1; i <= times; i++) {
    for (const char *p = middle; *p; p++) {
      if (*p == '#')
        g_string_append_printf (text, "%u", i);
      else
        g_string_append_c (text, *p);
    }
  }
  return g_string_free (g_string_append (text, end), FALSE);
}

double get_seconds (void)
{
  return (double) clock () / CLOCKS_PER_SEC;
}

void check_cost (const Case *c, double start, double most_seconds, guint most_mebibytes)
{
  double seconds = get_seconds () - start;
  struct rusage usage;

  getrusage (RUSAGE_SELF, &usage);
  g_test_message ("%.40s: %.3f s, at most %ld MiB", c->chain, seconds, usage.ru_maxrss >> 10);
  if (seconds > SLACK * most_seconds || usage.ru_maxrss >> 10 > SLACK * most_mebibytes)
    fail_case (c, "it takes more than %g s or %u MiB", most_seconds, most_mebibytes);
}

void check_quick_refusal (const Case *c, const char *path, FkError code, const char *pattern)
{
  double start = get_seconds ();
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain =
      path ? fk_chain_new_from_file (path, &error) : fk_chain_new (c->chain, &error);
  FkShape input = parse_shape (c->input), constraint = parse_shape (c->output);

  if (chain)
    fk_kernel_free (
        fk_kernel_new (chain, get_portable_device (), &input, 1, &constraint, 1, &error));
  check_refusal_message (c, error, pattern);
  if (error && error->code != (gint) code)
    fail_case (c, "the error's code is %d: %s", error->code, error->message);
  check_cost (c, start, 1, 256);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  /* These come first, because the peak of memory is that of the whole process. */
  add_chain_refusals ();
  add_file_refusals ();
  add_accepted_tests ();
  add_worst_cases ();
  return g_test_run ();
}
