/* One body's instructions as a block of PTX: its registers, addresses and regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx-body.h"

#include "emit/forms.h"
#include "emit/pattern.h"
#include "emit/ptx-select.h"
#include "emit/regions.h"
#include "ir/eval.h"
#include "ir/shared-tables.h"
#include "ir/warp-stores.h"

#define COMMENT_COLUMN 56

/* The register %a<holder>, or %s<holder> in shared memory, points at this place. Without a row,
 * %c<holder> points at the column. Without either, the slot's own registers are set. */
typedef struct {
  guint slot;
  FkValue row, column, holder;
} Address;

typedef struct {
  GString *out;
  const FkIr *ir;
  const FkPtxChoice *choices;
  GArray *addresses; /* Those that hold here. */
  FkValue *holders;  /* Of each LOAD's address. */
  int iteration;     /* Among those of the innermost loop that are written out in a row. */
  FkSourceOp origin; /* The op that the last comment named. */
  guint indent, n_labels;
  const FkGridBody *body;
} Writer;

static const struct {
  char prefix;
  const char *name;
} types[] = {
  [FK_IR_I32] = { 'r', "b32" }, [FK_IR_F32] = { 'f', "f32" }, [FK_IR_BOOL] = { 'p', "pred" }
};

static const char *const access_types[] = {
  [1] = "u8", [2] = "u16", [4] = "b32", [8] = "v2.b32", [16] = "v4.b32"
};

static void put_range (Writer *w, FkValue first, FkValue end);

static void put_value (Writer *w, FkValue v)
{
  static const char *const axes[FK_N_AXES] = { "%x", "%y", "%item" };
  const FkInstruction *in = &w->ir->code[v];

  if (in->op == FK_OP_CONST && in->type == FK_IR_F32)
    g_string_append_printf (w->out, "0f%08X", (guint32) in->imm);
  else if (in->op == FK_OP_CONST && in->type == FK_IR_I32)
    g_string_append_printf (w->out, "%d", in->imm);
  else if (in->op == FK_OP_COORD)
    g_string_append (w->out, axes[in->imm]);
  else if (in->op == FK_OP_WORD)
    g_string_append_printf (w->out, "%%w%u_%d", in->args[0], in->imm);
  else if (fk_instruction_has_words (in))
    g_string_append_printf (w->out, "%%w%u_0", v);
  else
    g_string_append_printf (w->out, "%%%c%u", types[in->type].prefix, v);
}

/* Floats are written as their bits, which no locale misreads, and again in a comment. */
static void end_line (Writer *w, gsize start)
{
  const char *separator = "//";
  gsize end = w->out->len;

  g_string_append_c (w->out, ';');
  for (gsize i = start; i + 3 < end; i++) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (memcmp (w->out->str + i, " 0f", 3) != 0)
      continue;

    guint32 bits = (guint32) g_ascii_strtoull (w->out->str + i + 3, NULL, 16);
    int padding = *separator == '/' ? MAX (COMMENT_COLUMN - (int) (w->out->len - start), 1) : 0;
    g_string_append_printf (w->out, "%*s%s %s", padding, "", separator,
        g_ascii_formatd (digits, sizeof digits, "%.9g", fk_as_float (bits)));
    separator = ",";
  }
  g_string_append_c (w->out, '\n');
}

static void put_placeholder (Writer *w, FkValue v, char name)
{
  if (name == 'd')
    put_value (w, v);
  else if (name == 't')
    g_string_append (w->out, types[w->ir->code[v].type].name);
  else if (name == 'i')
    g_string_append_printf (w->out, "%d", w->ir->code[v].imm);
  else
    put_value (w, w->choices[v].args[name - '0']);
}

/* Writes a pattern, as FkPtxChoice has them, for the value @v. */
static void put_pattern (Writer *w, FkValue v, const char *pattern)
{
  g_auto (GStrv) lines = g_strsplit (pattern, "\n", 0);

  for (char **line = lines; *line && **line; line++) {
    const char *rest = *line;
    gsize start = w->out->len;
    g_string_append_printf (w->out, "%*s", (int) (2 * w->indent), "");
    for (char name; (name = fk_pattern_next (w->out, &rest));)
      put_placeholder (w, v, name);
    end_line (w, start);
  }
}

G_GNUC_PRINTF (3, 4) static void put (Writer *w, FkValue v, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *pattern = g_strdup_vprintf (format, args);
  va_end (args);
  put_pattern (w, v, pattern);
}

static void put_label (Writer *w, const char *name, guint number)
{
  g_string_append_printf (w->out, "%*s%s_%u:\n", (int) (2 * w->indent), "", name, number);
}

/* Returns: the holder of @wanted, or zero if nothing holds it yet */
static FkValue find_address (const Writer *w, Address wanted)
{
  for (guint i = w->addresses->len; i-- > 0;) {
    const Address *known = &g_array_index (w->addresses, Address, i);
    if (known->slot == wanted.slot && known->row == wanted.row && known->column == wanted.column)
      return known->holder;
  }
  return 0;
}

/* Returns: the holder of @wanted, which is its own if nothing holds it yet */
static FkValue claim_address (Writer *w, Address wanted)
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
static void put_slot (Writer *w, guint i)
{
  g_autofree char *data = g_strdup_printf ("%%data%u", i),
                  *stride = g_strdup_printf ("%%stride%u", i);
  fk_emit_ptx_slot (w->out, w->body->pass, w->body->slots[i], data, stride);
}

/* Sets %a<v> to @start plus @count times @step, which are operands of a pattern for @of. The
 * assembler makes one instruction of this, where it would take a mad.wide apart. */
static void put_stride (
    Writer *w, FkValue v, FkValue of, const char *start, const char *count, const char *step)
{
  put (w, of,
      "mov.b64 {%%t, %%u}, %s\nmad.lo.cc.u32 %%t, %s, %s, %%t\nmadc.hi.u32 %%u, %s, %s, %%u\n"
      "mov.b64 %%a%u, {%%t, %%u}",
      start, count, step, count, step, v);
}

/* Rows share their column's pointer, so that each costs one instruction. */
static FkValue put_pointer (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkValue row = in->args[0], column = in->args[1], above = row;
  FkValue holder = claim_address (w, (Address){ in->slot, row, column, v });
  if (holder != v)
    return holder;

  const FkTileMemory *tile = w->body->tiles[in->slot];
  if (tile) {
    g_autofree char *pitch = w->body->pass->is_general ? g_strdup_printf ("%%pitch%u", tile->slot)
                                                       : g_strdup_printf ("%u", tile->pitch_bytes);
    put (w, v, "mad.lo.s32 %%t, $0, %s, %%tile%u\nadd.s32 %%s%u, %%t, $1", pitch, tile->slot, v);
    return v;
  }

  gint32 factor;
  FkValue index = fk_form_find_record_index (w->body->pass, w->ir, in, &factor);
  if (index) {
    put (w, index == column ? v : column, "mad.wide.s32 %%a%u, $%d, %d, %%record", v,
        index == column, factor);
    return v;
  }
  if (claim_address (w, (Address){ in->slot, 0, 0, v }) == v)
    put_slot (w, in->slot);

  g_autofree char *data = g_strdup_printf ("%%data%u", in->slot);
  if (fk_form_reads_entry (w->ir, in)) {
    put_stride (w, v, column, data, "$0", "$1");
    return v;
  }

  g_autofree char *stride = g_strdup_printf ("%%stride%u", in->slot);
  gint32 below = fk_form_split_row (w->ir, &above);
  FkValue in_row = below > 0 ? find_address (w, (Address){ in->slot, above, column }) : 0;
  if (in_row && below == 1) {
    put (w, v, "cvt.u64.u32 %%a%u, %s\nadd.s64 %%a%u, %%a%u, %%a%u", v, stride, v, v, in_row);
    return v;
  }
  if (in_row) {
    g_autofree char *start = g_strdup_printf ("%%a%u", in_row),
                    *count = g_strdup_printf ("%d", below);
    put_stride (w, v, v, start, count, stride);
    return v;
  }

  FkValue in_column = claim_address (w, (Address){ in->slot, 0, column, v });
  g_autofree char *start = g_strdup_printf ("%%c%u", in_column);
  if (in_column == v) {
    put (w, v, "cvt.%s %s, $1\nadd.s64 %s, %s, %s",
        w->ir->facts[column].low >= 0 ? "u64.u32" : "s64.s32", start, start, start, data);
  }
  if (w->ir->facts[row].high == 0)
    put (w, v, "mov.b64 %%a%u, %s", v, start);
  else
    put_stride (w, v, v, start, "$0", stride);
  return v;
}

static gint32 get_offset (const Writer *w, FkValue v)
{
  return w->ir->code[v].imm + w->iteration * w->choices[v].step_bytes;
}

/* Returns: the address of the LOAD or STORE @v, having worked out what is new in it */
static char *put_place (Writer *w, FkValue v)
{
  gint32 offset = get_offset (w, v);

  if (offset == w->ir->code[v].imm)
    w->holders[v] = put_pointer (w, v);
  char kind = w->body->tiles[w->ir->code[v].slot] ? 's' : 'a';
  return offset ? g_strdup_printf ("%%%c%u+%d", kind, w->holders[v], offset)
                : g_strdup_printf ("%%%c%u", kind, w->holders[v]);
}

static char *put_address (Writer *w, FkValue v)
{
  g_autofree char *place = put_place (w, v);
  return g_strdup_printf ("[%s]", place);
}

static gboolean is_loose (const Writer *w, FkValue v)
{
  return w->ir->code[v].bytes > 1 && w->body->loose_slots >> w->ir->code[v].slot & 1;
}

/* Sets %target to the address of @v, but for the bits of its offset that are not in @mask.
 * Returns: what that leaves of the offset */
static gint32 put_target (Writer *w, FkValue v, gint32 mask)
{
  gint32 offset = get_offset (w, v);

  g_free (put_place (w, v));
  put (w, v, "add.s64 %%target, %%a%u, %d", w->holders[v], offset & mask);
  return offset & ~mask;
}

/* Returns: whether the word after those of the LOAD @in may be read */
static gboolean has_next_word (const Writer *w, const FkInstruction *in)
{
  double end = w->ir->facts[in->args[1]].high + in->imm + in->bytes;
  return end < w->body->pass->slots[in->slot].row_bytes || fk_ir_loads_on (w->ir, in);
}

/* The words come from the aligned ones that hold a byte of them. Neighbouring loads have the same
 * text for their shift and for the word between them, which the assembler then shares. */
static void put_loose_load (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  guint count = in->bytes / 4;
  gint32 offset = put_target (w, v, count > 0 ? 3 : -1);

  if (count == 0) {
    put_pattern (w, v,
        "ld.global.nc.u8 %t, [%target]\nld.global.nc.u8 %u, [%target+1]\n"
        "prmt.b32 $d, %t, %u, 0x1140");
    return;
  }
  put_pattern (w, v, "cvt.u32.u64 %u, %target\nshl.b32 %t, %u, 3\nand.b64 %target, %target, -4");
  for (guint i = 0; i <= count; i++) {
    gboolean is_guarded = i == count && !has_next_word (w, in);
    if (is_guarded)
      put (w, v, "and.b32 %%u, %%u, 3\nsetp.ne.s32 %%q, %%u, 0\nmov.b32 %%piece%u, 0", i);
    put (w, v, "%sld.global.nc.b32 %%piece%u, [%%target+%d]", is_guarded ? "@%q " : "", i,
        offset + 4 * (gint32) i);
  }
  put_pattern (w, v, "shf.r.wrap.b32 $d, %piece0, %piece1, %t");
  for (guint i = 1; i < count; i++)
    put (w, v, "shf.r.wrap.b32 %%w%u_%u, %%piece%u, %%piece%u, %%t", v, i, i, i + 1);
}

static void put_loose_store (Writer *w, FkValue v)
{
  put_target (w, v, -1);
  for (guint i = 0; i < w->ir->code[v].bytes; i++) {
    put (w, v, "shr.u32 %%t, $%u, %u\n%sst.global.u8 [%%target+%u], %%t", FK_STORE_WORDS + i / 4,
        8 * (i % 4), w->choices[v].args[2] ? "@$2 " : "", i);
  }
}

/* Returns: (nullable): the address of the LOAD @v, if a shared table serves it */
static char *put_shared_lookup (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkSharedLookup lookup;

  /* An address that moves steadily is worked out only in the first of the unrolled iterations. */
  if (w->choices[v].step_bytes != 0 ||
      !fk_pass_find_shared_lookup (w->body->sharer, w->ir, in, &lookup))
    return NULL;
  if (lookup.shift > 0)
    put (w, w->ir->code[in->args[1]].args[0], "shr.u32 %%t, $0, %u\nadd.s32 %%t, %%t, %%copy%u",
        lookup.shift, lookup.entry_bytes);
  else if (lookup.index == in->args[1])
    put (w, v, "add.s32 %%t, $1, %%copy0");
  else
    put (w, in->args[1], "mad.lo.s32 %%t, $0, %d, %%copy%u", lookup.step_bytes, lookup.entry_bytes);
  return g_strdup_printf ("[%%t+%d]", lookup.offset_bytes);
}

static void put_load (Writer *w, FkValue v)
{
  guint bytes = w->ir->code[v].bytes;
  char *lookup = put_shared_lookup (w, v);
  g_autofree char *address = lookup ?: put_address (w, v);
  g_autoptr (GString) words = g_string_new (bytes > 4 ? "{$d" : "$d");

  for (guint i = 1; i < bytes / 4; i++)
    g_string_append_printf (words, ", %%w%u_%u%s", v, i, i + 1 == bytes / 4 ? "}" : "");
  put (w, v, "ld.%s.%s %s, %s",
      lookup || w->body->tiles[w->ir->code[v].slot] ? "shared" : "global.nc", access_types[bytes],
      words->str, address);
}

static const char *get_stored_words (guint bytes)
{
  return bytes == 16 ? "{$3, $4, $5, $6}" : bytes == 8 ? "{$3, $4}" : "$3";
}

/* %staging is the segment's part of shared memory. */
static void put_staging (Writer *w, const FkPass *pass, guint bytes)
{
  put (w, 0,
      ".shared .align 16 .b8 staged[%u]\n"
      ".reg .b32 %%staging\n"
      "mov.u32 %%staging, staged\n"
      "mad.lo.s32 %%staging, %%segment, %u, %%staging",
      bytes, bytes / (pass->threads_x * pass->threads_y));
}

/* Stores the staged row as aligned words. %piece2 counts the bytes before the first, %piece3 is 1
 * if there are any, and %piece4 counts their bits. Four bytes at the two ends are then left. */
static void put_loose_row (Writer *w, FkValue first, guint row_bytes)
{
  guint label = w->n_labels++;

  put_target (w, first, -1);
  put (w, 0,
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
      put_pattern (w, 0, "mad.lo.s32 %t, %lanes, 4, %t\nmad.wide.u32 %target, %lanes, 4, %target");
    put (w, 0,
        "mad.lo.s32 %%u, %%piece3, 4, %%t\nld.shared.b32 %%piece0, [%%t]\n"
        "%sld.shared.b32 %%piece1, [%%u]\nshf.r.wrap.b32 %%piece0, %%piece0, %%piece1, %%piece4\n"
        "%sst.global.b32 [%%target], %%piece0",
        guard, guard);
  }
  put (w, 0, "mad.lo.s32 %%piece0, %%piece3, -4, 4\nadd.s32 %%piece0, %%piece0, %%lane");
  put (w, 0, "setp.ge.s32 %%q, %%piece0, 4\n@%%q bra stored_%u", label);
  put_label (w, "ends", label);
  put (w, 0,
      ".pragma \"nounroll\"\n"
      "mad.lo.s32 %%t, %%lanes, %u, -4\nsetp.lt.s32 %%q, %%piece0, %%piece2\n"
      "selp.b32 %%t, 0, %%t, %%q\nadd.s32 %%t, %%t, %%piece0\n"
      "mad.wide.u32 %%target, %%t, 1, %%start\nadd.s32 %%t, %%t, %%staging\n"
      "ld.shared.u8 %%u, [%%t]\nst.global.u8 [%%target], %%u\n"
      "add.s32 %%piece0, %%piece0, %%lanes\nsetp.lt.s32 %%q, %%piece0, 4\n@%%q bra ends_%u",
      row_bytes, label);
  put_label (w, "stored", label);
}

static void put_aligned_row (Writer *w, const FkWarpStore *store)
{
  guint bytes = store->piece_bytes;
  const char *type = access_types[bytes];
  const char *piece = bytes == 16 ? "{%piece0, %piece1, %piece2, %piece3}"
      : bytes == 8                ? "{%piece0, %piece1}"
                                  : "%piece0";
  FkValue holder = put_pointer (w, store->pieces[0]);

  put (w, 0, "mad.wide.s32 %%target, %%lane, -%u, %%a%u", (store->n_pieces - 1) * bytes, holder);
  put (w, 0, "mad.lo.s32 %%t, %%lane, %u, %%staging", bytes);
  for (guint i = 0; i < store->n_pieces; i++) {
    if (i > 0)
      put (w, 0, "mad.lo.s32 %%t, %%lanes, %u, %%t\nmad.wide.u32 %%target, %%lanes, %u, %%target",
          bytes, bytes);
    put (w, store->pieces[0], "ld.shared.%s %s, [%%t]\nst.global.%s [%%target+$i], %s", type, piece,
        type, piece);
  }
}

static void put_warp_store (Writer *w, const FkWarpStore *store)
{
  guint bytes = store->piece_bytes, row_bytes = store->n_pieces * bytes;
  gboolean is_guarded = w->choices[store->last].args[2] != 0;
  guint label = w->n_labels++, n_addresses = w->addresses->len;

  put (w, 0, "mad.lo.s32 %%t, %%lane, %u, %%staging", row_bytes);
  for (guint i = 0; i < store->n_pieces; i++)
    put (w, store->pieces[i], "st.shared.%s [%%t+%u], %s", access_types[bytes], i * bytes,
        get_stored_words (bytes));
  put_pattern (w, 0, "bar.warp.sync -1");
  if (is_guarded)
    put (w, store->last, "@!$2 bra idle_%u", label);
  if (is_loose (w, store->pieces[0]))
    put_loose_row (w, store->pieces[0], row_bytes);
  else
    put_aligned_row (w, store);
  if (is_guarded) {
    put_label (w, "idle", label);
    g_array_set_size (w->addresses, n_addresses);
  }
  put_pattern (w, 0, "bar.warp.sync -1");
}

static void put_store (Writer *w, FkValue v)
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
  put (w, v, "%sst.%s.%s %s, %s", w->choices[v].args[2] ? "@$2 " : "",
      w->body->tiles[w->ir->code[v].slot] ? "shared" : "global", access_types[bytes], address,
      get_stored_words (bytes));
}

static void put_count (Writer *w, FkValue v)
{
  guint copies = fk_pass_count_counter_copies (w->body->pass);
  const char *guard = w->choices[v].args[2] ? "@$2 " : "";

  if (copies > 0) {
    put (w, v, "mad.lo.s32 %%t, $1, %u, %%own_counters\n%sred.shared.add.u32 [%%t], 1", copies,
        guard);
    return;
  }
  g_autofree char *address = put_address (w, v);
  put (w, v, "%sred.global.add.u32 %s, 1", guard, address);
}

/* Writes a region's instructions, whose addresses do not hold outside it. */
static void put_inside (Writer *w, FkValue opening, FkValue end)
{
  guint n_addresses = w->addresses->len;

  put_range (w, opening + 1, end);
  g_array_set_size (w->addresses, n_addresses);
}

/* A MERGE takes its other operand, which is ready, before the region, and is overwritten in it. */
static void put_if (Writer *w, FkValue opening, FkValue end)
{
  guint label = w->n_labels++;

  for (FkValue v = end; v < w->ir->length; v++)
    if (w->choices[v].is_used && fk_ir_is_result (w->ir, v, opening, end))
      put_pattern (w, v, "mov.$t $d, $2");
  put (w, opening, "@!$0 bra skip_%u", label);

  w->indent++;
  put_inside (w, opening, end);
  for (FkValue v = end; v < w->ir->length; v++)
    if (w->choices[v].is_used && fk_ir_is_result (w->ir, v, opening, end))
      put_pattern (w, v, "mov.$t $d, $1");
  w->indent--;
  put_label (w, "skip", label);
}

static gboolean is_set_by_region (const Writer *w, FkValue merge)
{
  for (FkValue v = w->ir->code[merge].args[1]; v < merge; v++)
    if (w->ir->code[v].op == FK_OP_END && fk_ir_is_result (w->ir, merge, w->ir->code[v].args[0], v))
      return TRUE;
  return FALSE;
}

/* Runs @iterations iterations at a time for as long as that many are left. */
static void put_iterations (Writer *w, FkValue loop, FkValue end, int iterations, gboolean may_skip)
{
  guint label = w->n_labels++;
  int outer_iteration = w->iteration;
  g_autofree char *test = iterations == 1
      ? g_strdup ("setp.lt.s32 %q, $d, $0")
      : g_strdup_printf ("add.s32 %%t, $d, %d\nsetp.lt.s32 %%q, %%t, $0", iterations - 1);

  if (may_skip)
    put (w, loop, "%s\n@!%%q bra done_%u", test, label);
  put_label (w, "loop", label);
  w->indent++;
  put_pattern (w, loop, ".pragma \"nounroll\"");
  for (w->iteration = 0; w->iteration < iterations; w->iteration++) {
    put_inside (w, loop, end);
    put_pattern (w, loop, "add.s32 $d, $d, 1");
  }
  w->iteration = outer_iteration;
  put (w, loop, "%s\n@%%q bra loop_%u", test, label);
  w->indent--;
  if (may_skip)
    put_label (w, "done", label);
}

static void put_loop (Writer *w, FkValue loop, FkValue end)
{
  const FkFacts *count = &w->ir->facts[w->ir->code[loop].args[0]];
  int iterations = fk_form_choose_unrolling (w->body->pass, count);

  put_pattern (w, loop, "mov.b32 $d, 0");
  if (count->high >= iterations)
    put_iterations (w, loop, end, iterations, count->low < iterations);
  if (iterations > 1 && (count->low != count->high || (gint32) count->low % iterations != 0))
    put_iterations (w, loop, end, 1, count->low != count->high || count->low < 1);
}

static char *list_words (const Writer *w, FkValue v)
{
  gint32 imm = w->ir->code[v].imm;

  return w->ir->code[v].op == FK_OP_PRODUCT
      ? g_strdup_printf ("%%w%u_0, %%w%u_1, %%w%u_2, %%w%u_3", v, v, v, v)
      : g_strdup_printf ("%d, %d, %d, %d", imm, imm, imm, imm);
}

static void put_product (Writer *w, FkValue v)
{
  g_autofree char *result = list_words (w, v);
  g_autofree char *sum = list_words (w, w->ir->code[v].args[FK_PRODUCT_SUM]);

  put (w, v,
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%s}, {$0, $1, $2, $3}, {$4, $5}, {%s}",
      result, sum);
}

static void put_instruction (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];

  if (in->op == FK_OP_LOAD) {
    (is_loose (w, v) ? put_loose_load : put_load) (w, v);
  } else if (in->op == FK_OP_STORE) {
    put_store (w, v);
  } else if (in->op == FK_OP_PRODUCT) {
    put_product (w, v);
  } else if (in->op == FK_OP_COUNT) {
    put_count (w, v);
  } else if (in->op == FK_OP_PARAM) {
    put (w, v, "ld.param.$t $d, [args+%d]", (int) offsetof (FkArguments, values) + 4 * in->imm);
  } else if (in->op == FK_OP_CONST && in->type == FK_IR_BOOL) {
    put_pattern (w, v, "setp.ne.s32 $d, $i, 0");
  } else if (in->op == FK_OP_NEXT) {
    put (w, v, "mov.%s $0, $1", types[w->ir->code[in->args[0]].type].name);
  } else if (in->op != FK_OP_MERGE || !is_set_by_region (w, v)) {
    put_pattern (w, v, w->choices[v].pattern);
  }
}

static void put_origin (Writer *w, FkValue v)
{
  if (w->ir->code[v].op == FK_OP_WORD || !fk_ir_follow_origin (w->ir, v, &w->origin))
    return;
  g_string_append_printf (w->out, "%*s// ", (int) (2 * w->indent), "");
  fk_origin_describe (w->origin, w->out);
  g_string_append_c (w->out, '\n');
}

static void put_range (Writer *w, FkValue first, FkValue end)
{
  for (FkValue v = first; v < end; v++) {
    FkOpcode op = w->ir->code[v].op;

    if (op == FK_OP_IF || op == FK_OP_LOOP) {
      FkValue opening = v;
      put_origin (w, v);
      v = fk_ir_find_end (w->ir, opening);
      (op == FK_OP_IF ? put_if : put_loop) (w, opening, v);
    } else if (w->iteration == 0 ? w->choices[v].is_used : w->choices[v].is_repeated) {
      put_origin (w, v);
      put_instruction (w, v);
    }
  }
}

/* A register has the number of its value in the IR. */
static void put_registers (Writer *w)
{
  guint n = w->ir->length;

  put (w, 0, ".reg .pred %%p<%u>\n.reg .b32 %%r<%u>\n.reg .f32 %%f<%u>", n, n, n);
  put (w, 0, ".reg .b64 %%a<%u>, %%c<%u>\n.reg .b32 %%s<%u>", n, n, n);
  put (w, 0, ".reg .b64 %%data<%d>\n.reg .b32 %%stride<%d>", FK_MAX_SLOTS, FK_MAX_SLOTS);
  for (FkValue v = 1; v < n; v++)
    if (w->choices[v].is_used && fk_instruction_has_words (&w->ir->code[v]))
      put (w, v, ".reg .b32 %%w%u_<%d>", v, w->ir->code[v].bytes / 4 ?: 4);
}

void fk_emit_ptx_body (GString *out, const FkGridBody *body, guint indent, guint architecture)
{
  const FkIr *ir = body->ir;
  g_autofree FkPtxChoice *choices = fk_ptx_select (ir, architecture);
  g_autoptr (GArray) addresses = g_array_new (FALSE, FALSE, sizeof (Address));
  g_autofree FkValue *holders = g_new0 (FkValue, ir->length);
  Writer w = { out, ir, choices, addresses, holders, .indent = indent + 1, .body = body };

  g_string_append_printf (out, "%*s{\n", (int) (2 * indent), "");
  put_registers (&w);
  /* A block is one thread deep. That keeps 2^23 in a register, so that selectors need none. */
  put_pattern (
      &w, 0, ".reg .b32 %lift\nmov.u32 %lift, %ntid.z\nmul.lo.s32 %lift, %lift, 0x4b000000");
  if (body->staging_bytes > 0 || body->loose_slots)
    put_pattern (&w, 0, ".reg .b32 %piece<5>\n.reg .b64 %target, %start");
  if (body->staging_bytes > 0)
    put_staging (&w, body->pass, body->staging_bytes);
  g_string_append_c (out, '\n');
  put_range (&w, 1, ir->length);
  g_string_append_printf (out, "%*s}\n", (int) (2 * indent), "");
}
