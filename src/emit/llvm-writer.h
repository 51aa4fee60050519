/* Writes LLVM instructions as text. An equal one is written once, an unused one is dropped, and one
 * that no iteration of the function's loop changes goes in front, so LLVM's optimiser need not run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

#define FK_LLVM_MAX_ELEMENTS 64
#define FK_LLVM_ANY (-1) /* Among a shuffle's picks, this stands for any lane. */

typedef enum {
  FK_LLVM_I1,
  FK_LLVM_I8,
  FK_LLVM_I16,
  FK_LLVM_I32,
  FK_LLVM_I64,
  FK_LLVM_HALF,
  FK_LLVM_FLOAT,
  FK_LLVM_POINTER, /* To bytes. */
} FkLlvmElement;

/* One lane is a scalar. Names start with %v if, and only if, they are defined inside the loop. */
typedef struct {
  FkLlvmElement element;
  guint lanes;
  const char *name;
} FkTerm;

typedef struct {
  GString *prologue, *loop;
  const char *block;  /* The label of the one that `loop` ends in. */
  gboolean may_alias; /* A store may change what has been loaded. */

  /* The writer's own. */
  GStringChunk *strings;
  GString *declarations;
  GHashTable *known;
  const char *types[FK_LLVM_POINTER + 1][FK_LLVM_MAX_ELEMENTS + 1];
  GPtrArray *scoped;
  guint n_names;
} FkWriter;

/* Intrinsics are declared in @declarations, once each. */
FkWriter *fk_writer_new (GString *declarations);
void fk_writer_free (FkWriter *w);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkWriter, fk_writer_free)

/* All strings last as long as the writer. */
const char *fk_writer_print (FkWriter *w, const char *format, ...) G_GNUC_PRINTF (2, 3);
const char *fk_writer_type (FkWriter *w, FkTerm like);
/* Returns: the type of @x and its name */
const char *fk_writer_spell (FkWriter *w, FkTerm x);

/* Returns: a term of the type of @like, which holds the instruction's result */
FkTerm fk_writer_define (FkWriter *w, FkTerm like, const char *format, ...) G_GNUC_PRINTF (3, 4);
/* Adds a line to the loop. */
void fk_writer_put (FkWriter *w, const char *format, ...) G_GNUC_PRINTF (2, 3);
void fk_writer_start_block (FkWriter *w, const char *label);

/* Drops the definitions that nothing uses. */
void fk_writer_prune (FkWriter *w);

/* What is defined between the two is not reused afterwards. */
void fk_writer_open_scope (FkWriter *w);
void fk_writer_close_scope (FkWriter *w);

/* @bits are in every lane of a term like @like, whose elements are integers or floats. */
FkTerm fk_writer_constant (FkWriter *w, FkTerm like, gint64 bits);
/* Returns: a constant vector whose lanes each have their own @bits */
FkTerm fk_writer_constants (FkWriter *w, FkTerm like, const gint64 *bits);
/* Returns: the lanes from the word @first on of a list of @count constants, which lies in memory */
FkTerm fk_writer_load_constants (
    FkWriter *w, FkTerm like, const gint64 *bits, guint count, FkTerm first);
/* Returns: @first, @first + @step and so on, in words */
FkTerm fk_writer_ramp (FkWriter *w, guint lanes, guint32 first, guint32 step);

FkTerm fk_writer_binary (FkWriter *w, const char *opcode, FkTerm x, FkTerm y);
/* Returns: the integers @sum plus @x; or @x alone, if @sum has no name */
FkTerm fk_writer_add_to (FkWriter *w, FkTerm sum, FkTerm x);
FkTerm fk_writer_with_constant (FkWriter *w, const char *opcode, FkTerm x, gint64 bits);
FkTerm fk_writer_compare (FkWriter *w, const char *opcode, FkTerm x, FkTerm y);
FkTerm fk_writer_select (FkWriter *w, FkTerm condition, FkTerm x, FkTerm y);
FkTerm fk_writer_field (FkWriter *w, FkTerm x, guint shift, guint bits);
/* Returns: @x, whose instruction LLVM then cannot merge with those of its users */
FkTerm fk_writer_freeze (FkWriter *w, FkTerm x);
/* Converts each lane. */
FkTerm fk_writer_convert (FkWriter *w, const char *opcode, FkTerm x, FkLlvmElement element);
/* Returns: the same bits, in as many lanes as they fill */
FkTerm fk_writer_reinterpret (FkWriter *w, FkTerm x, FkLlvmElement element);

/* Calls @llvm.NAME, with a result like @like. */
FkTerm fk_writer_call (FkWriter *w, FkTerm like, const char *name, const FkTerm *args, guint count);
/* Calls an intrinsic whose operands and result all have the same type. */
FkTerm fk_writer_call_generic (FkWriter *w, const char *name, const FkTerm *args, guint count);

FkTerm fk_writer_extract (FkWriter *w, FkTerm vector, guint lane);
/* Returns: the vector of @scalars */
FkTerm fk_writer_assemble (FkWriter *w, const FkTerm *scalars, guint lanes);
FkTerm fk_writer_splat (FkWriter *w, FkTerm scalar, guint lanes);
/* @picks count the lanes of @x and then those of @y. */
FkTerm fk_writer_shuffle (FkWriter *w, FkTerm x, FkTerm y, const int *picks, guint lanes);
/* Returns: @lanes lanes of @x from @first on; those past its end hold anything */
FkTerm fk_writer_slice (FkWriter *w, FkTerm x, guint first, guint lanes);
/* Returns: @parts side by side. @count is a power of two. */
FkTerm fk_writer_join (FkWriter *w, const FkTerm *parts, guint count);

/* Returns: the pointer @bytes further on, which is an i64 */
FkTerm fk_writer_advance (FkWriter *w, FkTerm pointer, FkTerm bytes);
/* Loads and stores need no alignment. */
FkTerm fk_writer_load (FkWriter *w, FkTerm like, FkTerm pointer, gint64 offset);
void fk_writer_store (FkWriter *w, FkTerm x, FkTerm pointer, gint64 offset);
