/* Writes the header of an emitted launcher.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/header.h"

#include "ops/live.h"
#include "plan/frames.h"

static const char frame_type[] = "\n"
                                 "typedef struct {\n"
                                 "  void *data[4];          /* Each plane's first row; NULL for "
                                 "right after the plane before. */\n"
                                 "  size_t stride_bytes[4]; /* Zero for rows without padding. */\n"
                                 "} $_frame;\n";

static const char functions[] =
    "\n"
    "/* The tables and the scratch memory. One thread uses a state at a time. */\n"
    "typedef struct $_state $_state;\n"
    "\n"
    "int $_new ($_state **state);\n"
    "void $_free ($_state *state);\n"
    "\n"
    "/* Computes the outputs, which must not overlap the inputs, and allocates nothing. The values "
    "may\n"
    " * be NULL if none is live, and must be finite. */\n"
    "int $_run ($_state *state, const $_frame *inputs, const $_frame *outputs,\n"
    "    const $_values *values, void *stream);\n"
    "\n"
    "#ifdef __cplusplus\n"
    "}\n"
    "#endif\n"
    "#endif\n";

/* A name that is used with several widths fits them all only as one number. */
guint fk_export_count_numbers (const FkPlan *plan, const char *name)
{
  const GArray *lives = plan->controls->lives;
  guint count = 0;

  for (guint i = 0; i < lives->len; i++) {
    const FkLive *live = &g_array_index (lives, FkLive, i);
    if (g_str_equal (live->name, name))
      count = count ? 1 : live->width;
  }
  return MAX (count, 1);
}

guint fk_export_find_alignment (const FkPlan *plan, guint buffer, guint plane)
{
  guint alignment = 1;

  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    for (guint s = 0; s < pass->n_slots; s++) {
      if (pass->slots[s].buffer == buffer && pass->slots[s].plane == plane)
        alignment = MAX (alignment, pass->edge.alignment[s]);
    }
  }
  return alignment;
}

static void put_contract (GString *out, FkNotation notation)
{
  const char *api = notation == FK_NOTATION_CUDA ? "cuda" : "hip";

  g_string_append (out, "/* A chain of fkfuse's ops, compiled for the frames below.\n *\n");
  if (notation == FK_NOTATION_C) {
    g_string_append (out,
        " * Functions return 0, or EINVAL or ENOMEM. A run works on the calling thread, and takes\n"
        " * NULL for its stream. */\n");
    return;
  }
  g_string_append_printf (out,
      " * Functions return 0, or a %sError_t, and use the current device. Frames lie in its "
      "memory.\n"
      " * A run queues its work on the stream, a %sStream_t, and does not wait. The runs of one\n"
      " * state share memory, so they must follow each other, as they do on one stream. */\n",
      api, api);
}

static void put_frame (GString *out, const FkPlan *plan, guint index, FkNotation notation)
{
  const FkBuffer *buffer = fk_plan_get_buffer (plan, index);
  const FkShape shape = fk_plan_get_shape (plan, index);
  g_autofree char *description = fk_plan_describe_frame (plan, index);
  g_autofree char *name = fk_plan_name_frame (plan, index);

  g_string_append_printf (out, "\n/* %s: %s", name, description);
  for (guint p = 0; p < buffer->n_planes; p++) {
    guint alignment = notation == FK_NOTATION_C ? 1 : fk_export_find_alignment (plan, index, p);
    g_string_append_printf (out,
        "\n *   plane %u: %" G_GSIZE_FORMAT " rows of %" G_GSIZE_FORMAT " bytes", p,
        buffer->planes[p].rows, buffer->planes[p].row_bytes);
    if (alignment > 1)
      g_string_append_printf (out, "; address and stride are multiples of %u", alignment);
  }
  g_strdelimit (name, " ", '_');
  g_string_append_printf (out,
      " */\n#define $_%s_width %u\n#define $_%s_height %u\n"
      "#define $_%s_bytes ((size_t) %" G_GSIZE_FORMAT ") /* Without padding. */\n",
      name, shape.width, name, shape.height, name, fk_shape_get_bytes (&shape));
}

/* The prefix keeps a live name, which is an identifier, from being a keyword or a macro. */
static void put_values (GString *out, const FkPlan *plan)
{
  g_string_append (out,
      "\ntypedef struct {\n"
      "  unsigned long long frame_number; /* The n of expressions. */\n"
      "  double time_seconds;             /* Their t. */\n");
  for (const char *const *name = fk_chain_get_live_names (plan->chain); *name; name++) {
    guint count = fk_export_count_numbers (plan, *name);
    g_string_append_printf (out, "  float live_%s", *name);
    if (count > 1)
      g_string_append_printf (out, "[%u]; /* One for each channel. */\n", count);
    else
      g_string_append (out, ";\n");
  }
  g_string_append (out, "} $_values;\n");
}

char *fk_export_print_header (const FkPlan *plan, FkNotation notation, const char *name)
{
  GString *out = g_string_new (NULL);

  put_contract (out, notation);
  g_string_append_printf (out,
      "#ifndef $_is_declared\n#define $_is_declared\n\n"
      "#include <stddef.h>\n\n"
      "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
      "#define $_n_inputs %u\n#define $_n_outputs %u\n",
      plan->n_inputs, plan->n_outputs);
  for (guint i = 0; i < fk_plan_count_frames (plan); i++)
    put_frame (out, plan, i, notation);
  g_string_append (out, frame_type);
  put_values (out, plan);
  g_string_append (out, functions);
  g_string_replace (out, FK_NAME_MARK, name, 0);
  return g_string_free (out, FALSE);
}
