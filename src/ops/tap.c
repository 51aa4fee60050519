/* The ops tap and attach. The planner gives each a branch, so here they only pass their source on.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/print.h"
#include "ops/table.h"

static gboolean check_tap (const FkCall *call, FkTraits *traits, GError **error)
{
  const char *name = fk_call_get (call, "name")->text;

  traits->is_identity = TRUE;
  if (fk_text_is_plain (name))
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "\"%s\" cannot name a tap; write %s:NAME,(chain), with letters, digits, - and _ in the name",
      name, call->op->description.name);
}

static FkStage *apply_tap (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  return source;
}

const FkOp fk_tap_ops[] = {
  { { "tap", "Also send the value at this point, through a chain of its own, to the pad src_NAME",
        "tap:small,(resize:32x24)|invert" },
      FK_PARAMS ({ "name", FK_PARAM_WORD, FK_PARAM_REQUIRED | FK_PARAM_LITERAL },
          { "chain", FK_PARAM_WORD, .form = "(chain)" }),
      check_tap, apply_tap, .takes_layers = TRUE,
      .effects = FK_EFFECT_PER_SAMPLE | FK_EFFECT_STABLE },
  { { "attach", "Put a tensor of the value at this point on the output buffer, as the meta NAME",
        "attach:input,(resize:32x24|div:255|write:chw)|invert" },
      FK_PARAMS ({ "name", FK_PARAM_WORD, FK_PARAM_REQUIRED | FK_PARAM_LITERAL },
          { "chain", FK_PARAM_WORD, FK_PARAM_REQUIRED, .form = "(chain)" }),
      check_tap, apply_tap, .takes_layers = TRUE,
      .effects = FK_EFFECT_PER_SAMPLE | FK_EFFECT_STABLE },
  { { NULL } },
};
