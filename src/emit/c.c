/* Passes as CUDA kernels: how threads find their cell or block.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c.h"

#include "emit/c-body.h"

static gboolean reads_values (const FkIr *ir)
{
  for (FkValue v = 1; ir && v < ir->length; v++)
    if (ir->code[v].op == FK_OP_PARAM)
      return TRUE;
  return FALSE;
}

/* A launch copies all that the kernel declares, so the values are left out where none is read. */
static void put_arguments (GString *out, const GPtrArray *passes)
{
  gboolean has_values = FALSE;

  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    has_values = has_values || reads_values (pass->edge.ir) || reads_values (pass->fast.ir);
  }
  g_string_append_printf (out,
      "struct FkArguments {\n"
      "  unsigned aligned, unused;\n"
      "  struct { char *data; unsigned long long stride; } slots[%d];\n",
      FK_MAX_SLOTS);
  if (has_values)
    g_string_append_printf (out, "  int values[%d];\n", FK_MAX_VALUES);
  g_string_append (out, "};\n");
}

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

/* The thread blocks after those of the cells number the blocks right of the cells, then those
 * below them. */
static void put_edge_position (GString *out, const FkPass *pass)
{
  guint left = pass->end_cell_x * pass->cell_width, top = pass->end_cell_y * pass->cell_height;
  guint strip = pass->width - left;

  g_string_append_printf (out,
      "    unsigned i = (blockIdx.x - %u) * %u + threadIdx.y * %u + threadIdx.x;\n"
      "    if (i >= %u)\n"
      "      return;\n",
      fk_pass_tile_cells (pass).count, pass->threads_x * pass->threads_y, pass->threads_x,
      fk_pass_count_edge_blocks (pass));
  g_string_append_printf (out, "    x = (i - %u) %% %uu, y = %u + (i - %u) / %uu;\n", strip * top,
      pass->width, top, strip * top, pass->width);
  if (strip > 0) {
    g_string_append_printf (out, "    if (i < %u)\n      x = %u + i %% %uu, y = i / %uu;\n",
        strip * top, left, strip, strip);
  }
}

static void put_kernel (GString *out, const FkPass *pass, guint number)
{
  g_string_append_printf (out,
      "\nextern \"C\" __global__ void __launch_bounds__ (%u) " FK_KERNEL_NAME
      " (const FkArguments args)\n"
      "{\n"
      "  int x, y, item = blockIdx.y, first = blockIdx.z * %u;\n",
      pass->threads_x * pass->threads_y, number, pass->n_slots);

  g_string_append (out, "  ");
  if (pass->fast.ir) {
    FkTiling cells = fk_pass_tile_cells (pass);
    gboolean has_edge = fk_pass_count_edge_blocks (pass) > 0;
    g_string_append (out, "if (args.aligned");
    if (has_edge)
      g_string_append_printf (out, " && blockIdx.x < %u", cells.count);
    g_string_append (out, ") {\n");
    put_position (out, pass, cells, pass->end_cell_x, pass->end_cell_y);
    fk_emit_c_body (out, pass->fast.ir, 2);
    g_string_append (out, "    return;\n  } else ");
    if (has_edge) {
      g_string_append (out, "if (args.aligned) {\n");
      put_edge_position (out, pass);
      g_string_append (out, "  } else ");
    }
  }
  g_string_append (out, "{\n");
  put_position (out, pass, fk_pass_tile_blocks (pass), pass->width, pass->height);
  g_string_append (out, "  }\n");
  fk_emit_c_body (out, pass->edge.ir, 1);
  g_string_append (out, "}\n");
}

char *fk_emit_cuda (const GPtrArray *passes)
{
  GString *out = g_string_new (NULL);

  put_arguments (out, passes);
  g_string_append (out, fk_cuda_prelude);
  for (guint i = 0; i < passes->len; i++)
    if (((const FkPass *) passes->pdata[i])->kernel == i)
      put_kernel (out, passes->pdata[i], i);
  return g_string_free (out, FALSE);
}
