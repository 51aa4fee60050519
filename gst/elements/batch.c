/* The fkbatch element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-fkbatch
 * @title: fkbatch
 *
 * Applies one chain to the frames of many streams, and writes them as the items of one tensor.
 *
 * |[
 * gst-launch-1.0 fkbatch name=b 'ops="letterbox:640x640|div:255|write:chw"' ! fakesink \
 *     videotestsrc ! b.  videotestsrc ! video/x-raw,width=1280,height=720 ! b.
 * ]|
 */
#include "elements/aggregator.h"
#include "elements/elements.h"

typedef GstFkAggregator GstFkBatch;
typedef GstFkAggregatorClass GstFkBatchClass;

G_DEFINE_TYPE (GstFkBatch, gst_fk_batch, GST_TYPE_FK_AGGREGATOR)

static void gst_fk_batch_class_init (GstFkBatchClass *klass)
{
  fk_aggregator_class_complete (klass, FK_ELEMENT_BATCH, GST_TYPE_FK_AGGREGATOR_PAD);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Fused batch",
      "Muxer/Converter/Video", "Runs a chain of image ops on many streams, into one tensor",
      "The fkfuse project");
}

static void gst_fk_batch_init (GstFkBatch *self)
{
  fk_aggregator_complete (self, FK_ELEMENT_BATCH);
}
