/* The scalar IR: a flat array of instructions, where a value is its instruction's index.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* A value is the index of its instruction, and zero stands for none. */
typedef guint32 FkValue;

typedef enum {
  FK_IR_VOID,
  FK_IR_I32,
  FK_IR_F32,
  FK_IR_BOOL,
} FkIrType;

/* What a value varies with. One with none of these is a constant. */
typedef enum {
  FK_RATE_FRAME = 1 << 0,
  FK_RATE_ITEM = 1 << 1,
  FK_RATE_ROW = 1 << 2,
  FK_RATE_COLUMN = 1 << 3,
  FK_RATE_STEP = 1 << 4, /* It varies with the iteration of a loop. */
} FkRate;

typedef enum {
  FK_AXIS_X,
  FK_AXIS_Y,
  FK_AXIS_ITEM,
  FK_N_AXES,
} FkAxis;

/* The arithmetic primitives: name, result type, operands. "ir/eval.h" defines what each computes.
 * All are total, so that any of them may be computed where its result is not needed. */
#define FK_ARITHMETIC_OPCODES(X) \
  X (IADD, I32, 2)               \
  X (IMUL, I32, 2)               \
  X (UDIV, I32, 1)               \
  X (IMIN, I32, 2)               \
  X (IMAX, I32, 2)               \
  X (AND, I32, 2)                \
  X (OR, I32, 2)                 \
  X (XOR, I32, 2)                \
  X (SHL, I32, 2)                \
  X (SHR, I32, 2)                \
  X (SAR, I32, 2)                \
  X (FIELD, I32, 1)              \
  X (DEPOSIT, I32, 2)            \
  X (PERMUTE, I32, 2)            \
  X (PAIR_MIN, I32, 2)           \
  X (PAIR_MAX, I32, 2)           \
  X (DOT_LOW, I32, 3)            \
  X (DOT_HIGH, I32, 3)           \
  X (DOT_HALVES, I32, 3)         \
  X (FADD, F32, 2)               \
  X (FSUB, F32, 2)               \
  X (FMUL, F32, 2)               \
  X (FDIV, F32, 2)               \
  X (FMA, F32, 3)                \
  X (FMIN, F32, 2)               \
  X (FMAX, F32, 2)               \
  X (FABS, F32, 1)               \
  X (FSQRT, F32, 1)              \
  X (FFLOOR, F32, 1)             \
  X (FROUND, F32, 1)             \
  X (TO_FLOAT, F32, 1)           \
  X (TO_INT, I32, 1)             \
  X (TO_UNSIGNED, I32, 1)        \
  X (TO_HALF, I32, 1)            \
  X (FROM_HALF, F32, 1)          \
  X (TO_BITS, I32, 1)            \
  X (FROM_BITS, F32, 1)          \
  X (ILT, BOOL, 2)               \
  X (IEQ, BOOL, 2)               \
  X (FLT, BOOL, 2)               \
  X (FLE, BOOL, 2)               \
  X (FEQ, BOOL, 2)               \
  X (BOTH, BOOL, 2)              \
  X (EITHER, BOOL, 2)            \
  X (NOT, BOOL, 1)               \
  X (SELECT, VOID, 3)            \
  X (MERGE, VOID, 3)

/* These are the other instructions. A result type of VOID here and above is either none, or set for
 * each instruction.
 *
 *   CONST                 the bits imm
 *   COORD                 the grid position along axis imm
 *   PARAM                 word imm of the launch's values
 *   LOAD row, column      `bytes` little-endian bytes at column + imm in a row of plane `slot`,
 *                         widened with zeros; of 8 or 16 bytes, the first four. A constant third
 *                         operand says that from one entry of the row to the next the number never
 *                         falls, and that over n entries it rises by at most n times that many
 * 16ths, rounded up. WORD load             word imm of a load of 8 or 16 bytes STORE row, column,
 * condition, words... the reverse of LOAD, where the condition holds COUNT row, column, condition
 *                         adds one to the word there, where the condition holds. The row is the
 *                         item, and the words are the pass's counters: see "ir/pass.h".
 *   CARRY first           a variable of the LOOP that follows
 *   LOOP count            opens a region that runs count times, and counts from zero; count is the
 *                         same in every column
 *   CURRENT carry, place  the variable's value: at the start of an iteration if place is the LOOP,
 *                         and after the last iteration if place is its END
 *   NEXT carry, value, loop
 *                         the variable's value for the next iteration
 *   IF condition          opens a region that may be skipped where the condition is false. Its
 *                         values leave it only as the second operand of a MERGE on that condition.
 *   END region            closes a LOOP or an IF
 *
 * Only a fast body for a GPU whose limits allow it has the next three. The lanes of a warp then go
 * in quads, whose four cells follow each other along one axis, from a multiple of four on. A quad
 * that has no cells of its own repeats others, since a PRODUCT takes the whole warp.
 *
 *   LANE                  the thread's number in its warp
 *   HAS_CELL              whether the cell is the thread's own, which every STORE then depends on
 *   PRODUCT a0, a1, a2, a3, b0, b1, sum
 *                         PTX's mma.m16n8k32 of unsigned bytes, plus a PRODUCT or a constant,
 *                         for quads along axis imm. It has four words, like a load of 16 bytes, and
 *                         stands outside all regions.
 */
#define FK_OTHER_OPCODES(X) \
  X (CONST, VOID, 0)        \
  X (COORD, I32, 0)         \
  X (PARAM, VOID, 0)        \
  X (LOAD, I32, 2)          \
  X (WORD, I32, 1)          \
  X (STORE, VOID, 7)        \
  X (CARRY, VOID, 1)        \
  X (LOOP, I32, 1)          \
  X (CURRENT, VOID, 2)      \
  X (NEXT, VOID, 3)         \
  X (IF, VOID, 1)           \
  X (END, VOID, 1)          \
  X (COUNT, VOID, 3)        \
  X (LANE, I32, 0)          \
  X (HAS_CELL, BOOL, 0)     \
  X (PRODUCT, I32, 7)

typedef enum {
  FK_OP_NONE,
#define X(name, type, n_args) FK_OP_##name,
  FK_ARITHMETIC_OPCODES (X)
  FK_OTHER_OPCODES (X)
#undef X
      FK_N_OPCODES
} FkOpcode;

#define FK_MAX_OPERANDS 7
#define FK_PRODUCT_SUM 6 /* This operand of a PRODUCT is what it adds to. */
#define FK_QUAD_LANES 4
#define FK_STORE_WORDS 3 /* This operand of a STORE is its first word. */

/* This makes the imm of a FIELD, which has 1 to 31 bits. That of a DEPOSIT is its shift, that of a
 * UDIV its positive divisor, and that of a TO_UNSIGNED its bits, 1 to 16. */
#define FK_FIELD(shift, bits) ((gint32) ((shift) | (bits) << 8))
#define FK_FIELD_SHIFT(imm) ((imm) &31)
#define FK_FIELD_BITS(imm) ((imm) >> 8)

/* The imm of a PERMUTE has a hexadecimal digit for each byte of the result, lowest last: 0 to 3
 * pick a byte of the first operand, and 4 to 7 one of the second. That of a PAIR_MIN or a PAIR_MAX
 * may be 1 if all halves of its operands are below this, so that they also compare as half floats.
 *
 * A DOT_LOW multiplies the two low bytes of its first operand by the signed halves of its second,
 * and adds both products to its third. A DOT_HIGH takes the two high bytes, and a DOT_HALVES the
 * two signed halves. */
#define FK_SMALL_HALF 0x7c00

/* A number that comes back from memory keeps its facts in an imm, which changes no result. That of
 * a TO_FLOAT, if it is positive, is the most that the operand is. That of a FROM_BITS, if it is not
 * zero, says that the result is finite: its upper half is that of a float which no magnitude
 * exceeds, its second byte is minus the grain, and its first has these flags. */
enum {
  FK_MAY_BE_NEGATIVE = 1 << 0,
  FK_MAY_BE_MINUS_ZERO = 1 << 1,
};

/* An instruction has no padding, so that it can be hashed and compared as bytes. */
typedef struct {
  guint8 op;   /* FkOpcode */
  guint8 type; /* FkIrType */
  guint8 slot, bytes;
  gint32 imm;
  FkValue args[FK_MAX_OPERANDS];
} FkInstruction;

/* The op of a chain that an instruction was first built for. It serves comments alone, so it is in
 * no hash, and it holds nothing that a user wrote. */
typedef struct {
  const char *op; /* This static name is NULL unless a single op made the instruction. */
  guint number;   /* Ops count from 1 in their chain, and an implied one has zero. */
} FkSourceOp;

/* What is known of a value before it runs. */
typedef struct {
  double low, high; /* The value lies in this range, where false and true are 0 and 1. */
  guint8 may_be_nan, may_be_minus_zero;
  guint8 rate;  /* FkRate */
  gint16 grain; /* A finite float is a whole multiple of two to this power. */
  /* An integer equals base * scale + offset, in wrapping arithmetic. A constant has no base. */
  FkValue base;
  gint32 scale, offset;
  FkSourceOp origin;
} FkFacts;

/* The first and last position along an axis. */
typedef struct {
  gint32 first, last;
} FkSpan;

/* Operands come before their users, and instruction 0 is empty. */
typedef struct {
  FkInstruction *code;
  FkFacts *facts;
  guint length;
  FkSpan spans[FK_N_AXES]; /* The code may be run at these positions. */
} FkIr;

typedef struct {
  const char *name;
  FkIrType type;
  guint n_args;
} FkOpcodeInfo;

extern const FkOpcodeInfo fk_opcodes[FK_N_OPCODES];

static inline gboolean fk_opcode_is_arithmetic (FkOpcode op)
{
  return op > FK_OP_NONE && op < FK_OP_CONST;
}

/* Returns: whether WORDs may be taken from @in, whose own value is the first */
static inline gboolean fk_instruction_has_words (const FkInstruction *in)
{
  return in->op == FK_OP_PRODUCT || (in->op == FK_OP_LOAD && in->bytes > 4);
}

/* Returns: whether @in is a LOAD from the slot, the row and the column of @load, at any offset */
static inline gboolean fk_instruction_is_sibling (
    const FkInstruction *in, const FkInstruction *load)
{
  return in->op == FK_OP_LOAD && in->slot == load->slot && in->args[0] == load->args[0] &&
      in->args[1] == load->args[1];
}

FkIr *fk_ir_duplicate (const FkIr *ir);
void fk_ir_free (FkIr *ir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkIr, fk_ir_free)

/* Returns: a listing for people */
char *fk_ir_print (const FkIr *ir);

/* An emitter uses this to name the op wherever that changes. @current starts as zeros.
 * Returns: whether @v comes from another op than @current, which is then set to that one */
gboolean fk_ir_follow_origin (const FkIr *ir, FkValue v, FkSourceOp *current);
/* Appends "op 3: mul", or "implied: read". */
void fk_origin_describe (FkSourceOp origin, GString *text);

void fk_ir_hash (const FkIr *ir, GChecksum *checksum);

/* Returns: whether the first two operands may change places */
gboolean fk_opcode_is_commutative (FkOpcode op);

/* Returns: (transfer full): for each instruction, the innermost LOOP whose iterations it varies
 * with, or zero. A LOOP is its own, and its CARRYs and its END lie outside it. */
FkValue *fk_ir_find_loops (const FkIr *ir);
/* Returns: (transfer full): for each instruction of placed IR, how often it runs at most */
double *fk_ir_count_repeats (const FkIr *ir);
/* Returns: how many instructions one run of placed IR takes at most. Constants are free. */
double fk_ir_count_executed (const FkIr *ir);

/* Returns: whether another LOAD of whole words takes the bytes right after those of @load */
gboolean fk_ir_loads_on (const FkIr *ir, const FkInstruction *load);

/* Returns: the @count instructions of @ir that @order lists, in that order */
FkIr *fk_ir_reorder (const FkIr *ir, const FkValue *order, guint count);
