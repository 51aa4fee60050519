/* Writes tables and manifests as the globals of emitted code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/data.h"

#include <string.h>

#include "export/manifest.h"
#include "plan/placement.h"

#define MAX_TABLE_MIB 64
#define WORDS_PER_LINE 8

gsize fk_export_measure_table (const FkPlan *plan, guint index)
{
  const FkBuffer *buffer = fk_plan_get_buffer (plan, index);
  gboolean is_table = buffer->role == FK_BUFFER_TABLE || buffer->role == FK_BUFFER_FEED;
  return is_table ? fk_buffer_lay_out (buffer, NULL, NULL) : 0;
}

/* Where no regions come from outside, a feed keeps the content that it was planned with. */
static guint32 *copy_words (const FkBuffer *buffer, gsize bytes)
{
  guint32 *words = g_malloc0 (bytes);

  if (buffer->feed)
    memcpy (words, buffer->feed->content->data, buffer->feed->content->len);
  else
    memcpy (words, g_bytes_get_data (buffer->content, NULL), g_bytes_get_size (buffer->content));
  return words;
}

static void put_table (
    GString *out, const FkPlan *plan, guint index, FkNotation notation, const char *name)
{
  static const char *const openings[] = {
    [FK_NOTATION_C] = "static const unsigned",
    [FK_NOTATION_CUDA] = "extern \"C\" {\n__device__ __attribute__ ((aligned (128))) unsigned",
    [FK_NOTATION_HIP] = "__device__ unsigned",
    [FK_NOTATION_PTX] = ".visible .global .align 128 .b32",
  };
  gsize bytes = fk_export_measure_table (plan, index), count = bytes / sizeof (guint32);
  g_autofree guint32 *words = copy_words (fk_plan_get_buffer (plan, index), bytes);

  g_string_append_printf (
      out, "\n%s %s_table_%u[%" G_GSIZE_FORMAT "] = {", openings[notation], name, index, count);
  for (gsize i = 0; i < count; i++) {
    g_string_append_printf (
        out, "%s%s0x%08x", i ? "," : "", i % WORDS_PER_LINE ? " " : "\n  ", words[i]);
  }
  g_string_append (out, notation == FK_NOTATION_CUDA ? "\n};\n}\n" : "\n};\n");
}

gboolean fk_export_put_tables (
    GString *out, const FkPlan *plan, FkNotation notation, const char *name, GError **error)
{
  gsize bytes = 0;

  for (guint i = 0; i < plan->buffers->len; i++)
    bytes += fk_export_measure_table (plan, i);
  if (bytes > MAX_TABLE_MIB << 20) {
    g_set_error (error, FK_ERROR, FK_ERROR_LIMIT,
        "the chain's tables take %" G_GSIZE_FORMAT " bytes, past the limit of %d MiB for emitted "
        "code; use smaller files in it, or give a picture as another input",
        bytes, MAX_TABLE_MIB);
    return FALSE;
  }
  for (guint i = 0; i < plan->buffers->len; i++) {
    if (fk_export_measure_table (plan, i) > 0)
      put_table (out, plan, i, notation, name);
  }
  return TRUE;
}

/* PTX has no strings. */
static void put_ptx_manifest (GString *out, char **lines, gsize bytes)
{
  g_string_append_printf (out,
      "\n// What makes this a kernel file. The comments only show what the bytes say.\n"
      ".visible .global .align 4 .u32 " FK_VERSION_GLOBAL " = 1;\n"
      ".visible .global .align 1 .b8 " FK_MANIFEST_GLOBAL "[%" G_GSIZE_FORMAT "] = {\n",
      bytes);
  for (char **line = lines; **line; line++) {
    g_string_append_printf (out, "  // %s\n  ", *line);
    for (const char *c = *line; *c; c++)
      g_string_append_printf (out, "%d,", *c);
    g_string_append_printf (out, "%d,\n", '\n');
  }
  g_string_append (out, "  0\n};\n");
}

static void put_cuda_manifest (GString *out, char **lines)
{
  g_string_append (out,
      "\n/* What makes this a kernel file: what it is for, and how it is launched. */\n"
      "extern \"C\" {\n"
      "__device__ unsigned " FK_VERSION_GLOBAL " = 1;\n"
      "__device__ char " FK_MANIFEST_GLOBAL "[] =");
  for (char **line = lines; **line; line++)
    g_string_append_printf (out, "\n  \"%s\\n\"", *line);
  g_string_append (out, ";\n}\n");
}

/* Its only words of the user's are live names, which the parser holds to be identifiers. Formulas
 * are printed from their trees. */
void fk_export_put_manifest (
    GString *out, const FkPlan *plan, FkNotation notation, const char *name)
{
  g_autofree char *text = fk_manifest_print (plan, name);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);

  if (notation == FK_NOTATION_PTX)
    put_ptx_manifest (out, lines, strlen (text) + 1);
  else
    put_cuda_manifest (out, lines);
}
