/* The remedy for a name that is not known.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/syntax.h"

#include <string.h>

#define MAX_NAME 48
#define MIN_PREFIX 3
/* In half edits, so that a shared start ranks between one slip and two. */
#define PREFIX_COST 3

static gboolean same_letter (char a, char b)
{
  return g_ascii_tolower (a) == g_ascii_tolower (b);
}

/* Returns: how many letters must be added, dropped, changed or swapped with their neighbour */
static guint count_edits (const char *a, guint n_a, const char *b, guint n_b)
{
  guint edits[MAX_NAME + 1][MAX_NAME + 1];

  for (guint i = 0; i <= n_a; i++) {
    for (guint j = 0; j <= n_b; j++) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      guint best = MIN (edits[i - 1][j], edits[i][j - 1]) + 1;
      best = MIN (best, edits[i - 1][j - 1] + !same_letter (a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && same_letter (a[i - 1], b[j - 2]) && same_letter (a[i - 2], b[j - 1]))
        best = MIN (best, edits[i - 2][j - 2] + 1);
      edits[i][j] = best;
    }
  }
  return edits[n_a][n_b];
}

/* Returns: how far @word is from @choice, or G_MAXUINT if it is no likely slip for it */
static guint measure_distance (const char *word, const char *choice)
{
  guint n_word = strnlen (word, MAX_NAME + 1), n_choice = strnlen (choice, MAX_NAME + 1);
  if (n_word > MAX_NAME || n_choice > MAX_NAME)
    return G_MAXUINT;

  guint shorter = MIN (n_word, n_choice), longer = MAX (n_word, n_choice);
  guint edits = count_edits (word, n_word, choice, n_choice);
  guint distance = edits <= longer / 3 && edits <= 2 ? 2 * edits : G_MAXUINT;

  if (shorter >= MIN_PREFIX && g_ascii_strncasecmp (word, choice, shorter) == 0)
    distance = MIN (distance, PREFIX_COST);
  return distance;
}

char *fk_suggest (const char *word, const char *const *choices)
{
  const char *closest = NULL;
  guint least = G_MAXUINT, n = 0;

  for (; choices[n]; n++) {
    guint distance = measure_distance (word, choices[n]);
    if (distance < least) {
      least = distance;
      closest = choices[n];
    }
  }
  if (closest)
    return g_strdup_printf ("did you mean \"%s\"?", closest);
  if (n == 0)
    return g_strdup ("leave it out");

  GString *remedy = g_string_new (n == 1 ? "use " : "use one of ");
  for (guint i = 0; i < n; i++) {
    if (i > 0)
      g_string_append (remedy, i + 1 < n ? ", " : " or ");
    g_string_append (remedy, choices[i]);
  }
  return g_string_free (remedy, FALSE);
}
