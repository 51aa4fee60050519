/* The base class of fkbatch and fkmix, which take several streams.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "elements/cadence.h"
#include "run/runner.h"

#define GST_TYPE_FK_AGGREGATOR (gst_fk_aggregator_get_type ())

typedef struct {
  GstAggregator parent;
  FkRunner *runner;

  /* These belong to the streaming thread. */
  FkTimeline timeline;
  FkCadence cadence;
  guint64 n_rounds;
  FkRound last_round; /* Only its times are kept. */
} GstFkAggregator;

typedef GstAggregatorClass GstFkAggregatorClass;

GType gst_fk_aggregator_get_type (void);

/* A subclass calls these two when its class and its instance are initialised. The first adds the
 * properties and the pad templates. */
void fk_aggregator_class_complete (GstFkAggregatorClass *klass, FkElementKind kind, GType pad_type);
void fk_aggregator_complete (GstFkAggregator *self, FkElementKind kind);
