/* The spreads at which a CPU's lanes fit two registers, or four.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/spread.h"

#define LANES 16
#define REGISTER_BYTES (4 * LANES)

/* Returns: the bytes from one sample to the next as a CPU's emitter sees them, or zero if the
 * samples are not loaded from along a row. It takes apart pixels that are several words. */
static double find_step_bytes (const FkStage *source, FkGroup group)
{
  const FkWork *work = &source->work;

  if (fk_stage_is_for_gpu (source) || !work->is_linear || work->reads > 2)
    return 0;
  return MIN (work->pixel_bytes * (group == FK_GROUP_CHROMA ? 2 : 1), 4);
}

gint32 fk_spread_find_rise (const FkStage *source, FkGroup group, guint spread, gint32 taps)
{
  double step_bytes = find_step_bytes (source, group);

  if (step_bytes == 0 || spread + 1 == FK_N_SPREADS)
    return 0;
  return ((gint32) ((2 * REGISTER_BYTES << spread) / step_bytes) - taps) * 16 / (LANES - 1);
}

FkSpreadLoops fk_spread_loops_new (
    const FkStage *source, FkGroup group, double ratio, gint32 taps, gint32 iterations)
{
  FkSpreadLoops loops = { 0 };

  for (gint32 rise; (rise = fk_spread_find_rise (source, group, loops.count, taps));) {
    gboolean fits = 16 * ratio <= rise;

    loops.rises[loops.count] = rise;
    loops.iterations[loops.count++] = fits ? iterations : 0;
    iterations = fits ? 0 : iterations;
  }
  loops.iterations[loops.count++] = iterations;
  return loops;
}

FkValue fk_spread_state (FkBuilder *b, gint32 rise, FkValue first)
{
  FkInstruction load = *fk_builder_get (b, first);

  if (rise == 0)
    return first;
  load.args[2] = fk_ir_int (b, rise);
  return fk_ir_emit (b, load);
}
