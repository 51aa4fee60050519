/* Passes a run's settings on to the ops that left controls for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/controls.h"

#include "ops/batch.h"
#include "ops/clock.h"
#include "ops/listener.h"
#include "ops/live.h"
#include "ops/measure.h"

gboolean fk_controls_fill_lives (
    const FkControls *controls, const FkParams *params, guint32 *words, GError **error)
{
  return fk_lives_fill (controls->lives, params, words, error);
}

void fk_controls_fill_clock (
    const FkControls *controls, const FkRunOptions *options, guint32 *words)
{
  fk_clock_fill (controls->clock_terms, controls->n_clock_terms, options, words);
}

void fk_controls_set_regions (const FkControls *controls, const FkRegion *regions, guint count)
{
  FkListener *listener;

  for (guint i = 0; (listener = fk_controls_get_listener (controls, i)); i++)
    if (listener->set_regions)
      listener->set_regions (listener, regions, count);
}

void fk_controls_set_overlays (const FkControls *controls, const FkOverlay *overlays, guint count)
{
  FkListener *listener;

  for (guint i = 0; (listener = fk_controls_get_listener (controls, i)); i++)
    if (listener->set_overlays)
      listener->set_overlays (listener, overlays, count);
}

void fk_controls_set_geometry (
    const FkControls *controls, guint input, const FkInputGeometry *geometry)
{
  FkListener *listener;

  for (guint i = 0; (listener = fk_controls_get_listener (controls, i)); i++)
    if (listener->set_geometry)
      listener->set_geometry (listener, input, geometry);
}

FkBatchRule fk_controls_get_batch_rule (const FkControls *controls)
{
  const FkBatch *batch = controls->batch;

  if (!batch)
    return (FkBatchRule){ 0 };
  return (FkBatchRule){ .items = (guint) batch->items,
    .picks_regions = batch->regions && !batch->cutouts,
    .step = batch->step,
    .hop = batch->hop };
}

gboolean fk_controls_cut_region (
    const FkControls *controls, const FkRegion *region, FkCutout *cutout, GError **error)
{
  const FkBatch *batch = controls->batch;

  if (fk_framing_cut (&batch->framing, &batch->picking, region, cutout, error))
    return TRUE;
  g_prefix_error (error, "\"rois\" skips a region: ");
  return FALSE;
}

void fk_controls_set_cutouts (const FkControls *controls, const FkCutout *cutouts, guint count)
{
  fk_regions_set (controls->batch->regions, cutouts, count);
}

const FkCutout *fk_controls_get_own_cutouts (const FkControls *controls)
{
  return controls->batch ? controls->batch->cutouts : NULL;
}

GArray *fk_controls_list_measures (const FkControls *controls)
{
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (FkMeasureEntry));

  for (const FkMeasure *op = controls->measures; op; op = op->next) {
    for (gint32 item = 0; item < op->results->stage.picture.items; item++) {
      const FkMeasureEntry entry = { { op->name, 0, (guint) item, op->input },
        op->has_valid_count };
      g_array_append_val (entries, entry);
    }
  }
  return entries;
}

void fk_controls_place_measures (
    const FkControls *controls, const FkControls *planned, float *values, FkFrame *frames)
{
  const FkMeasure *own = controls->measures;

  for (const FkMeasure *op = planned->measures; op; op = op->next, own = own->next) {
    frames[op->results->buffer] = (FkFrame){ .data[0] = values, .stride_bytes[0] = sizeof (float) };
    values += own->results->stage.picture.items;
  }
}
