/* A chain, bound to the op table.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* The ops that lead to one output. */
typedef struct {
  const FkCall *tap; /* The branch leaves the main one at this op. The main branch has NULL. */
  GPtrArray *calls;  /* FkCall. The last is a write, and the main branch's first a read. */
  FkTraits traits;
} FkBranch;

struct FkChain {
  GPtrArray *branches; /* FkBranch, the main one first. Chains that are made from this share it. */
  const FkBranch *outputs[FK_MAX_OUTPUTS];
  guint n_outputs;

  /* A mix applies these chains to its inputs, in place of its own read. */
  FkChain *inputs[FK_MAX_INPUTS];
  guint input_numbers[FK_MAX_INPUTS];
  const char *input_prefix; /* Interned. */
  guint n_mixed;
  /* The chain may work in place, and on rows longer than FK_MAX_SIDE. */
  gboolean is_elementwise;
  /* The output is a part of the result. The window of its constraint has the corner of that part,
   * and the size of the whole. */
  gboolean writes_part;
  gboolean is_layer; /* A composition has no orientation of its own, so the input's is obeyed. */
  gboolean is_over;  /* The mix works in place on its first input, and blends the second into it. */

  const char **live_names; /* Sorted, and ended by NULL. */
};

/* Returns: the branches (FkBranch) of @text. Relative paths in it start at @folder, if there is
 * one. @lenders may be NULL. */
GPtrArray *fk_bind (const char *text, gssize length, const char *folder,
    const FkChain *const *lenders, GError **error);

/* As fk_chain_new(), for a @text that has the printed ops of @lenders, which are ended by NULL. It
 * takes their files as they have read them, since a file may change and a pipe is read once. */
FkChain *fk_chain_new_borrowing (const char *text, const FkChain *const *lenders, GError **error);

/* The chain owns @call, which combines the elements at one position in each input.
 * Returns: a mix that writes a tensor of @type. Its shapes are not checked. */
FkChain *fk_chain_new_elementwise (FkCall *call, guint n_inputs, FkType type);

/* Returns: a copy of @chain that has `is_layer` */
FkChain *fk_chain_copy_as_layer (const FkChain *chain);

/* The chain owns @over. Returns: a mix of a canvas and the result of @layer */
FkChain *fk_chain_new_over (FkChain *layer, FkCall *over);

/* Returns: whether @op starts a branch, as `tap` and `attach` do */
static inline gboolean fk_op_is_tap (const FkOpDescription *op)
{
  return g_str_equal (op->name, "tap") || g_str_equal (op->name, "attach");
}

static inline gboolean fk_call_is_tap (const FkCall *call)
{
  return fk_op_is_tap (&call->op->description);
}

static inline const FkCall *fk_branch_get_call (const FkBranch *branch, guint index)
{
  return branch->calls->pdata[index];
}
