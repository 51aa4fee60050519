/* A chain with an input, and the bytes that the CPU makes of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "job.h"

#include <string.h>

gboolean parse_size (const char *text, guint *width, guint *height, GError **error)
{
  g_auto (GStrv) sides = g_strsplit (text, "x", 2);
  guint64 w, h;
  if (g_strv_length (sides) != 2 ||
      !g_ascii_string_to_unsigned (sides[0], 10, 1, FK_MAX_SIDE, &w, NULL) ||
      !g_ascii_string_to_unsigned (sides[1], 10, 1, FK_MAX_SIDE, &h, NULL)) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT, "\"%s\" is no size; write WxH", text);
    return FALSE;
  }
  *width = w;
  *height = h;
  return TRUE;
}

GArray *parse_regions (const char *text, GError **error)
{
  g_autoptr (GArray) regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
  g_auto (GStrv) list = g_strsplit (text ? text : "", ";", -1);

  for (char **one = list; *one; one++) {
    g_auto (GStrv) words = g_strsplit (*one, ",", -1);
    gint64 n[4];
    for (guint i = 0; i < 4; i++) {
      if (g_strv_length (words) != 4 ||
          !g_ascii_string_to_signed (words[i], 10, G_MININT64, G_MAXINT64, &n[i], NULL)) {
        g_set_error (
            error, FK_ERROR, FK_ERROR_ARGUMENT, "\"%s\" is no region; write X,Y,W,H", *one);
        return NULL;
      }
    }
    const FkRegion region = { n[0], n[1], n[2], n[3] };
    g_array_append_val (regions, region);
  }
  return g_steal_pointer (&regions);
}

gboolean job_prepare (const Job *job, FkKernel *kernel, GError **error)
{
  const FkRegion *regions = (const FkRegion *) (gpointer) job->regions->data;

  if (fk_kernel_set_regions (kernel, regions, job->regions->len) == 1 &&
      fk_kernel_will_write (kernel, 0))
    return TRUE;
  g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
      "the regions do not make one batch; give --regions with at least one, and at most max=");
  return FALSE;
}

static gboolean parse_format (const char *name, FkShape *shape, GError **error)
{
  shape->format = fk_format_find (name);
  if (!shape->format)
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT, "\"%s\" is no video format", name);
  return shape->format != NULL;
}

static gboolean parse_input (const char *text, FkShape *shape, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text, ":", 2);
  if (g_strv_length (parts) != 2) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT, "\"%s\" is no input; write FORMAT:WxH", text);
    return FALSE;
  }
  return parse_format (parts[0], shape, error) &&
      parse_size (parts[1], &shape->width, &shape->height, error);
}

static gboolean load_pixels (Frame *frame, const char *path, GError **error)
{
  g_autofree char *pixels = NULL;
  gsize bytes;
  if (!g_file_get_contents (path, &pixels, &bytes, error))
    return FALSE;
  if (bytes != fk_shape_get_bytes (&frame->shape)) {
    g_set_error (error, FK_ERROR, FK_ERROR_FILE, "%s is not one tightly packed frame", path);
    return FALSE;
  }

  const char *at = pixels;
  for (guint p = 0; p < frame->n_planes; p++) {
    for (gsize y = 0; y < frame->planes[p].rows; y++, at += frame->planes[p].row_bytes)
      memcpy (frame_get_row (frame, p, y), at, frame->planes[p].row_bytes);
  }
  return TRUE;
}

static gboolean compute_expected (Job *job, guint pitch, GError **error)
{
  g_autoptr (FkDevice) cpu =
      fk_device_new (&(FkDeviceOptions){ .backend = "cpu-portable", .cache_dir = "" }, error);
  g_autoptr (FkKernel) kernel =
      cpu ? fk_kernel_new (job->chain, cpu, &job->input->shape, 1, &job->wish, 1, error) : NULL;
  if (!kernel || !job_prepare (job, kernel, error))
    return FALSE;

  const FkShape *shape = &fk_kernel_get_result (kernel, 0)->shape;
  Placement placement = { .multiple = shape->layout == FK_LAYOUT_VIDEO ? pitch : 1 };
  job->blank = frame_new (shape, placement);
  job->expected = frame_new (shape, placement);
  return fk_kernel_run (kernel, &job->input->frame, &job->expected->frame, NULL, error);
}

Job *job_new (const char *chain, const char *input, const char *output_format, const char *pixels,
    guint pitch, const GArray *regions, GError **error)
{
  g_autoptr (Job) job = g_new0 (Job, 1);
  FkShape shape = { 0 };
  job->text = chain;
  job->regions = regions;
  job->chain = fk_chain_new (chain, error);
  if (!job->chain || !parse_input (input, &shape, error) ||
      (output_format && !parse_format (output_format, &job->wish, error)))
    return NULL;

  job->input = frame_new (&shape, (Placement){ .multiple = pitch });
  if (!pixels)
    frame_randomise (job->input, g_random_int ());
  else if (!load_pixels (job->input, pixels, error))
    return NULL;
  return compute_expected (job, pitch, error) ? g_steal_pointer (&job) : NULL;
}

void job_free (Job *job)
{
  g_clear_pointer (&job->chain, fk_chain_unref);
  g_clear_pointer (&job->input, frame_free);
  g_clear_pointer (&job->blank, frame_free);
  g_clear_pointer (&job->expected, frame_free);
  g_free (job);
}

gboolean job_save (const Job *job, const char *path, GError **error)
{
  const Frame *frame = job->expected;
  g_autoptr (GString) pixels = g_string_new (NULL);
  for (guint p = 0; p < frame->n_planes; p++) {
    for (gsize y = 0; y < frame->planes[p].rows; y++)
      g_string_append_len (
          pixels, (char *) frame_get_row (frame, p, y), frame->planes[p].row_bytes);
  }
  return g_file_set_contents (path, pixels->str, pixels->len, error);
}
