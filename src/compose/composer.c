/* Paints a composition from the bottom up. Each layer is one run of a general kernel, whose output
 * is the part of the canvas where the layer shows.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "compose/seat.h"
#include "compose/visible.h"
#include "format/access.h"
#include "ir/integers.h"
#include "plan/chain.h"
#include "plan/costs.h"
#include "plan/placement.h"
#include "plan/shapes.h"
#include "runtime/device-private.h"
#include "runtime/program-private.h"

#define BACKGROUND_INPUT_BYTES 256

struct FkComposer {
  FkDevice *device;
  GPtrArray *seats;
  FkSeat *background;
  gboolean background_has_colour;
  FkChain *after; /* The fused painters end with this. */
  FkShape canvas;
  gpointer unread; /* This is the background's input. */
  gpointer canvas_memory;
  gsize canvas_bytes;
  FkFrame canvas_frame;
  gboolean has_run;
  FkTier tier;
};

/* One run. The background is its first layer. */
typedef struct {
  FkComposer *composer;
  const FkComposition *composition;
  FkParams *params;
  guint count;
  FkLayer layers[FK_MAX_LAYERS + 1];
  FkSeat *seats[FK_MAX_LAYERS + 1];
  FkVisible visible[FK_MAX_LAYERS + 1];
  gboolean may_fuse, fuses;
  const FkShape *unfused, *surface; /* The second is what this run paints on. */
  const FkFrame *frame;
} Run;

FkComposer *fk_composer_new (FkDevice *device)
{
  g_return_val_if_fail (device, NULL);

  FkComposer *self = g_new (FkComposer, 1);
  *self = (FkComposer){ fk_device_ref (device),
    g_ptr_array_new_with_free_func ((GDestroyNotify) fk_seat_free) };
  return self;
}

void fk_composer_free (FkComposer *self)
{
  if (!self)
    return;
  g_ptr_array_unref (self->seats);
  fk_seat_free (self->background);
  g_clear_pointer (&self->after, fk_chain_unref);
  fk_device_free (self->device, FK_MEMORY_DEVICE, self->unread);
  fk_device_free (self->device, FK_MEMORY_DEVICE, self->canvas_memory);
  fk_device_unref (self->device);
  g_free (self);
}

FkTier fk_composer_get_tier (const FkComposer *self)
{
  return self->tier;
}

static void follow_chain (FkComposer *self, FkChain *after)
{
  if (self->after == after)
    return;
  g_clear_pointer (&self->after, fk_chain_unref);
  self->after = fk_chain_ref (after);
  for (guint i = 0; i <= self->seats->len; i++) {
    FkSeat *seat = i < self->seats->len ? self->seats->pdata[i] : self->background;
    if (seat)
      fk_seat_drop_painter (seat, FK_PAINT_FUSED);
  }
}

static gboolean seat_background (Run *run, GError **error)
{
  FkComposer *self = run->composer;
  FkShape canvas = *run->unfused;
  gboolean has_colour = run->may_fuse && canvas.format->model != FK_MODEL_GRAY;

  canvas.width = canvas.height = 0;
  if (!self->background || !fk_shape_is_same (&canvas, &self->canvas) ||
      has_colour != self->background_has_colour) {
    FkShape input;
    g_autoptr (FkChain) chain = fk_background_new_chain (&canvas, has_colour, &input);
    fk_seat_free (self->background);
    self->background = fk_seat_new (0, chain);
    self->background->shape = input;
    self->background_has_colour = has_colour;
    self->canvas = canvas;
  }
  if (!self->unread &&
      !(self->unread =
              fk_device_alloc (self->device, FK_MEMORY_DEVICE, BACKGROUND_INPUT_BYTES, error)))
    return FALSE;
  run->seats[0] = self->background;
  run->layers[0] = (FkLayer){ .shape = self->background->shape,
    .frame = { .memory = FK_MEMORY_DEVICE,
        .data = { self->unread },
        .stride_bytes = { BACKGROUND_INPUT_BYTES } },
    .width = run->unfused->width,
    .height = run->unfused->height,
    .alpha = 1 };
  return TRUE;
}

/* Returns: the seats that no layer has any more. Their painters may serve the new ones. */
static GPtrArray *seat_layers (Run *run)
{
  FkComposer *self = run->composer;
  GPtrArray *old = self->seats;

  self->seats = g_ptr_array_new_full (run->count, (GDestroyNotify) fk_seat_free);
  for (guint i = 1; i < run->count; i++) {
    run->layers[i] = run->composition->layers[i - 1];
    run->seats[i] = fk_seat_take (old, &run->layers[i]);
    g_ptr_array_add (self->seats, run->seats[i]);
  }
  return old;
}

static gboolean follow_shapes (const Run *run, GError **error)
{
  for (guint i = 1; i < run->count; i++) {
    FkSeat *seat = run->seats[i];
    const FkShape *shape = &run->layers[i].shape;
    if (seat->shape.width && fk_shape_is_same (&seat->shape, shape))
      continue;
    g_autoptr (FkChain) chain = fk_chain_new_layer (seat->chain, error);
    if (!chain || !fk_chain_query (chain, shape, 1, NULL, &seat->own, 1, error))
      return FALSE;
    seat->shape = *shape;
  }
  return TRUE;
}

/* A layer ends with a whole block where the samples of one lie together. */
static void place (const FkLayer *layer, const FkFormat *format, FkVisible *visible)
{
  const gint64 start[] = { layer->x, layer->y }, size[] = { layer->width, layer->height };

  for (FkAxis axis = 0; axis < 2; axis++) {
    gint64 block = fk_format_get_block (format, axis), unit = format->n_planes == 1 ? block : 1;
    visible->whole.start[axis] = fk_ceil_div (start[axis], block) * block;
    visible->whole.end[axis] = visible->whole.start[axis] +
        (layer->alpha > 0 ? MIN (fk_ceil_div (size[axis], unit), FK_MAX_SIDE / unit) * unit : 0);
  }
}

/* The chain would see such a layer as it would the canvas, but for the rounding. */
static gboolean is_like_canvas (const FkSeat *seat, const FkShape *canvas)
{
  const FkShape *own = &seat->own.shape;
  return own->format == canvas->format && !seat->own.has_alpha &&
      memcmp (&own->colorimetry, &canvas->colorimetry, sizeof own->colorimetry) == 0 &&
      !fk_chain_get_traits (seat->chain, 0)->has_state;
}

/* Returns: the last turn */
static guint lay_out (Run *run)
{
  const FkComposition *c = run->composition;

  for (guint i = 0; i < run->count; i++) {
    place (&run->layers[i], run->unfused->format, &run->visible[i]);
    run->visible[i].is_opaque = run->layers[i].alpha >= 1 && !run->seats[i]->own.has_alpha;
  }

  guint last_turn = fk_find_visible (run->visible, run->count, run->unfused);
  run->fuses = run->may_fuse;
  for (guint i = 0; i < run->count; i++)
    run->fuses &= run->visible[i].is_opaque || run->visible[i].turn == 0;
  run->surface = run->fuses ? &c->output : run->unfused;
  return last_turn;
}

static FkPaint get_paint (const Run *run, guint index)
{
  return !run->visible[index].is_opaque ? FK_PAINT_BLENDED
      : run->fuses                      ? FK_PAINT_FUSED
                                        : FK_PAINT_OPAQUE;
}

static FkProgram *get_program (const Run *run, guint index, FkPaint paint, GError **error)
{
  FkSeat *seat = run->seats[index];
  if (seat->painters[paint])
    return seat->painters[paint]->program;

  g_autofree char *text = fk_paint_print (paint, seat->chain, run->composition->chain);
  for (guint i = 0; !fk_chain_get_traits (seat->chain, 0)->has_state && i < run->count; i++) {
    FkPainter *other = run->seats[i]->painters[paint];
    if (other && g_str_equal (other->text, text) &&
        fk_chains_have_same_files (run->seats[i]->chain, seat->chain)) {
      seat->painters[paint] = g_rc_box_acquire (other);
      return other->program;
    }
  }

  g_autoptr (FkChain) chain =
      fk_paint_parse (paint, text, seat->chain, run->composition->chain, error);
  if (!chain)
    return NULL;
  FkPainter painter = { g_steal_pointer (&text), fk_program_new (chain, run->composer->device) };
  fk_program_stay_general (painter.program);
  seat->painters[paint] = g_rc_box_dup (sizeof painter, &painter);
  return painter.program;
}

static FkKernel *get_kernel (
    const Run *run, guint index, FkPaint paint, const FkVisible *at, FkTier least, GError **error)
{
  FkProgram *program = get_program (run, index, paint, error);
  FkShape inputs[] = { paint == FK_PAINT_FUSED ? run->composition->output : *run->unfused,
    run->layers[index].shape };
  guint first = paint != FK_PAINT_BLENDED;

  inputs[0].width = (guint) (at->part.end[0] - at->part.start[0]);
  inputs[0].height = (guint) (at->part.end[1] - at->part.start[1]);
  inputs[0].par_n = inputs[0].par_d = 0;

  FkShape part = inputs[0];
  part.window = (FkRect){ (guint) (at->part.start[0] - at->whole.start[0]),
    (guint) (at->part.start[1] - at->whole.start[1]),
    (guint) (at->whole.end[0] - at->whole.start[0]),
    (guint) (at->whole.end[1] - at->whole.start[1]) };
  return program
      ? fk_program_get_kernel (program, least, inputs + first, 2 - first, &part, 1, error)
      : NULL;
}

/* A layer at its own size has code of its own, which resizes nothing. */
static gboolean compile_ahead (const Run *run, guint index, GError **error)
{
  const FkSeat *seat = run->seats[index];

  for (FkPaint paint = 0; paint < FK_N_PAINTS; paint++) {
    gboolean is_possible = paint == FK_PAINT_BLENDED
        ? index > 0
        : !seat->own.has_alpha && (paint == FK_PAINT_OPAQUE || run->may_fuse);
    for (guint growth = index == 0 ? 2 : 0; is_possible && growth <= 2; growth += 2) {
      const FkArea area = { .end = { MIN (MAX (seat->own.shape.width, 1) + growth, FK_MAX_SIDE),
                                MAX (seat->own.shape.height, 1) } };
      g_autoptr (FkKernel) kernel = get_kernel (
          run, index, paint, &(FkVisible){ area, .part = area }, FK_TIER_GENERAL, error);
      if (!kernel)
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean find_kernels (const Run *run, FkTier least, GError **error)
{
  for (guint i = 0; i < run->count; i++) {
    FkSeat *seat = run->seats[i];
    seat->is_shown = FALSE;
    if (run->visible[i].turn == 0)
      continue;

    gboolean has_state = fk_chain_get_traits (seat->chain, 0)->has_state;
    FkKernel *kernel = get_kernel (run, i, get_paint (run, i), &run->visible[i], least, error);
    if (!kernel)
      return FALSE;
    if (has_state && kernel != seat->kernel &&
        !(seat->kernel && fk_kernel_take_history (kernel, seat->kernel)))
      fk_kernel_reset (kernel);
    fk_kernel_free (seat->kernel);
    seat->kernel = kernel;
    seat->is_shown = TRUE;
    for (FkAxis axis = 0; axis < 2; axis++)
      seat->corner[axis] = (guint) run->visible[i].part.start[axis];
  }
  return TRUE;
}

static guint count_different_kernels (const Run *run)
{
  g_autoptr (GHashTable) kernels = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < run->count; i++)
    if (run->visible[i].turn > 0)
      g_hash_table_add (kernels, run->seats[i]->kernel);
  return g_hash_table_size (kernels);
}

static gboolean compile_first (const Run *run, GError **error)
{
  for (guint i = 0; i < run->count; i++)
    if (!compile_ahead (run, i, error))
      return FALSE;
  if (!find_kernels (run, FK_TIER_GENERAL, error))
    return FALSE;
  fk_program_warm_up (run->seats[0]->painters[FK_PAINT_OPAQUE]->program, FALSE);
  return run->composer->device->gpu ||
      count_different_kernels (run) > FK_CPU_MOST_SPECIALISED_LAYERS ||
      find_kernels (run, FK_TIER_SPECIALISED, error);
}

static gboolean give_params (const Run *run, guint index, GError **error)
{
  if (index == 0)
    fk_background_set_params (run->params, run->composition->background, run->unfused);
  else
    fk_paint_set_alpha (run->params, MIN (run->layers[index].alpha, 1));
  return fk_kernel_set_params (run->seats[index]->kernel, run->params, error);
}

/* Paints layer number @first, and with it the later ones of its turn that have its program. It
 * marks those as painted. */
static gboolean paint_from (Run *run, guint first, const FkRunOptions *options, GError **error)
{
  FkPaint paint = get_paint (run, first);
  FkKernel *kernels[FK_MAX_LAYERS + 1];
  FkFrame inputs[FK_MAX_LAYERS + 1], outputs[FK_MAX_LAYERS + 1];
  guint count = 0, turn = run->visible[first].turn;

  /* Layers of one shape share a kernel, which has one alpha at a time. */
  for (guint i = first; i < (paint == FK_PAINT_BLENDED ? first + 1 : run->count); i++) {
    if (run->visible[i].turn != turn || get_paint (run, i) != paint ||
        run->seats[i]->painters[paint] != run->seats[first]->painters[paint])
      continue;
    if (!give_params (run, i, error))
      return FALSE;
    run->visible[i].turn = 0;
    kernels[count] = run->seats[i]->kernel;
    inputs[count] = run->layers[i].frame;
    outputs[count++] = fk_frame_at_area (run->frame, run->surface, &run->visible[i].part);
  }
  if (paint == FK_PAINT_BLENDED) {
    inputs[1] = inputs[0];
    inputs[0] = outputs[0];
  }
  if (!fk_kernels_run (kernels, inputs, outputs, count, options, error))
    return FALSE;
  for (guint i = 0; i < count; i++)
    run->composer->tier = MIN (run->composer->tier, fk_kernel_get_tier (kernels[i]));
  return TRUE;
}

static gboolean find_canvas (FkComposer *self, const FkShape *shape, GError **error)
{
  FkBuffer buffer = { .alignment = FK_WIDEST_ACCESS };

  buffer.n_planes = fk_shape_get_planes (shape, buffer.planes);
  gsize bytes = fk_buffer_lay_out (&buffer, NULL, NULL);
  if (bytes > self->canvas_bytes) {
    fk_device_free (self->device, FK_MEMORY_DEVICE, self->canvas_memory);
    self->canvas_memory = fk_device_alloc (self->device, FK_MEMORY_DEVICE, bytes, error);
    self->canvas_bytes = self->canvas_memory ? bytes : 0;
  }
  if (self->canvas_memory)
    fk_buffer_lay_out (&buffer, self->canvas_memory, &self->canvas_frame);
  self->canvas_frame.memory = FK_MEMORY_DEVICE;
  return self->canvas_memory != NULL;
}

static gboolean have_same_blocks (const FkFormat *a, const FkFormat *b)
{
  return fk_format_get_block (a, FK_AXIS_X) % fk_format_get_block (b, FK_AXIS_X) == 0 &&
      fk_format_get_block (a, FK_AXIS_Y) % fk_format_get_block (b, FK_AXIS_Y) == 0 &&
      (b->n_planes > 1 || a->n_planes == 1 || fk_format_get_block (b, FK_AXIS_X) == 1);
}

static gboolean can_fuse (const Run *run)
{
  const FkComposition *c = run->composition;
  gboolean can = run->unfused == &c->canvas && c->output.format &&
      fk_chain_is_pointwise (c->chain) && have_same_blocks (c->canvas.format, c->output.format);

  for (guint i = 1; can && i < run->count; i++)
    can = is_like_canvas (run->seats[i], &c->canvas);
  return can;
}

static gboolean check_layers (const FkComposition *c, GError **error)
{
  if (c->n_layers > FK_MAX_LAYERS) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "%u layers are past the limit of %d for a composition; compose them in two steps",
        c->n_layers, FK_MAX_LAYERS);
  }
  for (const FkLayer *layer = c->layers; layer < c->layers + c->n_layers; layer++) {
    if (MIN (layer->width, layer->height) == 0 || MAX (layer->width, layer->height) > FK_MAX_SIDE) {
      return fk_fail (error, FK_ERROR_LIMIT, "a layer cannot be %ux%u; give it sides from 1 to %d",
          layer->width, layer->height, FK_MAX_SIDE);
    }
  }
  return TRUE;
}

gboolean fk_composer_run (FkComposer *self, const FkComposition *composition, const FkFrame *output,
    const FkFrame **canvas, const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (self && composition && output && canvas, FALSE);
  g_return_val_if_fail (composition->chain && composition->canvas.format, FALSE);

  /* The default tags depend on the size, which the parts do not have. */
  FkComposition complete = *composition, *c = &complete;
  fk_shape_complete_colour (&c->canvas);
  if (c->output.format)
    fk_shape_complete_colour (&c->output);
  if (!check_layers (c, error))
    return FALSE;
  g_autoptr (FkParams) params = c->params ? fk_params_copy (c->params) : fk_params_new ();
  g_autofree Run *run = g_new (Run, 1);
  *run = (Run){ self, c, params, c->n_layers + 1,
    .unfused = fk_chain_only_converts (c->chain) ? &c->output : &c->canvas };
  follow_chain (self, c->chain);

  G_GNUC_UNUSED g_autoptr (GPtrArray) unused_seats = seat_layers (run);
  if (!follow_shapes (run, error))
    return FALSE;
  run->may_fuse = can_fuse (run);
  if (!seat_background (run, error))
    return FALSE;

  guint last_turn = lay_out (run);
  *canvas = run->surface == &c->canvas ? &self->canvas_frame : NULL;
  run->frame = *canvas ?: output;
  if ((*canvas && !find_canvas (self, &c->canvas, error)) ||
      !(self->has_run ? find_kernels (run, FK_TIER_INTERPRETED, error)
                      : compile_first (run, error)))
    return FALSE;
  self->has_run = TRUE;
  self->tier = FK_TIER_SPECIALISED;
  for (guint turn = 1; turn <= last_turn; turn++) {
    for (guint i = 0; i < run->count; i++)
      if (run->visible[i].turn == turn && !paint_from (run, i, options, error))
        return FALSE;
  }
  return TRUE;
}

/* Returns: (nullable): the seat of the layer with @id, if that showed in the last run */
static const FkSeat *find_shown (const FkComposer *self, guint64 id)
{
  for (guint i = 0; i < self->seats->len; i++) {
    const FkSeat *seat = self->seats->pdata[i];
    if (seat->id == id)
      return seat->is_shown ? seat : NULL;
  }
  return NULL;
}

gboolean fk_composer_map_region (
    const FkComposer *self, guint64 id, const FkRegion *region, FkRect *box)
{
  g_return_val_if_fail (self && region && box, FALSE);

  const FkSeat *seat = find_shown (self, id);
  return seat && fk_seat_map_region (seat, region, box);
}

FkPointMap *fk_composer_copy_point_map (const FkComposer *self, guint64 id)
{
  g_return_val_if_fail (self, NULL);

  const FkSeat *seat = find_shown (self, id);
  return seat ? fk_seat_copy_point_map (seat) : NULL;
}
