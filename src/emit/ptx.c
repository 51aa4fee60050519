/* Passes as PTX kernels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx.h"

#include <string.h>

#include "emit/c.h"
#include "emit/ptx-access.h"
#include "emit/ptx-body.h"
#include "emit/ptx-interpreter.h"
#include "emit/ptx-select.h"
#include "ir/shared-tables.h"
#include "ir/tables.h"

/* A thread block of up to this many fits whatever registers it takes. Told its size, the driver's
 * linker would spend as many as a single block may have, and leave room for fewer blocks. */
#define MAX_UNBOUNDED_THREADS 256

#define DEFINE ".reg .b32 $d;\n"

#define FIND_IN_TABLES                   \
  "ld.param.b64 %table, [%slots];\n"     \
  "cvta.to.global.u64 %table, %table;\n" \
  "mad.wide.u32 %table, $0, 1, %table;\n"
#define COPY(load, words)                                                                          \
  ".reg .b32 $d_<4>;\n" FIND_IN_TABLES "ld.global.nc." load ", [%table];\n"                        \
  "mov.u32 %t, copies;\nadd.s32 %t, %t, $1;\nsetp.lt.s32 %q, $2, $3;\n@%q st.shared.v4.b32 [%t], " \
  "{" words "};"

static const char *const grid_patterns[FK_GRID_N_OPS] = {
  [FK_GRID_ADD] = DEFINE "add.s32 $d, $0, $1;",
  [FK_GRID_SUB] = DEFINE "sub.s32 $d, $0, $1;",
  [FK_GRID_MUL] = DEFINE "mul.lo.s32 $d, $0, $1;",
  [FK_GRID_MUL_HIGH] = DEFINE "mul.hi.u32 $d, $0, $1;",
  [FK_GRID_DIV] = DEFINE "div.u32 $d, $0, $1;",
  [FK_GRID_MIN] = DEFINE "min.s32 $d, $0, $1;",
  [FK_GRID_MAX] = DEFINE "max.s32 $d, $0, $1;",
  [FK_GRID_AND] = DEFINE "and.b32 $d, $0, $1;",
  [FK_GRID_SHR] = DEFINE "shr.u32 $d, $0, $1;",
  [FK_GRID_CHOOSE] = DEFINE "setp.lt.s32 %q, $0, $1;\nselp.b32 $d, $2, $3, %q;",
  [FK_GRID_READ] = DEFINE FIND_IN_TABLES "ld.global.nc.b32 $d, [%table];",
  [FK_GRID_READ_RECORD] =
      DEFINE "mad.wide.u32 %table, $0, 1, %record;\nld.global.nc.b32 $d, [%table];",
  [FK_GRID_NAME] = DEFINE "mov.b32 $d, $0;",
  [FK_GRID_NAME_TILE] = DEFINE "mov.u32 $d, tiles;\nadd.s32 $d, $d, $0;",
  [FK_GRID_NAME_COPY] = DEFINE "mov.u32 $d, copies;\nadd.s32 $d, $d, $0;",
  [FK_GRID_COPY_4] = COPY ("b32 $d_0", "$d_0, $d_0, $d_0, $d_0"),
  [FK_GRID_COPY_8] = COPY ("v2.b32 {$d_0, $d_1}", "$d_0, $d_1, $d_0, $d_1"),
  [FK_GRID_COPY_16] = COPY ("v4.b32 {$d_0, $d_1, $d_2, $d_3}", "$d_0, $d_1, $d_2, $d_3"),
  [FK_GRID_SET] = "mov.b32 $d, $0;",
  [FK_GRID_IF] = "setp.ge.s32 %q, $0, $1;\n@%q bra after_$l;",
  [FK_GRID_IF_SET] = "setp.eq.s32 %q, $0, 0;\n@%q bra after_$l;",
  [FK_GRID_END_IF] = "after_$l:",
  [FK_GRID_FOR] = DEFINE "mov.b32 $d, $0;\n"
                         "setp.ge.s32 %q, $d, $1;\n"
                         "@%q bra after_$l;\n"
                         "again_$l:\n"
                         ".pragma \"nounroll\";",
  [FK_GRID_END_FOR] = "add.s32 $d, $d, $2;\n"
                      "setp.lt.s32 %q, $d, $1;\n"
                      "@%q bra again_$l;\n"
                      "after_$l:",
  [FK_GRID_RETURN_UNLESS] = "setp.ge.s32 %q, $0, $1;\n@%q ret;",
  [FK_GRID_RETURN] = "ret;",
  [FK_GRID_CONTINUE_UNLESS] = "setp.ge.s32 %q, $0, $1;\n@%q bra next_block;",
  [FK_GRID_CONTINUE] = "bra next_block;",
  [FK_GRID_NEXT_BLOCK] = "next_block:",
  [FK_GRID_BARRIER] = "bar.sync 0;",
  [FK_GRID_PREFETCH] = ".reg .b64 $d;\n"
                       "ld.param.b64 %table, [%slots+$0];\n"
                       "ld.param.b32 %t, [%slots+$0+8];\n"
                       "cvta.to.global.u64 %table, %table;\n"
                       "mul.wide.u32 $d, %t, $1;\nshr.u64 $d, $d, 16;\n"
                       "add.s64 %table, %table, $d;\nand.b64 %table, %table, -16;\n"
                       "mul.wide.u32 $d, %t, $2;\nshr.u64 $d, $d, 16;\n"
                       "cvt.u32.u64 %u, $d;\nand.b32 %u, %u, -16;\n"
                       "setp.le.u32 %q, %t, $3;\nsetp.ne.and.u32 %q, %u, 0, %q;\n"
                       "@%q cp.async.bulk.prefetch.L2.global [%table], %u;",
  [FK_GRID_COMMENT] = "// $d",
};

static void put_body (GString *out, const FkGridBody *body, guint indent, gconstpointer data)
{
  fk_emit_ptx_body (out, body, indent, *(const guint *) data);
}

static void put_clearing (GString *out, const FkPass *pass, guint copies)
{
  g_string_append_printf (out,
      "  .shared .align 16 .b8 counters[%u];\n"
      "  .reg .b32 %%thread, %%counter, %%own_counters, %%total;\n"
      "  mad.lo.s32 %%thread, %%thread_y, %u, %%thread_x;\n"
      "  mov.u32 %%own_counters, counters;\n"
      "  mov.b32 %%counter, %%thread;\n"
      "clear:\n"
      "  setp.lt.s32 %%q, %%counter, %u;\n"
      "  mad.lo.s32 %%t, %%counter, 4, %%own_counters;\n"
      "  @%%q st.shared.b32 [%%t], 0;\n"
      "  add.s32 %%counter, %%counter, %u;\n"
      "  @%%q bra clear;\n"
      "  and.b32 %%t, %%thread, %u;\n"
      "  mad.lo.s32 %%own_counters, %%t, 4, %%own_counters;\n"
      "  bar.sync 0;\n",
      4 * pass->n_counters * copies, pass->threads_x, pass->n_counters * copies,
      pass->threads_x * pass->threads_y, copies - 1);
}

/* Each thread takes a counter's copies in an order of its own, so that lanes do not conflict. */
static void put_adding_up (GString *out, const FkPass *pass, guint copies)
{
  g_string_append_printf (out,
      "counted:\n"
      "  bar.sync 0;\n"
      "  mov.b32 %%counter, %%thread;\n"
      "add_up:\n"
      "  setp.ge.s32 %%q, %%counter, %u;\n"
      "  @%%q ret;\n"
      "  mov.u32 %%own_counters, counters;\n"
      "  mad.lo.s32 %%own_counters, %%counter, %u, %%own_counters;\n"
      "  and.b32 %%u, %%thread, %u;\n"
      "  mov.b32 %%total, 0;\n",
      pass->n_counters, 4 * copies, copies - 1);
  for (guint k = 0; k < copies; k++) {
    g_string_append_printf (out,
        "  xor.b32 %%t, %%u, %u;\n"
        "  mad.lo.s32 %%t, %%t, 4, %%own_counters;\n"
        "  ld.shared.b32 %%t, [%%t];\n"
        "  add.s32 %%total, %%total, %%t;\n",
        k);
  }
  fk_emit_ptx_slot (out, pass, pass->counter_slot, "%table", "%t");
  g_string_append_printf (out,
      "  mad.wide.u32 %%table, %%item, %%t, %%table;\n"
      "  mad.wide.u32 %%table, %%counter, 4, %%table;\n"
      "  setp.ne.s32 %%q, %%total, 0;\n"
      "  @%%q red.global.add.u32 [%%table], %%total;\n"
      "  add.s32 %%counter, %%counter, %u;\n"
      "  bra add_up;\n",
      pass->threads_x * pass->threads_y);
}

/* Every thread must reach the last barrier, so one that has no cell jumps there. */
static void put_counting_grid (GString *out, const FkPass *pass, FkGridSyntax syntax)
{
  guint copies = fk_pass_count_counter_copies (pass);
  const char *patterns[FK_GRID_N_OPS];

  memcpy (patterns, syntax.patterns, sizeof patterns);
  patterns[FK_GRID_RETURN_UNLESS] = "setp.ge.s32 %q, $0, $1;\n@%q bra counted;";
  patterns[FK_GRID_RETURN] = "bra counted;";
  syntax.patterns = patterns;
  put_clearing (out, pass, copies);
  fk_emit_grid (out, pass, &syntax, 1);
  put_adding_up (out, pass, copies);
}

static void put_slot_loads (GString *out, const FkPass *pass, const char *space, const char *start)
{
  for (guint s = 0; s < pass->n_slots; s++) {
    g_string_append_printf (out,
        "  ld.%s.b64 %%slot_data%u, [%s+%u];\n  ld.%s.b32 %%slot_stride%u, [%s+%u];\n", space, s,
        start, 16 * s, space, s, start, 16 * s + 8);
  }
}

/* The slots of a list of frames come from memory, in the layout that "backend/backend.h" gives. All
 * are loaded here, where they wait together, and stay in the registers that a warp shares. */
static void put_general_arguments (GString *out, const FkPass *pass)
{
  g_string_append_printf (out,
      "  .reg .pred %%is_listed;\n"
      "  .reg .b64 %%listed, %%record, %%slot_data<%u>;\n"
      "  .reg .b32 %%slot_stride<%u>;\n"
      "  ld.param.b64 %%listed, [frames];\n"
      "  setp.ne.b64 %%is_listed, %%listed, 0;\n"
      "  cvta.to.global.u64 %%listed, %%listed;\n"
      "  mad.wide.u32 %%listed, %%t, %u, %%listed;\n"
      "  mov.b32 %%u, 0;\n"
      "  @%%is_listed ld.global.nc.v2.b32 {%%aligned, %%u}, [%%listed];\n"
      "  add.s32 %%block, %%block, %%u;\n"
      "  add.s64 %%listed, %%listed, %d;\n",
      pass->n_slots, pass->n_slots, (guint) fk_pass_count_slot_bytes (pass),
      (int) offsetof (FkArguments, slots));
  put_slot_loads (out, pass, "param", "%slots");
  g_string_append (out, "  @!%is_listed bra.uni unlisted;\n");
  put_slot_loads (out, pass, "global.nc", "%listed");
  g_string_append (out, "unlisted:\n");
  fk_emit_ptx_slot (out, pass, FK_SLOT_RECORD, "%record", "%t");
}

static void put_kernel (GString *out, const FkPass *pass, gsize argument_bytes, guint architecture)
{
  /* The PTX version for older GPUs has no barrier for a warp. */
  const FkGridSyntax syntax = { "%", grid_patterns, put_body, &architecture,
    .has_warp_stores = architecture >= FK_PTX_PACKING_ARCHITECTURE, .has_guarded_warp_stores = TRUE,
    .has_shared_tables = TRUE, .has_prefetches = architecture >= FK_PTX_PAIRING_ARCHITECTURE };
  guint n_threads = pass->threads_x * pass->threads_y;
  guint resident = fk_pass_count_resident_blocks (pass);

  g_string_append_printf (out,
      "\n.visible .entry " FK_KERNEL_NAME " (.param .align 8 .b8 args[%" G_GSIZE_FORMAT "]%s)\n",
      pass->kernel, argument_bytes, pass->is_general ? ", .param .b64 frames" : "");
  if (n_threads > MAX_UNBOUNDED_THREADS || resident > 0)
    g_string_append_printf (out, ".maxntid %u, 1, 1\n", n_threads);
  if (resident > 0)
    g_string_append_printf (out, ".minnctapersm %u\n", resident);
  g_string_append_printf (out,
      "{\n"
      "  .reg .pred %%q;\n"
      "  .reg .b16 %%h;\n"
      "  .reg .b32 %%t, %%u, %%x, %%y, %%item, %%block, %%thread_x, %%thread_y, %%aligned;\n"
      "  .reg .b64 %%slots, %%table;\n"
      "\n"
      "  ld.param.b32 %%aligned, [args];\n"
      "  mov.u32 %%thread_x, %%tid.x;\n"
      "  mov.u32 %%thread_y, %%tid.y;\n"
      "  mov.u32 %%block, %%ctaid.x;\n"
      "  mov.u32 %%item, %%ctaid.y;\n"
      "  mov.u32 %%t, %%ctaid.z;\n"
      "  mov.u64 %%slots, args;\n"
      "  mad.wide.u32 %%slots, %%t, %u, %%slots;\n"
      "  add.s64 %%slots, %%slots, %d;\n",
      pass->is_general ? 0 : 16 * pass->n_slots, (int) offsetof (FkArguments, slots));

  if (pass->is_general) {
    put_general_arguments (out, pass);
  } else if (pass->tiling) {
    g_string_append_printf (
        out, "  .shared .align %d .b8 tiles[%u];\n", FK_TILE_ALIGNMENT, pass->tiling->shared_bytes);
  }
  if (pass->slices) {
    g_string_append_printf (out, "  .reg .b32 %%slice;\n  ld.param.b32 %%slice, [args+%d];\n",
        (int) offsetof (FkArguments, part));
  }
  if (pass->n_shared_tables > 0 && pass->persistent_blocks == 0) {
    g_string_append_printf (
        out, "  .shared .align 16 .b8 copies[%u];\n", fk_pass_count_shared_table_bytes (pass));
  }
  if (fk_pass_count_counter_copies (pass) > 0)
    put_counting_grid (out, pass, syntax);
  else
    fk_emit_grid (out, pass, &syntax, 1);
  g_string_append (out, "  ret;\n}\n");
}

/* Returns: the oldest version and target that have all the instructions which @passes will get */
static const char *choose_head (const GPtrArray *passes, guint architecture)
{
  gboolean has_pairs = FALSE, has_prefetches = FALSE, has_products = FALSE;

  for (guint i = 0; i < passes->len; i++) {
    const FkTiling *tiling = ((const FkPass *) passes->pdata[i])->tiling;
    has_prefetches |= tiling && tiling->n_prefetches > 0;
    has_pairs |= fk_pass_has (passes->pdata[i], FK_OP_PAIR_MIN, 0, 1) ||
        fk_pass_has (passes->pdata[i], FK_OP_PAIR_MAX, 0, 1);
    has_products |= fk_pass_has (passes->pdata[i], FK_OP_PRODUCT, FK_AXIS_X, FK_AXIS_Y);
  }
  if ((has_pairs || has_prefetches) && architecture >= FK_PTX_PAIRING_ARCHITECTURE)
    return ".version 8.0\n.target sm_90\n";
  if (has_products || (has_pairs && architecture >= FK_PTX_HALF_PAIRING_ARCHITECTURE))
    return ".version 7.0\n.target sm_80\n";
  return architecture >= FK_PTX_PACKING_ARCHITECTURE ? ".version 6.5\n.target sm_75\n"
                                                     : ".version 3.1\n.target sm_35\n";
}

static gboolean has_persistent_blocks (const GPtrArray *passes)
{
  for (guint i = 0; i < passes->len; i++)
    if (((const FkPass *) passes->pdata[i])->persistent_blocks > 0)
      return TRUE;
  return FALSE;
}

char *fk_emit_ptx (const GPtrArray *passes, guint architecture)
{
  /* A launch copies all that the kernel declares, so the values are left out where none is read. */
  gsize argument_bytes =
      fk_passes_read_values (passes) ? sizeof (FkArguments) : offsetof (FkArguments, values);
  GString *out = g_string_new (choose_head (passes, architecture));

  g_string_append (out, ".address_size 64\n");
  if (has_persistent_blocks (passes))
    g_string_append (out, ".extern .shared .align 16 .b8 copies[];\n");
  if (passes->len > 0 && ((const FkPass *) passes->pdata[passes->len - 1])->is_general)
    g_string_append_printf (out, ".extern .shared .align %d .b8 tiles[];\n", FK_TILE_ALIGNMENT);
  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    if (pass->kernel == i && pass->interpreter_registers)
      fk_emit_ptx_interpreter (out, pass->interpreter_registers, i);
    else if (pass->kernel == i)
      put_kernel (out, pass, argument_bytes, architecture);
  }
  return g_string_free (out, FALSE);
}
