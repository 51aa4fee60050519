/* Loads whose lanes lie in a few rows and near each other, as those of a lens or a slight rotation
 * do. Only a run knows that, so it is tested for each vector. A loop then permutes the bytes of
 * each row, and each lane keeps those of its own. Other vectors are gathered.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "emit/llvm-load.h"
#include "ir/bounds.h"
#include "ir/tables.h"
#include "plan/costs.h"

#define REGISTER_BYTES 64
#define MOST_MEMBERS 16

/* One word of a load. It lies @distance rows below the first, and @offset bytes after the column.
 */
typedef struct {
  FkValue v;
  gint32 distance, offset;
  guint bytes;
  FkTerm permuted;
} Member;

/* The loads of one region that have the same column, in the same row or a constant below it. */
typedef struct {
  const FkLanes *l;
  const FkInstruction *in;
  FkValue top;
  Member members[MOST_MEMBERS];
  guint count;
  gint32 start, end, depth; /* They cover these offsets, and reach so far down. */
  gint32 span_bytes;
  const char *name;
} Group;

static gboolean ends_region (FkOpcode op)
{
  return op == FK_OP_IF || op == FK_OP_LOOP || op == FK_OP_END;
}

/* Returns: whether the loads from @first on make a group that fits */
static gboolean find_members (Group *g, FkValue first)
{
  const FkIr *ir = g->l->ir;

  g->start = g->end = g->in->imm;
  for (FkValue v = first; v < ir->length && !ends_region (ir->code[v].op); v++) {
    const FkInstruction *word = &ir->code[v];
    const FkInstruction *in = word->op == FK_OP_WORD ? &ir->code[word->args[0]] : word;
    Member m = { v, .offset = in->imm + (in == word ? 0 : 4 * word->imm), MIN (in->bytes, 4) };

    if (in->op != FK_OP_LOAD || in->slot != g->in->slot || in->args[1] != g->in->args[1] ||
        fk_lanes_find_top_row (g->l, in->args[0], &m.distance) != g->top)
      continue;
    if (g->count == MOST_MEMBERS || m.distance < 0)
      return FALSE;
    g->members[g->count++] = m;
    g->start = MIN (g->start, m.offset);
    g->end = MAX (g->end, m.offset + (gint32) m.bytes);
    g->depth = MAX (g->depth, m.distance);
  }
  return g->count > 1;
}

/* Returns: over how many rows the lanes may be spread */
static gint32 count_most_rows (const Group *g)
{
  return FK_CPU_MOST_SLANTED_REGISTERS * REGISTER_BYTES / g->span_bytes - g->depth;
}

/* Sets how many rows and bytes the outer lanes of a vector in the middle of the picture lie apart.
 * Where only a run knows, it leaves @apart as it is. */
static void measure_middle (const Group *g, double apart[2])
{
  const FkIr *ir = g->l->ir;
  const FkValue values[] = { g->in->args[1], g->top };
  FkBounds *bounds = fk_bounds_new (ir, 1u << g->in->slot);
  double first[2];

  for (gint32 lane = 0; lane < FK_LLVM_MAX_LANES; lane += FK_LLVM_MAX_LANES - 1) {
    gint32 x = MIN ((ir->spans[0].first + ir->spans[0].last) / 2 + lane, ir->spans[0].last);
    gint32 y = (ir->spans[1].first + ir->spans[1].last) / 2;
    const FkFacts *facts = fk_bounds_evaluate (bounds, (const FkSpan[]){ { x, x }, { y, y } });
    for (FkAxis axis = 0; axis < 2; axis++) {
      if (lane == 0)
        first[axis] = facts[values[axis]].low;
      else if (!(ir->facts[values[axis]].rate & FK_RATE_FRAME))
        apart[axis] = fabs (facts[values[axis]].low - first[axis]);
    }
  }
  fk_bounds_free (bounds);
}

/* Returns: whether most vectors are likely to fit. The span has a pixel to spare. */
static gboolean choose_span (Group *g)
{
  const FkSlot *slot = &g->l->slots[g->in->slot];
  double unit = (double) fk_ir_find_column_unit (g->l->ir, g->in->args[1]);
  double apart[] = { unit * FK_LLVM_MAX_LANES, 0 };

  measure_middle (g, apart);
  double needed = apart[FK_AXIS_X] + unit + g->end - g->start;
  g->span_bytes = needed <= REGISTER_BYTES ? REGISTER_BYTES : 2 * REGISTER_BYTES;
  return needed <= g->span_bytes && apart[FK_AXIS_Y] + 1 < count_most_rows (g) &&
      !slot->row_bytes_offset && slot->row_bytes >= (guint) g->span_bytes;
}

static FkTerm take_extreme (FkWriter *w, const char *name, FkTerm x, FkTerm y)
{
  return fk_writer_call_generic (w, name, (FkTerm[]){ x, y }, 2);
}

static FkTerm take_outer_extreme (FkWriter *w, const char *name, FkTerm x)
{
  return take_extreme (w, name, fk_writer_extract (w, x, 0), fk_writer_extract (w, x, x.lanes - 1));
}

/* Where the lanes lie from the top left corner of the spans. */
typedef struct {
  FkTerm top, left, height; /* These are scalars. The height is zero for a single row. */
  FkTerm rows, bytes;       /* These are vectors. */
} Corner;

/* The outer lanes mostly have the others between them. */
static Corner find_corner (const Group *g)
{
  const FkLanes *l = g->l;
  FkWriter *w = l->w;
  FkTerm rows = fk_lanes_get_vector (l, g->top), columns = fk_lanes_get_vector (l, g->in->args[1]);
  Corner c = { take_outer_extreme (w, "smin", rows), take_outer_extreme (w, "smin", columns) };
  gint64 last = (gint64) l->slots[g->in->slot].row_bytes - g->span_bytes - g->start;

  c.left = take_extreme (w, "smin", c.left, fk_writer_constant (w, c.left, last));
  c.height = fk_writer_binary (w, "sub", take_outer_extreme (w, "smax", rows), c.top);
  c.rows = fk_writer_binary (w, "sub", rows, fk_writer_splat (w, c.top, l->lanes));
  c.bytes = fk_writer_binary (w, "sub", columns, fk_writer_splat (w, c.left, l->lanes));
  return c;
}

static FkTerm test_for_strays (const Group *g, const Corner *c)
{
  FkWriter *w = g->l->w;
  FkTerm height = take_extreme (
      w, "smin", c->height, fk_writer_constant (w, c->height, count_most_rows (g) - 1));
  FkTerm strays = fk_writer_binary (w, "or",
      fk_writer_compare (w, "icmp ugt", c->rows, fk_writer_splat (w, height, c->rows.lanes)),
      fk_writer_compare (w, "icmp ugt", c->bytes,
          fk_writer_constant (w, c->bytes, g->span_bytes - (g->end - g->start))));

  return fk_writer_call (w, (FkTerm){ FK_LLVM_I1, 1 }, "vector.reduce.or.v16i1", &strays, 1);
}

/* Returns: the indices of the four bytes that @m starts with in each lane */
static FkTerm find_picks (const Group *g, const Corner *c, const Member *m)
{
  FkWriter *w = g->l->w;
  FkTerm bytes = fk_writer_reinterpret (w, c->bytes, FK_LLVM_I8);
  int firsts[FK_LLVM_MAX_ELEMENTS];
  gint64 steps[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < bytes.lanes; i++) {
    firsts[i] = (int) (i / 4 * 4);
    steps[i] = m->offset - g->start + (gint32) (i % 4);
  }
  return fk_writer_binary (w, "add", fk_writer_shuffle (w, bytes, bytes, firsts, bytes.lanes),
      fk_writer_constants (w, bytes, steps));
}

static FkTerm permute (const Group *g, FkTerm pointer, FkTerm picks)
{
  FkWriter *w = g->l->w;
  FkTerm first = fk_writer_load (w, picks, pointer, g->start), bytes;

  if (g->span_bytes == REGISTER_BYTES) {
    bytes = fk_writer_call (w, picks, "x86.avx512.permvar.qi.512", (FkTerm[]){ first, picks }, 2);
  } else {
    FkTerm second = fk_writer_load (w, picks, pointer, g->start + REGISTER_BYTES);
    bytes = fk_writer_call (
        w, picks, "x86.avx512.vpermi2var.qi.512", (FkTerm[]){ first, picks, second }, 3);
  }
  return fk_writer_reinterpret (w, bytes, FK_LLVM_I32);
}

static void begin_block (const Group *g, const char *part)
{
  fk_writer_start_block (g->l->w, fk_writer_print (g->l->w, "%s.%s", g->name, part));
}

/* Returns: a variable of the loop. Its next value is to be given with set_next(). */
static FkTerm add_variable (const Group *g, const char *role, guint number, FkTerm first)
{
  FkWriter *w = g->l->w;
  FkTerm now = { first.element, first.lanes,
    fk_writer_print (w, "%%v%s.%s%u", g->name, role, number) };

  fk_writer_put (w, "%s = phi %s [%s, %%%s.near], [%s.next, %%%s.rows]", now.name,
      fk_writer_type (w, now), first.name, g->name, now.name, g->name);
  return now;
}

static void set_next (FkWriter *w, FkTerm variable, FkTerm next)
{
  fk_writer_put (w, "%s.next = bitcast %s to %s", variable.name, fk_writer_spell (w, next),
      fk_writer_type (w, next));
}

/* Sets the members' permuted terms. The lanes' rows are counted down as the loop goes, so a lane is
 * at its own row when that is minus a member's distance. */
static void walk_rows (Group *g, const Corner *c)
{
  const FkLoad load = { g->l, g->in };
  FkWriter *w = g->l->w;
  FkTerm stride = fk_load_get_stride (&load), picks[MOST_MEMBERS], words[MOST_MEMBERS];
  FkTerm skip =
      fk_writer_binary (w, "mul", fk_writer_convert (w, "sext", c->top, FK_LLVM_I64), stride);
  FkTerm corner = fk_writer_advance (w, fk_load_locate_row (&load, 0),
      fk_writer_binary (w, "add", skip, fk_writer_convert (w, "sext", c->left, FK_LLVM_I64)));

  fk_load_prefetch_down (&load, corner);
  for (guint i = 0; i < g->count; i++)
    picks[i] = find_picks (g, c, &g->members[i]);
  fk_writer_put (w, "br label %%%s.rows", g->name);
  begin_block (g, "rows");
  FkTerm remaining = add_variable (g, "remaining", 0, c->height),
         rows = add_variable (g, "rows", 0, c->rows);
  FkTerm pointer = add_variable (g, "pointer", 0, corner);
  for (guint i = 0; i < g->count; i++)
    words[i] = add_variable (g, "word", i, fk_writer_constant (w, rows, 0));

  for (guint i = 0; i < g->count; i++) {
    Member *m = &g->members[i];
    FkTerm is_here =
        fk_writer_compare (w, "icmp eq", rows, fk_writer_constant (w, rows, -m->distance));
    m->permuted = fk_writer_select (w, is_here, permute (g, pointer, picks[i]), words[i]);
    set_next (w, words[i], m->permuted);
  }
  set_next (w, remaining, fk_writer_with_constant (w, "add", remaining, -1));
  set_next (w, rows, fk_writer_with_constant (w, "add", rows, -1));
  set_next (w, pointer, fk_writer_advance (w, pointer, stride));
  FkTerm goes_on =
      fk_writer_compare (w, "icmp sgt", remaining, fk_writer_constant (w, remaining, -g->depth));
  fk_writer_put (w, "br i1 %s, label %%%s.rows, label %%%s.picked", goes_on.name, g->name, g->name);
  begin_block (g, "picked");
  for (Member *m = g->members; m < g->members + g->count; m++)
    m->permuted = fk_writer_field (w, m->permuted, 0, 8 * m->bytes);
}

static void write_group (Group *g)
{
  const FkLanes *l = g->l;
  FkWriter *w = l->w;
  const Corner corner = find_corner (g);
  FkTerm gathered[MOST_MEMBERS];

  /* The gathers of later members need their rows now. */
  for (const Member *m = g->members; m < g->members + g->count; m++) {
    const FkInstruction *in = &l->ir->code[m->v];
    if (in->op == FK_OP_LOAD && in->args[0] != g->top)
      *fk_lanes_at (l, in->args[0]) = fk_lanes_compute (l, in->args[0]);
  }
  fk_writer_put (w, "br i1 %s, label %%%s.far, label %%%s.near", test_for_strays (g, &corner).name,
      g->name, g->name);
  begin_block (g, "near");
  fk_writer_open_scope (w);
  walk_rows (g, &corner);
  fk_writer_close_scope (w);
  fk_writer_put (w, "br label %%%s.end", g->name);

  begin_block (g, "far");
  fk_writer_open_scope (w);
  for (guint i = 0; i < g->count; i++)
    gathered[i] = fk_lanes_load (l, g->members[i].v);
  fk_writer_close_scope (w);
  fk_writer_put (w, "br label %%%s.end", g->name);

  begin_block (g, "end");
  for (guint i = 0; i < g->count; i++) {
    FkTerm *term = &fk_lanes_at (l, g->members[i].v)->term;
    *term = (FkTerm){ FK_LLVM_I32, l->lanes, fk_writer_print (w, "%%v%s.result%u", g->name, i) };
    fk_writer_put (w, "%s = phi %s [%s, %%%s.picked], [%s, %%%s.far]", term->name,
        fk_writer_type (w, *term), g->members[i].permuted.name, g->name, gathered[i].name, g->name);
  }
}

void fk_lanes_load_slanted (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  Group g = { l, in };
  gint32 distance;

  if (in->op != FK_OP_LOAD || in->slot == FK_SLOT_TABLES || l->lanes != FK_LLVM_MAX_LANES ||
      fk_llvm_target_get_lookup (l->target) != FK_LOOKUP_VBMI || l->w->may_alias ||
      fk_lanes_is_scalar (l, in->args[0]) || fk_lanes_is_scalar (l, in->args[1]))
    return;
  g.top = fk_lanes_find_top_row (l, in->args[0], &distance);
  g.name = fk_writer_print (l->w, "slant%u.%u", v, l->vector);
  if (distance == 0 && find_members (&g, v) && choose_span (&g))
    write_group (&g);
}
