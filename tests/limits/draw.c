/* Draws each op's arguments from the extremes that its parameters allow.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw.h"

#include <string.h>

#include "cost.h"

#define MOST_TRIES 2000
#define PICK(...) pick (rand, (const char *const[]){ __VA_ARGS__, NULL })

static const char *pick (GRand *rand, const char *const *words)
{
  return words[g_rand_int_range (rand, 0, (gint32) g_strv_length ((char **) words))];
}

/* repeat() puts another number for # each time, so that no two passes share their code. */
static char *draw_value (GRand *rand, const FkOpParameter *parameter)
{
  const char *form = parameter->form ?: "";

  if (parameter->choices)
    return g_strdup (pick (rand, parameter->choices));
  if (strstr (form, "odd"))
    return g_strdup (PICK ("255", "255", "39", "9", "255x1", "1x255", "3"));
  if (strstr (form, "WxH"))
    return g_strdup (PICK ("32768x32768", "32768x#", "#x#", "2#x999", "8x8", "8191x8191"));
  if (strstr (form, "true"))
    return g_strdup (PICK ("true", "false"));
  if (strstr (form, "expressions"))
    return g_strdup (PICK ("sample(y,x+#)", "at(#,1)+at(1,#)+at(-#,0)", "sin(v)^t+atan2(v,#)",
        "std(v-mean(v+maximum(v-sum(#*v))))", "prev+last*#"));
  if (parameter->can_be_live && g_rand_boolean (rand))
    return g_strdup (PICK ("@a", "@a*1.#"));
  if (parameter->least < parameter->most && g_rand_boolean (rand))
    return g_strdup_printf ("%.0f", parameter->most);
  return g_strdup (strstr (form, "whole") ? PICK ("1", "5", "#") : PICK ("0.#", "1.#", "#"));
}

/* Lists and files are too particular to draw, so the op's example stands in for those. */
static char *draw_call (GRand *rand, const FkOpDescription *op)
{
  GString *call = g_string_new (op->name);
  FkOpParameter parameter;
  gboolean is_example = g_rand_int_range (rand, 0, 4) == 0;

  if (is_example)
    g_string_assign (call, op->example);
  for (guint i = 0; !strchr (call->str, '|') && fk_op_get_parameter (op, i, &parameter); i++) {
    g_autofree char *value = draw_value (rand, &parameter);
    if (g_rand_int_range (rand, 0, 3) == 0 || (parameter.is_required && !is_example))
      g_string_append_printf (
          call, "%c%s=%s", strchr (call->str, ':') ? ',' : ':', parameter.name, value);
  }
  return g_string_free (g_string_append_c (call, '|'), FALSE);
}

static const FkOpDescription *draw_op (GRand *rand)
{
  gint32 count = 0;
  while (fk_op_get ((guint) count))
    count++;
  return fk_op_get ((guint) g_rand_int_range (rand, 0, count));
}

static gboolean query (const Drawn *drawn, guint times, GError **error)
{
  g_autofree char *text = repeat (drawn->start, drawn->middle, times, drawn->end);
  g_autoptr (FkChain) chain = fk_chain_new (text, error);
  const FkShape input = parse_shape (drawn->input);
  FkResult results[FK_MAX_OUTPUTS];

  return chain &&
      fk_chain_query (chain, &input, 1, NULL, results, fk_chain_count_outputs (chain), error);
}

gboolean drawn_is_accepted (const Drawn *drawn, guint times)
{
  return query (drawn, times, NULL);
}

/* After some tries the op goes to either end, since a read, a write or a batch cannot repeat. */
static Drawn *draw_once (GRand *rand, const FkOpDescription *op, gboolean may_be_single)
{
  g_autofree char *call = draw_call (rand, op);
  g_autofree char *other = draw_call (rand, draw_op (rand));
  gint32 place = may_be_single ? g_rand_int_range (rand, 0, 3) : 1;
  Drawn *drawn = g_new0 (Drawn, 1);

  drawn->start = g_strdup (place == 0 ? call : "");
  drawn->middle =
      g_strconcat (place == 1 ? call : "", place != 1 || g_rand_boolean (rand) ? other : "", NULL);
  drawn->end = g_strconcat (place == 2 ? call : "", PICK ("", "write:chw", "resize:8x8"), NULL);
  drawn->input = PICK ("NV12 1920x1080", "RGB 1920x1080", "RGBA 3840x2160",
      "I420 721x481 interlaced", "P010_10LE 3840x2160 bt2020 pq", "GRAY8 64x64", "rggb 1920x1080");

  guint n_ops = 0, bytes = 0;
  for (const char *c = drawn->middle; *c; c++) {
    n_ops += *c == '|';
    bytes += *c == '#' ? 4 : 1;
  }
  drawn->most_times =
      MIN ((FK_MAX_OPS - 16) / MAX (n_ops, 1), (FK_MAX_CHAIN_BYTES - 512) / MAX (bytes, 1));
  return drawn;
}

Drawn *draw_chain (const FkOpDescription *op, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);

  for (guint tries = 0; tries < MOST_TRIES; tries++) {
    g_autoptr (Drawn) drawn = draw_once (rand, op, tries > 100);
    if (drawn_is_accepted (drawn, 2))
      return g_steal_pointer (&drawn);
  }
  g_error ("no legal chain was drawn for \"%s\"", op->name);
}

void drawn_free (Drawn *drawn)
{
  g_free (drawn->start);
  g_free (drawn->middle);
  g_free (drawn->end);
  g_free (drawn);
}
