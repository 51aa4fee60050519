/* Passes as LLVM functions: how rows and columns are walked.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm.h"

#include "emit/llvm-lanes.h"
#include "emit/llvm-strands.h"
#include "ir/integers.h"
#include "ir/optimise.h"
#include "ir/reroll.h"
#include "plan/costs.h"

#define FEWEST_LANES 4

typedef struct {
  GString *out, *declarations;
  const FkLlvmTarget *target;
  const FkPass *pass;
  const char *name;
  FkLaneNeeds *needs; /* Only a general body has these. */
  gboolean runs_seldom;
} Emitter;

static guint count_columns (const FkIr *ir)
{
  return (guint) (ir->spans[FK_AXIS_X].last + 1 - ir->spans[FK_AXIS_X].first);
}

static guint fit_lanes (const Emitter *e, const FkIr *ir)
{
  guint lanes = e->target->lanes;
  while (lanes > count_columns (ir))
    lanes /= 2;
  return lanes >= FEWEST_LANES ? lanes : 1;
}

static void open_row_function (const Emitter *e, const char *role)
{
  g_string_append_printf (e->out,
      "\ndefine internal void @%s.%s(i8* %%arguments, i32 %%item, i32 %%y, i32 %%first, i32 %%end)"
      " #0 {\n",
      e->name, role);
}

/* The function computes one row from column %first up to %end, and may go on further. The second
 * iteration steps back to a multiple of the vectors' width, so that aligned rows have aligned
 * accesses, and the last to stay inside the body's span. Both store some bytes a second time. */
static void put_row_function (const Emitter *e, const char *role, FkLanes l)
{
  const FkIr *ir = l.ir;
  g_autoptr (FkWriter) w = fk_writer_new (e->declarations);
  g_autofree FkLaneType *types = fk_lane_types_choose (ir, l.lanes > 1 ? e->target : NULL);
  gint32 step = (gint32) (l.lanes * l.n_vectors);
  g_autofree char *last = e->pass->is_general
      ? g_strdup ("%last")
      : g_strdup_printf ("%d", ir->spans[FK_AXIS_X].last + 1 - step);
  guint copies = MAX (l.alignment, 1);

  if (e->pass->is_general && !e->pass->works_in_place)
    e->needs->least_columns = MAX (e->needs->least_columns, (guint) fk_ceil_div (step, copies));

  w->block = "columns";
  w->may_alias = e->pass->works_in_place;
  l.w = w;
  l.target = e->target;
  l.slots = e->pass->slots;
  l.needs = e->needs;
  l.types = types;
  l.alignment = (guint) fk_gcd (MAX (l.alignment, 1), step);
  fk_lanes_write_body (&l);
  open_row_function (e, role);
  g_string_append_printf (e->out,
      "entry:\n"
      "%s"
      "  %%last = sub i32 %%end, %d\n"
      "  br label %%columns\n"
      "columns:\n"
      "  %%column = phi i32 [%%first, %%entry], [%%next, %%%s]\n"
      "  %%fits = icmp slt i32 %%column, %s\n"
      "  %%vx = select i1 %%fits, i32 %%column, i32 %s\n"
      "%s"
      "  %%past = add nsw i32 %%column, %d\n"
      "  %%next = and i32 %%past, %d\n"
      "  %%more = icmp slt i32 %%next, %%end\n"
      "  br i1 %%more, label %%columns, label %%done\n"
      "done:\n"
      "  ret void\n"
      "}\n",
      w->prologue->str, step, w->block, last, last, w->loop->str, step,
      e->pass->works_in_place ? -1 : -step);
}

static void put_call (const Emitter *e, const char *role, const char *row, guint first, guint end)
{
  if (first < end) {
    g_string_append_printf (e->out,
        "  call void @%s.%s(i8* %%arguments, i32 %%item, i32 %s, i32 %u, i32 %u)\n", e->name, role,
        row, first, end);
  }
}

static void put_split_calls (const Emitter *e, const char *most, const char *rest, guint step)
{
  g_string_append_printf (e->out,
      "  %%count = sub i32 %%end, %%first\n"
      "  %%spare = urem i32 %%count, %u\n"
      "  %%split = sub i32 %%end, %%spare\n"
      "  %%has_most = icmp slt i32 %%first, %%split\n"
      "  br i1 %%has_most, label %%most, label %%after\n"
      "most:\n"
      "  call void @%s.%s(i8* %%arguments, i32 %%item, i32 %%y, i32 %%first, i32 %%split)\n"
      "  br label %%after\n"
      "after:\n"
      "  %%has_rest = icmp slt i32 %%split, %%end\n"
      "  br i1 %%has_rest, label %%rest, label %%done\n"
      "rest:\n"
      "  call void @%s.%s(i8* %%arguments, i32 %%item, i32 %%y, i32 %%split, i32 %%end)\n"
      "  br label %%done\n"
      "done:\n",
      step, e->name, most, e->name, rest);
}

/* The function computes the body's whole span, and each column once: the last few one by one. */
static void put_exact_row_function (const Emitter *e, const char *role, FkLanes l)
{
  const FkIr *ir = l.ir;
  g_autofree char *most = g_strconcat (role, ".most", NULL),
                  *rest = g_strconcat (role, ".rest", NULL);
  guint first = (guint) ir->spans[FK_AXIS_X].first, end = first + count_columns (ir);
  guint split = end - count_columns (ir) % (l.lanes * l.n_vectors);

  put_row_function (e, most, l);
  put_row_function (e, rest, (FkLanes){ .ir = ir, .lanes = 1, .n_vectors = 1 });
  open_row_function (e, role);
  if (e->pass->is_general) {
    put_split_calls (e, most, rest, l.lanes * l.n_vectors);
  } else {
    put_call (e, most, "%y", first, split);
    put_call (e, rest, "%y", split, end);
  }
  g_string_append (e->out, "  ret void\n}\n");
}

/* Returns: the cycles of the longest path through @ir */
static guint measure_latency (const FkIr *ir)
{
  g_autofree guint *done_at = g_new0 (guint, ir->length);
  guint longest = 0;

  for (FkValue v = 1; v < ir->length; v++) {
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      done_at[v] = MAX (done_at[v], done_at[ir->code[v].args[i]]);
    if (ir->facts[v].rate & FK_RATE_COLUMN)
      done_at[v] += ir->code[v].type == FK_IR_F32 ? FK_CPU_LATENCY : 1;
    longest = MAX (longest, done_at[v]);
  }
  return longest;
}

/* Returns: the most variables that a loop of @ir has */
static guint count_carries (const FkIr *ir)
{
  guint most = 0;

  for (guint v = 1, run = 0; v < ir->length; v++) {
    run = ir->code[v].op == FK_OP_CARRY ? run + 1 : 0;
    most = MAX (most, run);
  }
  return most;
}

static gboolean leaves_rows (const FkIr *ir, const FkLaneType *types)
{
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_LOAD && types[in->args[0]].slope == FK_NO_SLOPE)
      return TRUE;
  return FALSE;
}

/* Returns: whether the lanes take many floats from far apart in a row. Those come four vectors at a
 * time, which fill the registers. */
static gboolean transposes (const FkIr *ir)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  guint count = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    const FkInstruction *load = &ir->code[in->args[0]];
    gint32 slope = slopes[load->args[1]];
    count += in->op == FK_OP_FROM_BITS && load->op == FK_OP_LOAD && slope != FK_NO_SLOPE &&
        ABS (slope) > 8;
  }
  return count >= FK_CPU_MANY_TRANSPOSED_LOADS;
}

static guint count_vectors (const Emitter *e, const FkIr *ir, guint lanes, guint latency)
{
  g_autofree FkLaneType *types = fk_lane_types_choose (ir, e->target);
  FkLaneWork work = fk_lane_types_weigh (ir, types);
  /* A body with several short chains of its own hides their latency, and needs its registers. */
  gboolean is_parallel = latency <= FK_CPU_SHORT_CHAIN && ir->length > FK_CPU_SHORT_BODY &&
      ir->length > FK_CPU_INSTRUCTIONS_PER_CYCLE * latency;
  guint count = 2 * ir->length <= FK_CPU_CHEAP_ITERATION && !is_parallel ? 2 : 1;

  /* One long chain, such as a sum down the rows, takes a register or two. */
  if (ir->length < 2 * latency && fk_ir_count_loads (ir).gathered == 0 &&
      FK_LLVM_MAX_VECTORS * ir->length <= FK_CPU_LONGEST_SERIAL_ITERATION)
    count = FK_LLVM_MAX_VECTORS;
  /* Narrow values fill a register only with the lanes of several vectors. If they are few, a second
   * vector brings most of the gain. */
  while (count * work.narrowest_bits < 32 &&
      2 * count * work.length <= (count == 1 || work.narrow_length > work.length / 8
                                         ? FK_CPU_LONGEST_NARROW_ITERATION
                                         : FK_CPU_CHEAP_ITERATION / 2))
    count *= 2;
  while (latency > FK_CPU_HIDDEN_LATENCY && count < FK_LLVM_MAX_VECTORS &&
      count * ir->length < 2 * latency && 2 * count * ir->length <= FK_CPU_LONGEST_ITERATION)
    count *= 2;
  count = MAX (count, work.adds_halves ? 2 : 1);
  if (work.adds_rows && FK_LLVM_MAX_VECTORS * work.length <= FK_CPU_LONGEST_NARROW_ITERATION)
    count = FK_LLVM_MAX_VECTORS;
  /* Few of a general filter's loops run, and each works out its rows' addresses as it goes. */
  if (e->pass->is_general && count_carries (ir) > 0 && fk_ir_count_loads (ir).gathered == 0) {
    count = FK_LLVM_MAX_VECTORS;
    while (count > 1 &&
        (count * work.length > FK_CPU_LONGEST_NARROW_ITERATION ||
            count * count_carries (ir) > FK_MOST_FUSED_CARRIES))
      count /= 2;
  }
  /* Both vectors share what the iterations of a loop work out of their index. */
  if (!e->pass->is_general && count_carries (ir) > 0 && count_carries (ir) <= 4 &&
      2 * ir->length <= FK_CPU_LONGEST_SERIAL_ITERATION)
    count = MAX (count, 2);
  /* The wait for a warp's samples is most of an iteration. */
  if (leaves_rows (ir, types) && FK_LLVM_MAX_VECTORS * ir->length <= FK_CPU_LONGEST_WARP_ITERATION)
    count = FK_LLVM_MAX_VECTORS;
  if (transposes (ir))
    count = 1;
  /* The last iteration of a row may be nearly all waste. */
  while (count > 1 && (lanes == 1 || count_columns (ir) < 4 * count * lanes))
    count /= 2;
  return count;
}

static void put_strand (const Emitter *e, const char *role, const FkIr *ir, guint alignment)
{
  guint lanes = fit_lanes (e, ir), latency = measure_latency (ir);
  gboolean waits = latency > FK_CPU_HIDDEN_LATENCY;
  g_autoptr (FkIr) interleaved =
      fk_ir_interleave (ir, FK_CPU_LATENCY * (waits ? FK_CPU_INSTRUCTIONS_PER_CYCLE : 1));
  const FkLanes l = { .ir = interleaved,
    .lanes = lanes,
    .n_vectors = e->runs_seldom ? 1 : count_vectors (e, interleaved, lanes, latency),
    /* LLVM would start all the sums of a general filter's loop at once, or all transposes, and
       spill. */
    .keeps_order = waits || transposes (ir) || (e->pass->is_general && count_carries (ir) > 0),
    .alignment = alignment };

  if (e->pass->works_in_place &&
      (e->pass->is_general || count_columns (ir) % (lanes * l.n_vectors) != 0))
    put_exact_row_function (e, role, l);
  else
    put_row_function (e, role, l);
}

static void put_main_body (const Emitter *e, const char *role, const FkIr *ir)
{
  g_autoptr (GArray) strands = fk_pass_find_strands (e->pass, ir, e->target);
  g_autoptr (GString) calls = g_string_new (NULL);
  const FkStrand *first = &g_array_index (strands, FkStrand, 0);

  if (strands->len == 1 && first->copies == 1 && first->parts == 1) {
    put_strand (e, role, first->ir, 1);
    return;
  }
  for (guint i = 0; i < strands->len; i++) {
    g_autofree char *name = g_strdup_printf ("%s.strand%u", role, i);
    put_strand (e, name, first[i].ir, first[i].copies);
    g_string_append_printf (calls,
        "  %%first%u = mul i32 %%first, %u\n"
        "  %%end%u = mul i32 %%end, %u\n"
        "  %%items%u = mul i32 %%item, %u\n",
        i, first[i].copies, i, first[i].copies, i, first[i].parts);
    for (guint k = 0; k < first[i].parts; k++) {
      g_string_append_printf (calls,
          "  %%item%u.%u = add i32 %%items%u, %u\n"
          "  call void @%s.%s(i8* %%arguments, i32 %%item%u.%u, i32 %%y, i32 %%first%u, i32 "
          "%%end%u)\n",
          i, k, i, k, e->name, name, i, k, i, i);
    }
  }
  open_row_function (e, role);
  g_string_append_printf (e->out, "%s  ret void\n}\n", calls->str);
}

static guint count_edge_columns (const FkPass *pass)
{
  return pass->width - (pass->end_cell_x - pass->first_cell_x) * pass->cell_width;
}

static guint count_edge_rows (const FkPass *pass)
{
  return pass->height - pass->end_cell_y * pass->cell_height;
}

static void put_sides (const Emitter *e, const char *row)
{
  const FkPass *pass = e->pass;

  put_call (e, "edge", row, 0, pass->first_cell_x * pass->cell_width);
  put_call (e, "edge", row, pass->end_cell_x * pass->cell_width, pass->width);
}

/* A band is one row of cells, with the edges on either side of it. */
static void put_band (const Emitter *e)
{
  const FkPass *pass = e->pass;

  g_string_append_printf (e->out,
      "  %%has_cells = icmp ult i32 %%band, %u\n"
      "  %%top = mul i32 %%band, %u\n"
      "  br i1 %%has_cells, label %%cells, label %%below\n"
      "cells:\n",
      pass->end_cell_y, pass->cell_height);
  put_call (e, "fast", "%band", pass->first_cell_x, pass->end_cell_x);
  for (guint i = 0; pass->edge.ir && i < pass->cell_height; i++) {
    g_autofree char *row = g_strdup_printf ("%%beside%u", i);
    g_string_append_printf (e->out, "  %s = add i32 %%top, %u\n", row, i);
    put_sides (e, row);
  }

  g_string_append (e->out, "  br label %again\nbelow:\n");
  for (guint i = 0; pass->edge.ir && i < count_edge_rows (pass); i++) {
    g_autofree char *row = g_strdup_printf ("%%below%u", i);
    g_string_append_printf (e->out, "  %s = add i32 %%top, %u\n", row, i);
    put_call (e, "bottom", row, pass->first_cell_x * pass->cell_width,
        pass->end_cell_x * pass->cell_width);
    put_sides (e, row);
  }
}

static void put_kernel (const Emitter *e)
{
  const FkPass *pass = e->pass;
  gint64 bands = fk_ceil_div (pass->height, pass->fast.ir ? pass->cell_height : 1);

  g_string_append_printf (e->out,
      "\ndefine void @%s(i8* %%arguments, i32 %%part, i32 %%n_parts) #0 {\n"
      "entry:\n"
      "  %%share = zext i32 %%part to i64\n"
      "  %%shares = zext i32 %%n_parts to i64\n"
      "  %%total = add i64 0, %" G_GINT64_FORMAT "\n"
      "  %%before = mul i64 %%share, %%total\n"
      "  %%after = add i64 %%before, %%total\n"
      "  %%first = udiv i64 %%before, %%shares\n"
      "  %%end = udiv i64 %%after, %%shares\n"
      "  br label %%bands\n"
      "bands:\n"
      "  %%count = phi i64 [%%first, %%entry], [%%next, %%again]\n"
      "  %%more = icmp ult i64 %%count, %%end\n"
      "  br i1 %%more, label %%one, label %%done\n"
      "one:\n"
      "  %%index = trunc i64 %%count to i32\n"
      "  %%item = udiv i32 %%index, %u\n"
      "  %%band = urem i32 %%index, %u\n",
      e->name, bands * pass->items, (guint) bands, (guint) bands);
  if (pass->fast.ir)
    put_band (e);
  else
    put_call (e, "edge", "%band", 0, pass->width);
  g_string_append (e->out,
      "  br label %again\n"
      "again:\n"
      "  %next = add i64 %count, 1\n"
      "  br label %bands\n"
      "done:\n"
      "  ret void\n"
      "}\n");
}

/* Returns: the name of a truth that says whether a frame has what the body @role needs */
static char *put_checks (const Emitter *e, const char *role, const FkLaneNeeds *needs)
{
  char *fits = g_strdup_printf ("%%%s.fits", role);

  g_string_append_printf (e->out, "  %s = icmp sge i32 %%count, %u\n", fits, needs->least_columns);
  for (guint s = 0; s < e->pass->n_slots; s++) {
    if (needs->rows[s].multiple == 0)
      continue;
    g_autofree char *before = fits;
    const char *n = fits = g_strdup_printf ("%%%s.slot%u", role, s);
    g_string_append_printf (e->out,
        "  %s.at = getelementptr i8, i8* %%record, i64 %u\n"
        "  %s.word = bitcast i8* %s.at to i32*\n"
        "  %s.bytes = load i32, i32* %s.word\n"
        "  %s.long = icmp uge i32 %s.bytes, %u\n"
        "  %s.rest = urem i32 %s.bytes, %u\n"
        "  %s.whole = icmp eq i32 %s.rest, 0\n"
        "  %s.both = and i1 %s.long, %s.whole\n"
        "  %s = and i1 %s, %s.both\n",
        n, e->pass->slots[s].row_bytes_offset, n, n, n, n, n, n, needs->rows[s].least_bytes, n, n,
        needs->rows[s].multiple, n, n, n, n, n, n, before, n);
  }
  return fits;
}

static void put_general_call (const Emitter *e, const char *role, const FkLaneNeeds *needs)
{
  g_string_append_printf (e->out, "%s:\n", role);
  g_autofree char *fits = put_checks (e, role, needs);
  g_string_append_printf (e->out,
      "  br i1 %s, label %%call_%s, label %%refuse\n"
      "call_%s:\n"
      "  call void @%s.%s(i8* %%arguments, i32 %%item, i32 %%y, i32 %%first, i32 %%end)\n"
      "  ret i32 1\n",
      fits, role, role, e->name, role);
}

static void put_general_pass (Emitter e)
{
  const FkPass *pass = e.pass;
  FkLaneNeeds fast = { 1 }, edge = { 1 };

  e.needs = &fast;
  if (pass->fast.ir)
    put_main_body (&e, "fast", pass->fast.ir);
  e.needs = &edge;
  if (!pass->fast.ir) {
    put_main_body (&e, "edge", pass->edge.ir);
  } else {
    /* A few columns beside the cells are quickest one by one, and rows below them in vectors. */
    put_exact_row_function (
        &e, "edge", (FkLanes){ .ir = pass->edge.ir, .lanes = e.target->lanes, .n_vectors = 1 });
    edge.least_columns = 1;
  }
  g_string_append_printf (e.out,
      "\ndefine i32 @%s(i8* %%arguments, i32 %%body, i32 %%item, i32 %%y, i32 %%first, i32 %%end) "
      "#0 {\n"
      "entry:\n"
      "  %%count = sub i32 %%end, %%first\n"
      "  %%slot = getelementptr i8, i8* %%arguments, i64 %u\n"
      "  %%address = bitcast i8* %%slot to i8**\n"
      "  %%record = load i8*, i8** %%address\n"
      "  %%is_fast = icmp ne i32 %%body, 0\n"
      "  br i1 %%is_fast, label %%%s, label %%edge\n",
      e.name, (guint) fk_lanes_locate_slot (FK_SLOT_RECORD), pass->fast.ir ? "fast" : "refuse");
  if (pass->fast.ir)
    put_general_call (&e, "fast", &fast);
  put_general_call (&e, "edge", &edge);
  g_string_append (e.out, "refuse:\n  ret i32 0\n}\n");
}

/* Blocks one by one compile fastest, so vectors are only for edges that would take long. */
static void put_edge_function (const Emitter *e)
{
  const FkPass *pass = e->pass;
  guint columns = count_edge_columns (pass);
  gboolean is_wide = !pass->works_in_place && columns >= 2 * FEWEST_LANES &&
      (pass->edge.ir->length <= FK_LONGEST_UNROLLED_EDGE ||
          columns * FK_CPU_SCALAR_EDGE_SHARE > pass->width);

  put_row_function (e, "edge",
      (FkLanes){ .ir = pass->edge.ir,
          .lanes = is_wide ? fit_lanes (e, pass->edge.ir) : 1,
          .n_vectors = 1 });
}

static void put_pass (Emitter e)
{
  const FkPass *pass = e.pass;

  put_main_body (&e, pass->fast.ir ? "fast" : "edge", pass->fast.ir ?: pass->edge.ir);
  if (pass->fast.ir && pass->edge.ir && count_edge_columns (pass) > 0)
    put_edge_function (&e);
  if (pass->fast.ir && pass->edge.ir && count_edge_rows (pass) > 0) {
    g_autoptr (FkIr) bottom = fk_pass_make_bottom_body (pass);
    e.runs_seldom = TRUE;
    put_main_body (&e, "bottom", bottom);
  }
  put_kernel (&e);
}

char *fk_emit_llvm (const GPtrArray *passes, const FkLlvmTarget *target, const char *prefix)
{
  g_autoptr (GString) declarations = g_string_new (NULL);
  GString *out = g_string_new (NULL);

  g_string_append_printf (out, "target triple = \"%s\"\n", target->triple);
  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    g_autofree char *name = g_strdup_printf ("%s_%u", prefix, i);
    if (pass && pass->kernel == i && pass->is_general)
      put_general_pass ((Emitter){ out, declarations, target, pass, name });
    else if (pass && pass->kernel == i)
      put_pass ((Emitter){ out, declarations, target, pass, name });
  }
  g_string_append_printf (out,
      "\n%s\n"
      "attributes #0 = { noinline nounwind \"target-cpu\"=\"%s\" \"target-features\"=\"%s\" "
      "\"min-legal-vector-width\"=\"%u\" \"prefer-vector-width\"=\"%u\" }\n"
      "!0 = !{}\n",
      declarations->str, target->cpu, target->features, 32 * target->lanes, 32 * target->lanes);
  return g_string_free (out, FALSE);
}
