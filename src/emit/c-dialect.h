/* What differs between the dialects of C.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/c.h"

/* A function that statements may call. It may call those before it in its list. */
typedef struct {
  const char *name;
  const char *text;
} FkHelper;

/* In a pattern, $0 to $6 are the operands, $i is imm, $c is operand 1 as the count of a shift, and
 * $a is the address of a load or a store. */
typedef struct {
  const char *load, *store;
  /* This is the type of a load of more than a word. It has the members x, y, z and w. */
  const char *type;
  const char *tile_load; /* This loads from shared memory, where that takes other code. */
} FkAccessPatterns;

typedef struct {
  const char *preamble; /* It defines FK_INLINE, FK_AT and FK_IN_TILE. */
  const FkHelper *helpers;
  const char *expressions[FK_N_OPCODES];  /* These are set only where plain C's do not serve. */
  const FkAccessPatterns *accesses;       /* The index is the size of the access in bytes. */
  const FkAccessPatterns *loose_accesses; /* These are set where the others must be aligned. */
  const char *as_float;                   /* The function that takes a float's bits. */
  gboolean is_gpu;
  gboolean has_nvidia_forms; /* See "emit/forms.h". */
} FkDialectInfo;

const FkDialectInfo *fk_dialect_get_info (FkDialect dialect);

/* Returns: the pattern of an arithmetic instruction, a CARRY or a CURRENT; not of a FIELD */
const char *fk_dialect_get_expression (const FkDialectInfo *dialect, FkOpcode op);
