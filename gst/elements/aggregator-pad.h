/* The sink pads of fkbatch and fkmix.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/base/gstaggregator.h>

#include "elements/admission.h"
#include "meta/orientation.h"
#include "run/input.h"

#define GST_TYPE_FK_AGGREGATOR_PAD (gst_fk_aggregator_pad_get_type ())
#define GST_FK_AGGREGATOR_PAD(object) ((GstFkAggregatorPad *) (object))

typedef struct {
  GstAggregatorPad parent;
  FkInputPad *input;
  FkAdmission admission;

  /* The lock guards these, which a flush resets on upstream's thread. */
  GMutex lock;
  gboolean has_flushed;
  GstBuffer *held; /* This is the latest frame, where frames are repeated. */
  GstCaps *held_caps;
  FkOrientation held_orientation;
  gboolean held_is_early; /* It is the first frame, and still waits on the pad. */
  GstClockTime held_end;  /* This is a running time, or none. */

  /* These belong to the streaming thread. */
  GstCaps *caps;
  FkStreamOrientation orientation;
  GstClockTime period;     /* It follows from the frame rate, or is none. */
  GstClockTime first_seen; /* A buffer without a timestamp has waited since then. */
  guint64 last_round;
} GstFkAggregatorPad;

typedef GstAggregatorPadClass GstFkAggregatorPadClass;

GType gst_fk_aggregator_pad_get_type (void);

void fk_aggregator_pad_set_caps (GstFkAggregatorPad *pad, GstCaps *caps);
/* Lets go of the held frame, and has the next one start a new history. Any thread may call it. */
void fk_aggregator_pad_restart (GstFkAggregatorPad *pad);
