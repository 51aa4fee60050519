/* The lut op: colours looked up in a .cube file.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/eval.h"
#include "ops/goal.h"
#include "ops/loaded.h"
#include "ops/outcome.h"
#include "ops/precision.h"
#include "ops/rounding.h"
#include "ops/table.h"
#include "ops/tags.h"
#include "stage/channels.h"
#include "stage/light.h"
#include "stage/packed-grid.h"
#include "stage/yuv.h"

/* A larger grid misses every cache anyway. */
#define MOST_PACKED_POINTS 65

#define MANTISSA_BITS 23
#define WHOLE_WAY 0x1p32

typedef struct {
  const FkCall *call;
  /* Packing waits for the first sample, so that queries need not pay for it. */
  gboolean awaits_packing, may_be_coarse;
  FkPackedGrid packed;
} Lut;

/* Where a colour lies in a grid. Each channel has the point before it, and the way to the next as a
 * signed word that runs over its whole range. The low bits of that, which the fraction leaves free,
 * hold the step to the next point. So to sort the words is to sort the axes. */
typedef struct {
  FkValue place[3], way[3];
  FkValue corner; /* This is the entry of the three points. */
  guint steps[3]; /* In a packed grid these count its places, and otherwise entries. */
  double lift;    /* The places count from this. */
} Cell;

typedef struct {
  FkLowering *lowering;
  const FkLoaded *loaded;
  /* If this is not NULL, entries count from the grid's first, and are codes. */
  const FkPackedGrid *packed;
  gboolean may_be_coarse;
} Lookup;

/* Returns: the place of channel @c in @table, from @lift to @last, but no further than @most */
static FkValue find_place (FkBuilder *b, const FkCubeTable *table, guint c, FkValue x, double white,
    double lift, double last, double most)
{
  double scale = (last - lift) / (table->high[c] - table->low[c]);
  FkValue place = fk_ir_fma (
      b, x, fk_ir_float (b, scale / white), fk_ir_float (b, lift - table->low[c] * scale));
  return fk_ir_clamp (b, place, lift, most);
}

/* All places lie in one octave, where a float's bits are a point and a fraction. They stop just
 * short of the last point. If they may be coarse they are shrunk to fit, which spares a clamp. In a
 * grid of single words the point is a whole byte, which a GPU scales and adds in one step. */
static Cell locate (Lookup lookup, const FkValue rgb[3], double white)
{
  const FkCubeTable *grid = &lookup.loaded->cube->grid;
  FkBuilder *b = lookup.lowering->b;
  guint unit = lookup.packed ? fk_packed_grid_get_unit (lookup.packed) : 1, last = grid->points - 1;
  guint point_bits = unit > 1 ? MANTISSA_BITS - 16 : last > 1 ? g_bit_storage (last - 1) : 0;
  guint fraction_bits = MANTISSA_BITS - point_bits;
  Cell cell = { .corner = fk_ir_int (b, lookup.packed ? 0 : (gint32) grid->first),
    .steps = { unit, unit * grid->points, unit * grid->points * grid->points },
    .lift = 1 << point_bits };
  double most = cell.lift + last - ldexp (lookup.may_be_coarse ? 2 : 1, -(int) fraction_bits);

  for (guint c = 0; c < 3; c++) {
    cell.place[c] = find_place (
        b, grid, c, rgb[c], white, cell.lift, lookup.may_be_coarse ? most : cell.lift + last, most);
    FkValue bits = fk_ir_to_bits (b, cell.place[c]), step = fk_ir_int (b, (gint32) cell.steps[c]);
    FkValue point = fk_ir_affine (b, fk_ir_shr (b, bits, fk_ir_int (b, (gint32) fraction_bits)), 1,
        -(gint32) (fk_as_bits ((float) cell.lift) >> fraction_bits));

    cell.corner = unit > 1 && lookup.packed->has_dot_products
        ? fk_ir_op (b, FK_OP_DOT_HIGH, bits, step, cell.corner, 0)
        : fk_ir_iadd (b, cell.corner, fk_ir_imul (b, point, step));
    cell.way[c] =
        fk_ir_affine (b, bits, 1 << (32 - fraction_bits), G_MININT32 + (gint32) cell.steps[c]);
  }
  return cell;
}

/* Returns: channel @c of the entry at @index + @offset */
static FkValue read_entry (Lookup lookup, FkValue index, guint offset, guint c)
{
  if (lookup.packed) {
    index = fk_ir_affine (lookup.lowering->b, index, 1, (gint32) offset);
    return fk_packed_grid_read (lookup.lowering, lookup.packed, index, c);
  }
  index = fk_ir_affine (lookup.lowering->b, index, FK_CUBE_ENTRY_FLOATS,
      (gint32) (offset * FK_CUBE_ENTRY_FLOATS + c));
  return fk_loaded_read_float (lookup.lowering, lookup.loaded, index);
}

static FkValue mix (FkBuilder *b, FkValue from, FkValue to, FkValue fraction)
{
  return fk_ir_fma (b, fk_ir_sub (b, to, from), fraction, from);
}

static void apply_curves (Lookup lookup, double white, FkValue rgb[3])
{
  const FkCubeTable *curves = &lookup.loaded->cube->curves;
  FkBuilder *b = lookup.lowering->b;
  double last = curves->points - 1;

  for (guint c = 0; c < 3; c++) {
    FkValue place = find_place (b, curves, c, rgb[c], white, 0, last, last);
    FkValue point = fk_ir_min (b, fk_ir_floor (b, place), fk_ir_float (b, last - 1));
    FkValue index = fk_ir_to_int (b, point);
    FkValue from = read_entry (lookup, index, 0, c), to = read_entry (lookup, index, 1, c);
    rgb[c] = mix (b, from, to, fk_ir_sub (b, place, point));
  }
}

static void mix_trilinear (Lookup lookup, const Cell *cell, FkValue rgb[3])
{
  FkBuilder *b = lookup.lowering->b;
  const guint *steps = cell->steps;

  for (guint c = 0; c < 3; c++) {
    FkValue values[8];
    for (guint i = 0; i < 8; i++) {
      guint offset = (i & 1) * steps[0] + (i >> 1 & 1) * steps[1] + (i >> 2) * steps[2];
      values[i] = read_entry (lookup, cell->corner, offset, c);
    }
    for (guint axis = 0; axis < 3; axis++) {
      FkValue fraction = fk_ir_fma (b, fk_ir_to_float (b, cell->way[axis]),
          fk_ir_float (b, 1 / WHOLE_WAY), fk_ir_float (b, 0.5));
      for (guint i = 0; i < 4u >> axis; i++)
        values[i] = mix (b, values[2 * i], values[2 * i + 1], fraction);
    }
    rgb[c] = values[0];
  }
}

/* Returns: the entry one step after @entry, along the axis of @way */
static FkValue take_step (FkBuilder *b, const Cell *cell, FkValue entry, FkValue way, gint32 last)
{
  guint bits = cell->steps[0] | cell->steps[1] | cell->steps[2];
  FkValue next = fk_ir_iadd (b, entry, fk_ir_and (b, way, fk_ir_int (b, (gint32) bits)));
  /* The minimum changes nothing, but shows the range. */
  return fk_ir_imin (b, next, fk_ir_int (b, last));
}

/* Walks from the cell's first corner to its last, along the axes in the order of their fractions.
 * The weights add up to WHOLE_WAY. */
static void mix_tetrahedral (Lookup lookup, const Cell *cell, FkValue rgb[3])
{
  FkBuilder *b = lookup.lowering->b;
  const FkValue *way = cell->way, corner = cell->corner;
  guint diagonal = cell->steps[0] + cell->steps[1] + cell->steps[2];
  gint32 last =
      (gint32) fk_builder_get_facts (b, corner)->high + (gint32) diagonal * (lookup.packed ? 2 : 1);
  FkValue lower = fk_ir_imin (b, way[0], way[1]), upper = fk_ir_imax (b, way[0], way[1]);
  const FkValue sorted[] = { fk_ir_imax (b, upper, way[2]),
    fk_ir_imax (b, lower, fk_ir_imin (b, upper, way[2])), fk_ir_imin (b, lower, way[2]) };
  FkValue entry = corner, before = fk_ir_float (b, WHOLE_WAY / 2);

  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_float (b, -0.0);
  for (guint i = 0; i < 4; i++) {
    FkValue after = i < 3 ? fk_ir_to_float (b, sorted[i]) : fk_ir_float (b, -WHOLE_WAY / 2);
    FkValue weight = fk_ir_sub (b, before, after);

    for (guint c = 0; c < 3; c++)
      rgb[c] = fk_ir_fma (b, read_entry (lookup, entry, 0, c), weight, rgb[c]);
    entry = i < 2 ? take_step (b, cell, entry, sorted[i], last)
                  : fk_ir_affine (b, corner, 1, (gint32) diagonal);
    before = after;
  }
}

/* Takes @rgb on the scale of @from, and leaves it on that of @to. */
static void apply_grid (
    Lookup lookup, gboolean is_trilinear, double from, double to, FkValue rgb[3])
{
  const FkPackedGrid *packed = lookup.packed;
  FkBuilder *b = lookup.lowering->b;
  const Cell cell = locate (lookup, rgb, from);
  double total = is_trilinear ? 1 : WHOLE_WAY;

  (is_trilinear ? mix_trilinear : mix_tetrahedral) (lookup, &cell, rgb);

  for (guint c = 0; c < 3; c++) {
    const FkGridSum sum = { rgb[c], total, cell.place[c], cell.lift };
    rgb[c] = packed ? fk_packed_grid_decode (b, packed, c, &sum, to)
                    : fk_ir_mul (b, rgb[c], fk_ir_float (b, to / total));
  }
}

static void lower_lut (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  Lut *self = (Lut *) map->data;
  Lookup lookup = { lowering, self->call->data, NULL, self->may_be_coarse };
  const FkCube *cube = lookup.loaded->cube;
  FkBuilder *b = lowering->b;
  gboolean is_trilinear = fk_call_get (self->call, "interpolation")->integer;
  double from = map->stage.source->picture.white, white = map->stage.picture.white;

  if (self->awaits_packing)
    self->packed = fk_packed_grid_new (map->stage.graph, cube, self->may_be_coarse, !is_trilinear);
  self->awaits_packing = FALSE;

  if (cube->curves.points)
    apply_curves (lookup, from, pixel->v);
  if (cube->grid.points) {
    lookup.packed = self->packed.words ? &self->packed : NULL;
    apply_grid (lookup, is_trilinear, cube->curves.points ? 1 : from, white, pixel->v);
  } else {
    for (guint c = 0; c < 3; c++)
      pixel->v[c] = fk_ir_mul (b, pixel->v[c], fk_ir_float (b, white));
  }
}

static gboolean check_lut (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *out = fk_call_get (call, "out");
  FkColorimetry tags;
  return !out->is_given || fk_arg_get_tags (out, &tags, error);
}

static FkStage *apply_lut (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *out = fk_call_get (call, "out");
  guint points = ((const FkLoaded *) call->data)->cube->grid.points;
  Lut *self = fk_graph_alloc (context->graph, sizeof *self);
  FkColorimetry tags;

  self->call = call;
  self->awaits_packing =
      points > 0 && points <= MOST_PACKED_POINTS && fk_call_may_lose_a_hundredth (context, call);
  self->may_be_coarse = self->awaits_packing && fk_call_may_lose_a_tenth (context, call);
  FkStage *stage = fk_stage_recolour (
      fk_stage_to_colour (fk_stage_to_rgb_for_curve (source)), lower_lut, self, 100);
  stage->picture.white = source->picture.white;
  /* A GPU clamps to a white of 1 for nothing, and the matrix to YUV takes any white. */
  if (!out->is_given && self->may_be_coarse && !stage->picture.has_alpha &&
      fk_call_is_clamped_next (context, call, &stage->picture) &&
      fk_context_expects (context, FK_OUTCOME_SUBSAMPLED))
    stage->picture.white = 1;
  if (!out->is_given)
    return fk_goal_trust_lut (context, call, stage);
  fk_arg_get_tags (out, &tags, NULL);
  fk_picture_retag (&stage->picture, tags);
  return stage;
}

const FkOp fk_lut_ops[] = {
  { { "lut", "Look colours up in a 1D or 3D .cube file; out= is the result's colorimetry",
        "lut:'pipelines/data/look.cube'" },
      FK_PARAMS ({ "file", FK_PARAM_FILE, FK_PARAM_REQUIRED },
          { "interpolation", FK_PARAM_CHOICE, .choices = FK_CHOICES ("tetrahedral", "trilinear") },
          { "out", FK_PARAM_WORD, FK_PARAM_NAMED }),
      check_lut, apply_lut, .load = fk_load_cube, .unload = fk_unload },
  { { NULL } },
};
