/* Walks a pass's grid, chunk by chunk.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interpreter/interpreter.h"

#include <fenv.h>

#include "interpreter/bytecode.h"
#include "ir/integers.h"
#include "ir/level.h"

/* Lanes that lie down a column take this many rows, which the next column finds in the cache. */
#define STRIP_ROWS 64

typedef struct {
  FkExecute *execute;
  const FkAreaProgram *program;
  FkChunk chunk;
} Walker;

static FkExecute *get_executor (void)
{
#ifdef __x86_64__
  if (fk_get_cpu_level () != FK_CPU_BASELINE)
    return fk_get_cpu_level () == FK_CPU_AVX512 ? fk_execute_avx512 : fk_execute_avx2;
#endif
  return fk_execute_baseline;
}

static void run_section (Walker *walker, FkSection section, guint lanes)
{
  const FkAreaProgram *program = walker->program;

  walker->chunk.lanes = MIN (lanes, program->chunk_lanes);
  walker->execute (&walker->chunk, program->starts[section], program->starts[section + 1]);
}

static guint measure (FkSpan span)
{
  return (guint) (span.last + 1 - span.first);
}

static void run_rectangle (Walker *walker, const FkSpan spans[2])
{
  guint along = walker->program->axis, across = 1 - along, length = measure (spans[along]);
  guint32 *position = walker->chunk.position;
  /* Chunks of one length, so that each knows how much the next will access. */
  gint64 n_chunks = fk_ceil_div (length, walker->program->chunk_lanes);
  guint lanes = (guint) fk_ceil_div (length, n_chunks * FK_VECTOR_LANES) * FK_VECTOR_LANES;

  for (gint32 line = spans[across].first; line <= spans[across].last; line++) {
    position[across] = (guint32) line;
    run_section (walker, FK_SECTION_LINE, length);
    for (guint done = 0; done < length; done += lanes) {
      position[along] = (guint32) spans[along].first + done;
      run_section (walker, FK_SECTION_CHUNK, MIN (length - done, lanes));
    }
  }
}

/* Runs the rows from @first up to @end, which count through all items. */
static void run_rows (Walker *walker, const FkArea *area, guint64 first, guint64 end)
{
  guint rows = measure (area->spans[FK_AXIS_Y]);
  guint most = area->program.axis == FK_AXIS_Y ? STRIP_ROWS : rows;

  walker->program = &area->program;
  run_section (walker, FK_SECTION_FRAME, measure (area->spans[area->program.axis]));
  while (first < end) {
    guint done = (guint) (first % rows), count = (guint) MIN (MIN (rows - done, most), end - first);
    gint32 top = area->spans[FK_AXIS_Y].first + (gint32) done;

    walker->chunk.position[FK_AXIS_ITEM] = (guint32) (first / rows);
    run_rectangle (walker, (FkSpan[]){ area->spans[FK_AXIS_X], { top, top + (gint32) count - 1 } });
    first += count;
  }
}

gsize fk_interpreter_get_workspace_bytes (GBytes *code)
{
  const FkBytecode *head = g_bytes_get_data (code, NULL);
  return head->workspace_words * sizeof (guint32);
}

void fk_interpreter_run (
    GBytes *code, const FkArguments *arguments, guint part, guint n_parts, gpointer workspace)
{
  const FkBytecode *head = g_bytes_get_data (code, NULL);
  Walker walker = { get_executor (),
    .chunk = { .steps = head->steps, .arguments = arguments, .workspace = workspace } };

  /* Another library may have told this thread to flush denormals. */
  fenv_t callers;
  fegetenv (&callers);
  fesetenv (FE_DFL_ENV);

  for (const FkArea *area = head->areas; area < head->areas + head->n_areas; area++) {
    guint64 total = (guint64) measure (area->spans[FK_AXIS_Y]) * head->items;
    guint64 first = total * part / n_parts, end = total * (part + 1) / n_parts;
    if (first < end)
      run_rows (&walker, area, first, end);
  }
  fesetenv (&callers);
}

void fk_interpreter_run_rows (
    GBytes *code, const FkArguments *arguments, guint item, FkSpan rows, gpointer workspace)
{
  const FkBytecode *head = g_bytes_get_data (code, NULL);
  Walker walker = { get_executor (),
    .chunk = { .steps = head->steps, .arguments = arguments, .workspace = workspace } };

  for (const FkArea *area = head->areas; area < head->areas + head->n_areas; area++) {
    FkSpan all = area->spans[FK_AXIS_Y];
    gint32 first = MAX (rows.first / (gint32) area->cell_height, all.first);
    gint32 last = MIN (rows.last / (gint32) area->cell_height, all.last);
    guint64 before = (guint64) item * measure (all) - all.first;
    if (first <= last)
      run_rows (&walker, area, before + first, before + last + 1);
  }
}

void fk_interpreter_run_area (GBytes *code, gboolean is_fast, const FkArguments *arguments,
    guint item, const FkSpan spans[2], gpointer workspace)
{
  const FkBytecode *head = g_bytes_get_data (code, NULL);
  guint rows = measure (spans[FK_AXIS_Y]);
  gboolean is_narrow = measure (spans[FK_AXIS_X]) <= MIN (FK_NARROW_SIDES, rows);
  FkArea area = head->areas[is_fast ? 1 : is_narrow ? FK_NARROW_AREA : 0];
  gint32 copies = (gint32) measure (area.spans[FK_AXIS_X]);
  Walker walker = { get_executor (),
    .chunk = { .steps = head->steps, .arguments = arguments, .workspace = workspace } };

  area.spans[FK_AXIS_X] =
      (FkSpan){ spans[FK_AXIS_X].first * copies, (spans[FK_AXIS_X].last + 1) * copies - 1 };
  area.spans[FK_AXIS_Y] = spans[FK_AXIS_Y];
  run_rows (&walker, &area, (guint64) item * rows, (guint64) (item + 1) * rows);
}

void fk_interpreter_scan (guint32 *words, gsize count, guint step)
{
  FkScanFunc *scan = fk_scan_baseline;

#ifdef __x86_64__
  if (fk_get_cpu_level () != FK_CPU_BASELINE)
    scan = fk_get_cpu_level () == FK_CPU_AVX512 ? fk_scan_avx512 : fk_scan_avx2;
#endif
  scan (words, count, step);
}
