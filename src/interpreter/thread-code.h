/* The code that a GPU's threads interpret, where compiling a pass would take too long.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* The thread block of every interpreted pass. */
#define FK_INTERPRETED_THREADS_X 32
#define FK_INTERPRETED_THREADS_Y 4

/* A register is a word, and a bool is 0 or 1. The interpreter sets these. */
enum {
  FK_REGISTER_IMM, /* To the imm of each step, before that reads its operands. */
  FK_REGISTER_X,
  FK_REGISTER_Y,
  FK_REGISTER_ITEM,
  FK_REGISTER_ZERO,
};

/* The code lies in slot 0. It starts with this, which is as long as a step and counts as step 0. */
typedef struct {
  guint32 width, height, columns_of_thread_blocks, n_slots;
} FkThreadHead;

/* The opcodes mean what they do in the IR, but for these:
 *
 *   UDIV a, b             divides by b
 *   LOAD row, column      of at most a word
 *   STORE row, column, word
 *   CURRENT a             copies
 *   IF condition          goes on at step imm where the condition is false
 *   END                   ends the thread
 */
typedef struct {
  guint16 op, result, args[3];
  guint8 slot, bytes;
  guint32 imm;
} FkThreadStep;

/* All that steps use, in ascending order. */
extern const FkOpcode fk_thread_opcodes[];
extern const guint fk_n_thread_opcodes;

/* Returns: the code for the edge body of @pass, which finds the tables in a further slot after
 * those of @pass; or NULL if it would need more slots or registers than there can be */
GBytes *fk_thread_code_new (const FkPass *pass, guint *n_registers);
