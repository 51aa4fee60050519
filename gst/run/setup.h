/* A setup is an element's chain and pads at one moment, with the caps and the kernels for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/input.h"
#include "run/kernel-cache.h"
#include "run/output.h"
#include "run/settings.h"

typedef struct {
  FkInputPad *pad; /* The setup holds a reference to its GstPad. */
  FkChain *part;   /* This is the pad's own chain in a mix, else NULL. */
  GstCaps *caps;
  FkBufferView view;
  gboolean is_left_out; /* The pad counts as one that has had no frame. */
  FkMedia media;
  FkShape shape; /* This is the shape of the caps under the view. */
  /* Mixed video goes round three kernels, so the two before the present one are kept too. */
  FkCachedKernel *kernel, *earlier[2];
  gboolean has_history; /* Its frames are remembered, by `history` or as state. */
  guint n_surfaces;     /* Its buffers have room for this many frames. */

  /* These serve a composition. */
  FkShape own; /* The pad's chain makes this of its frames. */
  FkPlacement placement;
} FkSetupInput;

/* What the pads of a composition are painted on. */
typedef struct {
  FkBackground background;
  guint wanted[2]; /* The pads reach this far. */
  FkShape shape;   /* This and the rest come with the negotiation. */
  GstVideoInfo info;
  gboolean has_own_rate; /* Downstream does not take the fastest pad's. */
} FkCanvas;

/* Any thread may make a setup to try a change on it. The one that runs belongs to the streaming
 * thread, and is replaced as a whole when the caps may have to change. */
typedef struct {
  FkElementKind kind;
  FkSharedDevice *device;
  FkChain *given, *compiled; /* See FkKernelKey. The second is NULL while no input is known. */
  FkCarryOver kept;
  const GArray *detectors; /* These are the element's. */
  GArray *inputs;          /* These are in the order of their numbers. */
  GArray *outputs;         /* Once the setup is bound, there is one for each output of the chain. */
  /* A mix has this many more inputs, for pads that it needs and has no frame of. They read the
   * first input again, and make zeros of it. */
  guint n_missing;
  gboolean composes; /* The mix has no expression, and its chain reads the canvas. */
  FkCanvas canvas;
  gboolean may_wait; /* The stream has had no frame yet, so a compile holds none up. */
} FkSetup;

typedef enum {
  FK_SETUP_TO_START, /* It also has the taps that are not linked. */
  FK_SETUP_TO_TRY,   /* It leaves out the pads that the running setup does. */
  FK_SETUP_TO_RUN,
} FkSetupPurpose;

/* Notes the pads of an element, and what they last carried. If @chain is given, it stands in for
 * that of @pad, or without @pad for the element's. The caller holds the object lock. */
FkSetup *fk_setup_new (
    const FkSettings *settings, FkChain *chain, GstPad *pad, FkSetupPurpose purpose);
/* Returns: a copy of @draft, which is not bound yet */
FkSetup *fk_setup_copy (const FkSetup *draft);
void fk_setup_free (FkSetup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkSetup, fk_setup_free)

static inline FkSetupInput *fk_setup_get_input (const FkSetup *setup, guint index)
{
  return &g_array_index (setup->inputs, FkSetupInput, index);
}

static inline FkOutputPad *fk_setup_get_output (const FkSetup *setup, guint index)
{
  return &g_array_index (setup->outputs, FkOutputPad, index);
}

/* Returns: a bit for each output */
static inline guint16 fk_setup_get_output_mask (const FkSetup *setup)
{
  return (guint16) ((1U << setup->outputs->len) - 1);
}

/* Returns: how many inputs a kernel of the bound @setup has */
static inline guint fk_setup_count_kernel_inputs (const FkSetup *setup)
{
  return setup->kind == FK_ELEMENT_MIX && !setup->composes ? setup->inputs->len + setup->n_missing
                                                           : 1;
}

/* Returns: how many frames one run of a kernel of the bound @setup reads */
static inline guint fk_setup_count_frames_per_run (const FkSetup *setup)
{
  return setup->kind == FK_ELEMENT_MIX ? setup->inputs->len : 1;
}

/* Returns: how many runs an output buffer of the bound @setup has room for, as its items or its
 * surfaces; or zero if one run fills it */
static inline guint fk_setup_count_items (const FkSetup *setup)
{
  guint n_surfaces = fk_setup_get_input (setup, 0)->n_surfaces;
  return setup->kind == FK_ELEMENT_BATCH ? setup->kept.items : n_surfaces > 1 ? n_surfaces : 0;
}

/* These return NULL if @setup is NULL or does not have the pad or the tensor. */
FkSetupInput *fk_setup_find_input (const FkSetup *setup, const FkInputPad *pad);
FkOutputPad *fk_setup_find_output (const FkSetup *setup, const GstPad *pad);
FkOutputPad *fk_setup_find_attached (const FkSetup *setup, const char *name);

/* Returns: whether input number @index is the first of its shape, so that it needs a check */
gboolean fk_setup_is_new_shape (const FkSetup *setup, guint index);

/* Returns: (nullable): the kernel of a negotiated setup, from @cache, for frames of @shapes: as
 * many as one run reads. @owner is the id of the first one's pad. */
FkCachedKernel *fk_setup_get_kernel (
    const FkSetup *setup, FkKernelCache *cache, const FkShape *shapes, guint owner, GError **error);

/* Fills @outputs with the frames that the kernel file of a bound setup makes of its input @first,
 * and leaves that kernel in @cache.
 * Returns: whether there is a file that takes the input. The search for kernels says why not. */
gboolean fk_setup_query_file (const FkSetup *setup, FkKernelCache *cache, const FkSetupInput *first,
    FkShape outputs[FK_MAX_OUTPUTS]);

/* Gives the first input of each kernel of a negotiated setup that kernel, from @cache. */
gboolean fk_setup_find_kernels (FkSetup *setup, FkKernelCache *cache, GError **error);

/* Returns: whether the kernels of a bound setup that does not compose would take @params */
gboolean fk_setup_fit_params (const FkSetup *setup, const FkParams *params, GError **error);
