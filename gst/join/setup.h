/* A setup: the inputs of a joining element, with the output caps and the kernels for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caps.h"
#include "input.h"
#include "past.h"

/* A kernel with all that it was made for. Setups share units, and so a history outlasts a change
 * on another pad. */
typedef struct FkUnit FkUnit;

FkKernel *fk_unit_get_kernel (const FkUnit *unit);
/* Returns: the frames that are in the kernel's history, for the streaming thread to keep */
FkPast *fk_unit_get_past (FkUnit *unit);

typedef struct {
  guint number, stream_id; /* The pad's. */
  FkChain *chain;          /* The pad's own, or NULL. */
  FkInput input;           /* Without caps until the pad has had a frame. */
  FkShape shape;
  FkUnit *unit; /* The one that reads it. Not a reference. */
} FkSource;

/* Once planned, it does not change. Only the streaming thread then touches its kernels. */
typedef struct {
  FkChain *chain;
  FkEngine *engine;
  GArray *sources; /* By their numbers. */

  guint items;         /* Of a batch. */
  gint rate_n, rate_d; /* Of the frames that go in. Unless @rate_d is set, the fastest source's. */
  GstCaps *caps;       /* NULL while a source is awaited. */
  guint awaited;       /* The number of such a source. */
  FkMedia media;
  GPtrArray *units;
} FkSetup;

FkSetup *fk_setup_new (FkChain *chain, FkEngine *engine);
FkSetup *fk_setup_ref (FkSetup *setup);
void fk_setup_unref (FkSetup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkSetup, fk_setup_unref)

static inline FkSource *fk_setup_get_source (const FkSetup *setup, guint index)
{
  return &g_array_index (setup->sources, FkSource, index);
}

/* Returns: (nullable): the source of the pad @number in @setup, which may be NULL */
FkSource *fk_setup_find_source (const FkSetup *setup, guint number);

/* Says what @source carries: @caps, as @buffer or else @earlier has them. Both may be NULL. */
gboolean fk_setup_describe_source (const FkSetup *setup, FkSource *source, GstCaps *caps,
    GstBuffer *buffer, const FkSource *earlier, GError **error);

/* Removes the sources that have no caps. Returns: whether there was one, which is then @awaited */
gboolean fk_setup_drop_unknown_sources (FkSetup *setup);

/* Sets the output caps to the best that the peer of @pad takes from @route, which starts at
 * @source. */
gboolean fk_setup_choose_caps (
    FkSetup *setup, const FkRoute *route, const FkSource *source, GstPad *pad, GError **error);

/* What a kernel is wanted for: @n_sources neighbours in the setup, read by @chain. */
typedef struct {
  FkChain *chain;
  FkSource *sources;
  guint n_sources;
  FkShape output;
  gboolean is_private; /* It keeps a history, and so cannot serve other streams. */
} FkNeed;

/* Both give the sources their unit. The first looks in the setup and in the units @known.
 * Returns: whether it found one */
gboolean fk_setup_reuse_unit (FkSetup *setup, const FkNeed *need, const GPtrArray *known);
gboolean fk_setup_compile_unit (FkSetup *setup, const FkNeed *need, GError **error);

/* Returns: whether the chains have their values in @params, and the kernels would take them */
gboolean fk_setup_fit_params (const FkSetup *setup, const FkParams *params, GError **error);
