/* Puts the chains of a composition together from their printed text.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "compose/chains.h"

#include "chain/message.h"
#include "ops/expression.h"
#include "ops/loaded.h"
#include "ops/over.h"
#include "plan/chain.h"

/* These live values are the composer's own. */
#define ALPHA "fk_layer_alpha"
#define EVEN "fk_even_squares"
#define ODD "fk_odd_squares"
#define SQUARES "(floor(x/8)+floor(y/8))%2 ? @" ODD " : @" EVEN

FkChain *fk_chain_new_layer (const FkChain *chain, GError **error)
{
  g_return_val_if_fail (chain, NULL);

  const FkBranch *branch = chain->outputs[0];
  const FkTraits *traits = &branch->traits;
  if (!fk_call_has_arguments (fk_branch_get_call (branch, branch->calls->len - 1)) &&
      chain->branches->len == 1 && chain->n_mixed == 0 && !traits->uses_regions &&
      !traits->burns_overlays && !traits->measures && traits->batching == FK_BATCHING_NONE)
    return fk_chain_copy_as_layer (chain);
  return fk_fail_null (error, FK_ERROR_ARGUMENT,
      "the chain of a layer writes, taps, measures, takes regions or overlays, or makes a batch; "
      "do that before the composition, as in an fkfuse in front of the pad");
}

char *fk_paint_print (FkPaint paint, const FkChain *own, const FkChain *after)
{
  g_autofree char *first = fk_chain_print (own);
  g_autofree char *last = paint == FK_PAINT_FUSED ? fk_chain_print (after) : NULL;

  /* A canvas would clip what the layer's ops make, whether or not it is skipped. */
  return g_strconcat (
      first, *first ? "|" : "", "deinterlace|resize|", *first && last ? "clamp|" : "", last, NULL);
}

FkChain *fk_paint_parse (
    FkPaint paint, const char *text, const FkChain *own, const FkChain *after, GError **error)
{
  const FkChain *const lenders[] = { own, after, NULL };
  g_autoptr (FkChain) chain = fk_chain_new_borrowing (text, lenders, error);

  if (!chain)
    return NULL;
  chain->writes_part = chain->is_layer = TRUE;
  return paint == FK_PAINT_BLENDED ? fk_chain_new_over (chain, fk_over_new_call ("@" ALPHA))
                                   : g_steal_pointer (&chain);
}

gboolean fk_chains_have_same_files (const FkChain *a, const FkChain *b)
{
  const FkBranch *first = a->outputs[0], *second = b->outputs[0];
  gboolean have = first->calls->len == second->calls->len;

  for (guint i = 0; have && i < first->calls->len; i++)
    have = fk_loaded_is_same (fk_branch_get_call (first, i), fk_branch_get_call (second, i));
  return have;
}

void fk_paint_set_alpha (FkParams *params, double alpha)
{
  fk_params_set (params, ALPHA, &alpha, 1);
}

FkChain *fk_background_new_chain (const FkShape *canvas, gboolean needs_colour, FkShape *input)
{
  gboolean has_alpha = fk_format_has_alpha (canvas->format);

  *input = (FkShape){ .width = 1,
    .height = 1,
    .format = fk_format_find (has_alpha ? "RGBA"
            : needs_colour              ? "RGB"
                                        : "GRAY8"),
    .colorimetry = canvas->colorimetry };
  input->colorimetry.range = FK_RANGE_FULL;
  input->colorimetry.matrix = has_alpha || needs_colour ? FK_MATRIX_RGB : FK_MATRIX_UNKNOWN;
  return fk_chain_new (has_alpha ? "read:float4|resize:nearest|expr:c==3 ? @" ALPHA " : (" SQUARES
                                   ")"
                                 : "resize:nearest|expr:" SQUARES,
      NULL);
}

void fk_background_set_params (FkParams *params, FkBackground background, const FkShape *canvas)
{
  gboolean is_limited = canvas->colorimetry.range == FK_RANGE_LIMITED;

  /* The checker's squares have the codes 80 and 160. */
  for (guint is_odd = 0; is_odd < 2; is_odd++) {
    double code = is_odd ? 160 : 80, level = background == FK_BACKGROUND_WHITE ? 255 : 0;
    if (background == FK_BACKGROUND_CHECKER)
      level = is_limited ? (code - 16) * 255 / 219 : code;
    fk_params_set (params, is_odd ? ODD : EVEN, &level, 1);
  }
  fk_paint_set_alpha (params, background == FK_BACKGROUND_TRANSPARENT ? 0 : 255);
}

gboolean fk_chain_only_converts (const FkChain *chain)
{
  const FkBranch *branch = chain->outputs[0];
  const FkCall *write = fk_branch_get_call (branch, branch->calls->len - 1);

  return branch->calls->len == 2 && fk_chain_is_pointwise (chain) &&
      !fk_call_get (write, "dither")->integer;
}

static gboolean looks_around (const FkNode *node)
{
  static const char *const places[] = { "x", "y", "w", "h", NULL };
  gboolean does = node->kind == FK_NODE_WORD
      ? g_strv_contains (places, node->text)
      : node->kind == FK_NODE_CALL && fk_function_reads_pixels (node->text);

  for (guint i = 0; !does && i < node->n_children; i++)
    does = looks_around (node->children[i]);
  return does;
}

static gboolean is_pointwise (const FkCall *call)
{
  if (fk_call_has_any (call,
          FK_EFFECT_KEEPS | FK_EFFECT_BLENDS | FK_EFFECT_RESAMPLES | FK_EFFECT_WEIGHS |
              FK_EFFECT_RESIZES | FK_EFFECT_PATCHES | FK_EFFECT_ADAPTS) ||
      (fk_call_is (call, "window") && fk_call_get (call, "percentiles")->integer))
    return FALSE;
  for (const FkArg *arg = call->args; arg < call->args + call->n_args; arg++) {
    /* Such a file has a number for each pixel. */
    if (arg->path && arg->param->flags & FK_PARAM_OR_FILE)
      return FALSE;
    for (guint i = 0;
         arg->param->kind == FK_PARAM_EXPRESSIONS && arg->leaves && i < arg->leaves->len; i++)
      if (looks_around (arg->leaves->pdata[i]))
        return FALSE;
  }
  return TRUE;
}

gboolean fk_chain_is_pointwise (const FkChain *chain)
{
  const FkBranch *branch = chain->outputs[0];
  const FkTraits *traits = &branch->traits;
  gboolean is_so = chain->n_outputs == 1 && traits->layout == FK_LAYOUT_VIDEO &&
      traits->sizing == FK_SIZING_SAME && !traits->has_state && !traits->measures &&
      !fk_call_has_arguments (fk_branch_get_call (branch, 0));

  for (guint i = 1; is_so && i + 1 < branch->calls->len; i++)
    is_so = is_pointwise (fk_branch_get_call (branch, i));
  return is_so;
}
