/* Stacks the pads by their zorder, and hands them to the composer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/compose.h"

#include "caps/parse.h"
#include "meta/analytics.h"
#include "meta/carry.h"
#include "run/layers.h"

gboolean fk_runner_compose (FkRunner *runner, FkInputFrame *const *frames, const FkMapping *inputs,
    const FkFrame *output, const FkFrame **canvas, const FkRunOptions *options, GError **error)
{
  const FkSetup *setup = runner->setup;
  g_autofree FkLayer *layers = g_new (FkLayer, setup->inputs->len);
  guint zorders[FK_MAX_LAYERS];

  /* Pads of one zorder stay in the order of their numbers. */
  for (guint i = 0; i < setup->inputs->len; i++) {
    const FkInputFrame *frame = frames[i];
    guint k = i;
    for (; k > 0 && zorders[k - 1] > frame->input->placement.zorder; k--) {
      layers[k] = layers[k - 1];
      zorders[k] = zorders[k - 1];
    }
    zorders[k] = frame->input->placement.zorder;
    layers[k] = fk_setup_input_get_layer (frame->input);
    layers[k].frame = inputs[i].frame;
    layers[k].alpha *= !frame->has_ended && !frame->is_early;
  }

  const FkComposition composition = { layers, setup->inputs->len, setup->canvas.background,
    setup->canvas.shape, fk_media_get_constraint (&fk_setup_get_output (setup, 0)->media),
    setup->compiled, runner->params };
  if (!runner->composer)
    runner->composer = fk_composer_new (setup->device->device);
  return fk_composer_run (runner->composer, &composition, output, canvas, options, error);
}

void fk_runner_carry_regions (
    FkRunner *runner, FkInputFrame *const *frames, FkFrameOrigin origin, GstBuffer *output)
{
  g_autoptr (GstBuffer) canvas = origin.buffer = gst_buffer_new ();

  for (guint i = 0; i < runner->setup->inputs->len; i++) {
    const FkInputFrame *frame = frames[i];
    const FkFrameOrigin layer = { frame->buffer, frame->pad->number, &frame->input->shape,
      .composer = runner->composer, .layer = fk_setup_input_get_layer (frame->input).id };
    g_autoptr (GError) unread = NULL;

    if (!fk_analytics_check_readable (frame->buffer, &unread))
      fk_reporter_warn (&runner->reporter, unread->message);
    fk_metas_carry_regions (canvas, &layer);
  }
  fk_metas_carry (output, &origin);
}
