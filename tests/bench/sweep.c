/* Lists of jobs: the sweep over all formats and ops, and those in a file.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sweep.h"

#include <string.h>

/* The example's small tiles would be too many for a batch. */
#define LARGE_TILES "tiles:256x256,overlap=8|write:chw"

static const char *const hubs[] = { "RGBA", "NV12" };
static const char *const turned_formats[] = { "RGBA", "RGB", "NV12", "I420", "GRAY8", "P010_10LE" };
static const char *const turns[] = { "flip:h", "flip:v", "flip:hv", "transpose", "rotate:90",
  "rotate:270" };

/* The first is the one to compare the others with. */
static const char *const awkward_sizes[] = { "1920x1080", "1918x1078", "854x480", "1920x1080+4",
  "1920x1080+1" };
static const char *const awkward_jobs[][2] = { { "NV12", "write:RGBA" }, { "RGBA", "write:NV12" },
  { "I420", "write:RGB" }, { "RGB", "write:I420" }, { "YUY2", "write:NV12" }, { "RGBA", "mul:2" },
  { "RGBA", "blur:5" }, { "NV12", "flip:h" }, { "RGB", "rotate:90" }, { "NV12", "resize:1280x720" },
  { "NV12", "letterbox:640x640|div:255|write:chw" } };

static void add_line (
    GPtrArray *lines, const char *group, const char *format, const char *size, const char *chain)
{
  char *line = g_strdup_printf ("%s %s:%s %s", group, format, size, chain);
  if (g_ptr_array_find_with_equal_func (lines, line, g_str_equal, NULL))
    g_free (line);
  else
    g_ptr_array_add (lines, line);
}

static void add_conversion (GPtrArray *lines, const char *from, const char *to, const char *size)
{
  g_autofree char *chain = g_strconcat ("write:", to, NULL);
  if (!g_str_equal (from, to) && fk_format_get_model (fk_format_find (to)) != FK_MODEL_BAYER)
    add_line (lines, "format", from, size, chain);
}

/* Returns: "GROUP INPUT CHAIN" for each job */
static GPtrArray *list_sweep (const char *size)
{
  GPtrArray *lines = g_ptr_array_new_with_free_func (g_free);
  for (guint f = 0; f < G_N_ELEMENTS (turned_formats); f++) {
    for (guint t = 0; t < G_N_ELEMENTS (turns); t++)
      add_line (lines, "turn", turned_formats[f], size, turns[t]);
  }
  for (guint f = 0; fk_format_get (f); f++) {
    for (guint h = 0; h < G_N_ELEMENTS (hubs); h++) {
      add_conversion (lines, fk_format_get_name (fk_format_get (f)), hubs[h], size);
      add_conversion (lines, hubs[h], fk_format_get_name (fk_format_get (f)), size);
    }
  }
  for (guint i = 0; fk_op_get (i); i++) {
    const FkOpDescription *op = fk_op_get (i);
    const char *chain = g_str_equal (op->name, "tiles") ? LARGE_TILES : op->example;
    add_line (lines, "op", op->example_format ?: "RGBA", size, chain);
  }
  for (guint s = 0; s < G_N_ELEMENTS (awkward_sizes); s++) {
    for (guint j = 0; j < G_N_ELEMENTS (awkward_jobs); j++)
      add_line (lines, "size", awkward_jobs[j][0], awkward_sizes[s], awkward_jobs[j][1]);
  }
  return lines;
}

static gboolean add_job (
    GPtrArray *jobs, const char *line, const JobOptions *options, GError **error)
{
  char *rest;
  double target = g_ascii_strtod (line, &rest);
  g_auto (GStrv) words = g_strsplit_set (rest + strspn (rest, " \t"), " \t", 2);
  Job *job = words[0] && words[1] ? job_new (words[1], words[0], options, error)
                                  : job_new ("", line, options, error);
  if (!job)
    return FALSE;
  job->target = target;
  g_ptr_array_add (jobs, job);
  return TRUE;
}

gboolean sweep_add_jobs (GPtrArray *jobs, const char *filter, const char *size,
    const JobOptions *options, GError **error)
{
  g_autoptr (GRegex) regex = g_regex_new (filter, 0, 0, error);
  g_autoptr (GPtrArray) lines = list_sweep (size);
  for (guint i = 0; regex && i < lines->len; i++) {
    const char *line = lines->pdata[i];
    if (g_regex_match (regex, line, 0, NULL) &&
        !add_job (jobs, strchr (line, ' ') + 1, options, error))
      return FALSE;
  }
  return regex != NULL;
}

gboolean sweep_read_jobs (
    GPtrArray *jobs, const char *path, const JobOptions *options, GError **error)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents (path, &text, NULL, error))
    return FALSE;
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  for (char **line = lines; *line; line++) {
    if (*g_strstrip (*line) && **line != '#' && !add_job (jobs, *line, options, error))
      return FALSE;
  }
  return TRUE;
}
