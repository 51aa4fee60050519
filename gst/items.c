/* Turns a kernel's account of its items into the entries of FkGeometryMeta.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "items.h"

void fk_items_carry (GstBuffer *output, FkOrigin origin, const FkRun *run, gboolean keep_source)
{
  const FkResult *result = fk_kernel_get_result (run->kernel, run->output);
  FkBatching batching = run->traits->batching;
  origin.result = result;
  origin.has_parts = batching == FK_BATCHING_REGIONS || batching == FK_BATCHING_FIXED;
  fk_metas_carry (output, &origin);
  if (!fk_result_needs_geometry (result))
    return;

  FkRect picture = fk_shape_get_picture (origin.shape);
  guint room = MAX (result->shape.items, 1);
  g_autofree FkItem *items = g_new (FkItem, room);
  g_autofree FkItemSource *sources = g_new (FkItemSource, room);
  guint count = fk_kernel_get_items (run->kernel, run->output, items);
  for (guint i = 0; i < count; i++) {
    sources[i] = (FkItemSource){
      .source = run->source,
      .pts = GST_BUFFER_PTS (origin.buffer),
      .buffer = origin.buffer,
      .roi_index = items[i].region,
      .width = picture.width,
      .height = picture.height,
      .to_source = result->is_projective ? items[i].to_source : NULL,
    };
    if (batching == FK_BATCHING_HISTORY)
      fk_past_look_up (run->past, items[i].age, &sources[i]);
  }

  fk_geometry_add_meta (output, sources, count, keep_source);
  if (batching != FK_BATCHING_HISTORY)
    return;
  fk_past_trim (run->past, items, count);
  if (GST_BUFFER_DURATION_IS_VALID (output))
    GST_BUFFER_DURATION (output) *= run->traits->frames_per_result;
}
