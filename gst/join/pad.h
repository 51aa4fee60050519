/* The sink pads of the elements that join several streams.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/base/gstaggregator.h>

#include "mapping.h"

#define GST_TYPE_FK_JOIN_PAD (gst_fk_join_pad_get_type ())
#define GST_FK_JOIN_PAD(object) ((GstFkJoinPad *) (object))

typedef struct {
  GstAggregatorPad parent;
  guint number; /* The N of sink_N. */

  /* Under the element's object lock. Only fkmix has them. */
  char *ops;
  FkChain *chain;

  /* Changed under both the object lock and the element's take_lock. It tells the stream since the
   * last flush from that of any other pad or time. */
  guint stream_id;
  /* Under take_lock: the latest frame, where frames are repeated. */
  GstBuffer *held;
  GstCaps *held_caps;

  /* The streaming thread's. */
  GstCaps *caps;
  GstClockTime period;     /* By the frame rate, or none. */
  GstClockTime first_seen; /* Of a waiting buffer without a timestamp, or none. */
  guint64 last_round;
  const FkEngine
      *native_to; /* The engine in whose CUDA context the last frame lay. Only compared. */
  FkSpare spare;
} GstFkJoinPad;

typedef GstAggregatorPadClass GstFkJoinPadClass;

GType gst_fk_join_pad_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstFkJoinPad, gst_object_unref)

/* Returns: the sink pads of @element by their numbers. The caller holds its object lock. */
GPtrArray *fk_join_list_pads (GstElement *element);

void fk_join_pad_set_caps (GstFkJoinPad *pad, GstCaps *caps);
/* Lets go of the held frame, and begins another stream. */
void fk_join_pad_restart (GstFkJoinPad *pad);
