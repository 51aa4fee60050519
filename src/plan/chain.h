/* A chain, bound to the op table.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* The ops that lead to one output. */
typedef struct {
  const FkCall *tap; /* Where it leaves the main branch; NULL for that one. */
  GPtrArray *calls;  /* FkCall. The last is a write, and the main branch's first a read. */
  FkTraits traits;
} FkBranch;

struct FkChain {
  GPtrArray *branches; /* FkBranch, the main one first. Chains that are made from this share it. */
  const FkBranch *outputs[FK_MAX_OUTPUTS];
  guint n_outputs;

  /* Of a mix, which reads these in place of its own read. */
  FkChain *inputs[FK_MAX_INPUTS];
  guint input_numbers[FK_MAX_INPUTS];
  const char *input_prefix; /* Interned. */
  guint n_mixed;
  gboolean is_elementwise; /* That it may work in place, and past FK_MAX_SIDE. */

  const char **live_names; /* Sorted, and ended by NULL. */
};

/* Returns: the branches (FkBranch) of @text. Relative paths in it start at @folder, if there is
 * one. */
GPtrArray *fk_bind (const char *text, gssize length, const char *folder, GError **error);

/* Takes @call, which combines the elements at one position in each input.
 * Returns: a mix that writes a tensor of @type. Its shapes are not checked. */
FkChain *fk_chain_new_elementwise (FkCall *call, guint n_inputs, FkType type);

static inline const FkCall *fk_branch_get_call (const FkBranch *branch, guint index)
{
  return branch->calls->pdata[index];
}
