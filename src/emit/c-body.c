/* IR instructions as C statements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c-body.h"

#include "emit/forms.h"
#include "emit/pattern.h"
#include "emit/regions.h"
#include "ir/eval.h"
#include "ir/shared-tables.h"
#include "ir/warp-stores.h"

/* A GPU's compiler looks for a closed form of each address and of each integer in a loop, in a time
 * that more than doubles with every nested division: 12 take half a second, and 20 take minutes. So
 * a quotient that is nested deeper than this is hidden from it, which takes no instruction. */
#define MOST_NESTED_DIVISIONS 4

static const char *const type_names[] = {
  [FK_IR_I32] = "int", [FK_IR_F32] = "float", [FK_IR_BOOL] = "bool"
};

/* A cheaper form leaves out some instructions, and only later words of a load may be of use. */
typedef struct {
  gboolean is_read, has_words_read, is_set;
} Use;

typedef struct {
  GString *out;
  const FkIr *ir;
  const FkDialectInfo *dialect;
  const FkGridBody *body;
  Use *uses;
  const guint8 *nesting; /* This is what count_nested_divisions() returns. */
  guint indent;
  FkSourceOp origin; /* That the last comment named. */
} Writer;

static void put_float (Writer *w, guint32 bits)
{
  float value = fk_as_float (bits);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  if (!isnormal (value) && bits != 0) {
    g_string_append_printf (w->out, "%s (0x%08x)", w->dialect->as_float, bits);
    return;
  }
  g_ascii_formatd (digits, sizeof digits, "%.9g", value);
  g_string_append_printf (w->out, "%s%sf", digits, strpbrk (digits, ".e") ? "" : ".0");
}

static void put_value (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];

  w->uses[v].is_read = TRUE;
  if (in->op != FK_OP_CONST)
    g_string_append_printf (w->out, "v%u", v);
  else if (in->type == FK_IR_F32)
    put_float (w, (guint32) in->imm);
  else if (in->imm == G_MININT32)
    g_string_append (w->out, "(int) 0x80000000");
  else
    g_string_append_printf (w->out, "%d", in->imm);
}

static void put_count (Writer *w, FkValue v)
{
  if (w->ir->code[v].op == FK_OP_CONST) {
    g_string_append_printf (w->out, "%d", w->ir->code[v].imm & 31);
    return;
  }
  g_string_append_c (w->out, '(');
  put_value (w, v);
  g_string_append (w->out, " & 31)");
}

static void put_place (Writer *w, const FkInstruction *in)
{
  gboolean is_unsigned = w->dialect->is_gpu && w->ir->facts[in->args[1]].low >= 0;
  const FkTileMemory *tile = w->body->tiles[in->slot];
  gint32 factor;
  FkValue index = fk_form_find_record_index (w->body->pass, w->ir, in, &factor);

  if (index) {
    g_string_append (w->out, "(record + (long long) ");
    put_value (w, index);
    g_string_append_printf (w->out, " * %d + %d)", factor, in->imm);
    return;
  }
  if (w->dialect->has_nvidia_forms && fk_form_reads_entry (w->ir, in)) {
    const FkInstruction *column = &w->ir->code[in->args[1]];
    g_string_append_printf (w->out, "FK_ENTRY (%u, ", w->body->slots[in->slot]);
    put_value (w, column->args[0]);
    g_string_append_printf (w->out, ", %d, %d)", w->ir->code[column->args[1]].imm, in->imm);
    return;
  }

  FkValue row = in->args[0];
  gint32 below = !tile && w->dialect->has_nvidia_forms ? fk_form_split_row (w->ir, &row) : 0;
  if (tile && w->body->pass->is_general)
    g_string_append_printf (w->out, "FK_IN_TILE (tile%u, pitch%u, ", tile->slot, tile->slot);
  else if (tile)
    g_string_append_printf (w->out, "FK_IN_TILE (tile%u, %u, ", tile->slot, tile->pitch_bytes);
  else if (below > 0)
    g_string_append_printf (w->out, "FK_BELOW (%u, %d, ", w->body->slots[in->slot], below);
  else
    g_string_append_printf (w->out, "FK_AT (%u, ", w->body->slots[in->slot]);
  put_value (w, row);
  g_string_append (w->out, is_unsigned ? ", (unsigned) " : ", ");
  put_value (w, in->args[1]);
  g_string_append_printf (w->out, ", %d)", in->imm);
}

static void put_address (Writer *w, const FkInstruction *in)
{
  FkSharedLookup lookup;
  if (fk_pass_find_shared_lookup (w->body->sharer, w->ir, in, &lookup)) {
    g_string_append_printf (w->out, "(copies + (copy%u + (int) ((unsigned) ", lookup.entry_bytes);
    put_value (w, lookup.index);
    g_string_append_printf (
        w->out, " >> %u) * %d + %d))", lookup.shift, lookup.step_bytes, lookup.offset_bytes);
    return;
  }

  gboolean is_named =
      w->dialect->has_nvidia_forms && in->op != FK_OP_LOAD && !w->body->tiles[in->slot];

  g_string_append (w->out, is_named ? "fk_global (" : "");
  put_place (w, in);
  g_string_append (w->out, is_named ? ")" : "");
}

static void put_pattern (Writer *w, const FkInstruction *in, const char *pattern)
{
  for (char name; (name = fk_pattern_next (w->out, &pattern));) {
    if (name == 'i')
      g_string_append_printf (w->out, "%d", in->imm);
    else if (name == 'c')
      put_count (w, in->args[1]);
    else if (name == 'a')
      put_address (w, in);
    else
      put_value (w, in->args[name - '0']);
  }
}

static gboolean is_loose (const Writer *w, const FkInstruction *in)
{
  return w->dialect->loose_accesses && in->bytes > 1 && w->body->loose_slots >> in->slot & 1;
}

static const FkAccessPatterns *get_access (const Writer *w, const FkInstruction *in)
{
  return &(is_loose (w, in) ? w->dialect->loose_accesses : w->dialect->accesses)[in->bytes];
}

static const char *get_load_pattern (const Writer *w, const FkInstruction *in)
{
  const FkAccessPatterns *patterns = get_access (w, in);
  FkSharedLookup lookup;
  gboolean is_shared =
      w->body->tiles[in->slot] || fk_pass_find_shared_lookup (w->body->sharer, w->ir, in, &lookup);

  return is_shared && patterns->tile_load ? patterns->tile_load : patterns->load;
}

static void start_line (Writer *w)
{
  g_string_append_printf (w->out, "%*s", (int) (2 * w->indent), "");
}

/* One instruction rounds, saturates and packs two bytes. */
static void put_rounded_bytes (Writer *w, const FkValue floats[4], guint count)
{
  static const char *const patterns[] = { NULL, "fk_to_byte ($0)", "fk_to_bytes ($0, $1, 0)",
    "fk_to_bytes ($0, $1, fk_to_byte ($2))", "fk_to_bytes ($0, $1, fk_to_bytes ($2, $3, 0))" };
  const FkInstruction call = { .args = { floats[0], floats[1], floats[2], floats[3] } };
  put_pattern (w, &call, patterns[count]);
}

/* Returns: whether @v has such a form */
static gboolean put_nvidia_form (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkValue floats[4] = { 0 };
  FkUnpacking unpacking;
  FkMasking masking;
  FkFunnel funnel;
  guint n_bytes = fk_form_find_rounded_bytes (w->ir, v, floats);

  if (fk_form_find_unpacking (w->ir, v, &unpacking)) {
    put_pattern (w, &(FkInstruction){ .args = { unpacking.word } },
        unpacking.selector ? "fk_unpack ($0" : "fk_mask ($0");
    if (unpacking.selector)
      g_string_append_printf (w->out, ", 0x%x) - ", unpacking.selector);
    else
      g_string_append_printf (w->out, ", 0x%x, 0x%x) - ", unpacking.mask, unpacking.upper_bits);
    put_float (w, fk_as_bits (unpacking.excess));
  } else if (fk_form_has_moderate_root (w->ir, in)) {
    put_pattern (w, in, "fk_root ($0)");
  } else if (fk_form_find_masking (w->ir, v, &masking)) {
    put_pattern (w, &(FkInstruction){ .args = { masking.word } }, "fk_mask ($0");
    g_string_append_printf (w->out, ", 0x%x, 0x%x)", masking.mask, masking.upper_bits);
  } else if (fk_form_has_moderate_quotient (w->ir, in)) {
    put_pattern (w, in, "fk_quotient ($0, $1)");
  } else if (n_bytes > 0) {
    put_rounded_bytes (w, floats, n_bytes);
  } else if (fk_form_rounds_within_range (w->ir, in)) {
    put_pattern (w, in, "__float_as_int ($0 + 8388608.0f) & 0xffff");
  } else if (fk_form_find_saturation (w->ir, v)) {
    put_pattern (
        w, &(FkInstruction){ .args = { fk_form_find_saturation (w->ir, v) } }, "__saturatef ($0)");
  } else if (fk_form_find_clamp (w->ir, v)) {
    put_pattern (w, &(FkInstruction){ .args = { fk_form_find_clamp (w->ir, v), in->args[1] } },
        in->op == FK_OP_IMIN ? "max (min ($0, $1), 0)" : "fk_clamp ($0, $1)");
  } else if (fk_form_find_funnel (w->ir, v, &funnel)) {
    put_pattern (w, &(FkInstruction){ .args = { funnel.low, funnel.high, funnel.distance } },
        "__funnelshift_r ($0, $1, $2)");
  } else if ((in->op == FK_OP_FMIN || in->op == FK_OP_FMAX) &&
      fk_form_has_native_extreme (w->ir, in)) {
    put_pattern (w, in, in->op == FK_OP_FMIN ? "fminf ($0, $1)" : "fmaxf ($0, $1)");
  } else {
    return FALSE;
  }
  return TRUE;
}

static void put_word (Writer *w, FkValue load, gint32 index)
{
  w->uses[load].has_words_read = TRUE;
  g_string_append_printf (w->out, "w%u.%c", load, "xyzw"[index]);
}

static void put_expression (Writer *w, FkValue v)
{
  static const char *const axes[FK_N_AXES] = { "x", "y", "item" };
  const FkInstruction *in = &w->ir->code[v];

  if (in->op == FK_OP_COORD) {
    g_string_append (w->out, axes[in->imm]);
  } else if (in->op == FK_OP_PARAM && in->type == FK_IR_F32) {
    g_string_append_printf (w->out, "%s (args.values[%d])", w->dialect->as_float, in->imm);
  } else if (in->op == FK_OP_PARAM) {
    put_pattern (w, in, "args.values[$i]");
  } else if (in->op == FK_OP_FIELD) {
    put_pattern (w, in, "(unsigned) $0");
    g_string_append_printf (
        w->out, " >> %d & 0x%x", FK_FIELD_SHIFT (in->imm), (1u << FK_FIELD_BITS (in->imm)) - 1);
  } else if (in->op == FK_OP_WORD) {
    put_word (w, in->args[0], in->imm);
  } else if (in->op == FK_OP_LANE || in->op == FK_OP_HAS_CELL) {
    g_string_append (w->out, in->op == FK_OP_LANE ? "warp_lane" : "has_cell");
  } else if (fk_instruction_has_words (in)) {
    put_word (w, v, 0);
  } else if (in->op == FK_OP_LOAD) {
    put_pattern (w, in, get_load_pattern (w, in));
  } else if (in->op == FK_OP_FDIV && w->dialect->is_gpu &&
      fk_form_can_divide_by_reciprocal (w->ir, in)) {
    put_pattern (w, in, "fk_divide ($0, $1, 1.0f / $1)");
  } else if (!w->dialect->has_nvidia_forms || !put_nvidia_form (w, v)) {
    put_pattern (w, in, fk_dialect_get_expression (w->dialect, in->op));
  }
}

static void put_words (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkValue sum = in->args[FK_PRODUCT_SUM];

  if (in->op == FK_OP_LOAD) {
    g_string_append_printf (w->out, "%s w%u = ", get_access (w, in)->type, v);
    put_pattern (w, in, get_load_pattern (w, in));
    return;
  }
  g_string_append_printf (w->out, "int4 w%u = ", v);
  put_pattern (w, in, "fk_product ($0, $1, $2, $3, $4, $5, ");
  w->uses[sum].has_words_read = TRUE;
  if (w->ir->code[sum].op == FK_OP_PRODUCT)
    g_string_append_printf (w->out, "w%u)", sum);
  else
    put_pattern (w, in, "make_int4 ($6, $6, $6, $6))");
}

static void put_definition (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];

  if (fk_instruction_has_words (in)) {
    put_words (w, v);
    g_string_append (w->out, ";\n");
    if (!w->uses[v].is_read)
      return;
    start_line (w);
  }
  if (w->dialect->has_nvidia_forms && (in->op == FK_OP_PAIR_MIN || in->op == FK_OP_PAIR_MAX)) {
    g_string_append_printf (
        w->out, "int v%u; FK_HALVES (%s, v%u, ", v, in->op == FK_OP_PAIR_MIN ? "min" : "max", v);
    put_pattern (w, in, "$0, $1, $i)");
  } else if (w->dialect->is_gpu && w->nesting[v] > MOST_NESTED_DIVISIONS) {
    g_string_append_printf (w->out, "int v%u = fk_opaque (", v);
    put_expression (w, v);
    g_string_append_c (w->out, ')');
  } else {
    g_string_append_printf (w->out, "%s v%u = ", type_names[in->type], v);
    put_expression (w, v);
  }
  g_string_append (w->out, ";\n");
}

static gboolean find_warp_store (const Writer *w, FkValue v, FkWarpStore *store)
{
  return w->body->staging_bytes > 0 && w->ir->code[v].op == FK_OP_STORE &&
      fk_warp_store_find (w->body->pass, v, store);
}

static void put_warp_store (Writer *w, const FkWarpStore *store)
{
  const char *piece = store->piece_bytes == 4 ? "$3"
      : store->piece_bytes == 8               ? "{ $3, $4 }"
                                              : "{ $3, $4, $5, $6 }";
  const FkInstruction *first = &w->ir->code[store->pieces[0]];

  g_string_append_printf (w->out, "fk_store_together%s (", is_loose (w, first) ? "_loosely" : "");
  put_address (w, first);
  g_string_append (w->out, ", staging, lane, lanes,");
  for (guint i = 0; i < store->n_pieces; i++) {
    g_string_append_printf (
        w->out, "%s %s", i ? "," : "", w->dialect->accesses[store->piece_bytes].type ?: "");
    put_pattern (w, &w->ir->code[store->pieces[i]], piece);
  }
  g_string_append (w->out, ");\n");
}

static void put_store (Writer *w, const FkInstruction *in)
{
  if (w->ir->code[in->args[2]].op != FK_OP_CONST)
    put_pattern (w, in, "if ($2) ");
  put_pattern (w, in, get_access (w, in)->store);
  g_string_append (w->out, ";\n");
}

static void put_count_up (Writer *w, const FkInstruction *in)
{
  guint copies = fk_pass_count_counter_copies (w->body->pass);

  if (w->ir->code[in->args[2]].op != FK_OP_CONST)
    put_pattern (w, in, "if ($2) ");
  if (!w->dialect->is_gpu) {
    put_pattern (w, in, "fk_store_word ($a, fk_load_word ($a) + 1u);\n");
  } else if (copies == 0) {
    put_pattern (w, in, "atomicAdd ((unsigned *) $a, 1u);\n");
  } else {
    put_pattern (w, in, "atomicAdd ((unsigned *) (own_counters + $1");
    g_string_append_printf (w->out, " * %u), 1u);\n", copies);
  }
}

/* Sets the MERGEs of the region that @opening starts: ahead of it to their other operand, and at
 * its end to its result. */
static void put_results (Writer *w, FkValue opening, gboolean is_ahead)
{
  FkValue end = fk_ir_find_end (w->ir, opening);

  for (FkValue v = end; v < w->ir->length; v++) {
    const FkInstruction *in = &w->ir->code[v];
    if (!w->uses[v].is_read || !fk_ir_is_result (w->ir, v, opening, end))
      continue;
    w->uses[v].is_set = TRUE;
    start_line (w);
    if (is_ahead)
      g_string_append_printf (w->out, "%s ", type_names[in->type]);
    g_string_append_printf (w->out, "v%u = ", v);
    put_pattern (w, in, is_ahead ? "$2;\n" : "$1;\n");
  }
}

static void put_loop (Writer *w, FkValue v)
{
  FkValue count = w->ir->code[v].args[0];

  if (w->dialect->is_gpu) {
    g_string_append_printf (w->out, "#pragma unroll %d\n",
        fk_form_choose_unrolling (w->body->pass, &w->ir->facts[count]));
    start_line (w);
  }
  g_string_append_printf (w->out, "for (int v%u = 0; v%u < ", v, v);
  put_value (w, count);
  g_string_append_printf (w->out, "; v%u++) {\n", v);
}

static void put_statement (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkWarpStore together;

  switch (in->op) {
    case FK_OP_IF:
      put_pattern (w, in, "if ($0) {\n");
      break;
    case FK_OP_LOOP:
      put_loop (w, v);
      break;
    case FK_OP_END:
      g_string_append (w->out, "}\n");
      break;
    case FK_OP_NEXT:
      put_pattern (w, in, "$0 = $1;\n");
      break;
    case FK_OP_STORE:
      if (find_warp_store (w, v, &together))
        put_warp_store (w, &together);
      else
        put_store (w, in);
      break;
    case FK_OP_COUNT:
      put_count_up (w, in);
      break;
    default:
      put_definition (w, v);
  }
}

static gboolean is_needed (const Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];
  FkWarpStore together;

  if (find_warp_store (w, v, &together))
    return v == together.last;
  return in->op != FK_OP_CONST &&
      (in->type == FK_IR_VOID || in->op == FK_OP_LOOP || w->uses[v].is_read ||
          w->uses[v].has_words_read);
}

/* Writing a statement marks what it reads, so a rehearsal from the last to the first finds all. */
static void find_uses (Writer w)
{
  g_autoptr (GString) rehearsal = g_string_new (NULL);

  w.out = rehearsal;
  for (FkValue v = w.ir->length - 1; v > 0; v--) {
    if (is_needed (&w, v))
      put_statement (&w, v);
    g_string_truncate (rehearsal, 0);
  }
}

static void put_origin (Writer *w, FkValue v)
{
  if (!fk_ir_follow_origin (w->ir, v, &w->origin))
    return;
  start_line (w);
  g_string_append (w->out, "/* ");
  fk_origin_describe (w->origin, w->out);
  g_string_append (w->out, " */\n");
}

/* A shift to the right counts as a division. Floats, loads and hidden quotients end a nest.
 * Returns: for each value, the most divisions on a path of integer arithmetic that ends with it */
static guint8 *count_nested_divisions (const FkIr *ir)
{
  guint8 *nesting = g_new0 (guint8, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    if (in->type != FK_IR_I32 || in->op == FK_OP_LOAD)
      continue;
    for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++) {
      if (nesting[in->args[i]] <= MOST_NESTED_DIVISIONS)
        nesting[v] = MAX (nesting[v], nesting[in->args[i]]);
    }
    nesting[v] +=
        in->op == FK_OP_UDIV || in->op == FK_OP_SHR || in->op == FK_OP_SAR || in->op == FK_OP_FIELD;
  }
  return nesting;
}

void fk_emit_c_body (
    GString *out, const FkGridBody *body, const FkDialectInfo *dialect, guint indent)
{
  const FkIr *ir = body->ir;
  g_autofree Use *uses = g_new0 (Use, ir->length);
  g_autofree guint8 *nesting = count_nested_divisions (ir);
  Writer w = { out, ir, dialect, body, uses, nesting, indent };

  find_uses (w);
  for (FkValue v = 1; v < ir->length; v++) {
    FkOpcode op = ir->code[v].op;
    if (!is_needed (&w, v) || uses[v].is_set)
      continue;
    if (op == FK_OP_END && ir->code[ir->code[v].args[0]].op == FK_OP_IF)
      put_results (&w, ir->code[v].args[0], FALSE);
    w.indent -= op == FK_OP_END;
    put_origin (&w, v);
    if (op == FK_OP_IF)
      put_results (&w, v, TRUE);
    start_line (&w);
    put_statement (&w, v);
    w.indent += op == FK_OP_IF || op == FK_OP_LOOP;
  }
}
