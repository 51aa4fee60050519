/* Keeps listings by the address of their body.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/trace.h"

#include "ir/tiling.h"

#define LOG_DOMAIN "fkfuse-ir"

struct FkTrace {
  GHashTable *histories; /* Each is an array of Step. */
};

typedef struct {
  const char *name;
  char *listing; /* This is NULL if the step has changed nothing. */
} Step;

static void clear_step (gpointer step)
{
  g_free (((Step *) step)->listing);
}

FkTrace *fk_trace_new (void)
{
  if (g_log_writer_default_would_drop (G_LOG_LEVEL_DEBUG, LOG_DOMAIN))
    return NULL;

  FkTrace *trace = g_new (FkTrace, 1);
  trace->histories = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  return trace;
}

void fk_trace_free (FkTrace *trace)
{
  if (trace)
    g_hash_table_unref (trace->histories);
  g_free (trace);
}

void fk_trace_begin (FkTrace *trace, const FkBody *body)
{
  if (trace)
    g_hash_table_remove (trace->histories, body);
}

static GArray *get_history (FkTrace *trace, const FkBody *body)
{
  GArray *steps = g_hash_table_lookup (trace->histories, body);

  if (!steps) {
    steps = g_array_new (FALSE, FALSE, sizeof (Step));
    g_array_set_clear_func (steps, clear_step);
    g_hash_table_insert (trace->histories, (gpointer) body, steps);
  }
  return steps;
}

void fk_trace_add (FkTrace *trace, const FkBody *body, const char *name, const FkIr *ir)
{
  if (!trace)
    return;

  GArray *steps = get_history (trace, body);
  Step step = { name, ir ? fk_ir_print (ir) : NULL };
  const char *last = NULL;

  for (guint i = steps->len; !last && i-- > 0;)
    last = g_array_index (steps, Step, i).listing;
  if (g_strcmp0 (step.listing, last) == 0)
    g_clear_pointer (&step.listing, g_free);
  g_array_append_val (steps, step);
}

static void log_body (FkTrace *trace, const FkBody *body, const char *kind, const char *place)
{
  fk_trace_add (trace, body, "tiling", body->ir);

  const GArray *steps = get_history (trace, body);
  for (guint i = 0; i < steps->len; i++) {
    const Step *step = &g_array_index (steps, Step, i);
    g_log (LOG_DOMAIN, G_LOG_LEVEL_DEBUG, "the %s body of %s, after %s:%s%s", kind, place,
        step->name, step->listing ? "\n" : " no change", step->listing ?: "");
  }
}

void fk_trace_log (FkTrace *trace, const GPtrArray *passes)
{
  for (guint i = 0; trace && i < passes->len; i++) {
    const FkPass *whole = passes->pdata[i];
    for (guint p = 0; p < fk_pass_count_phases (whole); p++) {
      const FkPass *pass = fk_pass_get_phase (whole, p);
      g_autofree char *place = whole->tiling ? g_strdup_printf ("pass %u, phase %u", i + 1, p + 1)
                                             : g_strdup_printf ("pass %u", i + 1);
      log_body (trace, &pass->edge, "edge", place);
      if (pass->fast.ir)
        log_body (trace, &pass->fast, "fast", place);
    }
  }
}
