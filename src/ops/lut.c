/* The lut op: colours looked up in a .cube file.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/goal.h"
#include "ops/loaded.h"
#include "ops/precision.h"
#include "ops/table.h"
#include "ops/tags.h"
#include "stage/channels.h"
#include "stage/light.h"
#include "stage/packed-grid.h"

/* A larger grid misses every cache anyway. */
#define MOST_PACKED_POINTS 65

typedef struct {
  const FkCall *call;
  /* Packing waits for the first sample, so that queries need not pay for it. */
  gboolean awaits_packing, may_be_coarse;
  FkPackedGrid packed;
} Lut;

/* Where a colour lies in a table: for each channel, its place, the point before that and the
 * way to the next. */
typedef struct {
  FkValue place[3], point[3], fraction[3];
} Cell;

typedef struct {
  FkLowering *lowering;
  const FkLoaded *loaded;
  /* If this is not NULL, entries count from the grid's first, and are codes. */
  const FkPackedGrid *packed;
} Lookup;

static Cell locate (FkBuilder *b, const FkCubeTable *table, const FkValue rgb[3], double white)
{
  gint32 last = (gint32) table->points - 1;
  Cell cell;

  for (guint c = 0; c < 3; c++) {
    double scale = last / (table->high[c] - table->low[c]);
    FkValue place = fk_ir_fma (
        b, rgb[c], fk_ir_float (b, scale / white), fk_ir_float (b, -table->low[c] * scale));
    place = cell.place[c] = fk_ir_clamp (b, place, 0, last);
    cell.point[c] = fk_ir_min (b, fk_ir_floor (b, place), fk_ir_float (b, last - 1));
    cell.fraction[c] = fk_ir_sub (b, place, cell.point[c]);
  }
  return cell;
}

/* Returns: channel @c of entry number @index + @offset */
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

static void apply_curves (Lookup lookup, const Cell *cell, FkValue rgb[3])
{
  for (guint c = 0; c < 3; c++) {
    FkValue index = fk_ir_to_int (lookup.lowering->b, cell->point[c]);
    FkValue from = read_entry (lookup, index, 0, c), to = read_entry (lookup, index, 1, c);
    rgb[c] = mix (lookup.lowering->b, from, to, cell->fraction[c]);
  }
}

static void mix_trilinear (
    Lookup lookup, const Cell *cell, FkValue corner, const guint steps[3], FkValue rgb[3])
{
  for (guint c = 0; c < 3; c++) {
    FkValue values[8];
    for (guint i = 0; i < 8; i++) {
      guint offset = (i & 1) * steps[0] + (i >> 1 & 1) * steps[1] + (i >> 2) * steps[2];
      values[i] = read_entry (lookup, corner, offset, c);
    }
    for (guint axis = 0; axis < 3; axis++)
      for (guint i = 0; i < 4u >> axis; i++)
        values[i] =
            mix (lookup.lowering->b, values[2 * i], values[2 * i + 1], cell->fraction[axis]);
    rgb[c] = values[0];
  }
}

/* Returns: the step along the axis whose fraction is @fraction */
static FkValue find_step (FkBuilder *b, const Cell *cell, FkValue fraction, const guint steps[3])
{
  FkValue step = fk_ir_int (b, (gint32) steps[2]);
  for (guint c = 0; c < 2; c++) {
    step = fk_ir_select (
        b, fk_ir_eq (b, cell->fraction[c], fraction), fk_ir_int (b, (gint32) steps[c]), step);
  }
  return step;
}

/* Walks from the cell's first corner to its last, along the axes in the order of their fractions.
 * Where two are equal, the corner between them has no weight. */
static void mix_tetrahedral (
    Lookup lookup, const Cell *cell, FkValue corner, const guint steps[3], FkValue rgb[3])
{
  FkBuilder *b = lookup.lowering->b;
  const FkValue *f = cell->fraction;
  FkValue lower = fk_ir_min (b, f[0], f[1]), upper = fk_ir_max (b, f[0], f[1]);
  FkValue least = fk_ir_min (b, lower, f[2]), most = fk_ir_max (b, upper, f[2]);
  FkValue middle = fk_ir_max (b, lower, fk_ir_min (b, upper, f[2]));
  guint diagonal = steps[0] + steps[1] + steps[2];
  const guint all_but[] = { diagonal - steps[0], diagonal - steps[1], diagonal - steps[2] };
  FkValue second = fk_ir_iadd (b, corner, find_step (b, cell, most, steps));
  FkValue third = fk_ir_iadd (b, corner, find_step (b, cell, least, all_but));

  for (guint c = 0; c < 3; c++) {
    FkValue sum =
        fk_ir_mul (b, read_entry (lookup, corner, 0, c), fk_ir_sub (b, fk_ir_float (b, 1), most));
    sum = fk_ir_fma (b, read_entry (lookup, second, 0, c), fk_ir_sub (b, most, middle), sum);
    sum = fk_ir_fma (b, read_entry (lookup, third, 0, c), fk_ir_sub (b, middle, least), sum);
    rgb[c] = fk_ir_fma (b, read_entry (lookup, corner, diagonal, c), least, sum);
  }
}

/* Takes @rgb on the scale of @from, and leaves it on that of @to. */
static void apply_grid (
    Lookup lookup, gboolean is_trilinear, double from, double to, FkValue rgb[3])
{
  const FkCubeTable *grid = &lookup.loaded->cube->grid;
  const guint steps[] = { 1, grid->points, grid->points * grid->points };
  const FkPackedGrid *packed = lookup.packed;
  FkBuilder *b = lookup.lowering->b;
  Cell cell = locate (b, grid, rgb, from);

  /* A float holds the number of any entry exactly. */
  FkValue number = cell.point[0];
  for (guint c = 1; c < 3; c++)
    number = fk_ir_fma (b, cell.point[c], fk_ir_float (b, steps[c]), number);
  FkValue corner = fk_ir_affine (b, fk_ir_to_int (b, number), 1, packed ? 0 : (gint32) grid->first);
  (is_trilinear ? mix_trilinear : mix_tetrahedral) (lookup, &cell, corner, steps, rgb);

  for (guint c = 0; c < 3; c++) {
    rgb[c] = packed ? fk_packed_grid_decode (b, packed, c, rgb[c], cell.place[c], to)
                    : fk_ir_mul (b, rgb[c], fk_ir_float (b, to));
  }
}

static void lower_lut (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  Lut *self = (Lut *) map->data;
  Lookup lookup = { lowering, self->call->data };
  const FkCube *cube = lookup.loaded->cube;
  FkBuilder *b = lowering->b;
  double white = map->stage.picture.white;

  if (self->awaits_packing)
    self->packed = fk_packed_grid_new (map->stage.graph, cube, self->may_be_coarse);
  self->awaits_packing = FALSE;

  if (cube->curves.points) {
    Cell cell = locate (b, &cube->curves, pixel->v, white);
    apply_curves (lookup, &cell, pixel->v);
  }
  if (cube->grid.points) {
    lookup.packed = self->packed.words ? &self->packed : NULL;
    apply_grid (lookup, fk_call_get (self->call, "interpolation")->integer,
        cube->curves.points ? 1 : white, white, pixel->v);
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
  FkStage *stage = fk_stage_recolour (fk_stage_to_colour (source), lower_lut, self, 100);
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
