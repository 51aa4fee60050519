/* The rules that choose cells and thread blocks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/cells.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/reroll.h"
#include "plan/costs.h"
#include "plan/cpu-cells.h"

static gboolean is_whole_words (double bytes)
{
  return fmod (bytes, 4) == 0;
}

/* A thread should move 16 bytes on its wider side, and whole words on the other. Where pixels share
 * neither loads nor work, a wide cell gains nothing and takes longer to compile. */
static guint widen_for_gpu (guint pixels, guint rows, const FkSink *sink)
{
  const FkWork *work = &sink->stage->work;
  double threads = (double) sink->items * sink->blocks[0] * sink->block[0] * sink->blocks[1] *
      sink->block[1] / rows;

  gboolean shares = work->is_linear || work->shares_rows || work->steps_evenly;

  for (; 2 * pixels <= FK_WIDEST_CELL && threads / (2 * pixels) >= FK_GPU_ENOUGH_THREADS;
       pixels *= 2) {
    double out = pixels * sink->pixel_bytes,
           in = work->is_linear ? pixels * work->pixel_bytes : out;
    if (is_whole_words (in) && is_whole_words (out) && (MAX (in, out) >= 16 || !shares))
      break;
  }
  return pixels;
}

/* Across a quarter turn a thread loads along its cell's columns and stores along its rows. */
static guint widen_for_transpose (guint pixels, double pixel_bytes)
{
  while (pixels < FK_GPU_WIDEST_TURNED_CELL && pixels * pixel_bytes < 12)
    pixels *= 2;
  return pixels;
}

/* A GPU's cell keeps whole words in its rows for as long as it has rows to give up. */
gboolean fk_pass_halve_cell (FkPass *pass, const FkSink *sink)
{
  guint width = pass->cell_width * sink->block[0], height = pass->cell_height * sink->block[1];
  const FkWork *work = &sink->stage->work;
  gboolean keeps_words = sink->stage->graph->schedule.target == FK_TARGET_CPU ||
      (is_whole_words (width * sink->pixel_bytes / 2) &&
          (!work->is_linear || is_whole_words (width * work->pixel_bytes / 2)));
  gboolean narrows =
      pass->cell_height == 1 || (pass->cell_width > 1 && width > height && keeps_words);
  guint *side = narrows ? &pass->cell_width : &pass->cell_height;

  if (*side == 1)
    return FALSE;
  *side /= 2;
  return TRUE;
}

/* In pixels. */
typedef struct {
  guint width, height;
} Cell;

static guint add_sharing_rows (guint height, const FkSink *sink)
{
  if (sink->whole[1] * sink->block[1] < 8 * FK_GPU_SHARING_ROWS)
    return height;
  return fk_lcm (
      height, sink->stage->work.is_linear ? FK_GPU_SHARING_ROWS : FK_GPU_SHARING_ROWS / 2);
}

/* A filter's stages know best how far their neighbours share work. */
static Cell take_asked_cell (Cell cell, const FkSink *sink)
{
  const FkWork *work = &sink->stage->work;

  cell = (Cell){ fk_lcm (cell.width, MAX (work->cell[FK_AXIS_X], 1)),
    fk_lcm (cell.height, work->cell[FK_AXIS_Y]) };
  while (2 * cell.width <= FK_WIDEST_CELL &&
      !(is_whole_words (cell.width * work->pixel_bytes) &&
          is_whole_words (cell.width * sink->pixel_bytes)))
    cell.width *= 2;
  return cell;
}

/* A phase that runs down the columns of a frame loads whole words of each row, however few threads
 * that leaves. */
static guint widen_phase (guint pixels, const FkSink *sink, const FkIr *edge)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (edge);
  double samples = (double) sink->items * sink->blocks[0] * sink->blocks[1];
  double least = FK_WIDEST_ACCESS;

  for (const FkInstruction *in = edge->code; in < edge->code + edge->length; in++) {
    gint32 slope = slopes[in->args[1]];
    if (in->op == FK_OP_LOAD && slope != 0)
      least = MIN (least,
          slope == FK_NO_SLOPE ? sink->stage->work.pixel_bytes
                               : ABS (slope) / (double) sink->block[0]);
  }
  while (2 * pixels <= FK_WIDEST_CELL &&
      (!is_whole_words (pixels * least) ||
          (pixels * least < FK_GPU_PHASE_LOAD_BYTES &&
              samples / pixels / sink->stage->work.period[FK_AXIS_Y] >= 2 * FK_GPU_ENOUGH_THREADS)))
    pixels *= 2;
  return pixels;
}

/* The rows of a cell share the first taps and the weights that they read from a record, and a pixel
 * of few taps shares those of its row too. Lanes that lie further apart would conflict in a tile.
 */
static Cell share_record (Cell cell, const FkSink *sink)
{
  const FkPicture *picture = &sink->stage->picture;
  gboolean has_few_sums = picture->space == FK_SPACE_YUV || picture->channels == 1;

  if (sink->stage->work.reads > 4)
    return (Cell){ cell.width, fk_lcm (cell.height, has_few_sums ? FK_GPU_SHARING_ROWS : 2) };
  return (
      Cell){ fk_lcm (cell.width, fmod (sink->pixel_bytes, 2) == 0 || sink->block[0] > 1 ? 2 : 4),
    fk_lcm (cell.height, 2 * sink->block[1]) };
}

static Cell grow_for_gpu (Cell cell, const FkSink *sink, const FkIr *edge)
{
  const FkWork *work = &sink->stage->work;
  double plenty = (double) sink->whole[0] * sink->whole[1] / FK_GPU_ENOUGH_THREADS;
  /* Rows also share the chroma that is interpolated between them. */
  gboolean shares_chroma = work->is_linear && cell.height > sink->block[1] && plenty >= 16;
  gboolean has_band =
      work->gathers && !work->leaves_rows && work->period[FK_AXIS_X] >= FK_GPU_BAND_RESULTS;
  gboolean is_copy = sink->is_scratch && work->is_linear && work->reads == 1 &&
      edge->length <= FK_GPU_LONGEST_COPY && !sink->stage->graph->schedule.is_general;

  if (work->is_linear && work->cell[FK_AXIS_Y])
    return take_asked_cell (cell, sink);
  if (sink->is_scratch && work->is_linear && work->reads > 1 && !work->shares_rows)
    return (Cell){ widen_phase (cell.width, sink, edge), cell.height };
  if (work->gathers && !work->leaves_rows && sink->stage->graph->schedule.is_general)
    return share_record (cell, sink);
  /* Two rows share where a resize reads, and its weights. */
  if (work->gathers && !work->leaves_rows && work->reads > 2 && plenty >= 4 && !has_band &&
      edge->length <= FK_GPU_LONGEST_PAIRED_GATHER)
    cell.height = fk_lcm (cell.height, 2);
  if (work->shares_rows || shares_chroma || is_copy)
    cell.height = add_sharing_rows (cell.height, sink);
  if (work->shares_rows && work->is_linear && work->reads >= FK_GPU_MANY_READS && plenty >= 16)
    cell.height = fk_lcm (cell.height, 2 * FK_GPU_SHARING_ROWS);
  if (work->is_crossed && plenty >= 1) {
    return (Cell){ widen_for_transpose (cell.width, sink->pixel_bytes),
      widen_for_transpose (cell.height, work->pixel_bytes) };
  }
  /* The pixels of a square read much the same part of a warp's source. */
  if (work->leaves_rows && work->reads <= 4 && cell.width * cell.height == 1 && plenty >= 4)
    return (Cell){ 2, 2 };
  /* In a batch of small warps, two rows share the loads of their item's matrix. */
  if (work->leaves_rows && work->reads <= 4 && cell.width * cell.height == 1 &&
      plenty * sink->stage->picture.items >= 4)
    return (Cell){ 1, 2 };
  if (has_band)
    return cell;
  return (Cell){ widen_for_gpu (cell.width, cell.height, sink), cell.height };
}

guint fk_graph_get_longest_body (const FkGraph *graph)
{
  return graph->schedule.cell_width ? FK_LONGEST_FORCED_BODY : graph->costs->longest_body;
}

static gboolean may_shrink_for_speed (const FkPass *pass, const FkSink *sink)
{
  const FkSchedule *schedule = &sink->stage->graph->schedule;

  return schedule->target == FK_TARGET_GPU && !schedule->cell_width &&
      !(sink->stage->work.needs_cell && sink->stage->work.is_linear) &&
      pass->cell_width * sink->block[0] * pass->cell_height * sink->block[1] > FK_GPU_SMALL_CELL;
}

/* A long body takes many registers, so that few threads share a multiprocessor, and a tile has few
 * cells of it. */
guint fk_pass_get_longest_body (const FkPass *pass, const FkSink *sink, gboolean may_be_fused)
{
  if (!may_shrink_for_speed (pass, sink))
    return fk_graph_get_longest_body (sink->stage->graph);
  if (!may_be_fused)
    return FK_GPU_LONGEST_LONE_PASS;
  return sink->is_scratch ? FK_GPU_LONGEST_EARLY_PHASE : FK_GPU_LONGEST_PHASE;
}

/* Where the whole picture has few cells, one thread's work sets the time. */
gboolean fk_pass_has_oversized_cell (const FkPass *pass, const FkSink *sink, gboolean may_be_fused)
{
  guint length = pass->fast.ir->length;
  double cells = (double) fk_pass_count_cells_in_row (pass) * pass->end_cell_y * pass->items;

  return length > fk_pass_get_longest_body (pass, sink, may_be_fused) ||
      (may_shrink_for_speed (pass, sink) && length > FK_GPU_SHORT_BODY &&
          cells < FK_GPU_ENOUGH_THREADS / 2.0);
}

void fk_pass_choose_cell (FkPass *pass, const FkSink *sink, const FkSchedule *schedule)
{
  const guint *period = sink->stage->work.period;
  Cell cell = { fk_lcm (sink->block[0], period[0]), fk_lcm (sink->block[1], period[1]) };

  if (cell.width > FK_WIDEST_CELL)
    cell.width = sink->block[0];
  if (cell.height > 8)
    cell.height = sink->block[1];
  if (schedule->target == FK_TARGET_GPU)
    cell = grow_for_gpu (cell, sink, pass->edge.ir);
  else
    fk_grow_cell_for_cpu (sink, pass->edge.ir, &cell.width, &cell.height);

  pass->cell_width = cell.width / sink->block[0];
  pass->cell_height = cell.height / sink->block[1];
  /* Even with all that neighbours share, such a body would only be built to be thrown away. A
   * filter that asks for its cell shares far more. */
  guint sharing = sink->stage->work.is_linear && sink->stage->work.cell[FK_AXIS_Y] ? 32 : 8;
  while (pass->cell_width * pass->cell_height * pass->edge.ir->length >
          sharing * fk_graph_get_longest_body (sink->stage->graph) &&
      fk_pass_halve_cell (pass, sink))
    continue;

  if (schedule->cell_width)
    pass->cell_width = schedule->cell_width;
  if (schedule->cell_height)
    pass->cell_height = schedule->cell_height;
}

void fk_pass_choose_threads (FkPass *pass, gboolean leaves_rows, const FkSchedule *schedule)
{
  guint columns = pass->fast.ir ? fk_pass_count_cells_in_row (pass) : pass->width;
  guint n_threads = pass->n_counters > 0 ? FK_GPU_COUNTING_THREADS : FK_GPU_BLOCK_THREADS;
  gboolean is_long = pass->fast.ir && pass->fast.ir->length > FK_GPU_BUSY_BODY &&
      pass->cell_height == 1 && !pass->is_general;

  /* The widest block that leaves few threads idle at the end of a row, and fewer if they are what
   * limits the pass. Tall cells share rows, which a tall block finds in its cache. */
  pass->threads_x = pass->cell_height > (pass->is_general ? 1u : 2u) ? 32 : FK_GPU_BLOCK_THREADS;
  while (pass->threads_x > (is_long ? 16 : 32) &&
      -columns % pass->threads_x * (is_long ? 40 : 15) > columns)
    pass->threads_x /= 2;
  if (pass->n_counters > 0) {
    double rows = (double) pass->height / pass->cell_height;
    pass->threads_x = FK_GPU_COUNTING_WIDTH;
    n_threads *= !pass->is_general && columns * rows >= FK_GPU_ENOUGH_THREADS ? 2 : 1;
  }
  if (fk_pass_has_quads (pass))
    pass->threads_x = FK_GPU_BLOCK_THREADS / FK_QUAD_LANES;
  if (leaves_rows)
    pass->threads_x = FK_GPU_COMPACT_BLOCK_WIDTH;
  if (schedule->threads_x)
    pass->threads_x = schedule->threads_x;
  pass->threads_y =
      schedule->threads_y ? schedule->threads_y : MAX (n_threads / pass->threads_x, 1);
}
