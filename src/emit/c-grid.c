/* How a GPU's threads, or plain loops, find each cell and block of a pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c-grid.h"

#include "emit/c-body.h"
#include "emit/warp-stores.h"

static void put_position (
    GString *out, const FkPass *pass, FkTiling tiling, guint width, guint height)
{
  g_string_append_printf (out,
      "    x = blockIdx.x %% %uu * %u + threadIdx.x;\n"
      "    y = blockIdx.x / %uu * %u + threadIdx.y;\n"
      "    if (x >= %u || y >= %u)\n"
      "      return;\n",
      tiling.columns, pass->threads_x, tiling.columns, pass->threads_y, width, height);
}

/* The thread blocks after those of the cells number the blocks beside the cells, from their right
 * round to their left, then those below them. */
static void put_edge_position (GString *out, const FkPass *pass)
{
  guint left = pass->end_cell_x * pass->cell_width, top = pass->end_cell_y * pass->cell_height;
  guint strip = pass->width - fk_pass_count_cells_in_row (pass) * pass->cell_width;

  g_string_append_printf (out,
      "    unsigned i = (blockIdx.x - %u) * %u + threadIdx.y * %u + threadIdx.x;\n"
      "    if (i >= %u)\n"
      "      return;\n",
      fk_pass_tile_cells (pass).count, pass->threads_x * pass->threads_y, pass->threads_x,
      fk_pass_count_edge_blocks (pass));
  g_string_append_printf (out, "    x = (i - %u) %% %uu, y = %u + (i - %u) / %uu;\n", strip * top,
      pass->width, top, strip * top, pass->width);
  if (strip > 0) {
    g_string_append_printf (out,
        "    if (i < %u)\n      x = (%u + i %% %uu) %% %uu, y = i / %uu;\n", strip * top, left,
        strip, pass->width, strip);
  }
}

static void put_staging (GString *out, const FkPass *pass)
{
  guint bytes = fk_warp_stores_count_bytes (pass), columns = fk_pass_count_cells_in_row (pass);
  if (bytes == 0)
    return;

  g_string_append_printf (out,
      "    __shared__ int4 shared[%u];\n"
      "    int4 *staging = shared + (threadIdx.y * %u + threadIdx.x) / 32 * %u;\n",
      bytes / 16, pass->threads_x,
      bytes / 16 * FK_WARP_THREADS / (pass->threads_x * pass->threads_y));
  if (columns % FK_WARP_THREADS == 0)
    g_string_append (out, "    unsigned lanes = 32;\n");
  else
    g_string_append_printf (out, "    unsigned lanes = min (%u - (x & -32), 32);\n", columns);
}

static void put_kernel (
    GString *out, const FkPass *pass, const FkDialectInfo *dialect, const char *name)
{
  /* In HIP a second bound means something else. */
  guint resident = dialect->has_nvidia_forms ? fk_pass_count_resident_blocks (pass) : 0;
  gboolean reads_item = fk_pass_has (pass, FK_OP_COORD, FK_AXIS_ITEM, FK_AXIS_ITEM);

  g_string_append_printf (
      out, "extern \"C\" __global__ void __launch_bounds__ (%u", pass->threads_x * pass->threads_y);
  if (resident > 0)
    g_string_append_printf (out, ", %u", resident);
  g_string_append_printf (out,
      ") %s (const FkArguments args)\n"
      "{\n"
      "  int x, y, %sfirst = blockIdx.z * %u;\n",
      name, reads_item ? "item = blockIdx.y, " : "", pass->n_slots);

  g_string_append (out, "  ");
  if (pass->fast.ir) {
    FkTiling cells = fk_pass_tile_cells (pass);
    gboolean has_edge = fk_pass_count_edge_blocks (pass) > 0;
    g_string_append (out, "if (args.aligned");
    if (has_edge)
      g_string_append_printf (out, " && blockIdx.x < %u", cells.count);
    g_string_append_printf (
        out, ") {\n    /* A cell of %ux%u blocks. */\n", pass->cell_width, pass->cell_height);
    put_position (out, pass, cells, fk_pass_count_cells_in_row (pass), pass->end_cell_y);
    if (dialect->has_nvidia_forms)
      put_staging (out, pass);
    if (pass->first_cell_x > 0)
      g_string_append_printf (out, "    x += %u;\n", pass->first_cell_x);
    fk_emit_c_body (out, pass, &pass->fast, dialect, 2);
    g_string_append (out, "    return;\n  } else ");
    if (has_edge) {
      g_string_append (out, "if (args.aligned) {\n");
      put_edge_position (out, pass);
      g_string_append (out, "  } else ");
    }
  }
  g_string_append (out, "{\n");
  put_position (out, pass, fk_pass_tile_blocks (pass), pass->width, pass->height);
  g_string_append (out, "  }\n  /* One block, at any alignment. */\n");
  fk_emit_c_body (out, pass, &pass->edge, dialect, 1);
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

/* The copy of the arguments is one that no store can be suspected of changing. */
static void put_loops (
    GString *out, const FkPass *pass, const FkDialectInfo *dialect, const char *name)
{
  g_string_append_printf (out,
      "void %s (const struct FkArguments *block)\n"
      "{\n"
      "  const struct FkArguments args = *block;\n",
      name);

  if (pass->fast.ir) {
    g_string_append_printf (
        out, "\n  /* Cells of %ux%u blocks. */\n", pass->cell_width, pass->cell_height);
    open_loops (out, pass->items, pass->first_cell_x, pass->end_cell_x, pass->end_cell_y);
    fk_emit_c_body (out, pass, &pass->fast, dialect, 2);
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
    fk_emit_c_body (out, pass, &pass->edge, dialect, 2);
    g_string_append (out, "  }\n");
  }
  g_string_append (out, "}\n");
}

void fk_emit_c_function (
    GString *out, const FkPass *pass, const FkDialectInfo *dialect, const char *name)
{
  g_string_append_printf (
      out, "\n/* A grid of %ux%ux%u blocks. */\n", pass->width, pass->height, pass->items);
  if (dialect->is_gpu)
    put_kernel (out, pass, dialect, name);
  else
    put_loops (out, pass, dialect, name);
}
