/* Passes as PTX kernels: how threads find their cell or block.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx.h"

#include "emit/c.h"
#include "emit/ptx-body.h"
#include "emit/ptx-interpreter.h"
#include "emit/ptx-select.h"

/* A thread block of up to this many fits whatever registers it takes. Told its size, the driver's
 * linker would spend as many as a single block may have, and leave room for fewer blocks. */
#define MAX_UNBOUNDED_THREADS 256

/* Sets %x and %y to the column and the row of place number @index, of @count in rows of @width. */
static void put_column_and_row (GString *out, const char *index, guint width, guint count)
{
  g_autofree char *lines = fk_ptx_divide ("%y", index, width, (gint32) MIN (count, G_MAXINT32));
  g_auto (GStrv) division = g_strsplit (lines, "\n", -1);

  for (char **line = division; *line; line++)
    g_string_append_printf (out, "  %s;\n", *line);
  g_string_append_printf (out, "  mad.lo.s32 %%x, %%y, -%u, %s;\n", width, index);
}

static void put_position (
    GString *out, const FkPass *pass, FkTiling tiling, guint width, guint height)
{
  put_column_and_row (out, "%block", tiling.columns, tiling.count);
  g_string_append_printf (out,
      "  mad.lo.s32 %%x, %%x, %u, %%thread_x;\n"
      "  mad.lo.s32 %%y, %%y, %u, %%thread_y;\n"
      "  setp.ge.u32 %%q, %%x, %u;\n"
      "  setp.ge.or.u32 %%q, %%y, %u, %%q;\n"
      "  @%%q ret;\n",
      pass->threads_x, pass->threads_y, width, height);
}

/* The thread blocks after those of the cells number the blocks beside the cells, from their right
 * round to their left, then those below them. */
static void put_edge_position (GString *out, const FkPass *pass)
{
  guint left = pass->end_cell_x * pass->cell_width, top = pass->end_cell_y * pass->cell_height;
  guint strip = pass->width - fk_pass_count_cells_in_row (pass) * pass->cell_width,
        count = fk_pass_count_edge_blocks (pass);

  g_string_append_printf (out,
      "  sub.s32 %%t, %%block, %u;\n"
      "  mad.lo.s32 %%t, %%t, %u, %%thread_y;\n"
      "  mad.lo.s32 %%t, %%t, %u, %%thread_x;\n"
      "  setp.ge.u32 %%q, %%t, %u;\n"
      "  @%%q ret;\n",
      fk_pass_tile_cells (pass).count, pass->threads_y, pass->threads_x, count);
  if (strip > 0) {
    put_column_and_row (out, "%t", strip, count);
    g_string_append_printf (out,
        "  add.s32 %%x, %%x, %u;\n"
        "  setp.ge.u32 %%q, %%x, %u;\n"
        "  @%%q sub.s32 %%x, %%x, %u;\n"
        "  setp.lt.u32 %%q, %%t, %u;\n"
        "  @%%q bra edge;\n"
        "  sub.s32 %%t, %%t, %u;\n",
        left, pass->width, pass->width, strip * top, strip * top);
  }
  put_column_and_row (out, "%t", pass->width, count);
  g_string_append_printf (out, "  add.s32 %%y, %%y, %u;\n  bra edge;\n", top);
}

static void put_cells (GString *out, const FkPass *pass, guint architecture)
{
  FkTiling cells = fk_pass_tile_cells (pass);
  gboolean has_edge = fk_pass_count_edge_blocks (pass) > 0;

  g_string_append (out,
      "  ld.param.b32 %t, [args];\n"
      "  setp.eq.s32 %q, %t, 0;\n"
      "  @%q bra unaligned;\n");
  if (has_edge)
    g_string_append_printf (
        out, "  setp.ge.u32 %%q, %%block, %u;\n  @%%q bra rest;\n", cells.count);

  g_string_append_printf (out,
      "\n  // The fast body stores the cell of %ux%u blocks at %%x, %%y.\n", pass->cell_width,
      pass->cell_height);
  put_position (out, pass, cells, fk_pass_count_cells_in_row (pass), pass->end_cell_y);
  if (pass->first_cell_x > 0)
    g_string_append_printf (out, "  add.s32 %%x, %%x, %u;\n", pass->first_cell_x);
  fk_emit_ptx_body (out, pass, &pass->fast, architecture);
  g_string_append (out, "  ret;\n\n");

  if (has_edge) {
    g_string_append (out, "rest: // The blocks that no cell covers.\n");
    put_edge_position (out, pass);
  }
  g_string_append (out, "unaligned:\n");
}

static void put_kernel (GString *out, const FkPass *pass, gsize argument_bytes, guint architecture)
{
  guint n_threads = pass->threads_x * pass->threads_y;
  guint resident = fk_pass_count_resident_blocks (pass);

  g_string_append_printf (out,
      "\n.visible .entry " FK_KERNEL_NAME " (.param .align 8 .b8 args[%" G_GSIZE_FORMAT "])\n",
      pass->kernel, argument_bytes);
  if (n_threads > MAX_UNBOUNDED_THREADS || resident > 0)
    g_string_append_printf (out, ".maxntid %u, 1, 1\n", n_threads);
  if (resident > 0)
    g_string_append_printf (out, ".minnctapersm %u\n", resident);
  g_string_append_printf (out,
      "{\n"
      "  .reg .pred %%q;\n"
      "  .reg .b16 %%h;\n"
      "  .reg .b32 %%t, %%u, %%x, %%y, %%item, %%block, %%thread_x, %%thread_y;\n"
      "  .reg .b64 %%slots;\n"
      "\n"
      "  mov.u32 %%thread_x, %%tid.x;\n"
      "  mov.u32 %%thread_y, %%tid.y;\n"
      "  mov.u32 %%block, %%ctaid.x;\n"
      "  mov.u32 %%item, %%ctaid.y;\n"
      "  mov.u32 %%t, %%ctaid.z;\n"
      "  mov.u64 %%slots, args;\n"
      "  mad.wide.u32 %%slots, %%t, %u, %%slots;\n"
      "  add.s64 %%slots, %%slots, %d;\n",
      16 * pass->n_slots, (int) offsetof (FkArguments, slots));

  if (pass->fast.ir)
    put_cells (out, pass, architecture);
  put_position (out, pass, fk_pass_tile_blocks (pass), pass->width, pass->height);
  g_string_append (out, "edge: // The edge body stores the block at %x, %y.\n");
  fk_emit_ptx_body (out, pass, &pass->edge, architecture);
  g_string_append (out, "  ret;\n}\n");
}

/* Returns: the oldest version and target that have all the instructions which @passes will get */
static const char *choose_head (const GPtrArray *passes, guint architecture)
{
  gboolean has_pairs = FALSE;

  for (guint i = 0; i < passes->len; i++) {
    has_pairs |= fk_pass_has (passes->pdata[i], FK_OP_PAIR_MIN, 0, 1) ||
        fk_pass_has (passes->pdata[i], FK_OP_PAIR_MAX, 0, 1);
  }
  if (has_pairs && architecture >= FK_PTX_PAIRING_ARCHITECTURE)
    return ".version 8.0\n.target sm_90\n";
  if (has_pairs && architecture >= FK_PTX_HALF_PAIRING_ARCHITECTURE)
    return ".version 7.0\n.target sm_80\n";
  return architecture >= FK_PTX_PACKING_ARCHITECTURE ? ".version 6.5\n.target sm_75\n"
                                                     : ".version 3.1\n.target sm_35\n";
}

char *fk_emit_ptx (const GPtrArray *passes, guint architecture)
{
  /* A launch copies all that the kernel declares, so the values are left out where none is read. */
  gsize argument_bytes =
      fk_passes_read_values (passes) ? sizeof (FkArguments) : offsetof (FkArguments, values);
  GString *out = g_string_new (choose_head (passes, architecture));

  g_string_append (out, ".address_size 64\n");
  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    if (pass->kernel == i && pass->interpreter_registers)
      fk_emit_ptx_interpreter (out, pass->interpreter_registers, i);
    else if (pass->kernel == i)
      put_kernel (out, pass, argument_bytes, architecture);
  }
  return g_string_free (out, FALSE);
}
