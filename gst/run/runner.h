/* The runner takes frames from N sink pads to M source pads, for all three elements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/stream-sync.h"
#include "run/changes.h"
#include "run/setup.h"

/* This is all that the runner asks of its element. Both are called on the streaming thread. */
typedef struct {
  /* Sends the caps of @output downstream. */
  void (*announce) (GstElement *element, FkOutputPad *output);
  /* Sends @data, a buffer or a gap event, and takes it over. */
  GstFlowReturn (*push) (GstElement *element, FkOutputPad *output, GstMiniObject *data);
} FkRunnerClass;

/* It belongs to its element, and lasts as long. */
typedef struct {
  GstElement *element;
  const FkRunnerClass *klass;
  FkSettings settings;
  FkChanges changes;

  /* Only the streaming thread or a change of state writes these, under the object lock. */
  FkSetup *setup;
  const char *backend_in_use;
  FkStats retired; /* These are the counts of earlier devices. */
  guint64 n_frames;
  guint n_passes;
  FkTier tier; /* This is that of the slowest kernel, if there are passes. */

  /* These belong to the streaming thread, while the element is started. */
  FkKernelCache *kernels;
  FkComposer *composer; /* It is made for the first frame of a composition. */
  FkParams *params;
  FkStreamSync *sync;
  FkReporter reporter;
  gboolean keep_source, posts_messages;
  GQueue unposted; /* These are of FkMeasuredFrame, oldest first. */
  gboolean has_had_frame;
  gboolean is_identity;   /* A frame would come out as it went in. */
  gboolean offered_metas; /* Upstream may send strides and crops that downstream cannot read. */
} FkRunner;

/* Makes the runner of @element, which fk_runner_get() finds from then on. */
FkRunner *fk_runner_new (GstElement *element, FkElementKind kind, const FkRunnerClass *klass);
FkRunner *fk_runner_get (gpointer element);

/* Has @parent_class make @transition. The runner has a device from READY on, and is started from
 * PAUSED on. */
GstStateChangeReturn fk_runner_change_state (
    FkRunner *self, GstElementClass *parent_class, GstStateChange transition);

/* Moves to @context, which a frame has come from, unless cuda-device-id rules out its GPU. */
gboolean fk_runner_move_to_context (FkRunner *self, GstCudaContext *context, GError **error);

/* Forgets what downstream has answered so far, as after a flush. */
void fk_runner_reset_flows (FkRunner *self);

/* Returns: the counts of the present device and all earlier ones. The caller holds the lock. */
FkStats fk_runner_sum_stats (const FkRunner *self);

static inline gboolean fk_runner_passes_through (const FkRunner *self)
{
  return self->is_identity && !self->offered_metas;
}

/* Returns: whether buffers pass through and get no tensor either, so that no kernel runs */
static inline gboolean fk_runner_is_idle (const FkRunner *self)
{
  return fk_runner_passes_through (self) && self->setup->outputs->len == 1;
}
