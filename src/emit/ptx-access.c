/* Works out addresses, each once, and writes the loads and stores that use them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx-access.h"

#include "emit/forms.h"
#include "ir/shared-tables.h"
#include "ir/warp-stores.h"

static const char *const access_types[] = {
  [1] = "u8", [2] = "u16", [4] = "b32", [8] = "v2.b32", [16] = "v4.b32"
};

/* Returns: the holder of @wanted, or zero if nothing holds it yet */
static FkValue find_address (const FkPtxWriter *w, FkPtxAddress wanted)
{
  for (guint i = w->addresses->len; i-- > 0;) {
    const FkPtxAddress *known = &g_array_index (w->addresses, FkPtxAddress, i);
    if (known->slot == wanted.slot && known->row == wanted.row && known->column == wanted.column)
      return known->holder;
  }
  return 0;
}

/* Returns: the holder of @wanted, which is its own if nothing holds it yet */
static FkValue claim_address (FkPtxWriter *w, FkPtxAddress wanted)
{
  FkValue holder = find_address (w, wanted);

  if (!holder)
    g_array_append_val (w->addresses, wanted);
  return holder ?: wanted.holder;
}

void fk_emit_ptx_slot (
    GString *out, const FkPass *pass, guint slot, const char *data, const char *stride)
{
  if (pass->is_general) {
    g_string_append_printf (out, "  mov.b64 %s, %%slot_data%u;\n  mov.b32 %s, %%slot_stride%u;\n",
        data, slot, stride, slot);
  } else {
    g_string_append_printf (out,
        "  ld.param.b64 %s, [%%slots+%u];\n  ld.param.b32 %s, [%%slots+%u];\n", data, 16 * slot,
        stride, 16 * slot + 8);
  }
  g_string_append_printf (out, "  cvta.to.global.u64 %s, %s;\n", data, data);
}

/* Read ahead of their first use, these would hold registers all the way. */
static void put_slot (FkPtxWriter *w, guint i)
{
  g_autofree char *data = g_strdup_printf ("%%data%u", i),
                  *stride = g_strdup_printf ("%%stride%u", i);
  fk_emit_ptx_slot (w->out, w->body->pass, w->body->slots[i], data, stride);
}

/* Sets %a<v> to @start plus @count times @step, which are operands of a pattern for @of. The
 * assembler makes one instruction of this, where it would take a mad.wide apart. */
static void put_stride (
    FkPtxWriter *w, FkValue v, FkValue of, const char *start, const char *count, const char *step)
{
  fk_ptx_put (w, of,
      "mov.b64 {%%t, %%u}, %s\nmad.lo.cc.u32 %%t, %s, %s, %%t\nmadc.hi.u32 %%u, %s, %s, %%u\n"
      "mov.b64 %%a%u, {%%t, %%u}",
      start, count, step, count, step, v);
}

/* Rows share their column's pointer, so that each costs one instruction. */
static FkValue put_pointer (FkPtxWriter *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkValue row = in->args[0], column = in->args[1], above = row;
  FkValue holder = claim_address (w, (FkPtxAddress){ in->slot, row, column, v });
  if (holder != v)
    return holder;

  const FkTileMemory *tile = w->body->tiles[in->slot];
  if (tile) {
    g_autofree char *pitch = w->body->pass->is_general ? g_strdup_printf ("%%pitch%u", tile->slot)
                                                       : g_strdup_printf ("%u", tile->pitch_bytes);
    fk_ptx_put (
        w, v, "mad.lo.s32 %%t, $0, %s, %%tile%u\nadd.s32 %%s%u, %%t, $1", pitch, tile->slot, v);
    return v;
  }

  gint32 factor;
  FkValue index = fk_form_find_record_index (w->body->pass, w->ir, in, &factor);
  if (index) {
    fk_ptx_put (w, index == column ? v : column, "mad.wide.s32 %%a%u, $%d, %d, %%record", v,
        index == column, factor);
    return v;
  }
  if (claim_address (w, (FkPtxAddress){ in->slot, 0, 0, v }) == v)
    put_slot (w, in->slot);

  g_autofree char *data = g_strdup_printf ("%%data%u", in->slot);
  if (fk_form_reads_entry (w->ir, in)) {
    put_stride (w, v, column, data, "$0", "$1");
    return v;
  }

  g_autofree char *stride = g_strdup_printf ("%%stride%u", in->slot);
  gint32 below = fk_form_split_row (w->ir, &above);
  FkValue in_row = below > 0 ? find_address (w, (FkPtxAddress){ in->slot, above, column }) : 0;
  if (in_row && below == 1) {
    fk_ptx_put (
        w, v, "cvt.u64.u32 %%a%u, %s\nadd.s64 %%a%u, %%a%u, %%a%u", v, stride, v, v, in_row);
    return v;
  }
  if (in_row) {
    g_autofree char *start = g_strdup_printf ("%%a%u", in_row),
                    *count = g_strdup_printf ("%d", below);
    put_stride (w, v, v, start, count, stride);
    return v;
  }

  FkValue in_column = claim_address (w, (FkPtxAddress){ in->slot, 0, column, v });
  g_autofree char *start = g_strdup_printf ("%%c%u", in_column);
  if (in_column == v) {
    fk_ptx_put (w, v, "cvt.%s %s, $1\nadd.s64 %s, %s, %s",
        w->ir->facts[column].low >= 0 ? "u64.u32" : "s64.s32", start, start, start, data);
  }
  if (w->ir->facts[row].high == 0)
    fk_ptx_put (w, v, "mov.b64 %%a%u, %s", v, start);
  else
    put_stride (w, v, v, start, "$0", stride);
  return v;
}

static gint32 get_offset (const FkPtxWriter *w, FkValue v)
{
  return w->ir->code[v].imm + w->iteration * w->choices[v].step_bytes;
}

/* Returns: the address of the LOAD or STORE @v, having worked out what is new in it */
static char *put_place (FkPtxWriter *w, FkValue v)
{
  gint32 offset = get_offset (w, v);

  if (offset == w->ir->code[v].imm)
    w->holders[v] = put_pointer (w, v);
  char kind = w->body->tiles[w->ir->code[v].slot] ? 's' : 'a';
  return offset ? g_strdup_printf ("%%%c%u+%d", kind, w->holders[v], offset)
                : g_strdup_printf ("%%%c%u", kind, w->holders[v]);
}

static char *put_address (FkPtxWriter *w, FkValue v)
{
  g_autofree char *place = put_place (w, v);
  return g_strdup_printf ("[%s]", place);
}

static gboolean is_loose (const FkPtxWriter *w, FkValue v)
{
  return w->ir->code[v].bytes > 1 && w->body->loose_slots >> w->ir->code[v].slot & 1;
}

/* Sets %target to the address of @v, but for the bits of its offset that are not in @mask.
 * Returns: what that leaves of the offset */
static gint32 put_target (FkPtxWriter *w, FkValue v, gint32 mask)
{
  gint32 offset = get_offset (w, v);

  g_free (put_place (w, v));
  fk_ptx_put (w, v, "add.s64 %%target, %%a%u, %d", w->holders[v], offset & mask);
  return offset & ~mask;
}

/* Returns: whether the word after those of the LOAD @in may be read */
static gboolean has_next_word (const FkPtxWriter *w, const FkInstruction *in)
{
  double end = w->ir->facts[in->args[1]].high + in->imm + in->bytes;
  return end < w->body->pass->slots[in->slot].row_bytes || fk_ir_loads_on (w->ir, in);
}

/* The words come from the aligned ones that hold a byte of them. Neighbouring loads have the same
 * text for their shift and for the word between them, which the assembler then shares. */
static void put_loose_load (FkPtxWriter *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  guint count = in->bytes / 4;
  gint32 offset = put_target (w, v, count > 0 ? 3 : -1);

  if (count == 0) {
    fk_ptx_put_pattern (w, v,
        "ld.global.nc.u8 %t, [%target]\nld.global.nc.u8 %u, [%target+1]\n"
        "prmt.b32 $d, %t, %u, 0x1140");
    return;
  }
  fk_ptx_put_pattern (
      w, v, "cvt.u32.u64 %u, %target\nshl.b32 %t, %u, 3\nand.b64 %target, %target, -4");
  for (guint i = 0; i <= count; i++) {
    gboolean is_guarded = i == count && !has_next_word (w, in);
    if (is_guarded)
      fk_ptx_put (w, v, "and.b32 %%u, %%u, 3\nsetp.ne.s32 %%q, %%u, 0\nmov.b32 %%piece%u, 0", i);
    fk_ptx_put (w, v, "%sld.global.nc.b32 %%piece%u, [%%target+%d]", is_guarded ? "@%q " : "", i,
        offset + 4 * (gint32) i);
  }
  fk_ptx_put_pattern (w, v, "shf.r.wrap.b32 $d, %piece0, %piece1, %t");
  for (guint i = 1; i < count; i++)
    fk_ptx_put (w, v, "shf.r.wrap.b32 %%w%u_%u, %%piece%u, %%piece%u, %%t", v, i, i, i + 1);
}

static void put_loose_store (FkPtxWriter *w, FkValue v)
{
  put_target (w, v, -1);
  for (guint i = 0; i < w->ir->code[v].bytes; i++) {
    fk_ptx_put (w, v, "shr.u32 %%t, $%u, %u\n%sst.global.u8 [%%target+%u], %%t",
        FK_STORE_WORDS + i / 4, 8 * (i % 4), w->choices[v].args[2] ? "@$2 " : "", i);
  }
}

/* Returns: (nullable): the address of the LOAD @v, if a shared table serves it */
static char *put_shared_lookup (FkPtxWriter *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkSharedLookup lookup;

  /* An address that moves steadily is worked out only in the first of the unrolled iterations. */
  if (w->choices[v].step_bytes != 0 ||
      !fk_pass_find_shared_lookup (w->body->sharer, w->ir, in, &lookup))
    return NULL;
  if (lookup.shift > 0)
    fk_ptx_put (w, w->ir->code[in->args[1]].args[0],
        "shr.u32 %%t, $0, %u\nadd.s32 %%t, %%t, %%copy%u", lookup.shift, lookup.entry_bytes);
  else if (lookup.index == in->args[1])
    fk_ptx_put (w, v, "add.s32 %%t, $1, %%copy0");
  else
    fk_ptx_put (
        w, in->args[1], "mad.lo.s32 %%t, $0, %d, %%copy%u", lookup.step_bytes, lookup.entry_bytes);
  return g_strdup_printf ("[%%t+%d]", lookup.offset_bytes);
}

static void put_aligned_load (FkPtxWriter *w, FkValue v)
{
  guint bytes = w->ir->code[v].bytes;
  char *lookup = put_shared_lookup (w, v);
  g_autofree char *address = lookup ?: put_address (w, v);
  g_autoptr (GString) words = g_string_new (bytes > 4 ? "{$d" : "$d");

  for (guint i = 1; i < bytes / 4; i++)
    g_string_append_printf (words, ", %%w%u_%u%s", v, i, i + 1 == bytes / 4 ? "}" : "");
  fk_ptx_put (w, v, "ld.%s.%s %s, %s",
      lookup || w->body->tiles[w->ir->code[v].slot] ? "shared" : "global.nc", access_types[bytes],
      words->str, address);
}

void fk_ptx_put_load (FkPtxWriter *w, FkValue v)
{
  (is_loose (w, v) ? put_loose_load : put_aligned_load) (w, v);
}

static const char *get_stored_words (guint bytes)
{
  return bytes == 16 ? "{$3, $4, $5, $6}" : bytes == 8 ? "{$3, $4}" : "$3";
}

void fk_ptx_put_staging (FkPtxWriter *w, const FkPass *pass, guint bytes)
{
  fk_ptx_put (w, 0,
      ".shared .align 16 .b8 staged[%u]\n"
      ".reg .b32 %%staging\n"
      "mov.u32 %%staging, staged\n"
      "mad.lo.s32 %%staging, %%segment, %u, %%staging",
      bytes, bytes / (pass->threads_x * pass->threads_y));
}

/* Stores the staged row as aligned words. %piece2 counts the bytes before the first, %piece3 is 1
 * if there are any, and %piece4 counts their bits. Four bytes at the two ends are then left. */
static void put_loose_row (FkPtxWriter *w, FkValue first, guint row_bytes)
{
  guint label = w->n_labels++;

  put_target (w, first, -1);
  fk_ptx_put (w, 0,
      "cvt.u32.u64 %%t, %%target\nneg.s32 %%t, %%t\nand.b32 %%piece2, %%t, 3\n"
      "min.s32 %%piece3, %%piece2, 1\nshl.b32 %%piece4, %%piece2, 3\n"
      "mad.wide.s32 %%start, %%lane, -%u, %%target\n"
      "mad.lo.s32 %%t, %%lane, 4, %%piece2\nmad.wide.u32 %%target, %%t, 1, %%start\n"
      "add.s32 %%t, %%lane, %%piece3\nsetp.lt.s32 %%q, %%t, %%lanes\n"
      "mad.lo.s32 %%t, %%lane, 4, %%staging",
      row_bytes);
  for (guint i = 0; i < row_bytes / 4; i++) {
    const char *guard = 4 * (i + 1) == row_bytes ? "@%q " : "";
    if (i > 0)
      fk_ptx_put_pattern (
          w, 0, "mad.lo.s32 %t, %lanes, 4, %t\nmad.wide.u32 %target, %lanes, 4, %target");
    fk_ptx_put (w, 0,
        "mad.lo.s32 %%u, %%piece3, 4, %%t\nld.shared.b32 %%piece0, [%%t]\n"
        "%sld.shared.b32 %%piece1, [%%u]\nshf.r.wrap.b32 %%piece0, %%piece0, %%piece1, %%piece4\n"
        "%sst.global.b32 [%%target], %%piece0",
        guard, guard);
  }
  fk_ptx_put (w, 0, "mad.lo.s32 %%piece0, %%piece3, -4, 4\nadd.s32 %%piece0, %%piece0, %%lane");
  fk_ptx_put (w, 0, "setp.ge.s32 %%q, %%piece0, 4\n@%%q bra stored_%u", label);
  fk_ptx_put_label (w, "ends", label);
  fk_ptx_put (w, 0,
      ".pragma \"nounroll\"\n"
      "mad.lo.s32 %%t, %%lanes, %u, -4\nsetp.lt.s32 %%q, %%piece0, %%piece2\n"
      "selp.b32 %%t, 0, %%t, %%q\nadd.s32 %%t, %%t, %%piece0\n"
      "mad.wide.u32 %%target, %%t, 1, %%start\nadd.s32 %%t, %%t, %%staging\n"
      "ld.shared.u8 %%u, [%%t]\nst.global.u8 [%%target], %%u\n"
      "add.s32 %%piece0, %%piece0, %%lanes\nsetp.lt.s32 %%q, %%piece0, 4\n@%%q bra ends_%u",
      row_bytes, label);
  fk_ptx_put_label (w, "stored", label);
}

static void put_aligned_row (FkPtxWriter *w, const FkWarpStore *store)
{
  guint bytes = store->piece_bytes;
  const char *type = access_types[bytes];
  const char *piece = bytes == 16 ? "{%piece0, %piece1, %piece2, %piece3}"
      : bytes == 8                ? "{%piece0, %piece1}"
                                  : "%piece0";
  FkValue holder = put_pointer (w, store->pieces[0]);

  fk_ptx_put (
      w, 0, "mad.wide.s32 %%target, %%lane, -%u, %%a%u", (store->n_pieces - 1) * bytes, holder);
  fk_ptx_put (w, 0, "mad.lo.s32 %%t, %%lane, %u, %%staging", bytes);
  for (guint i = 0; i < store->n_pieces; i++) {
    if (i > 0)
      fk_ptx_put (w, 0,
          "mad.lo.s32 %%t, %%lanes, %u, %%t\nmad.wide.u32 %%target, %%lanes, %u, %%target", bytes,
          bytes);
    fk_ptx_put (w, store->pieces[0], "ld.shared.%s %s, [%%t]\nst.global.%s [%%target+$i], %s", type,
        piece, type, piece);
  }
}

static void put_warp_store (FkPtxWriter *w, const FkWarpStore *store)
{
  guint bytes = store->piece_bytes, row_bytes = store->n_pieces * bytes;
  gboolean is_guarded = w->choices[store->last].args[2] != 0;
  guint label = w->n_labels++, n_addresses = w->addresses->len;

  fk_ptx_put (w, 0, "mad.lo.s32 %%t, %%lane, %u, %%staging", row_bytes);
  for (guint i = 0; i < store->n_pieces; i++)
    fk_ptx_put (w, store->pieces[i], "st.shared.%s [%%t+%u], %s", access_types[bytes], i * bytes,
        get_stored_words (bytes));
  fk_ptx_put_pattern (w, 0, "bar.warp.sync -1");
  if (is_guarded)
    fk_ptx_put (w, store->last, "@!$2 bra idle_%u", label);
  if (is_loose (w, store->pieces[0]))
    put_loose_row (w, store->pieces[0], row_bytes);
  else
    put_aligned_row (w, store);
  if (is_guarded) {
    fk_ptx_put_label (w, "idle", label);
    g_array_set_size (w->addresses, n_addresses);
  }
  fk_ptx_put_pattern (w, 0, "bar.warp.sync -1");
}

void fk_ptx_put_store (FkPtxWriter *w, FkValue v)
{
  guint bytes = w->ir->code[v].bytes;
  FkWarpStore together;

  if (w->body->staging_bytes > 0 && fk_warp_store_find (w->body->pass, v, &together)) {
    if (v == together.last)
      put_warp_store (w, &together);
    return;
  }
  if (is_loose (w, v)) {
    put_loose_store (w, v);
    return;
  }
  g_autofree char *address = put_address (w, v);
  fk_ptx_put (w, v, "%sst.%s.%s %s, %s", w->choices[v].args[2] ? "@$2 " : "",
      w->body->tiles[w->ir->code[v].slot] ? "shared" : "global", access_types[bytes], address,
      get_stored_words (bytes));
}

void fk_ptx_put_count (FkPtxWriter *w, FkValue v)
{
  guint copies = fk_pass_count_counter_copies (w->body->pass);
  const char *guard = w->choices[v].args[2] ? "@$2 " : "";

  if (copies > 0) {
    fk_ptx_put (w, v, "mad.lo.s32 %%t, $1, %u, %%own_counters\n%sred.shared.add.u32 [%%t], 1",
        copies, guard);
    return;
  }
  g_autofree char *address = put_address (w, v);
  fk_ptx_put (w, v, "%sred.global.add.u32 %s, 1", guard, address);
}
