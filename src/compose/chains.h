/* The chains that paint a layer, or the background, into a part of a canvas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/compose.h>

typedef enum {
  FK_PAINT_OPAQUE,
  FK_PAINT_FUSED,   /* This is opaque too, and the composition's chain follows. */
  FK_PAINT_BLENDED, /* Its inputs are that part of the canvas, and the layer's frame. */
  FK_N_PAINTS,
} FkPaint;

/* Returns: the text of the chain that paints the result of @own. @after is the composition's. */
char *fk_paint_print (FkPaint paint, const FkChain *own, const FkChain *after);
/* Returns: (nullable): that chain, which writes a part as "plan/chain.h" says */
FkChain *fk_paint_parse (
    FkPaint paint, const char *text, const FkChain *own, const FkChain *after, GError **error);
/* Returns: whether two layers' chains of one text found the same content in their files */
gboolean fk_chains_have_same_files (const FkChain *a, const FkChain *b);
void fk_paint_set_alpha (FkParams *params, double alpha);

/* Returns: the chain of a background, which is gray unless it @needs_colour. It reads nothing of
 * its input, whose shape it puts in @input. */
FkChain *fk_background_new_chain (const FkShape *canvas, gboolean needs_colour, FkShape *input);
void fk_background_set_params (FkParams *params, FkBackground background, const FkShape *canvas);

/* Returns: whether @chain has no op, or only names the format to write */
gboolean fk_chain_only_converts (const FkChain *chain);
/* Returns: whether each pixel of the video that @chain writes follows from that one alone, wherever
 * it lies */
gboolean fk_chain_is_pointwise (const FkChain *chain);
