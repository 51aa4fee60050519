/* fkc explain.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdio.h>
#include <string.h>

#include "request.h"

#define MAX_OP_COLUMNS 44

static gboolean is_for_cpu, wants_ir;

/* Returns: a text that is valid for the next three calls */
static const char *format_bytes (guint64 bytes)
{
  static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
  static char texts[4][32];
  static guint next;
  char *text = texts[next++ % G_N_ELEMENTS (texts)];
  double size = (double) bytes;
  guint unit = 0;

  for (; size >= 1000 && unit + 1 < G_N_ELEMENTS (units); unit++)
    size /= 1000;
  g_snprintf (text, sizeof *texts, "%.*f %s", unit ? 2 : 0, size, units[unit]);
  return text;
}

static void print_shape (const char *role, guint number, const char *tap, const FkShape *shape)
{
  g_autofree char *label = g_strdup_printf ("%s %u:", role, number);
  g_autofree char *text = fk_shape_print (shape);

  printf ("%-10s%s (%s)%s%s\n", label, text, format_bytes (fk_shape_get_bytes (shape)),
      tap ? ", the tap " : "", tap ? tap : "");
}

static void print_ends (const FkcRequest *request, const FkExplanation *explanation)
{
  g_autofree char *text = fk_chain_print (request->chain);

  printf ("%-10s%s\n", "chain:", *text ? text : "(empty)");
  for (guint i = 0; i < request->n_inputs; i++)
    print_shape ("input", i, NULL, &request->inputs[i]);
  for (guint i = 0; i < request->n_outputs; i++)
    print_shape ("output", i, fk_chain_get_tap_name (request->chain, i),
        fk_explanation_get_output (explanation, i));
}

static char *label_op (const FkOpReport *op)
{
  if (op->input >= 0)
    return g_strdup_printf ("in%d: %s", op->input, op->text);
  return op->tap ? g_strdup_printf ("%s: %s", op->tap, op->text) : g_strdup (op->text);
}

static void print_ops (const FkExplanation *explanation)
{
  static const char row[] = "%-*s  %-18s %-9s %-12s %10s\n";
  const FkOpReport *op;
  int columns = 2;

  for (guint i = 0; (op = fk_explanation_get_op (explanation, i)); i++) {
    g_autofree char *label = label_op (op);
    columns = (int) CLAMP (strlen (label), (gsize) columns, MAX_OP_COLUMNS);
  }
  printf ("\n");
  printf (row, columns, "op", "size", "channels", "type", "unfused");
  for (guint i = 0; (op = fk_explanation_get_op (explanation, i)); i++) {
    g_autofree char *label = label_op (op), *channels = g_strdup_printf ("%u", op->channels);
    g_autofree char *size = op->items > 1
        ? g_strdup_printf ("%u of %ux%u", op->items, op->width, op->height)
        : g_strdup_printf ("%ux%u", op->width, op->height);
    printf (row, columns, label, size, channels, op->type,
        op->unfused_bytes ? format_bytes (op->unfused_bytes) : "-");
  }
}

/* Tiles take no trip through memory, so they have no bytes to show. */
static void print_buffers (const char *verb, const char *names, guint64 bytes)
{
  printf ("%s %s", verb, names);
  if (bytes > 0)
    printf (" (%s%s)", format_bytes (bytes), strchr (names, ',') ? " in all" : "");
}

static void print_passes (const FkExplanation *explanation)
{
  const FkPassReport *pass;
  guint counts[2] = { 0 }, phase = 0;

  printf ("\n");
  for (guint i = 0; (pass = fk_explanation_get_pass (explanation, i)); i++) {
    counts[pass->is_setup] += phase == 0;
    printf ("%spass %u", pass->is_setup ? "setup " : "", counts[pass->is_setup]);
    if (pass->tile_width > 0)
      printf (", phase %u", ++phase);
    print_buffers (": reads", pass->reads, pass->read_bytes);
    print_buffers (", writes", pass->writes, pass->written_bytes);
    if (*pass->ops)
      printf ("\n  ops: %s", pass->ops);
    printf ("\n  grid %ux%ux%u in cells of %ux%u, %u instructions a cell\n", pass->width,
        pass->height, pass->items, pass->cell_width, pass->cell_height, pass->instructions);
    printf ("  storage: %s%s%s", pass->storage, pass->type ? " of " : "", pass->type ?: "");
    if (pass->tile_width > 0)
      printf (", computed %ux%u at a time", pass->tile_width, pass->tile_height);
    if (pass->n_slices > 0)
      printf (", in %zu slices", pass->n_slices);
    printf ("\n%s", pass->ir ? pass->ir : "");
    phase = g_str_equal (pass->storage, "tile") ? phase : 0;
  }

  guint64 fused = fk_explanation_get_fused_bytes (explanation);
  guint64 unfused = fk_explanation_get_unfused_bytes (explanation);
  printf ("\npasses: %u, planned for a %s\n", counts[FALSE], is_for_cpu ? "CPU" : "GPU");
  printf ("bytes moved fused:   %12" G_GUINT64_FORMAT " (%s)\n", fused, format_bytes (fused));
  printf ("bytes moved unfused: %12" G_GUINT64_FORMAT " (%s), %.1f times as many\n", unfused,
      format_bytes (unfused), (double) unfused / (double) MAX (fused, 1));
}

static gboolean explain (char **words, GError **error)
{
  g_autoptr (FkcRequest) request = fkc_request_new (words[0], error);
  if (!request)
    return FALSE;

  FkExplainFlags flags =
      (is_for_cpu ? FK_EXPLAIN_FOR_CPU : 0) | (wants_ir ? FK_EXPLAIN_WITH_IR : 0);
  gboolean has_values = fk_chain_check_params (request->chain, request->params, NULL);
  g_autoptr (FkExplanation) explanation =
      fk_chain_explain_with_params (request->chain, request->inputs, request->n_inputs,
          request->outputs, request->n_outputs, has_values ? request->params : NULL, flags, error);
  if (!explanation)
    return FALSE;

  fkc_warn (fk_explanation_get_warnings (explanation));
  print_ends (request, explanation);
  print_ops (explanation);
  print_passes (explanation);
  return TRUE;
}

static const GOptionEntry entries[] = {
  { "cpu", 0, 0, G_OPTION_ARG_NONE, &is_for_cpu, "Plan for a CPU, and not for a GPU" },
  { "ir", 0, 0, G_OPTION_ARG_NONE, &wants_ir, "List each pass's instructions" },
  { NULL },
};

const FkcCommand fkc_explain = { "explain", "CHAIN --in SHAPE",
  "Show each op's result, the passes, and the bytes moved", 1, 1, { fkc_request_options, entries },
  explain };
