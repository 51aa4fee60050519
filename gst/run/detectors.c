/* Keeps and calls an element's detectors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/detectors.h"

#include "run/output.h"

typedef struct {
  char *name;
  GClosure *closure;
} Detector;

static Detector *get_detector (const GArray *detectors, guint index)
{
  return &g_array_index (detectors, Detector, index);
}

static void clear_detector (gpointer data)
{
  Detector *detector = data;
  g_free (detector->name);
  g_closure_unref (detector->closure);
}

GArray *fk_detectors_new (void)
{
  GArray *detectors = g_array_new (FALSE, FALSE, sizeof (Detector));
  g_array_set_clear_func (detectors, clear_detector);
  return detectors;
}

void fk_detectors_add (GArray *detectors, const char *name, GClosure *closure)
{
  const Detector detector = { g_strdup (name), g_closure_ref (closure) };
  g_array_append_val (detectors, detector);
}

gboolean fk_detectors_check_chain (const GArray *detectors, const FkChain *chain, GError **error)
{
  for (guint i = 0; i < detectors->len; i++) {
    const char *name = get_detector (detectors, i)->name;
    if (fk_chain_find_tap (chain, name, TRUE) > 0)
      continue;
    g_autofree char *attached = fk_chain_describe_taps (chain, TRUE);
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "a detector waits for the tensor \"%s\", but the chain attaches %s; add attach:%s,(chain) "
        "to it",
        name, attached, name);
    return FALSE;
  }
  return TRUE;
}

gboolean fk_detectors_have (const GArray *detectors, const char *name)
{
  gboolean has_one = FALSE;
  for (guint i = 0; i < detectors->len; i++)
    has_one |= g_strcmp0 (get_detector (detectors, i)->name, name) == 0;
  return has_one;
}

gboolean fk_detectors_call (
    const GArray *detectors, const char *name, GstSample *tensor, GPtrArray *found, GError **error)
{
  GError *failure = NULL;
  const gpointer pointers[] = { tensor, found, &failure };
  GValue arguments[G_N_ELEMENTS (pointers)] = { G_VALUE_INIT };
  for (guint i = 0; i < G_N_ELEMENTS (pointers); i++)
    g_value_set_pointer (g_value_init (&arguments[i], G_TYPE_POINTER), pointers[i]);
  for (guint i = 0; !failure && i < detectors->len; i++) {
    const Detector *detector = get_detector (detectors, i);
    if (g_str_equal (detector->name, name))
      g_closure_invoke (detector->closure, NULL, G_N_ELEMENTS (arguments), arguments, NULL);
  }
  if (failure)
    g_propagate_error (error, failure);
  return failure == NULL;
}
