/* Writes the host code that runs a plan's emitted kernels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/launcher.h"

#include "export/clock.h"
#include "ops/live.h"
#include "plan/frames.h"
#include "plan/placement.h"

/* The runtimes of CUDA and HIP differ only in the prefix that this stands for. */
#define API_MARK "@"

static const char cpu_macros[] =
    "#include <errno.h>\n"
    "#include <stdlib.h>\n"
    "\n"
    "#define FK_INVALID EINVAL\n"
    "#define FK_NO_MEMORY ENOMEM\n"
    "#define FK_ALLOCATE(data, bytes) ((data = (char *) malloc (bytes)) ? 0 : ENOMEM)\n"
    "#define FK_LOAD(to, table) (memcpy (to, table, sizeof table), 0)\n"
    "#define FK_FINISH_LOADS() 0\n"
    "#define FK_RELEASE free\n";

static const char gpu_macros[] =
    "#include <float.h>\n"
    "#include <stdlib.h>\n"
    "#include <string.h>\n"
    "\n"
    "#define FK_INVALID @ErrorInvalidValue\n"
    "#define FK_NO_MEMORY @ErrorMemoryAllocation\n"
    "#define FK_ALLOCATE(data, bytes) @Malloc ((void **) &data, bytes)\n"
    "#define FK_LOAD(to, table) \\\n"
    "  @MemcpyFromSymbol (to, table, sizeof table, 0, @MemcpyDeviceToDevice)\n"
    "#define FK_FINISH_LOADS() @StreamSynchronize (0)\n"
    "#define FK_RELEASE (void) @Free\n"
    "\n"
    "static int fk_launch (void (*kernel) (FkArguments), dim3 grid, dim3 block, FkArguments "
    "*args,\n"
    "    void *stream)\n"
    "{\n"
    "  void *parameters[] = { args };\n"
    "  return @LaunchKernel ((const void *) kernel, grid, block, parameters, 0, (@Stream_t) "
    "stream);\n"
    "}\n";

static const char plane_helpers[] =
    "\n"
    "typedef struct {\n"
    "  char *data, *end;\n"
    "  size_t stride;\n"
    "} fk_plane;\n"
    "\n"
    "/* Notes plane p of the frame. Returns whether the kernels can use it. */\n"
    "static int fk_take_plane (fk_plane *planes, const $_frame *frame, int p, size_t row_bytes,\n"
    "    size_t rows, size_t alignment)\n"
    "{\n"
    "  fk_plane *plane = &planes[p];\n"
    "  plane->data = frame->data[p] || p == 0 ? (char *) frame->data[p] : planes[p - 1].end;\n"
    "  plane->stride = frame->stride_bytes[p] ? frame->stride_bytes[p] : row_bytes;\n"
    "  if (!plane->data || plane->stride < row_bytes || (plane->stride >> 31 > 1 && rows > 1))\n"
    "    return 0;\n"
    "  plane->end = plane->data + rows * plane->stride;\n"
    "  return ((size_t) plane->data | plane->stride) % alignment == 0;\n"
    "}\n"
    "\n"
    "/* The alignment is what the pass's fast body needs. */\n"
    "static void fk_bind (struct FkArguments *args, int slot, char *data, size_t stride, size_t "
    "alignment)\n"
    "{\n"
    "  args->slots[slot].data = data;\n"
    "  args->slots[slot].stride = stride;\n"
    "  args->aligned &= ((size_t) data | stride) % alignment == 0;\n"
    "}\n";

static const char value_helper[] =
    "\n"
    "/* Returns whether the number is finite. Tables must be made again after a change. */\n"
    "static int fk_take_value ($_state *state, int word, float number)\n"
    "{\n"
    "  state->has_tables &= memcmp (&state->words[word], &number, sizeof number) == 0;\n"
    "  memcpy (&state->words[word], &number, sizeof number);\n"
    "  return number >= -FLT_MAX && number <= FLT_MAX;\n"
    "}\n";

typedef struct {
  GString *out;
  const FkPlan *plan;
  gboolean is_gpu;
  gsize *offsets; /* Of each buffer that is no frame, in the state's one block of memory. */
  gsize bytes;
} Writer;

static void place_buffers (Writer *w)
{
  guint n_buffers = w->plan->buffers->len;
  g_autofree guint *homes = g_new (guint, n_buffers);
  g_autofree gsize *starts = g_new0 (gsize, n_buffers);
  guint n_blocks = fk_plan_share_scratch (w->plan, homes, starts);

  for (guint i = 0; i < n_blocks; i++) {
    gsize block_bytes = starts[i];
    starts[i] = w->bytes;
    w->bytes += block_bytes;
  }
  for (guint b = 0; b < n_buffers; b++) {
    w->offsets[b] = homes[b] < n_blocks ? starts[homes[b]] : w->bytes;
    w->bytes += fk_export_measure_table (w->plan, b);
  }
}

static void put_state (const Writer *w)
{
  g_string_append_printf (w->out,
      "\nstruct $_state {\n"
      "  char *memory;\n"
      "  int was_captured; /* A graph may change the tables at any time. */\n"
      "  int has_tables;   /* For these words. */\n"
      "  float words[%d];\n"
      "};\n"
      "\nvoid $_free ($_state *state)\n"
      "{\n"
      "  if (state)\n"
      "    FK_RELEASE (state->memory);\n"
      "  free (state);\n"
      "}\n"
      "\nint $_new ($_state **state)\n"
      "{\n"
      "  $_state *made = ($_state *) calloc (1, sizeof *made);\n"
      "  int status = made ? 0 : FK_NO_MEMORY;\n\n",
      FK_MAX_VALUES);
  g_string_append_printf (w->out,
      "  status = status ? status : FK_ALLOCATE (made->memory, %" G_GSIZE_FORMAT ");\n",
      MAX (w->bytes, 1));
  for (guint b = 0; b < w->plan->buffers->len; b++) {
    if (fk_export_measure_table (w->plan, b) > 0) {
      g_string_append_printf (w->out,
          "  status = status ? status : FK_LOAD (made->memory + %" G_GSIZE_FORMAT
          ", $_table_%u);\n",
          w->offsets[b], b);
    }
  }
  g_string_append (w->out,
      "  status = status ? status : FK_FINISH_LOADS ();\n"
      "  if (status)\n"
      "    $_free (made);\n"
      "  *state = status ? NULL : made;\n"
      "  return status;\n"
      "}\n");
}

static void put_frame_checks (const Writer *w)
{
  guint n_inputs = w->plan->n_inputs;

  for (guint b = 0; b < fk_plan_count_frames (w->plan); b++) {
    const FkBuffer *buffer = fk_plan_get_buffer (w->plan, b);
    for (guint p = 0; p < buffer->n_planes; p++) {
      g_string_append_printf (w->out,
          " ||\n      !fk_take_plane (planes[%u], &%s[%u], %u, %" G_GSIZE_FORMAT
          ", %" G_GSIZE_FORMAT ", %u)",
          b, b < n_inputs ? "inputs" : "outputs", b < n_inputs ? b : b - n_inputs, p,
          buffer->planes[p].row_bytes, buffer->planes[p].rows,
          w->is_gpu ? fk_export_find_alignment (w->plan, b, p) : 1);
    }
  }
}

static void put_value_checks (const Writer *w)
{
  const GArray *lives = w->plan->controls->lives;

  if (lives->len > 0)
    g_string_append (w->out, " ||\n      !values");
  for (guint i = 0; i < lives->len; i++) {
    const FkLive *live = &g_array_index (lives, FkLive, i);
    for (guint c = 0; c < live->width; c++) {
      g_string_append_printf (w->out, " ||\n      !fk_take_value (state, %u, values->live_%s",
          live->first_word + c, live->name);
      if (fk_export_count_numbers (w->plan, live->name) > 1)
        g_string_append_printf (w->out, "[%u]", c);
      g_string_append_c (w->out, ')');
    }
  }
}

static gboolean has_clock_terms (const FkPlan *plan)
{
  return plan->controls->n_clock_terms > 0 && fk_passes_read_values (plan->passes);
}

static void put_values (const Writer *w)
{
  if (!fk_passes_read_values (w->plan->passes)) {
    g_string_append (w->out, "  (void) values;\n");
    return;
  }
  g_string_append_printf (w->out,
      "  state->words[%d] = values ? (float) values->frame_number : 0;\n"
      "  state->words[%d] = values ? (float) values->time_seconds : 0;\n",
      FK_WORD_FRAME_NUMBER, FK_WORD_TIME);
  if (has_clock_terms (w->plan)) {
    g_string_append (w->out,
        "  fk_set_clock (state->words, values ? (double) values->frame_number : 0,\n"
        "      values ? values->time_seconds : 0);\n");
  }
  g_string_append (w->out, "  memcpy (args.values, state->words, sizeof args.values);\n");
}

static void put_slot (const Writer *w, const FkPass *pass, guint s, const char *indent)
{
  guint b = pass->slots[s].buffer, p = pass->slots[s].plane;

  if (fk_plan_get_buffer (w->plan, b)->role == FK_BUFFER_TILE)
    return;
  g_string_append_printf (w->out, "%sfk_bind (&args, %u, ", indent, s);
  if (b < fk_plan_count_frames (w->plan)) {
    g_string_append_printf (w->out, "planes[%u][%u].data, planes[%u][%u].stride", b, p, b, p);
  } else {
    gsize stride_bytes;
    gsize offset = fk_buffer_find_plane (fk_plan_get_buffer (w->plan, b), p, &stride_bytes);
    g_string_append_printf (w->out, "state->memory + %" G_GSIZE_FORMAT ", %" G_GSIZE_FORMAT,
        w->offsets[b] + offset, stride_bytes);
  }
  g_string_append_printf (w->out, ", %u);\n", w->is_gpu ? MAX (pass->fast.alignment[s], 1u) : 1);
}

static void put_pass (const Writer *w, const FkPass *pass, const char *indent)
{
  g_string_append_printf (w->out, "%sargs.aligned = %d;\n", indent, fk_pass_has_fast_body (pass));
  for (guint s = 0; s < pass->n_slots; s++)
    put_slot (w, pass, s, indent);
  if (!w->is_gpu) {
    g_string_append_printf (w->out, "%s$_pass_%u (&args);\n", indent, pass->kernel);
    return;
  }
  g_string_append_printf (w->out,
      "%sstatus = status ? status : fk_launch ($_pass_%u, dim3 (args.aligned ? %u : %u, %u),\n"
      "%s    dim3 (%u, %u), &args, stream);\n",
      indent, pass->kernel, fk_pass_count_thread_blocks (pass, TRUE),
      fk_pass_count_thread_blocks (pass, FALSE), pass->items, indent, pass->threads_x,
      pass->threads_y);
}

static void put_passes (const Writer *w)
{
  const FkPlan *plan = w->plan;
  guint n_setup = plan->setup_uses_clock ? 0 : plan->n_setup_passes;

  if (n_setup > 0) {
    if (w->is_gpu) {
      g_string_append (w->out,
          "\n  @StreamCaptureStatus capture = @StreamCaptureStatusNone;\n"
          "  status = @StreamIsCapturing ((@Stream_t) stream, &capture);\n"
          "  state->was_captured |= capture != @StreamCaptureStatusNone;");
    }
    g_string_append (w->out, "\n  if (!state->has_tables || state->was_captured) {\n");
    for (guint i = 0; i < n_setup; i++)
      put_pass (w, plan->passes->pdata[i], "    ");
    g_string_append (w->out, "    state->has_tables = status == 0;\n  }\n");
  }
  for (guint i = n_setup; i < plan->passes->len; i++) {
    g_string_append_c (w->out, '\n');
    put_pass (w, plan->passes->pdata[i], "  ");
  }
}

static void put_run (const Writer *w)
{
  g_string_append_printf (w->out,
      "\nint $_run ($_state *state, const $_frame *inputs, const $_frame *outputs,\n"
      "    const $_values *values, void *stream)\n"
      "{\n"
      "  fk_plane planes[%u][4];\n"
      "  struct FkArguments args;\n"
      "  int status = 0;\n"
      "\n"
      "  if (!state || !inputs || !outputs%s",
      fk_plan_count_frames (w->plan), w->is_gpu ? "" : " || stream");
  put_frame_checks (w);
  put_value_checks (w);
  g_string_append (w->out, ")\n    return FK_INVALID;\n\n  memset (&args, 0, sizeof args);\n");
  put_values (w);
  put_passes (w);
  g_string_append (w->out, "  return status;\n}\n");
}

char *fk_export_print_launcher (const FkPlan *plan, FkNotation notation, const char *name)
{
  g_autofree gsize *offsets = g_new (gsize, plan->buffers->len);
  GString *text = g_string_new (NULL);
  Writer w = { text, plan, notation != FK_NOTATION_C, offsets };

  g_string_append (text, w.is_gpu ? gpu_macros : cpu_macros);
  g_string_append (text, plane_helpers);
  place_buffers (&w);
  put_state (&w);
  if (plan->controls->lives->len > 0)
    g_string_append (text, value_helper);
  if (has_clock_terms (plan))
    fk_export_put_clock (text, plan->controls->clock_terms, plan->controls->n_clock_terms);
  put_run (&w);
  g_string_replace (text, API_MARK, notation == FK_NOTATION_CUDA ? "cuda" : "hip", 0);
  g_string_replace (text, FK_NAME_MARK, name, 0);
  return g_string_free (text, FALSE);
}
