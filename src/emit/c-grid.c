/* A pass as a function of C: a GPU's kernel, or plain loops.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c-grid.h"

#include <string.h>

#include "emit/c-body.h"
#include "ir/shared-tables.h"
#include "ir/tables.h"
#include "ir/warp-stores.h"

#define GRID_PATTERNS                                                                             \
  [FK_GRID_ADD] = "int $d = (unsigned) $0 + $1;", [FK_GRID_SUB] = "int $d = (unsigned) $0 - $1;", \
  [FK_GRID_MUL] = "int $d = (unsigned) $0 * $1;", [FK_GRID_DIV] = "int $d = (unsigned) $0 / $1;", \
  [FK_GRID_MIN] = "int $d = $0 < $1 ? $0 : $1;", [FK_GRID_MAX] = "int $d = $0 > $1 ? $0 : $1;",   \
  [FK_GRID_AND] = "int $d = $0 & $1;", [FK_GRID_SHR] = "int $d = (unsigned) $0 >> $1;",           \
  [FK_GRID_CHOOSE] = "int $d = $0 < $1 ? $2 : $3;", [FK_GRID_NAME] = "int $d = $0;",              \
  [FK_GRID_NAME_TILE] = "int $d = $0;", [FK_GRID_SET] = "$d = $0;",                               \
  [FK_GRID_IF] = "if ($0 < $1) {", [FK_GRID_IF_SET] = "if ($0) {", [FK_GRID_END_IF] = "}",        \
  [FK_GRID_END_FOR] = "}", [FK_GRID_RETURN_UNLESS] = "if ($0 >= $1) return;",                     \
  [FK_GRID_RETURN] = "return;", [FK_GRID_COMMENT] = "/* $d */",                                   \
  [FK_GRID_MUL_HIGH] = "int $d = (unsigned long long) (unsigned) $0 * (unsigned) $1 >> 32;"

#define COPY(type, words)                                  \
  type " $d = __ldg ((" type " *) FK_AT (0, 0, $0, 0));\n" \
       "if ($2 < $3) *(int4 *) (copies + $1) = make_int4 (" words ");"

static const char *const gpu_patterns[FK_GRID_N_OPS] = {
  GRID_PATTERNS,
  [FK_GRID_READ] = "int $d = *(const int *) fk_global (FK_AT (0, 0, $0, 0));",
  [FK_GRID_READ_RECORD] = "int $d = *(const int *) (record + $0);",
  [FK_GRID_NAME_COPY] = "__attribute__ ((unused)) int $d = $0;",
  [FK_GRID_COPY_4] = COPY ("int", "$d, $d, $d, $d"),
  [FK_GRID_COPY_8] = COPY ("int2", "$d.x, $d.y, $d.x, $d.y"),
  [FK_GRID_COPY_16] = COPY ("int4", "$d.x, $d.y, $d.z, $d.w"),
  [FK_GRID_FOR] = "#pragma unroll 1\nfor (int $d = $0; $d < $1; $d += $2) {",
  [FK_GRID_CONTINUE_UNLESS] = "if ($0 >= $1) continue;",
  [FK_GRID_CONTINUE] = "continue;",
  [FK_GRID_NEXT_BLOCK] = "",
  [FK_GRID_BARRIER] = "__syncthreads ();",
};

static const char *const serial_patterns[FK_GRID_N_OPS] = {
  GRID_PATTERNS,
  [FK_GRID_READ] = "int $d = fk_load_word (FK_AT (0, 0, $0, 0));",
  [FK_GRID_FOR] = "for (int $d = $0; $d < $1; $d += $2) {",
  [FK_GRID_BARRIER] = "",
};

static void put_body (GString *out, const FkGridBody *body, guint indent, gconstpointer dialect)
{
  const FkPass *pass = body->pass;

  g_string_append_printf (out, "%*s{\n", (int) (2 * indent), "");
  if (body->staging_bytes > 0) {
    g_string_append_printf (out,
        "%*s__shared__ int4 staged[%u];\n"
        "%*schar *staging = (char *) staged + segment * %u;\n",
        (int) (2 * indent + 2), "", (body->staging_bytes + 15) / 16, (int) (2 * indent + 2), "",
        body->staging_bytes / (pass->threads_x * pass->threads_y));
  }
  fk_emit_c_body (out, body, dialect, indent + 1);
  g_string_append_printf (out, "%*s}\n", (int) (2 * indent), "");
}

/* Every thread must reach the last barrier, so one that has no cell jumps there. */
static void put_counting_grid (GString *out, const FkPass *pass, FkGridSyntax syntax)
{
  guint copies = fk_pass_count_counter_copies (pass), n_threads = pass->threads_x * pass->threads_y;
  const char *patterns[FK_GRID_N_OPS];

  memcpy (patterns, syntax.patterns, sizeof patterns);
  patterns[FK_GRID_RETURN_UNLESS] = "if ($0 >= $1) goto counted;";
  patterns[FK_GRID_RETURN] = "goto counted;";
  syntax.patterns = patterns;
  g_string_append_printf (out,
      "  __shared__ unsigned counters[%u];\n"
      "  const unsigned thread = thread_y * %u + thread_x;\n"
      "  char *own_counters = (char *) (counters + thread %% %u);\n"
      "  for (unsigned i = thread; i < %u; i += %u)\n"
      "    counters[i] = 0;\n"
      "  __syncthreads ();\n"
      "  {\n",
      pass->n_counters * copies, pass->threads_x, copies, pass->n_counters * copies, n_threads);
  fk_emit_grid (out, pass, &syntax, 2);
  g_string_append_printf (out,
      "  }\n"
      "counted:\n"
      "  __syncthreads ();\n"
      "  for (unsigned i = thread; i < %u; i += %u) {\n"
      "    unsigned total = 0;\n"
      "    for (unsigned k = 0; k < %u; k++)\n"
      "      total += counters[i * %u + (k ^ thread) %% %u];\n"
      "    if (total)\n"
      "      atomicAdd ((unsigned *) fk_global (FK_AT (%u, item, 4 * i, 0)), total);\n"
      "  }\n",
      pass->n_counters, n_threads, copies, copies, copies, pass->counter_slot);
}

/* The slots of a list of frames come from memory, in the layout that "backend/backend.h" gives. */
static void put_general_arguments (GString *out, const FkPass *pass)
{
  g_string_append_printf (out,
      "(FkArguments args, const char *__restrict__ frames)\n"
      "{\n"
      "  if (frames) {\n"
      "    const FkArguments *own = (const FkArguments *) (frames + blockIdx.z * %u);\n"
      "    args.aligned = own->aligned, args.part = own->part;\n",
      (guint) fk_pass_count_slot_bytes (pass));
  for (guint s = 0; s < pass->n_slots; s++)
    g_string_append_printf (out, "    args.slots[%u] = own->slots[%u];\n", s, s);
  g_string_append_printf (out,
      "  }\n"
      "  const char *record =\n"
      "      (const char *) __builtin_assume_aligned (fk_global (args.slots[%d].data), 16);\n",
      FK_SLOT_RECORD);
}

static void put_kernel (
    GString *out, const FkPass *pass, const FkDialectInfo *dialect, const char *name)
{
  const FkGridSyntax syntax = { "", gpu_patterns, put_body, dialect,
    .has_warp_stores = dialect->has_nvidia_forms, .has_shared_tables = dialect->has_nvidia_forms };
  /* In HIP a second bound means something else. */
  guint resident = dialect->has_nvidia_forms ? fk_pass_count_resident_blocks (pass) : 0;

  g_string_append_printf (
      out, "extern \"C\" __global__ void __launch_bounds__ (%u", pass->threads_x * pass->threads_y);
  if (resident > 0)
    g_string_append_printf (out, ", %u", resident);
  g_string_append_printf (out, ") %s ", name);
  if (pass->is_general)
    put_general_arguments (out, pass);
  else
    g_string_append (out, "(const FkArguments args)\n{\n");
  g_string_append_printf (out,
      "  __attribute__ ((unused)) const int aligned = args.aligned, item = blockIdx.y,\n"
      "      thread_x = threadIdx.x, thread_y = threadIdx.y;\n"
      "  __attribute__ ((unused)) int block = blockIdx.x, x = 0, y = 0, first = blockIdx.z * %u;\n",
      pass->is_general ? 0 : pass->n_slots);
  if (pass->is_general)
    g_string_append (out, "  block += args.part;\n");
  if (pass->slices)
    g_string_append (out, "  const int slice = args.part;\n");
  if (pass->tiling && pass->is_general) {
    g_string_append_printf (out,
        "  extern __shared__ __attribute__ ((aligned (%d))) char tiles[];\n", FK_TILE_ALIGNMENT);
  } else if (pass->tiling) {
    g_string_append_printf (out, "  __shared__ __attribute__ ((aligned (%d))) char tiles[%u];\n",
        FK_TILE_ALIGNMENT, pass->tiling->shared_bytes);
  }
  if (pass->persistent_blocks > 0) {
    g_string_append_printf (out,
        "  extern __shared__ __attribute__ ((aligned (%d))) char copies[];\n",
        FK_SHARED_PIECE_BYTES);
  } else if (syntax.has_shared_tables && pass->n_shared_tables > 0) {
    g_string_append_printf (out, "  __shared__ __attribute__ ((aligned (%d))) char copies[%u];\n",
        FK_SHARED_PIECE_BYTES, fk_pass_count_shared_table_bytes (pass));
  }
  if (fk_pass_count_counter_copies (pass) > 0)
    put_counting_grid (out, pass, syntax);
  else
    fk_emit_grid (out, pass, &syntax, 1);
  g_string_append (out, "}\n");
}

static void open_loops (GString *out, guint items, guint first_x, guint end_x, guint end_y)
{
  g_string_append_printf (out,
      "  for (int item = 0; item < %u; item++)\n"
      "  for (int y = 0; y < %u; y++)\n"
      "  for (int x = %u; x < %u; x++) {\n",
      items, end_y, first_x, end_x);
}

static void put_loops (GString *out, const FkPass *pass, const FkDialectInfo *dialect)
{
  const FkGridBody fast = fk_grid_body_new (pass, &pass->fast);
  const FkGridBody edge = fk_grid_body_new (pass, &pass->edge);

  if (pass->fast.ir) {
    g_string_append_printf (
        out, "\n  /* Cells of %ux%u blocks. */\n", pass->cell_width, pass->cell_height);
    open_loops (out, pass->items, pass->first_cell_x, pass->end_cell_x, pass->end_cell_y);
    fk_emit_c_body (out, &fast, dialect, 2);
    g_string_append (out, "  }\n");
  }
  if (fk_pass_count_edge_blocks (pass) > 0) {
    g_string_append (out, "\n  /* Single blocks. */\n");
    open_loops (out, pass->items, 0, pass->width, pass->height);
    if (pass->fast.ir) {
      g_string_append_printf (out,
          "    if (y < %u && x == %u) {\n"
          "      x = %u; /* The last that the cells cover. */\n"
          "      continue;\n"
          "    }\n",
          pass->end_cell_y * pass->cell_height, pass->first_cell_x * pass->cell_width,
          pass->end_cell_x * pass->cell_width - 1);
    }
    fk_emit_c_body (out, &edge, dialect, 2);
    g_string_append (out, "  }\n");
  }
}

/* One thread does the work of a GPU's thread block, tile after tile. */
static void put_tile_loops (GString *out, const FkPass *pass, const FkDialectInfo *dialect)
{
  const FkGridSyntax syntax = { "", serial_patterns, put_body, dialect, .is_serial = TRUE };

  g_string_append_printf (out,
      "  const int aligned = 1, thread_x = 0;\n"
      "  char tiles[%u];\n"
      "  int x = 0, y = 0;\n"
      "\n"
      "  (void) aligned, (void) x, (void) y;\n"
      "  for (int item = 0; item < %u; item++)\n"
      "  for (int block = 0; block < %u; block++) {\n",
      pass->tiling->shared_bytes, pass->items, fk_pass_count_thread_blocks (pass, TRUE));
  fk_emit_grid (out, pass, &syntax, 2);
  g_string_append (out, "  }\n");
}

void fk_emit_c_function (
    GString *out, const FkPass *pass, const FkDialectInfo *dialect, const char *name)
{
  g_string_append_printf (
      out, "\n/* A grid of %ux%ux%u blocks. */\n", pass->width, pass->height, pass->items);
  if (dialect->is_gpu) {
    put_kernel (out, pass, dialect, name);
    return;
  }
  /* No store can be suspected of changing the copy of the arguments. */
  g_string_append_printf (out,
      "void %s (const struct FkArguments *given)\n"
      "{\n"
      "  const struct FkArguments args = *given;\n",
      name);
  (pass->tiling ? put_tile_loops : put_loops) (out, pass, dialect);
  g_string_append (out, "}\n");
}
