/* Orders a graph of instructions into nested regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/optimise.h"

/* Loops nest by what their instructions depend on. `if` regions stand outside all loops, and nest
 * by who uses their instructions. */
typedef struct {
  FkValue loop; /* The innermost loop that the value varies with. */
  FkValue end;  /* Of a LOOP, and of the loop that a CARRY belongs to. */
  FkValue unit; /* What moves as one with the value: itself, or its outermost loop's END. */
  guint level;  /* How many MERGEs in a row lead up to it. */
  guint guard;
  gboolean is_used;
  GArray *body; /* Of a LOOP: its instructions. Of an END: its variables. */
} Place;

/* The instructions that run only where a condition holds. Guard 0 is the whole body. MERGEs share
 * a guard only at one level, where none can depend on another. */
typedef struct {
  guint parent, depth;
  FkValue condition;
  guint level;
  GArray *members;
  GArray *children;
} Guard;

typedef struct {
  FkIr *ir; /* With room at its end for the markers of `if` regions. */
  Place *places;
  GArray *guards;
  GArray *order;
} Placer;

static void append (GArray **list, guint value)
{
  if (!*list)
    *list = g_array_new (FALSE, FALSE, sizeof value);
  g_array_append_val (*list, value);
}

static guint item (const GArray *list, guint i)
{
  return g_array_index (list, guint, i);
}

static guint length (const GArray *list)
{
  return list ? list->len : 0;
}

static Guard *get_guard (const Placer *p, guint index)
{
  return &g_array_index (p->guards, Guard, index);
}

static void start_places (Placer *p)
{
  g_autofree FkValue *loops = fk_ir_find_loops (p->ir);
  g_autofree Place *ends = g_new0 (Place, p->ir->length); /* What each LOOP's NEXTs give its END. */

  for (FkValue v = 1; v < p->ir->length; v++) {
    const FkInstruction *in = &p->ir->code[v];
    Place *place = &p->places[v];

    if (in->op == FK_OP_END) {
      *place = ends[in->args[0]];
      p->places[in->args[0]].end = v;
      for (guint i = 0; i < length (place->body); i++)
        p->places[item (place->body, i)].end = v;
    }
    place->loop = loops[v];
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      place->level = MAX (place->level, p->places[in->args[i]].level);
    place->level += in->op == FK_OP_MERGE && !place->loop;
    if (in->op == FK_OP_NEXT) {
      ends[place->loop].level = MAX (ends[place->loop].level, place->level);
      append (&ends[place->loop].body, in->args[0]);
    }
  }
}

static guint common_guard (const Placer *p, guint x, guint y)
{
  while (x != y) {
    if (get_guard (p, x)->depth > get_guard (p, y)->depth)
      x = get_guard (p, x)->parent;
    else
      y = get_guard (p, y)->parent;
  }
  return x;
}

static guint inner_guard (Placer *p, guint parent, FkValue condition, guint level)
{
  const GArray *siblings = get_guard (p, parent)->children;
  for (guint i = 0; i < length (siblings); i++) {
    const Guard *sibling = get_guard (p, item (siblings, i));
    if (sibling->condition == condition && sibling->level == level)
      return item (siblings, i);
  }

  Guard guard = { parent, get_guard (p, parent)->depth + 1, condition, level, NULL, NULL };
  append (&get_guard (p, parent)->children, p->guards->len);
  g_array_append_val (p->guards, guard);
  return p->guards->len - 1;
}

/* Going backwards, all users of a value have their guard before it is reached. */
static void find_guards (Placer *p)
{
  for (FkValue v = p->ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &p->ir->code[v];
    Place *place = &p->places[v];
    FkValue end = in->op == FK_OP_CARRY ? place->end : p->places[place->loop].end;

    place->unit = end ? p->places[end].unit : v;
    if (in->op == FK_OP_PRODUCT)
      place->guard = 0;
    guint guard = p->places[place->unit].guard;
    for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++) {
      Place *arg = &p->places[in->args[i]];
      guint wanted = guard;
      if (in->op == FK_OP_MERGE && i == 1 && place->unit == v)
        wanted = inner_guard (p, guard, in->args[0], place->level);
      arg->guard = arg->is_used ? common_guard (p, arg->guard, wanted) : wanted;
      arg->is_used = TRUE;
    }
  }
}

static void emit (Placer *p, FkValue v)
{
  if (p->ir->code[v].op == FK_OP_END) {
    FkValue loop = p->ir->code[v].args[0];
    const GArray *carries = p->places[v].body, *body = p->places[loop].body;
    for (guint i = 0; i < length (carries); i++)
      append (&p->order, item (carries, i));
    for (guint i = 0; i < length (body); i++)
      emit (p, item (body, i));
  }
  append (&p->order, v);
}

static FkValue add_marker (Placer *p, FkOpcode op, FkValue arg)
{
  FkValue v = p->ir->length++;
  p->ir->code[v] = (FkInstruction){ .op = (guint8) op, .args = { arg } };
  p->ir->facts[v] = (FkFacts){ .rate = p->ir->facts[arg].rate };
  append (&p->order, v);
  return v;
}

static int compare_levels (gconstpointer left, gconstpointer right, gpointer data)
{
  const Place *places = data;
  return (int) places[*(const FkValue *) left].level - (int) places[*(const FkValue *) right].level;
}

/* A region comes after all of lower levels, which hold what it reads, and before its MERGEs. */
static void emit_guard (Placer *p, const Guard *guard)
{
  guint level = 0;

  if (guard->members)
    g_array_sort_with_data (guard->members, compare_levels, p->places);
  for (guint i = 0; i < length (guard->members); i++) {
    FkValue v = item (guard->members, i);
    for (guint k = 0; p->places[v].level != level && k < length (guard->children); k++) {
      const Guard *child = get_guard (p, item (guard->children, k));
      if (child->level == p->places[v].level && child->members) {
        FkValue marker = add_marker (p, FK_OP_IF, child->condition);
        emit_guard (p, child);
        add_marker (p, FK_OP_END, marker);
      }
    }
    level = p->places[v].level;
    emit (p, v);
  }
}

FkIr *fk_ir_place (const FkIr *ir)
{
  g_autoptr (FkIr) copy = fk_ir_duplicate (ir);
  g_autofree Place *places = g_new0 (Place, ir->length);
  g_autoptr (GArray) guards = g_array_new (FALSE, TRUE, sizeof (Guard));
  g_autoptr (GArray) order = g_array_new (FALSE, FALSE, sizeof (FkValue));
  Placer p = { copy, places, guards, order };

  g_array_set_size (guards, 1);
  start_places (&p);
  find_guards (&p);

  for (FkValue v = 1; v < ir->length; v++) {
    /* Constants cost nothing, and back ends want them before all regions. */
    if (ir->code[v].op == FK_OP_CONST)
      g_array_append_val (order, v);
    else if (ir->code[v].op == FK_OP_CARRY)
      continue;
    else if (places[v].loop)
      append (&places[places[v].loop].body, v);
    else
      append (&get_guard (&p, places[v].guard)->members, v);
  }
  copy->code = g_renew (FkInstruction, copy->code, ir->length + 2 * guards->len);
  copy->facts = g_renew (FkFacts, copy->facts, ir->length + 2 * guards->len);
  emit_guard (&p, get_guard (&p, 0));

  for (FkValue v = 1; v < ir->length; v++)
    g_clear_pointer (&places[v].body, g_array_unref);
  for (guint i = 0; i < guards->len; i++) {
    g_clear_pointer (&get_guard (&p, i)->members, g_array_unref);
    g_clear_pointer (&get_guard (&p, i)->children, g_array_unref);
  }
  return fk_ir_reorder (copy, (const FkValue *) (gpointer) order->data, order->len);
}
