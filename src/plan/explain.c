/* Reports on a plan's ops and passes, and counts the bytes that they move.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/explain.h>

#include <math.h>

#include "ir/sized-grid.h"
#include "ops/batch.h"
#include "plan/binding.h"
#include "plan/budget.h"
#include "plan/print.h"

/* Scratch memory that has been written. */
typedef struct {
  FkSourceOp writer;
  guint64 bytes; /* No op has been charged for these yet. */
} Written;

struct FkExplanation {
  FkPlan *plan;
  FkBinding *binding; /* A general plan's grids and buffers have their sizes here. */
  GArray *ops, *passes;
  GPtrArray *warnings;
  Written *written; /* For each buffer. */
  GStringChunk *strings;
  guint64 fused_bytes, unfused_bytes;
};

/* An op's result, as a kernel of its own would leave it in memory. */
typedef struct {
  const char *type;
  double bytes, pixels;
} Stored;

static Stored store_shape (const FkShape *shape)
{
  return (Stored){ shape->layout == FK_LAYOUT_VIDEO ? fk_format_get_name (shape->format)
                                                    : fk_type_get_name (shape->type),
    (double) fk_shape_get_bytes (shape), (double) shape->width * shape->height };
}

/* An alpha that rides along counts only if @output takes it. */
static Stored store_picture (const FkPicture *picture, FkType type, const FkShape *output)
{
  double pixels = (double) picture->size[0] * picture->size[1];
  const FkGridAxis *chroma = picture->yuv.chroma.axes;
  gboolean is_yuv = picture->space == FK_SPACE_YUV;
  gboolean adds_alpha =
      picture->has_alpha && picture->channels < 4 && output->format && output->format->has_alpha;
  double samples = pixels * adds_alpha +
      (is_yuv ? pixels + 2.0 * chroma[0].count * chroma[1].count : pixels * picture->channels);

  return (Stored){ is_yuv && type == FK_TYPE_FLOAT ? "float32 YUV" : fk_type_get_name (type),
    samples * picture->items * fk_type_get_bytes (type), pixels };
}

/* @last is what the op reads, and becomes its result. Returns: the bytes that it moves */
static double run_alone (const FkApplied *applied, const FkAppliedOp *step, Stored *last)
{
  const FkCall *call = step->call;
  gboolean is_read = fk_call_is (call, "read");
  const FkArg *type = is_read || fk_call_is (call, "cvt") ? fk_call_get (call, "type") : NULL;

  if (is_read)
    *last = store_shape (&applied->inputs[step->input]);
  if (fk_call_is_tap (call) || (is_read && !type->is_given))
    return 0;

  const FkShape *output = &applied->outputs[step->output].result.shape;
  Stored source = *last;
  *last = fk_call_is (call, "write")
      ? store_shape (output)
      : store_picture (&step->picture, type ? type->type : FK_TYPE_FLOAT, output);
  if (fk_call_is (call, "crop"))
    source.bytes *= last->pixels / source.pixels;
  return source.bytes + last->bytes;
}

static void report_op (FkExplanation *self, const FkAppliedOp *step, const char *type, double bytes)
{
  const FkApplied *applied = self->plan->applied;
  const FkPicture *picture = &step->picture;
  g_autoptr (GString) text = g_string_new (NULL);

  fk_call_print (step->call, text);
  const FkOpReport report = { .text = g_string_chunk_insert (self->strings, text->str),
    .tap = fk_chain_get_tap_name (applied->chain, step->output),
    .input = step->precedes_mix ? (gint) applied->chain->input_numbers[step->input] : -1,
    .width = (guint) picture->size[0],
    .height = (guint) picture->size[1],
    .channels = picture->channels * (guint) picture->layers,
    .items = (guint) (picture->items / picture->layers),
    .type = type,
    .unfused_bytes = (guint64) round (bytes) };
  g_array_append_val (self->ops, report);
  self->unfused_bytes += report.unfused_bytes;
}

static void report_ops (FkExplanation *self)
{
  const FkApplied *applied = self->plan->applied;
  Stored last[FK_MAX_OUTPUTS] = { { NULL } }, mixed[FK_MAX_INPUTS] = { { NULL } };

  for (guint i = 0; i < applied->steps->len; i++) {
    const FkAppliedOp *step = &g_array_index (applied->steps, FkAppliedOp, i);
    Stored *stored = step->precedes_mix ? &mixed[step->input] : &last[step->output];

    /* Only the first op of a mix has nothing before it. */
    for (guint k = 0; !step->precedes_mix && !stored->type && k < applied->chain->n_mixed; k++)
      stored->bytes += mixed[k].bytes;
    double bytes = run_alone (applied, step, stored);
    report_op (self, step, stored->type, bytes);
    for (guint output = 1; output < applied->n_outputs; output++)
      if (applied->chain->outputs[output]->tap == step->call)
        last[output] = *stored;
  }
}

/* Sets @user to the op of one of them.
 * Returns: the bytes in the rectangle of @slot that the loads or stores of @pass can reach */
static guint64 measure_reach (
    const FkExplanation *self, const FkPass *pass, guint slot, FkOpcode access, FkSourceOp *user)
{
  const FkIr *ir = pass->edge.ir;
  const FkSlot *place = &pass->slots[slot];
  const FkPlaneSize *plane = self->binding
      ? &self->binding->planes[place->buffer][place->plane]
      : &fk_plan_get_buffer (self->plan, place->buffer)->planes[place->plane];
  double top = INFINITY, bottom = 0, left = INFINITY, right = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if ((in->op == FK_OP_COUNT ? FK_OP_STORE : in->op) != access || in->slot != slot)
      continue;
    const FkFacts *row = &ir->facts[in->args[0]], *column = &ir->facts[in->args[1]];
    *user = ir->facts[in - ir->code].origin;
    top = fmin (top, row->low);
    bottom = fmax (bottom, row->high + 1);
    left = fmin (left, column->low + in->imm);
    right = fmax (right, column->high + in->imm + in->bytes);
  }
  return (guint64) (fdim (fmin (bottom, (double) plane->rows), fmax (top, 0)) *
      fdim (fmin (right, (double) plane->row_bytes), fmax (left, 0)));
}

static void name_buffer (const FkPlan *plan, guint index, GString *text)
{
  static const char *const names[] = { [FK_BUFFER_INPUT] = "input",
    [FK_BUFFER_OUTPUT] = "output",
    [FK_BUFFER_SCRATCH] = "scratch",
    [FK_BUFFER_TILE] = "tile",
    [FK_BUFFER_STATE] = "history",
    [FK_BUFFER_TABLE] = "table",
    [FK_BUFFER_RECORD] = "sizes",
    [FK_BUFFER_MEASURE] = "measure",
    [FK_BUFFER_FEED] = "regions" };
  FkBufferRole role = fk_plan_get_buffer (plan, index)->role;
  guint number = 0;

  for (guint i = 0; i < index; i++)
    number += fk_plan_get_buffer (plan, i)->role == role;
  g_string_append_printf (text, "%s%s %u", text->len ? ", " : "", names[role], number);
}

static gboolean is_origin (FkSourceOp origin, const char *op, guint number)
{
  return g_strcmp0 (origin.op, op) == 0 && origin.number == number;
}

/* What no one op is the origin of goes to the last. */
static void charge (FkExplanation *self, FkSourceOp origin, guint64 bytes)
{
  const GArray *steps = self->plan->applied->steps;
  guint i = 0;

  for (; i + 1 < steps->len; i++) {
    const FkCall *call = g_array_index (steps, FkAppliedOp, i).call;
    if (is_origin (origin, call->op->description.name, call->number))
      break;
  }
  g_array_index (self->ops, FkOpReport, i).unfused_bytes += bytes;
  self->unfused_bytes += bytes;
}

/* An op that ran alone would need its tables too, and the memory that it keeps for itself. Scratch
 * memory that another op wrote is that one's result, which is counted already. */
static void charge_load (FkExplanation *self, guint buffer, FkSourceOp reader, guint64 bytes)
{
  FkBufferRole role = fk_plan_get_buffer (self->plan, buffer)->role;
  Written *written = &self->written[buffer];

  if (role == FK_BUFFER_INPUT ||
      ((role == FK_BUFFER_SCRATCH || role == FK_BUFFER_TILE) &&
          !is_origin (written->writer, reader.op, reader.number)))
    return;
  charge (self, reader, written->bytes + bytes);
  written->bytes = 0;
}

static gboolean fills_tables (const FkPlan *plan, const FkPass *pass)
{
  return fk_plan_get_buffer (plan, pass->target)->role == FK_BUFFER_TABLE;
}

/* Returns: the share of @input that its crops leave. General code could reach all of it. */
static double measure_crops (const FkApplied *applied, guint input)
{
  double share = 1, before = 1;

  for (guint i = 0; i < applied->steps->len; i++) {
    const FkAppliedOp *step = &g_array_index (applied->steps, FkAppliedOp, i);
    double pixels = (double) step->picture.size[0] * step->picture.size[1];
    if (step->input == input && step->output == 0 && fk_call_is (step->call, "crop"))
      share *= MIN (pixels / before, 1);
    before = pixels;
  }
  return share;
}

/* Returns: the bytes that the loads or the stores of @pass move in @slot */
static guint64 count_slot (FkExplanation *self, const FkPass *pass, guint slot, FkOpcode access)
{
  const FkPlan *plan = self->plan;
  guint buffer = pass->slots[slot].buffer;
  FkSourceOp user = { NULL };
  guint64 bytes = measure_reach (self, pass, slot, access, &user);

  if (self->binding && buffer < plan->n_inputs && plan->n_outputs == 1)
    bytes = (guint64) ceil ((double) bytes * measure_crops (plan->applied, buffer));
  if (bytes == 0 || fills_tables (plan, pass))
    return bytes;
  if (access == FK_OP_LOAD) {
    charge_load (self, buffer, user, bytes);
    return bytes;
  }
  /* A run can reach all of a ring, but writes one of its frames. */
  if (fk_plan_get_buffer (plan, buffer)->role == FK_BUFFER_STATE)
    bytes /= fk_plan_get_buffer (plan, buffer)->alternates
        ? 2
        : (guint) plan->applied->context.controls.batch->items;
  self->written[buffer] = (Written){ user, self->written[buffer].bytes + bytes };
  return bytes;
}

/* Adds to @bytes what goes through memory, which a tile does not. Returns: the buffers' names */
static const char *list_buffers (
    FkExplanation *self, const FkPass *pass, FkOpcode access, guint64 *bytes)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint buffer = 0; buffer < self->plan->buffers->len; buffer++) {
    guint64 moved = 0;
    for (guint slot = 0; slot < pass->n_slots; slot++)
      if (pass->slots[slot].buffer == buffer)
        moved += count_slot (self, pass, slot, access);
    if (moved > 0)
      name_buffer (self->plan, buffer, names);
    if (fk_plan_get_buffer (self->plan, buffer)->role != FK_BUFFER_TILE)
      *bytes += moved;
  }
  return g_string_chunk_insert (self->strings, names->len ? names->str : "nothing");
}

static const char *list_ops (FkExplanation *self, const FkIr *ir)
{
  const GArray *steps = self->plan->applied->steps;
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < steps->len; i++) {
    const FkCall *call = g_array_index (steps, FkAppliedOp, i).call;
    const char *name = call->op->description.name;
    FkValue v = 1;
    while (v < ir->length &&
        (ir->code[v].op == FK_OP_CONST || !is_origin (ir->facts[v].origin, name, call->number)))
      v++;
    if (v < ir->length)
      g_string_append_printf (names, "%s%s", names->len ? ", " : "", name);
  }
  return g_string_chunk_insert (self->strings, names->str);
}

/* Fills in the grid and the tile of phase number @index of @whole. */
static void report_sizes (
    const FkExplanation *self, const FkPass *whole, guint index, FkPassReport *report)
{
  guint most_cells[2] = { 0 };

  if (self->binding && whole->is_general) {
    const FkSizedGrid *grid = fk_pass_find_grid (whole, self->binding->record);
    const FkSizedPhase *phase = &grid->phases[index];
    report->width = phase->width;
    report->height = phase->height;
    report->items = grid->items;
    most_cells[FK_AXIS_X] = phase->most_columns.value;
    most_cells[FK_AXIS_Y] = phase->most_rows;
  } else if (whole->tiling) {
    for (FkAxis axis = 0; axis < 2; axis++)
      most_cells[axis] = whole->tiling->phases[index].most_cells[axis];
  }
  report->tile_width = MIN (most_cells[FK_AXIS_X] * report->cell_width, report->width);
  report->tile_height = MIN (most_cells[FK_AXIS_Y] * report->cell_height, report->height);
}

/* Returns: (nullable): what the samples of @buffer are stored as */
static const char *name_type (const FkPlan *plan, guint buffer)
{
  static const char *const types[] = { NULL, "uint8", "uint16", NULL, "float32" };

  if (fk_plan_get_buffer (plan, buffer)->role == FK_BUFFER_OUTPUT)
    return store_shape (&fk_plan_get_result (plan, buffer - plan->n_inputs)->shape).type;
  return types[fk_plan_get_buffer (plan, buffer)->element_bytes];
}

static void report_phase (FkExplanation *self, const FkPass *whole, guint index, gboolean with_ir)
{
  const FkPass *pass = fk_pass_get_phase (whole, index);
  const FkBuffer *target = fk_plan_get_buffer (self->plan, pass->target);
  const FkIr *ir = pass->fast.ir ? pass->fast.ir : pass->edge.ir;
  g_autofree char *listing = with_ir ? fk_ir_print (ir) : NULL;
  FkPassReport report = { .is_setup = fills_tables (self->plan, pass),
    .width = pass->width,
    .height = pass->height,
    .items = pass->items,
    .cell_width = fk_pass_get_cell (pass, FK_AXIS_X),
    .cell_height = fk_pass_get_cell (pass, FK_AXIS_Y),
    .instructions = ir->length - 1,
    .ir = listing ? g_string_chunk_insert (self->strings, listing) : NULL,
    .storage = target->role == FK_BUFFER_TILE ? "tile"
        : target->held_rows[0] > 0            ? "slice"
                                              : "frame",
    .type = name_type (self->plan, pass->target),
    .ops = list_ops (self, ir),
    .n_slices = whole->n_slices };

  report_sizes (self, whole, index, &report);
  report.reads = list_buffers (self, pass, FK_OP_LOAD, &report.read_bytes);
  report.writes = list_buffers (self, pass, FK_OP_STORE, &report.written_bytes);
  g_array_append_val (self->passes, report);
  if (!report.is_setup)
    self->fused_bytes += report.read_bytes + report.written_bytes;
}

static void report_passes (FkExplanation *self, gboolean with_ir)
{
  for (guint i = 0; i < self->plan->passes->len; i++) {
    const FkPass *pass = self->plan->passes->pdata[i];
    for (guint p = 0; p < fk_pass_count_phases (pass); p++)
      report_phase (self, pass, p, with_ir);
  }
}

static void list_warnings (FkExplanation *self, gboolean has_values)
{
  self->warnings = g_ptr_array_new ();
  for (const char *const *warning = self->plan->warnings; *warning; warning++)
    g_ptr_array_add (self->warnings, (gpointer) *warning);
  if (self->binding && !has_values) {
    g_ptr_array_add (self->warnings,
        (gpointer) "the size of a crop or a pad is live, and is taken to be the whole picture's; "
                   "give each @name a value");
  }
  g_ptr_array_add (self->warnings, NULL);
}

FkExplanation *fk_chain_explain (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *outputs, guint n_outputs, FkExplainFlags flags, GError **error)
{
  return fk_chain_explain_with_params (
      chain, inputs, n_inputs, outputs, n_outputs, NULL, flags, error);
}

FkExplanation *fk_chain_explain_with_params (const FkChain *chain, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, const FkParams *params,
    FkExplainFlags flags, GError **error)
{
  g_return_val_if_fail (chain && inputs, NULL);

  const FkSchedule schedule = { .target =
                                    flags & FK_EXPLAIN_FOR_CPU ? FK_TARGET_CPU : FK_TARGET_GPU };
  if (params && !fk_chain_check_params (chain, params, error))
    return NULL;
  g_autoptr (FkPlan) plan =
      fk_plan_new_sized (chain, inputs, n_inputs, outputs, n_outputs, &schedule, params, error);
  if (!plan)
    return NULL;
  FkBinding *binding = plan->general ? fk_binding_new (plan, plan->applied) : NULL;
  if (plan->general && !binding) {
    return fk_fail_null (error, FK_ERROR_LIMIT,
        "these sizes are too extreme for a live crop or pad; write its numbers into the chain");
  }

  FkExplanation *self = g_new0 (FkExplanation, 1);
  self->plan = g_steal_pointer (&plan);
  self->binding = binding;
  self->ops = g_array_new (FALSE, FALSE, sizeof (FkOpReport));
  self->passes = g_array_new (FALSE, FALSE, sizeof (FkPassReport));
  self->written = g_new0 (Written, self->plan->buffers->len);
  self->strings = g_string_chunk_new (1024);
  report_ops (self);
  report_passes (self, (flags & FK_EXPLAIN_WITH_IR) != 0);
  /* For its warning. */
  if (schedule.target == FK_TARGET_GPU)
    self->plan = fk_plan_keep_to_budget (self->plan);
  list_warnings (self, params != NULL);
  return self;
}

void fk_explanation_free (FkExplanation *explanation)
{
  if (!explanation)
    return;
  g_array_unref (explanation->ops);
  g_array_unref (explanation->passes);
  g_ptr_array_unref (explanation->warnings);
  g_clear_pointer (&explanation->binding, fk_binding_free);
  g_free (explanation->written);
  g_string_chunk_free (explanation->strings);
  fk_plan_free (explanation->plan);
  g_free (explanation);
}

const FkOpReport *fk_explanation_get_op (const FkExplanation *explanation, guint index)
{
  GArray *ops = explanation->ops;
  return index < ops->len ? &g_array_index (ops, FkOpReport, index) : NULL;
}

const FkPassReport *fk_explanation_get_pass (const FkExplanation *explanation, guint index)
{
  GArray *passes = explanation->passes;
  return index < passes->len ? &g_array_index (passes, FkPassReport, index) : NULL;
}

const FkShape *fk_explanation_get_output (const FkExplanation *explanation, guint index)
{
  const FkPlan *plan = explanation->plan;
  return index < plan->applied->n_outputs ? &fk_plan_get_result (plan, index)->shape : NULL;
}

guint64 fk_explanation_get_fused_bytes (const FkExplanation *explanation)
{
  return explanation->fused_bytes;
}

guint64 fk_explanation_get_unfused_bytes (const FkExplanation *explanation)
{
  return explanation->unfused_bytes;
}

const char *const *fk_explanation_get_warnings (const FkExplanation *explanation)
{
  return (const char *const *) explanation->warnings->pdata;
}
