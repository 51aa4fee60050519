/* What a chain does to its inputs, op by op and pass by pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>
#include <fkfuse/params.h>

G_BEGIN_DECLS

/**
 * FkExplanation:
 *
 * It never changes, so every function here is safe from any thread. It owns all that they return.
 */
typedef struct FkExplanation FkExplanation;

typedef enum {
  FK_EXPLAIN_DEFAULT = 0,
  FK_EXPLAIN_FOR_CPU = 1 << 0, /* Plan for a CPU, and not for a GPU. */
  FK_EXPLAIN_WITH_IR = 1 << 1, /* List each pass's instructions. */
} FkExplainFlags;

/**
 * FkOpReport:
 * @text: the op in canonical form, an implied `read` or `write` too; a `tap` without its chain
 * @tap: (nullable): the name of the tap whose chain it is in
 * @input: for an op before a mix, the number of its input; else -1
 * @type: for people: the result's type or format, such as "float32", "float32 YUV" or "NV12"
 * @unfused_bytes: what the op would move by itself: its source, its result, and the tables and
 *   scratch memory that it has in this plan
 *
 * An op, and its result.
 */
typedef struct {
  const char *text, *tap;
  gint input;
  guint width, height, channels, items;
  const char *type;
  guint64 unfused_bytes;
  gpointer reserved[8];
} FkOpReport;

/**
 * FkPassReport:
 * @is_setup: that it fills a table, and runs only when a live value has changed
 * @width: with @height and @items, its grid, in the smallest blocks that can be written alone
 * @cell_width: with @cell_height, the blocks that one thread or lane computes
 * @instructions: for one cell
 * @reads: for people: the buffers, such as "input 0, table 0"
 * @read_bytes: the rectangle of each buffer that its loads can reach, counted once
 * @storage: where its result is kept: "frame"; "tile" if it is a phase of a later pass; or "slice"
 *   if it takes turns with later passes
 * @type: (nullable): an output's type or format, or in scratch memory the type of its samples:
 *   "uint8", "uint16" or "float32"
 * @tile_width: with @tile_height, the most blocks that it computes for one tile; zero without tiles
 * @ops: for people: the ops that it does work for, such as "read, resize"
 * @n_slices: how many runs of rows it is launched for, one after the other; zero for one launch
 * @ir: (nullable): with %FK_EXPLAIN_WITH_IR, a listing, whose form may change
 */
typedef struct {
  gboolean is_setup;
  guint width, height, items;
  guint cell_width, cell_height;
  guint instructions;
  const char *reads, *writes;
  guint64 read_bytes, written_bytes;
  const char *ir;
  const char *storage, *type;
  guint tile_width, tile_height;
  const char *ops;
  gsize n_slices;
  gpointer reserved[3];
} FkPassReport;

/**
 * fk_chain_explain:
 * @outputs: (nullable): as the constraints of fk_chain_query()
 * @error: those of fk_chain_query()
 *
 * Plans the chain as fk_kernel_new() does, but needs no device and compiles nothing.
 *
 * Returns: (transfer full) (nullable): the explanation, or %NULL with @error set
 */
FK_API FkExplanation *fk_chain_explain (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *outputs, guint n_outputs, FkExplainFlags flags, GError **error);
/* The same with the live values @params, which may be %NULL. They set the size of a live crop or
 * pad, which is otherwise taken to leave the whole picture. A name without a value is an error. */
FK_API FkExplanation *fk_chain_explain_with_params (const FkChain *chain, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, const FkParams *params,
    FkExplainFlags flags, GError **error);
FK_API void fk_explanation_free (FkExplanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkExplanation, fk_explanation_free)

/* These three return: (nullable): number @index, or %NULL past the last one */
FK_API const FkOpReport *fk_explanation_get_op (const FkExplanation *explanation, guint index);
FK_API const FkPassReport *fk_explanation_get_pass (const FkExplanation *explanation, guint index);
FK_API const FkShape *fk_explanation_get_output (const FkExplanation *explanation, guint index);

/* Returns: the bytes that one run's passes read and write, without the setup passes */
FK_API guint64 fk_explanation_get_fused_bytes (const FkExplanation *explanation);
/* Returns: the same if each op wrote its result to memory */
FK_API guint64 fk_explanation_get_unfused_bytes (const FkExplanation *explanation);
/* Returns: as fk_kernel_get_warnings() */
FK_API const char *const *fk_explanation_get_warnings (const FkExplanation *explanation);

G_END_DECLS
