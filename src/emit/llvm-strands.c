/* Planes with as many samples in a cell share a strand, which is rerolled where that is cheaper.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-strands.h"

#include "emit/llvm-types.h"
#include "ir/builder.h"
#include "ir/byte-forms.h"
#include "ir/carries.h"
#include "ir/fixed-point.h"
#include "ir/optimise.h"
#include "ir/reroll.h"

/* A cheaper plane of a frame waits for memory, which is faster for several rows at once. */
#define CHEAPEST_FOLDED_PART 32

static void clear_strand (gpointer strand)
{
  fk_ir_free (((FkStrand *) strand)->ir);
}

static FkStrand make_strand (const FkIr *ir, guint copies)
{
  FkStrand strand = { fk_ir_place (ir), copies, 1 };
  fk_ir_bound_carries (strand.ir);
  return strand;
}

static FkStrand keep_as_it_is (const FkIr *ir, guint32 slots)
{
  g_autoptr (FkIr) part = fk_ir_keep_stores (ir, slots);
  return make_strand (part, 1);
}

/* Samples that follow each other are best loaded as they lie, and others as whole words. */
static FkIr *widen_strided_loads (const FkIr *ir, const FkPass *pass)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  FkSlotLimits limits[FK_MAX_SLOTS] = { 0 };

  for (guint i = 0; i < pass->n_slots; i++)
    limits[i] = (FkSlotLimits){ pass->slots[i].row_bytes, .is_open = pass->is_general };
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->bytes && slopes[in->args[1]] == in->bytes)
      limits[in->slot] = (FkSlotLimits){ 0 };
  return fk_ir_widen (ir, limits);
}

/* A general pass knows no row's length, but the row has all up to the last byte that it loads. */
static gboolean has_whole_half (const FkIr *ir, const FkPass *pass, const FkInstruction *load)
{
  const FkFacts *column = &ir->facts[load->args[1]];
  gint32 start = load->imm & ~1;

  if (!pass->is_general) {
    return column->low + start >= 0 &&
        column->high + start + 2 <= pass->slots[load->slot].row_bytes;
  }
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (in->op == FK_OP_LOAD && in->slot == load->slot && in->args[1] == load->args[1] &&
        in->imm > start)
      return column->scale % 2 == 0 && column->offset % 2 == 0;
  }
  return FALSE;
}

/* Returns: @ir with each byte that lies in a row of pixels taken from the aligned half that has it,
 * where the row has all of that; or NULL if a sample is gathered */
static FkIr *load_halves (const FkIr *ir, const FkPass *pass)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  g_autoptr (FkBuilder) b = fk_builder_new (ir->spans);

  for (FkValue v = 1; v < ir->length; v++) {
    FkInstruction in = ir->code[v];
    gint32 step = slopes[in.args[1]], start = in.imm & ~1;

    map[v] = fk_ir_copy (b, ir, v, map);
    if (in.op != FK_OP_LOAD || in.slot == FK_SLOT_TABLES)
      continue;
    if (slopes[in.args[0]] != 0 || step < -2 || step > 2 * FK_MOST_DEINTERLEAVED)
      return NULL;
    if (in.bytes > 1 || step == 0 || step % 2 != 0 || !has_whole_half (ir, pass, &in))
      continue;
    FkValue half =
        fk_ir_load (b, in.slot, map[in.args[0]], fk_ir_affine (b, map[in.args[1]], 1, start), 2);
    map[v] = fk_ir_field (b, half, 8 * (guint) (in.imm - start), 8);
  }
  return fk_builder_finish (g_steal_pointer (&b));
}

/* Returns: @ir with neighbouring bytes stored in pairs */
static FkIr *store_halves (const FkIr *ir, const FkPass *pass)
{
  guint32 stored = fk_ir_list_slots (ir, FK_OP_STORE);
  FkSlotLimits limits[FK_MAX_SLOTS] = { 0 };

  for (guint i = 0; i < pass->n_slots; i++)
    limits[i] = (FkSlotLimits){ stored >> i & 1 ? pass->slots[i].row_bytes : 0, 2,
      .is_open = stored >> i & 1 && pass->is_general };
  return fk_ir_widen (ir, limits);
}

static double weigh (const FkStrand *strand, const FkLlvmTarget *target)
{
  g_autofree FkLaneType *types = fk_lane_types_choose (strand->ir, target);
  return strand->copies * fk_lane_types_weigh (strand->ir, types).cost;
}

/* Returns: whether the stores to @slots could be rerolled into a new strand */
static gboolean add_strand (
    GArray *strands, const FkPass *pass, const FkIr *split, guint32 slots, guint copies)
{
  g_autoptr (FkIr) rerolled = fk_ir_reroll (split, pass, slots, copies);
  if (!rerolled)
    return FALSE;

  g_autoptr (FkIr) widened = widen_strided_loads (rerolled, pass);
  FkStrand strand = make_strand (widened, copies);
  g_array_append_val (strands, strand);
  return TRUE;
}

/* Adds the strands that can be rerolled. Returns: the slots that are left */
static guint32 add_rerolled (GArray *strands, const FkPass *pass, const FkIr *split, guint32 slots)
{
  guint copies[FK_MAX_SLOTS];

  for (guint i = 0; i < pass->n_slots; i++)
    copies[i] = slots >> i & 1 ? fk_ir_count_copies (split, i) : 0;
  for (guint i = 0; i < pass->n_slots; i++) {
    guint count = copies[i];
    guint32 alike = 0;
    for (guint k = i; count && k < pass->n_slots; k++) {
      alike |= (guint32) (copies[k] == count) << k;
      copies[k] = copies[k] == count ? 0 : copies[k];
    }

    /* Luma may have as many samples as interleaved chroma, and yet be alone in rerolling. A general
     * filter counts on its lanes being neighbours. */
    if (alike && add_strand (strands, pass, split, alike, count))
      slots &= ~alike;
    else if (pass->is_general && alike & (alike - 1) &&
        add_strand (strands, pass, split, 1u << i, count))
      slots &= ~(1u << i);
  }
  return slots;
}

/* Replaces @strand, which is all of @ir, by one that works in 16 bits, if that is cheaper. */
static void try_halves (
    FkStrand *strand, const FkPass *pass, const FkIr *ir, const FkLlvmTarget *target)
{
  if (!fk_ir_has_fixed_sums (ir))
    return;

  g_autoptr (FkIr) split = fk_ir_split_accesses (ir);
  g_autoptr (FkIr) loaded = load_halves (split, pass);
  if (!loaded)
    return;

  g_autoptr (FkIr) narrow = fk_ir_split_fixed_sums (loaded);
  g_autoptr (FkIr) widened = store_halves (narrow, pass);
  FkStrand other = make_strand (widened, 1);
  gboolean pays = weigh (&other, target) < weigh (strand, target);

  clear_strand (pays ? strand : &other);
  if (pays)
    *strand = other;
}

static GArray *new_strands (void)
{
  GArray *strands = g_array_new (FALSE, FALSE, sizeof (FkStrand));
  g_array_set_clear_func (strands, clear_strand);
  return strands;
}

static double weigh_all (const GArray *strands, const FkLlvmTarget *target)
{
  double cost = 0;

  for (guint i = 0; i < strands->len; i++)
    cost += weigh (&g_array_index (strands, FkStrand, i), target);
  return cost;
}

/* Replaces *@best if @ir is cheaper with the stores to @slots rerolled. */
static void try_rerolling (
    GArray **best, const FkPass *pass, const FkIr *ir, guint32 slots, const FkLlvmTarget *target)
{
  g_autoptr (FkIr) split = fk_ir_split_accesses (ir);
  g_autoptr (GArray) strands = new_strands ();
  guint32 left =
      (fk_ir_list_slots (ir, FK_OP_STORE) & ~slots) | add_rerolled (strands, pass, split, slots);

  if (strands->len == 0)
    return;
  if (left) {
    FkStrand rest = keep_as_it_is (ir, left);
    g_array_append_val (strands, rest);
  }
  if (weigh_all (strands, target) < weigh_all (*best, target)) {
    g_array_unref (*best);
    *best = g_steal_pointer (&strands);
  }
}

/* One plane at a time takes fewer registers and rows of the cache, and a fraction of the code. */
static void fold_parts (FkStrand *strand, const FkPass *pass, const FkLlvmTarget *target)
{
  guint parts;
  g_autoptr (FkIr) folded = fk_ir_reroll_rows (strand->ir, &parts);

  if (!folded ||
      (!pass->tiling && weigh (strand, target) < CHEAPEST_FOLDED_PART * parts * strand->copies))
    return;
  clear_strand (strand);
  *strand = make_strand (folded, strand->copies);
  strand->parts = parts;
}

GArray *fk_pass_find_strands (const FkPass *pass, const FkIr *ir, const FkLlvmTarget *target)
{
  GArray *strands = new_strands ();
  guint32 slots = fk_ir_list_slots (ir, FK_OP_STORE), first = slots & -slots;
  FkStrand whole = keep_as_it_is (ir, slots);

  g_array_append_val (strands, whole);
  if (pass->works_in_place || slots & fk_ir_list_slots (ir, FK_OP_LOAD))
    return strands;
  try_halves (&g_array_index (strands, FkStrand, 0), pass, ir, target);
  try_rerolling (&strands, pass, ir, slots, target);
  /* Luma may gain by that where interleaved chroma, whose samples share their terms, would lose. */
  if (slots != first && fk_ir_weighs_channels (ir))
    try_rerolling (&strands, pass, ir, first, target);
  for (guint i = 0; i < strands->len; i++)
    fold_parts (&g_array_index (strands, FkStrand, i), pass, target);
  return strands;
}
