/* Compositions: pictures of any format and size, scaled and laid over each other.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/program.h>

G_BEGIN_DECLS

#define FK_MAX_LAYERS 64

/* These are the backgrounds of GStreamer's compositor. */
typedef enum {
  FK_BACKGROUND_CHECKER,
  FK_BACKGROUND_BLACK,
  FK_BACKGROUND_WHITE,
  FK_BACKGROUND_TRANSPARENT, /* It is black on a canvas that has no alpha. */
} FkBackground;

/**
 * FkLayer:
 * @id: tells the layers apart from run to run. With a new one, the state of @chain starts anew.
 * @chain: is applied first, as fk_chain_new_layer() has it. A free size in it is the layer's.
 * @x: the left edge, which moves up to the canvas's next whole block of chroma; @y likewise
 * @width: from 1 to %FK_MAX_SIDE. The result of @chain is resized to this and to @height.
 * @alpha: from 0 to 1. It multiplies the picture's own alpha.
 */
typedef struct {
  guint64 id;
  FkChain *chain;
  FkShape shape;
  FkFrame frame;
  gint x, y;
  guint width, height;
  double alpha;
} FkLayer;

/**
 * FkComposition:
 * @layers: the lowest first
 * @canvas: progressive video, which the layers are converted to
 * @chain: is to be applied to the canvas, and gives @output. That shape is complete.
 * @params: (nullable): the live values of all chains
 */
typedef struct {
  const FkLayer *layers;
  guint n_layers;
  FkBackground background;
  FkShape canvas, output;
  FkChain *chain;
  const FkParams *params;
} FkComposition;

/* Returns: (transfer full) (nullable): @chain as a composition applies it to a layer, which it
 * turns upright unless its `read` says otherwise; %NULL with %FK_ERROR_ARGUMENT if it cannot be a
 * layer's */
FK_API FkChain *fk_chain_new_layer (const FkChain *chain, GError **error);

/**
 * FkComposer:
 *
 * Its first run compiles what the layers need at any place, size and alpha. No later run waits for
 * a compiler. One thread at a time may use it, and each run must be ordered after the last.
 */
typedef struct FkComposer FkComposer;

FK_API FkComposer *fk_composer_new (FkDevice *device);
FK_API void fk_composer_free (FkComposer *composer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkComposer, fk_composer_free)

/**
 * fk_composer_run:
 * @canvas: (out) (nullable): %NULL if @output is finished. Else the caller is to apply the
 *   composition's chain to this frame, which lasts until the next run.
 * @error: those of fk_program_get_kernel() and fk_kernel_run()
 *
 * Computes only what shows of each layer. Opaque layers that have the same chain and format, and do
 * not overlap, take one launch. A chain that works on each pixel alone is fused into them.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_composer_run (FkComposer *composer, const FkComposition *composition,
    const FkFrame *output, const FkFrame **canvas, const FkRunOptions *options, GError **error);

/* These are as fk_kernel_map_region() and fk_kernel_copy_point_map(), for the way from the layer
 * with @id to the canvas in the last run. They return %FALSE or %NULL if nothing of it showed. A
 * region is clipped to the box around what did. */
FK_API gboolean fk_composer_map_region (
    const FkComposer *composer, guint64 id, const FkRegion *region, FkRect *box);
FK_API FkPointMap *fk_composer_copy_point_map (const FkComposer *composer, guint64 id);

/* Returns: the slowest tier of the last run */
FK_API FkTier fk_composer_get_tier (const FkComposer *composer);

G_END_DECLS
