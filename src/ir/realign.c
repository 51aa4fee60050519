/* Loads runs of bytes that start anywhere, such as neighbouring RGB pixels, as aligned words that
 * are then shifted into place. It serves targets whose accesses must be aligned.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "ir/optimise.h"
#include "plan/costs.h"

/* The loads that differ in their offset alone. */
typedef struct {
  gint32 start, end;
  guint n_loads;
  gboolean is_narrow; /* All have the same size, and none would span two words. */
} Run;

static Run find_run (const FkIr *ir, const FkInstruction *load)
{
  Run run = { load->imm, load->imm, 0, TRUE };

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (fk_instruction_is_sibling (in, load)) {
      run = (Run){ MIN (run.start, in->imm), MAX (run.end, in->imm + in->bytes), run.n_loads + 1,
        run.is_narrow && in->bytes == load->bytes && (in->imm - load->imm) % in->bytes == 0 };
    }
  }
  return run;
}

/* Returns: the most aligned words that the run of @load touches, if loading those pays; else zero
 */
static gint32 count_words (
    const FkIr *ir, const FkInstruction *load, const FkSlotLimits limits[FK_MAX_SLOTS], Run *run)
{
  if (load->op != FK_OP_LOAD || load->bytes > 2 || limits[load->slot].alignment < 4 ||
      (!limits[load->slot].is_loose && limits[load->slot].row_bytes % 4 != 0) ||
      ir->facts[load->args[1]].scale % 4 == 0)
    return 0;

  *run = find_run (ir, load);
  gint32 bytes = run->end - run->start, words = (gint32) fk_ceil_div (bytes + 4 - load->bytes, 4);
  return run->is_narrow && bytes <= FK_GPU_LONGEST_SHIFTED_BYTES &&
          (gint32) run->n_loads - words >= FK_GPU_FEWEST_SAVED_LOADS
      ? words
      : 0;
}

/* The last word may lie wholly beyond the run, and so the one that has the run's end stands in. */
static FkValue load_word (
    FkBuilder *b, FkInstruction load, const Run *run, gint32 index, gint32 count)
{
  gboolean is_last = index == count - 1;
  FkValue byte = fk_ir_affine (b, load.args[1], 1, is_last ? run->end - 1 : run->start);
  FkValue word = fk_ir_affine (b, fk_ir_floor_div (b, byte, 4), 4, is_last ? 0 : 4 * index);
  FkValue loaded = fk_ir_load (b, load.slot, load.args[0], word, 4);
  if (!is_last)
    return loaded;

  /* Each thread that loads in vain may cost its warp a cycle of the cache. */
  FkValue skew = fk_ir_field (b, fk_ir_affine (b, load.args[1], 1, run->start), 0, 2);
  FkValue is_needed = fk_ir_ilt (b, fk_ir_int (b, 4 * index - (run->end - run->start)), skew);
  return fk_ir_merge (b, is_needed, loaded, fk_ir_int (b, 0));
}

static FkValue build_load (FkBuilder *b, FkInstruction load, const Run *run, gint32 count)
{
  gint32 offset = load.imm - run->start, index = offset / 4;
  FkValue skew = fk_ir_field (b, fk_ir_affine (b, load.args[1], 1, run->start), 0, 2);
  FkValue bits = fk_ir_affine (b, skew, 8, 0);
  FkValue word = fk_ir_shr (b, load_word (b, load, run, index, count), bits);

  if (index + 1 < count) {
    FkValue high = fk_ir_affine (b, load_word (b, load, run, index + 1, count), 2, 0);
    word = fk_ir_or (b, word, fk_ir_shl (b, high, fk_ir_xor (b, bits, fk_ir_int (b, 31))));
  }
  return fk_ir_field (b, word, 8 * (guint) (offset % 4), 8u * load.bytes);
}

/* Where rows start anywhere, the back end shifts words into place, and one may start anywhere too.
 */
static FkValue build_loose_load (FkBuilder *b, FkInstruction load, const Run *run)
{
  gint32 start = MIN (run->start + (load.imm - run->start) / 4 * 4, run->end - 4);
  FkValue word =
      fk_ir_load (b, load.slot, load.args[0], fk_ir_affine (b, load.args[1], 1, start), 4);

  return fk_ir_field (b, word, 8 * (guint) (load.imm - start), 8u * load.bytes);
}

FkIr *fk_ir_realign (const FkIr *ir, const FkSlotLimits limits[FK_MAX_SLOTS])
{
  FkValue first = 1;
  Run run;

  while (first < ir->length && !count_words (ir, &ir->code[first], limits, &run))
    first++;
  if (first == ir->length)
    return NULL;

  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);
  for (FkValue v = 1; v < ir->length; v++) {
    FkInstruction in = ir->code[v];
    gint32 count = count_words (ir, &in, limits, &run);

    fk_builder_set_origin (b, ir->facts[v].origin);
    in.args[0] = map[in.args[0]];
    in.args[1] = map[in.args[1]];
    map[v] = count == 0            ? fk_ir_copy (b, ir, v, map)
        : limits[in.slot].is_loose ? build_loose_load (b, in, &run)
                                   : build_load (b, in, &run, count);
  }
  return fk_builder_finish (b);
}
