/* The interpreter's byte code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* A chunk is a whole number of these, which fill one AVX-512 register. */
#define FK_VECTOR_LANES 16

/* A value that is the same in all lanes, or grows by a constant from lane to lane, is a scalar: one
 * word that holds the first lane's. Any other is a register with a word for each lane. */
typedef enum {
  /* Below FK_N_OPCODES * 4: an arithmetic opcode on registers, times four, plus these. */
  FK_STEP_SCALAR_B = 1,
  FK_STEP_SCALAR_C = 2,

  FK_STEP_SCALAR = FK_N_OPCODES * 4, /* The opcode `extra` on scalars; or CONST, COORD, PARAM. */
  FK_STEP_SPREAD,                    /* A scalar into a register, growing by imm. */
  FK_STEP_COPY,
  FK_STEP_UNPACK,     /* TO_FLOAT of a FIELD plus `extra`, times a scalar if there is one. */
  FK_STEP_PACK,       /* DEPOSIT of a TO_UNSIGNED of `extra` bits. */
  FK_STEP_PACK_BYTES, /* Three or four floats, each rounded to a byte; `extra` if any is huge. */
  /* Each byte of a word times a scalar of its own, plus a fifth scalar, and rounded to a byte
   * again. A missing scalar changes nothing, and imm has a bit for each byte that takes the fifth.
   */
  FK_STEP_SCALE_BYTES,
  FK_STEP_LOAD_SCALAR,
  FK_STEP_LEND, /* This loads words that lie side by side, and may leave them where they are. */
  FK_STEP_LOAD_STRIDED, /* Row and column are scalars; the column grows by `extra`. */
  FK_STEP_LOAD_COLUMNS, /* The row is a scalar. */
  FK_STEP_LOAD_ANYWHERE,
  FK_STEP_STORE_STRIDED, /* It has the operands of the strided load, and a scalar condition. */
  FK_STEP_STORE_ANYWHERE,
  FK_STEP_COUNT, /* The row is a scalar. */
  /* These go on at step imm: */
  FK_STEP_SKIP_UNLESS,     /* if the scalar is zero, */
  FK_STEP_SKIP_UNLESS_ANY, /* if all lanes are, */
  FK_STEP_LOOP,            /* if there are no iterations; the counter is set to zero, */
  FK_STEP_REPEAT,          /* if the counter, once raised, is below the count. */
} FkStepKind;

/* Marks an operand that FK_STEP_LEND made. The address of its words is in front of its register. */
#define FK_LENT (1u << 31)

/* The result and the operands are word offsets in the workspace. */
typedef struct {
  guint16 kind;
  guint8 slot;
  /* Those of an access. A step that computes has some if all that becomes of its words is that the
   * next step stores them side by side. */
  guint8 bytes;
  gint32 imm, extra;
  guint32 result;
  guint32 args[FK_MAX_OPERANDS];
} FkStep;

typedef enum {
  FK_SECTION_FRAME, /* Runs once. */
  FK_SECTION_LINE,  /* For each row, or for each column if the lanes lie down that. */
  FK_SECTION_CHUNK,
  FK_N_SECTIONS,
} FkSection;

typedef struct {
  guint32 starts[FK_N_SECTIONS + 1]; /* Section s has the steps from starts[s] to starts[s + 1]. */
  guint32 axis;                      /* FkAxis, along which the lanes lie. */
  guint32 chunk_lanes;
} FkAreaProgram;

/* A rectangle of a pass's grid, in the coordinates of the body that serves it. */
typedef struct {
  FkAreaProgram program;
  FkSpan spans[2];
  guint32 cell_height; /* The rows of blocks in one of its rows. */
} FkArea;

/* With up to this many columns on its two sides, an edge has its lanes down the columns. */
#define FK_NARROW_SIDES 48
/* A general pass has an area for its edge body, one for its fast body, and this for narrow edges.
 */
#define FK_NARROW_AREA 2

typedef struct {
  guint32 items, workspace_words, n_areas;
  FkArea areas[4]; /* The cells, and what lies left of, right of and below them. */
  FkStep steps[];
} FkBytecode;

/* Chooses the chunk of @program, and replaces the @n_names names of values in its steps by places
 * in the workspace. Name zero is no value. Returns: the words of that workspace */
guint32 fk_allocate_registers (
    FkStep *steps, FkAreaProgram *program, const gboolean *is_scalar, guint n_names);
/* Allocates registers for one lane, with places from @first on. A value's name is the number of its
 * step. */
guint32 fk_allocate_words (FkStep *steps, guint n_steps, guint32 first);

typedef struct {
  guintptr start, end;
} FkByteRange;

/* A queue of what the next chunk will access, to be brought into the cache meanwhile. */
#define FK_RANGES_AHEAD 16
typedef struct {
  FkByteRange ranges[FK_RANGES_AHEAD];
  guint n_noted, n_fetched;
} FkAhead;

typedef struct {
  const FkStep *steps;
  const FkArguments *arguments;
  guint32 *workspace;
  guint32 position[FK_N_AXES]; /* The first lane lies here. */
  guint lanes;
  FkAhead ahead;
} FkChunk;

/* Runs the steps from @first up to @end. There is one for each instruction set. */
typedef void FkExecute (FkChunk *chunk, guint first, guint end);
FkExecute fk_execute_baseline, fk_execute_avx2, fk_execute_avx512;

/* These do what fk_interpreter_scan() does. */
typedef void FkScanFunc (guint32 *words, gsize count, guint step);
FkScanFunc fk_scan_baseline, fk_scan_avx2, fk_scan_avx512;
