/* Which PTX instructions compute a value.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

/* The oldest with cvt.pack. PTX for older ones has no lop3 either. */
#define FK_PTX_PACKING_ARCHITECTURE 75

/* In a pattern, each line is an instruction, $d is the result, $t its type, $0 to $6 are operands
 * and $i is imm. The registers %t, %u, %h (16 bits) and %q (a predicate) are free to use. */
typedef struct {
  char pattern[320];             /* Empty for what is not arithmetic. */
  FkValue args[FK_MAX_OPERANDS]; /* A STORE that always happens has no condition. */
  gboolean is_used;              /* A cheaper form may leave a value without users. */

  /* A LOAD whose address grows by this with each iteration of its loop; or zero. */
  gint32 step_bytes;
  /* When a loop is unrolled, only its first copy works out such an address. This says whether the
   * other copies need the value too. */
  gboolean is_repeated;
} FkPtxChoice;

/* Returns: (nullable): the pattern that serves @op whatever its operands */
const char *fk_ptx_get_pattern (FkOpcode op);

/* Returns: lines that set @quotient to @dividend / @divisor, for dividends from 0 to @most */
char *fk_ptx_divide (const char *quotient, const char *dividend, guint32 divisor, gint32 most);

/* Returns: (transfer full): a choice for each value of @ir */
FkPtxChoice *fk_ptx_select (const FkIr *ir, guint architecture);
