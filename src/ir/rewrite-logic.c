/* Exact rewrites of choices and of instructions on booleans.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/rewrite.h"

FkValue fk_rewrite_logic (FkBuilder *b, const FkInstruction *in)
{
  const FkInstruction *first = fk_builder_get (b, in->args[0]);
  gint32 truth;

  switch (in->op) {
    case FK_OP_BOTH:
    case FK_OP_EITHER:
      if (fk_ir_get_int (b, in->args[1], &truth))
        return in->args[truth == (in->op == FK_OP_EITHER)];
      return in->args[0] == in->args[1] ? in->args[0] : 0;
    case FK_OP_NOT:
      return first->op == FK_OP_NOT ? first->args[0] : 0;
    case FK_OP_SELECT:
    case FK_OP_MERGE:
      if (fk_ir_get_int (b, in->args[0], &truth))
        return in->args[truth ? 1 : 2];
      return in->args[1] == in->args[2] ? in->args[1] : 0;
    default:
      return 0;
  }
}
