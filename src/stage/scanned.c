/* The samples are counted in their grain, so prefix sums may wrap around and their difference is
 * still exact. SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/scanned.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/element.h"
#include "stage/extension.h"
#include "stage/scratch.h"

#define EXACT_BITS 24 /* Those of a float's significand. */

typedef struct {
  FkStage stage; /* Its source serves the sums that round. */
  FkStage *samples, *prefixes;
  gint32 length;
  gboolean is_examined, is_exact;
  int grain;
  double least, most; /* These count grains. */
} Scanned;

/* Gives the bits of each sample's count of grains above the least. */
static void count_grains (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Scanned *self = *(const Scanned *const *) map->data;
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue count = fk_ir_to_int (b, fk_ir_scale (b, pixel->v[c], ldexp (1, -self->grain)));
    pixel->v[c] = fk_ir_from_bits (b, fk_ir_affine (b, count, 1, (gint32) -self->least));
  }
}

static gboolean is_exact (FkLowering *lowering, Scanned *self)
{
  if (!self->is_examined) {
    FkFacts facts = fk_element_choose (lowering, self->samples, FK_GROUP_MAIN).facts;

    self->grain = facts.grain;
    self->least = floor (ldexp (MIN (facts.low, 0), -facts.grain));
    self->most = ceil (ldexp (MAX (facts.high, 0), -facts.grain));
    self->is_exact = !facts.may_be_nan && !facts.may_be_minus_zero &&
        MAX (-self->least, self->most) * self->length <= 1 << EXACT_BITS;
  }
  self->is_examined = TRUE;
  return self->is_exact;
}

static FkPixel sample_scanned (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Scanned *self = (Scanned *) stage;
  FkBuilder *b = lowering->b;

  /* A trial wants the range of the result, which only its terms show. */
  if (lowering->trial_depth > 0 || !is_exact (lowering, self))
    return fk_stage_sample (lowering, stage->source, group, point);

  FkPixel first = fk_stage_sample (lowering, self->prefixes->source, group, point);
  FkPixel before = fk_stage_sample (lowering, self->prefixes, group, point);
  FkPixel pixel = fk_stage_sample (
      lowering, self->prefixes, group, fk_point_move (b, point, FK_AXIS_X, self->length - 1));
  for (guint c = 0; c < stage->picture.channels; c++) {
    FkValue count = fk_ir_isub (b, fk_ir_to_bits (b, pixel.v[c]), fk_ir_to_bits (b, before.v[c]));
    count = fk_ir_iadd (b, count, fk_ir_to_bits (b, first.v[c]));
    /* The mask changes nothing, but shows the range. */
    count = fk_ir_field (b, count, 0, g_bit_storage ((self->most - self->least) * self->length));
    count = fk_ir_affine (b, count, 1, (gint32) (self->least * self->length));
    count = fk_ir_op (b, FK_OP_TO_FLOAT, count, 0, 0, (gint32) (self->most * self->length));
    pixel.v[c] = fk_ir_scale (b, count, ldexp (1, self->grain));
  }
  return pixel;
}

FkStage *fk_stage_run_by_scan (FkStage *run, FkStage *source, gint32 length)
{
  if (length < FK_CPU_SHORTEST_SCANNED_RUN || !fk_stage_may_finish_rows (source))
    return run;

  const Scanned **owner = fk_graph_alloc (source->graph, sizeof *owner);
  FkStage *prefixes = fk_stage_keep_scanned (fk_stage_map (source, count_grains, owner, 2));
  Scanned *self = fk_stage_new (run, sizeof *self, sample_scanned, 0);

  *self = (Scanned){ self->stage, source, prefixes, length };
  self->stage.work.slots = MAX (run->work.slots, source->work.slots + 1);
  *owner = self;
  return &self->stage;
}
