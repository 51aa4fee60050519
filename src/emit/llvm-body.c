/* A body as LLVM IR: its instructions in order, with blocks for its loops and masked `if`s.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"
#include "ir/reroll.h"

#define FOR_EACH_VECTOR(l) for ((l)->vector = 0; (l)->vector < (l)->n_vectors; (l)->vector++)

/* The blocks of a region are named after the instruction that opens it. */
static const char *label (const FkLanes *l, const char *part, FkValue opening)
{
  return fk_writer_print (l->w, "%s%u", part, opening);
}

static void enter (const FkLanes *l, const char *block)
{
  fk_writer_put (l->w, "br label %%%s", block);
  fk_writer_start_block (l->w, block);
}

static void branch (const FkLanes *l, FkTerm condition, FkValue opening)
{
  fk_writer_put (l->w, "br i1 %s, label %%body%u, label %%end%u", condition.name, opening, opening);
  fk_writer_start_block (l->w, label (l, "body", opening));
  fk_writer_open_scope (l->w);
}

static const char *name_for (const FkLanes *l, FkValue v, const char *role)
{
  return fk_writer_print (l->w, "%%v%u.%s%u", v, role, l->vector);
}

static void put_phi (const FkLanes *l, const char *name, FkTerm first, const char *from_first,
    const char *second, const char *from_second)
{
  fk_writer_put (l->w, "%s = phi %s [%s, %%%s], [%s, %%%s]", name, fk_writer_type (l->w, first),
      first.name, from_first, second, from_second);
}

/* Returns: (nullable): the term of @carry in the current vector, unless the first has it for all */
static FkTerm *find_carried (const FkLanes *l, FkValue carry)
{
  if (!l->types[carry].bits)
    return &fk_lanes_at (l, carry)->term;
  return l->vector == 0 ? &l->narrow[carry] : NULL;
}

#define FOR_EACH_CARRY(carry, term, l, loop)                                         \
  FOR_EACH_VECTOR (l)                                                                \
    for (FkValue carry = (loop) -1; (l)->ir->code[carry].op == FK_OP_CARRY; carry--) \
      for (FkTerm *term = find_carried (l, carry); term; term = NULL)

/* LLVM sets a loop's addresses up ahead of it, which one that does not run should not pay for. */
static gboolean may_skip (const FkLanes *l, FkValue loop)
{
  return l->ir->facts[l->ir->code[loop].args[0]].low <= 0;
}

static FkTerm test_iteration (FkLanes *l, FkValue loop, FkTerm index)
{
  l->vector = 0;
  return fk_writer_compare (
      l->w, "icmp slt", index, fk_lanes_get_lane (l, l->ir->code[loop].args[0], 0));
}

static void open_loop (FkLanes *l, FkValue loop)
{
  const char *latch = label (l, "latch", loop);
  FkTerm index = { FK_LLVM_I32, 1, fk_writer_print (l->w, "%%v%u.iteration", loop) };
  FkTerm zero = fk_writer_constant (l->w, index, 0);

  if (may_skip (l, loop)) {
    FOR_EACH_CARRY (carry, term, l, loop)
      fk_writer_put (l->w, "%s = bitcast %s to %s", name_for (l, carry, "first"),
          fk_writer_spell (l->w, *term), fk_writer_type (l->w, *term));
    FkTerm runs = test_iteration (l, loop, zero);
    enter (l, label (l, "guard", loop));
    fk_writer_put (l->w, "br i1 %s, label %%ahead%u, label %%past%u", runs.name, loop, loop);
    fk_writer_start_block (l->w, label (l, "ahead", loop));
  }

  const char *before = l->w->block;
  enter (l, label (l, "loop", loop));
  put_phi (l, index.name, zero, before, fk_writer_print (l->w, "%s.next", index.name), latch);
  FOR_EACH_CARRY (carry, term, l, loop) {
    put_phi (l, name_for (l, carry, "now"), *term, before, name_for (l, carry, "next"), latch);
    term->name = name_for (l, carry, "now");
  }
  FOR_EACH_VECTOR (l)
    fk_lanes_at (l, loop)->term = index;
  branch (l, test_iteration (l, loop, index), loop);
}

static void close_loop (FkLanes *l, FkValue loop)
{
  enter (l, label (l, "latch", loop));
  fk_writer_put (l->w, "%%v%u.iteration.next = add nsw i32 %%v%u.iteration, 1", loop, loop);
  fk_writer_put (l->w, "br label %%loop%u", loop);
  fk_writer_start_block (l->w, label (l, "end", loop));
  if (!may_skip (l, loop))
    return;
  enter (l, label (l, "past", loop));
  FOR_EACH_CARRY (carry, term, l, loop) {
    put_phi (l, name_for (l, carry, "last"), *term, label (l, "end", loop),
        name_for (l, carry, "first"), label (l, "guard", loop));
    term->name = name_for (l, carry, "last");
  }
}

/* Returns: whether a region after @end loads from the columns that @load does */
static gboolean is_column_used_later (const FkIr *ir, const FkInstruction *load, FkValue end)
{
  for (const FkInstruction *in = &ir->code[end]; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_LOAD && in->slot == load->slot && in->args[1] == load->args[1])
      return TRUE;
  return FALSE;
}

/* The rows of a cell may each have a region, and all pick from the same columns. So such loads are
 * first written in front, for any row. They are dropped there, and what finds their lanes stays. */
static void share_picks (FkLanes *l, FkValue opening)
{
  const FkInstruction *code = l->ir->code;
  FkValue end = opening;

  while (code[end].op != FK_OP_END || code[end].args[0] != opening)
    end++;
  for (FkValue v = opening; v < end; v++) {
    FkValue row = code[v].args[0], column = code[v].args[1];
    if (code[v].op != FK_OP_LOAD || column > opening || l->types[column].slope != FK_NO_SLOPE ||
        l->types[row].slope != 0 || l->types[v].bits || l->slots[code[v].slot].row_bytes_offset ||
        !is_column_used_later (l->ir, &code[v], end))
      continue;
    FOR_EACH_VECTOR (l) {
      FkLaneValue own = *fk_lanes_at (l, row);
      *fk_lanes_at (l, row) = (FkLaneValue){ { FK_LLVM_I32, 1, "0" } };
      fk_lanes_load (l, v);
      *fk_lanes_at (l, row) = own;
    }
  }
}

static void open_if (FkLanes *l, FkValue opening)
{
  FkValue condition = l->ir->code[opening].args[0];
  FkTerm any = { 0 };

  if (l->lanes > 1)
    share_picks (l, opening);
  FOR_EACH_VECTOR (l) {
    FkTerm mask = fk_lanes_at (l, condition)->term;
    any = any.name ? fk_writer_binary (l->w, "or", any, mask) : mask;
  }
  if (any.lanes > 1) {
    any = fk_writer_call (l->w, (FkTerm){ FK_LLVM_I1, 1 },
        fk_writer_print (l->w, "vector.reduce.or.v%ui1", any.lanes), &any, 1);
  }
  enter (l, label (l, "if", opening));
  branch (l, any, opening);
}

/* A value that a MERGE takes out of the region is zero if that was skipped. */
static void close_if (FkLanes *l, FkValue opening, FkValue end)
{
  const char *inside = l->w->block;

  enter (l, label (l, "end", opening));
  for (FkValue v = end; v < l->ir->length; v++) {
    FkValue result = l->ir->code[v].args[1];
    if (l->ir->code[v].op != FK_OP_MERGE || result < opening || result > end)
      continue;
    FOR_EACH_VECTOR (l) {
      FkTerm *term = &fk_lanes_at (l, result)->term;
      const char *name = name_for (l, result, "out");
      if (!g_str_has_prefix (term->name, "%v") || g_str_equal (term->name, name))
        continue;
      put_phi (l, name, *term, inside, "zeroinitializer", label (l, "if", opening));
      term->name = name;
    }
  }
}

static void write_next (const FkLanes *l, FkValue v, FkTerm next)
{
  fk_writer_put (l->w, "%s = bitcast %s to %s", name_for (l, l->ir->code[v].args[0], "next"),
      fk_writer_spell (l->w, next), fk_writer_type (l->w, next));
}

static void write_wide (const FkLanes *l, FkValue v)
{
  static const char *const coordinates[FK_N_AXES] = { "%vx", "%y", "%item" };
  const FkInstruction *in = &l->ir->code[v];
  FkLaneValue *value = fk_lanes_at (l, v);
  FkTerm scalar = { fk_lanes_get_element (in->type), 1 };

  switch (in->op) {
    case FK_OP_CONST:
      value->term = fk_writer_constant (l->w, scalar, in->imm);
      break;
    case FK_OP_COORD:
      value->term = (FkTerm){ FK_LLVM_I32, 1, coordinates[in->imm] };
      value->slope = in->imm == FK_AXIS_X && l->lanes > 1;
      break;
    case FK_OP_PARAM:
      value->term = fk_lanes_get_argument (
          l, scalar.element, G_STRUCT_OFFSET (FkArguments, values) + in->imm * sizeof (guint32));
      break;
    case FK_OP_LOAD:
    case FK_OP_WORD:
      if (!value->term.name)
        fk_lanes_load_slanted (l, v);
      if (!value->term.name)
        value->term = fk_lanes_load (l, v);
      break;
    case FK_OP_STORE:
      fk_lanes_store (l, v);
      break;
    case FK_OP_COUNT:
      fk_lanes_count (l, v);
      break;
    case FK_OP_CARRY:
    case FK_OP_CURRENT:
      value->term = fk_lanes_get_vector (l, in->args[0]);
      break;
    case FK_OP_NEXT:
      write_next (l, v, fk_lanes_get_vector (l, in->args[1]));
      break;
    default:
      *value = fk_lanes_compute (l, v);
  }
}

static void write_instruction (FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  const FkLaneType *type = &l->types[v];
  gboolean is_wide = !type->bits || fk_lane_is_repeated (in, type);

  l->vector = 0;
  if (type->period)
    fk_lanes_work_out_pattern (l, v);
  else if (type->bits && in->op == FK_OP_NEXT)
    write_next (l, v, fk_lanes_get_narrow_operand (l, v, 1));
  else if (type->bits)
    fk_lanes_write_narrow (l, v);
  if (((type->period || type->bits) && !type->is_needed_wide) || fk_lanes_write_dot_of_rows (l, v))
    return;

  FOR_EACH_VECTOR (l) {
    if (type->period) {
      FkTerm like = { fk_lanes_get_element (in->type), l->lanes };
      fk_lanes_at (l, v)->term = fk_lanes_get_pattern (l, v, like, 0);
    } else if (l->sums[v]) {
      fk_lanes_at (l, v)->term = fk_lanes_write_sum (l, l->sums[v]);
    } else if (is_wide) {
      write_wide (l, v);
    } else {
      *fk_lanes_at (l, v) = fk_lanes_widen (l, v);
    }
  }
}

void fk_lanes_write_body (FkLanes *l)
{
  g_autofree FkLaneValue *values = g_new0 (FkLaneValue, (gsize) l->ir->length * l->n_vectors);
  g_autofree FkTerm *narrow = g_new0 (FkTerm, l->ir->length);
  g_autoptr (GPtrArray) patterns = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) sums = fk_find_sums (l->ir, l->types, l->lanes >= 8);
  g_autoptr (GString) comment = g_string_new (NULL);
  FkSourceOp origin = { 0 };

  g_ptr_array_set_size (patterns, (gint) l->ir->length);
  l->values = values;
  l->narrow = narrow;
  l->sums = (const FkSum **) sums->pdata;
  l->patterns = (guint32 **) patterns->pdata;
  for (FkValue v = 1; v < l->ir->length; v++) {
    const FkInstruction *in = &l->ir->code[v];

    if (fk_ir_follow_origin (l->ir, v, &origin)) {
      fk_origin_describe (origin, g_string_truncate (comment, 0));
      fk_writer_put (l->w, "; %s", comment->str);
    }
    if (in->op == FK_OP_LOOP) {
      open_loop (l, v);
    } else if (in->op == FK_OP_IF) {
      open_if (l, v);
    } else if (in->op == FK_OP_END) {
      fk_writer_close_scope (l->w);
      if (l->ir->code[in->args[0]].op == FK_OP_LOOP)
        close_loop (l, in->args[0]);
      else
        close_if (l, in->args[0], v);
    } else {
      write_instruction (l, v);
    }
  }
  fk_writer_prune (l->w);
}
