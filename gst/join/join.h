/* The base of fkbatch and fkmix, the elements that join several streams into one.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "core.h"
#include "output.h"
#include "rounds.h"
#include "setup.h"

#define GST_TYPE_FK_JOIN (gst_fk_join_get_type ())
#define GST_FK_JOIN(object) ((GstFkJoin *) (object))
#define GST_FK_JOIN_GET_CLASS(object) ((const GstFkJoinClass *) G_OBJECT_GET_CLASS (object))

typedef struct {
  GstAggregator parent;

  FkCore core; /* What it has pending is an FkSetup. */
  /* Keeps pads from going or flushing while buffers are taken from them. It comes before the object
   * lock, which guards the next two. */
  GRecMutex take_lock;
  FkSetup *setup; /* The running one. Only the streaming thread changes it. */
  gboolean is_stale;

  /* The streaming thread's. */
  FkTimeline timeline;
  FkOutput output;
  gboolean needs_pool;
  gboolean keep_source;
  guint n_kept_sources; /* As many as upstream is asked to spare for that. */
  FkRunOptions clock;   /* The latest round's number and time. */
  guint64 n_rounds;
} GstFkJoin;

/* A frame of a round, with its place in the running setup. */
typedef struct {
  const FkArrival *arrival;
  const FkSource *source;
} FkShare;

typedef struct {
  GstAggregatorClass parent;
  gboolean repeats; /* See fk_timeline_take(). Such an element's pads have chains. */

  /* Refuses a chain that the element can never run. */
  gboolean (*check_chain) (const FkChain *chain, GError **error);
  /* Completes @setup, which has a source for each pad, from the units @known or by compiling.
   * Changes nothing else, so that any thread may call it. */
  gboolean (*plan) (GstFkJoin *self, FkSetup *setup, const GPtrArray *known, GError **error);
  /* Makes and pushes the output for @count frames, at least one. Sets @error if it fails itself. */
  GstFlowReturn (*process) (
      GstFkJoin *self, const FkRound *round, const FkShare *shares, guint count, GError **error);
} GstFkJoinClass;

GType gst_fk_join_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstFkJoin, gst_object_unref)

GType gst_fk_batch_get_type (void);
GType gst_fk_mix_get_type (void);

/* For a subclass: adds the shared properties and the pad templates. Takes @source_caps, which are
 * NULL for all. */
void fk_join_class_complete (GstFkJoinClass *klass, GType pad_type, GstCaps *source_caps);
void fk_join_set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec);
void fk_join_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec);

/* For process(). These two take the time from @round, and the first takes @buffer. */
GstFlowReturn fk_join_push (GstFkJoin *self, const FkRound *round, GstBuffer *buffer);
GstFlowReturn fk_join_push_gap (GstFkJoin *self, const FkRound *round);
gboolean fk_join_map_share (
    GstFkJoin *self, const FkShare *share, FkMapping *mapping, GError **error);

/* Gives the kernel of @share the regions of its frame, if the chain reads them.
 * Returns: how many runs the frame takes */
guint fk_join_give_regions (GstFkJoin *self, const FkShare *share);

/* The rest is for the parts of the base class. */

extern const FkCoreClass fk_join_core_class;

void fk_join_install_streaming (GstAggregatorClass *klass);

/* Returns: an unplanned setup of @chain with a source for each pad, which has no caps yet.
 * The caller holds the object lock. */
FkSetup *fk_join_draft (GstFkJoin *self, FkChain *chain);
/* Gives the sources of @draft that have no caps those of their streams in @earlier, or NULL. */
gboolean fk_join_inherit (FkSetup *draft, const FkSetup *earlier, GError **error);
