/* Crops, flips and quarter turns, which lose nothing even of subsampled chroma.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/remap.h"

#include "plan/costs.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/yuv.h"

/* Along the result's axis a, position i is the source's i + shift, or shift - i if it is mirrored,
 * along the source's axis a or, if transposed, the other. */
typedef struct {
  gboolean transposes, flips[2];
  gint32 corner[2], size[2];
  gboolean keeps_siting; /* Whole blocks of chroma change places. */
} Recipe;

typedef struct {
  FkStage stage;
  Recipe recipe;
  gint32 shifts[FK_N_GROUPS][2];
} Remap;

static FkAxis source_axis (const Recipe *recipe, FkAxis axis)
{
  return recipe->transposes ? 1 - axis : axis;
}

static gboolean is_reoriented (const Recipe *recipe)
{
  return recipe->transposes || recipe->flips[0] || recipe->flips[1];
}

static FkPixel sample_remap (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Remap *self = (const Remap *) stage;
  FkBuilder *b = lowering->b;
  FkPoint from = point;

  for (FkAxis axis = 0; axis < 2; axis++) {
    gboolean flips = self->recipe.flips[axis];
    FkValue shift = flips || !is_reoriented (&self->recipe)
        ? fk_size_get_count (lowering, &self->shifts[group][axis])
        : fk_ir_int (b, 0);
    from.at[source_axis (&self->recipe, axis)] =
        fk_ir_iadd (b, fk_ir_affine (b, point.at[axis], flips ? -1 : 1, 0), shift);
  }
  return fk_stage_sample (lowering, stage->source, group, from);
}

static FkGridAxis mirror (FkGridAxis grid, gint32 size)
{
  grid.origin = 2 * size - (grid.origin + 2 * grid.step * (grid.count - 1));
  return grid;
}

/* Returns: whether chroma samples can simply change places, each staying sited as it was */
static gboolean has_whole_blocks (const FkPicture *picture, FkAxis axis)
{
  const FkGridAxis *grid = &picture->yuv.chroma.axes[axis];
  return grid->count * grid->step == picture->size[axis] && grid->origin > 0 &&
      grid->origin <= grid->step;
}

static void reorient_chroma (Remap *self, FkAxis axis)
{
  const FkPicture *source = &self->stage.source->picture;
  FkAxis from = source_axis (&self->recipe, axis);
  FkGridAxis grid = source->yuv.chroma.axes[from];

  if (self->recipe.keeps_siting && has_whole_blocks (source, from) &&
      has_whole_blocks (source, axis) && grid.step == source->yuv.chroma.axes[axis].step)
    grid.origin = source->yuv.chroma.axes[axis].origin;
  else if (self->recipe.flips[axis])
    grid = mirror (grid, self->recipe.size[axis]);
  self->stage.picture.yuv.chroma.axes[axis] = grid;
  self->shifts[FK_GROUP_CHROMA][axis] = self->recipe.flips[axis] ? grid.count - 1 : 0;
}

static void crop_chroma (Remap *self, FkAxis axis)
{
  self->shifts[FK_GROUP_CHROMA][axis] = fk_grid_crop (&self->stage.picture.yuv.chroma.axes[axis],
      self->recipe.corner[axis], self->recipe.size[axis]);
}

/* The rows of chroma alternate between the fields as those of luma do. Returns: whether moving
 * rows @step apart along with the picture would hand them to the other field */
static gboolean swaps_fields (const FkPicture *picture, const Recipe *recipe, gint32 step)
{
  gint32 moved = recipe->flips[FK_AXIS_Y] ? recipe->size[FK_AXIS_Y] : recipe->corner[FK_AXIS_Y];
  return picture->interlaced && picture->space == FK_SPACE_YUV && step > 1 &&
      (recipe->transposes || moved % (2 * step) != 0);
}

static FkStage *convert_remap (FkStage *stage, const FkGrid *grid);

/* Behind a turn each of a CPU's lanes is in another row, and gathers every tap by itself. */
static gboolean is_costly_across_rows (const FkStage *source)
{
  const FkSchedule *schedule = &source->graph->schedule;
  return schedule->target == FK_TARGET_CPU && schedule->scratch == FK_CHOICE_AUTO &&
      !source->work.leaves_rows &&
      (source->work.is_padded ||
          source->work.reads > (source->work.is_linear ? FK_CPU_MOST_REPEATED_GATHERS : 1));
}

/* In a general kernel, the source would not know where in its pattern of loads a column lies. */
static gboolean hides_phase (const FkStage *source, const Recipe *recipe)
{
  const FkPicture *picture = &source->picture;
  gboolean is_as_stored =
      picture->space == FK_SPACE_YUV && picture->yuv.chroma.axes[FK_AXIS_X].step > 1;

  return fk_graph_is_general (source->graph) && source->work.period[FK_AXIS_X] > 1 &&
      !is_as_stored && (!is_reoriented (recipe) || recipe->flips[recipe->transposes]);
}

static Remap *build (FkStage *source, const Recipe *recipe)
{
  FkGrid chroma = source->picture.yuv.chroma;
  if (swaps_fields (&source->picture, recipe, chroma.axes[FK_AXIS_Y].step)) {
    chroma.axes[FK_AXIS_Y] = (FkGridAxis){ 1, 1, source->picture.size[FK_AXIS_Y] };
    source = fk_stage_regrid (source, &chroma);
  }

  if ((recipe->transposes && is_costly_across_rows (source)) || hides_phase (source, recipe))
    source = fk_stage_keep (source);
  else if (recipe->transposes)
    source = fk_stage_keep_if (source, 1, FALSE);

  Remap *self = fk_stage_new (source, sizeof *self, sample_remap, 8);
  FkPicture *picture = &self->stage.picture;
  const FkStage *from = self->stage.source;
  double to_previous[9] = { [8] = 1 };

  self->recipe = *recipe;
  self->stage.convert = convert_remap;
  self->stage.ignores_siting = TRUE;
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkAxis other = source_axis (recipe, axis);
    gint32 shift = recipe->flips[axis] ? recipe->size[axis] - 1 : recipe->corner[axis];
    self->shifts[FK_GROUP_MAIN][axis] = shift;
    self->stage.work.period[axis] = from->work.period[other];
    picture->size[axis] = recipe->size[axis];
    picture->red[axis] = (from->picture.red[other] + shift) & 1;
    to_previous[3 * other + axis] = recipe->flips[axis] ? -1 : 1;
    to_previous[3 * other + 2] = shift + recipe->flips[axis];
    if (picture->space == FK_SPACE_YUV)
      (is_reoriented (recipe) ? reorient_chroma : crop_chroma) (self, axis);
  }

  fk_picture_move (picture, to_previous);
  picture->mapping.turns |= is_reoriented (recipe);
  if (recipe->transposes) {
    self->stage.work.is_linear = from->work.is_crossed;
    self->stage.work.is_crossed = from->work.is_linear;
    self->stage.work.leaves_rows = !from->work.is_crossed;
    picture->par_n = from->picture.par_d;
    picture->par_d = from->picture.par_n;
  }
  return self;
}

/* A crop converts first, so that the chroma beside it still counts, and so does a turn that leaves
 * chroma in place. Another turn does so if no samples
 * are there yet to be moved, or if a transposed picture is wanted with chroma for every pixel. */
static gboolean converts_first (const Remap *self, const FkGrid *grid)
{
  if (grid && swaps_fields (&self->stage.picture, &self->recipe, grid->axes[FK_AXIS_Y].step))
    return FALSE;
  if (!self->recipe.keeps_siting || self->stage.picture.yuv.is_resampled)
    return TRUE;
  return self->recipe.transposes && (!grid || grid->axes[0].step * grid->axes[1].step == 1);
}

static FkStage *convert_remap (FkStage *stage, const FkGrid *grid)
{
  const Remap *self = (const Remap *) stage;
  const Recipe *recipe = &self->recipe;

  if (!converts_first (self, grid))
    return NULL;
  if (!grid)
    return &build (fk_stage_to_rgb (stage->source), recipe)->stage;

  FkGrid wanted;
  gint32 shifts[2];
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkGridAxis there = grid->axes[axis];
    if (recipe->flips[axis]) {
      there = mirror (there, recipe->size[axis]);
      shifts[axis] = there.count - 1;
    } else {
      shifts[axis] = recipe->corner[axis] / there.step;
      there.origin += 2 * (recipe->corner[axis] % there.step);
      there.count += shifts[axis];
    }
    wanted.axes[source_axis (recipe, axis)] = there;
  }

  Remap *converted = build (fk_stage_regrid (stage->source, &wanted), recipe);
  converted->stage.picture.yuv.chroma = *grid;
  for (FkAxis axis = 0; axis < 2; axis++)
    converted->shifts[FK_GROUP_CHROMA][axis] = shifts[axis];
  return &converted->stage;
}

FkStage *fk_stage_crop_always (FkStage *source, const gint32 corner[2], const gint32 size[2])
{
  const Recipe recipe = { .corner = { corner[0], corner[1] }, .size = { size[0], size[1] } };
  return &build (source, &recipe)->stage;
}

FkStage *fk_stage_crop (FkStage *source, const gint32 corner[2], const gint32 size[2])
{
  gboolean is_whole = size[0] == source->picture.size[0] && size[1] == source->picture.size[1];
  return is_whole ? source : fk_stage_crop_always (source, corner, size);
}

FkStage *fk_stage_orient (FkStage *source, FkTurn turn, gboolean keeps_siting)
{
  Recipe recipe = { turn.transposes, { turn.flips[0], turn.flips[1] },
    .keeps_siting = keeps_siting };

  for (FkAxis axis = 0; axis < 2; axis++)
    recipe.size[axis] = source->picture.size[source_axis (&recipe, axis)];
  return is_reoriented (&recipe) ? &build (source, &recipe)->stage : source;
}
