/* A chain with the shape of its input, and how its frames lie in memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "job.h"

#include "files.h"
#include "ir/integers.h"

#define PLANE_ALIGNMENT 256
#define MAX_PADDING 4096
#define LIVE_VALUE 0.75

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

static void clear_region (gpointer region)
{
  g_free ((gpointer) ((FkRegion *) region)->detail);
}

/* Returns: (nullable): an angle, or x and y of key points, as one block */
static FkRegionDetail *parse_detail (char **words)
{
  guint count = g_strv_length (words);
  if (count == 0)
    return NULL;

  FkRegionDetail *detail = g_malloc (sizeof *detail + count * sizeof (double));
  double *numbers = (double *) (detail + 1);
  for (guint i = 0; i < count; i++)
    numbers[i] = g_ascii_strtod (words[i], NULL);
  *detail = (FkRegionDetail){ numbers, count / 2, count == 1 ? numbers[0] : 0 };
  return detail;
}

GArray *parse_regions (const char *text, GError **error)
{
  g_autoptr (GArray) regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
  g_auto (GStrv) list = g_strsplit (text, ";", -1);

  g_array_set_clear_func (regions, clear_region);
  for (char **one = list; *one; one++) {
    g_auto (GStrv) words = g_strsplit (*one, ",", -1);
    gint64 n[4];
    for (guint i = 0; i < 4; i++) {
      if (g_strv_length (words) < 4 ||
          !g_ascii_string_to_signed (words[i], 10, G_MININT64, G_MAXINT64, &n[i], NULL)) {
        g_set_error (
            error, FK_ERROR, FK_ERROR_ARGUMENT, "\"%s\" is no region; write X,Y,W,H", *one);
        return NULL;
      }
    }
    const FkRegion region = { n[0], n[1], n[2], n[3], .detail = parse_detail (words + 4) };
    g_array_append_val (regions, region);
  }
  return g_steal_pointer (&regions);
}

static gboolean parse_input (const char *text, Job *job, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text, "+", 2);
  guint64 padding = 0;
  if (!parts[0] ||
      (parts[1] && !g_ascii_string_to_unsigned (parts[1], 10, 0, MAX_PADDING, &padding, NULL))) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "\"%s\" is no input; write FORMAT:WxH[,TAG]...[+PADDING]", text);
    return FALSE;
  }
  job->padding = padding;
  return fk_shape_parse (parts[0], &job->input, error);
}

Job *job_new (const char *chain, const char *input, const JobOptions *options, GError **error)
{
  g_autoptr (Job) job = g_new0 (Job, 1);
  job->name = g_strconcat (input, " ", chain, NULL);
  job->text = files_fill_in (chain);
  job->pitch = MAX (options->pitch, 1);
  job->read_share = 1;
  job->options = options;
  g_autoptr (FkChain) whole = fk_chain_new (job->text, error);
  if (!whole || !parse_input (input, job, error) ||
      (options->output && !fk_shape_parse (options->output, &job->constraint, error))) {
    g_prefix_error (error, "%s: ", job->name);
    return NULL;
  }
  job->chain = fk_chain_keep_taps (whole, (const char *[]){ NULL });
  return g_steal_pointer (&job);
}

void job_free (Job *job)
{
  g_clear_pointer (&job->chain, fk_chain_unref);
  g_free (job->name);
  g_free (job->text);
  g_free (job);
}

guint job_give_regions (const Job *job, FkKernel *kernel)
{
  const GArray *regions = job->options->regions;
  return fk_kernel_set_regions (kernel, (const FkRegion *) (gpointer) regions->data, regions->len);
}

static gboolean give_values (const Job *job, FkKernel *kernel, GError **error)
{
  g_autoptr (FkParams) params = fk_params_new ();
  for (const char *const *name = fk_chain_get_live_names (job->chain); *name; name++)
    fk_params_set (params, *name, &(double){ LIVE_VALUE }, 1);
  if (!fk_kernel_set_params (kernel, params, error))
    return FALSE;
  if (!fk_chain_get_traits (job->chain, 0)->uses_regions ||
      (job_give_regions (job, kernel) == 1 && fk_kernel_will_write (kernel, 0)))
    return TRUE;
  g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
      "the regions do not make one batch; give --regions with at least one, and at most max=");
  return FALSE;
}

FkKernel *job_compile (const Job *job, FkDevice *device, const FkSchedule *schedule, GError **error)
{
  g_autoptr (FkKernel) kernel = schedule
      ? fk_kernel_new_scheduled (
            job->chain, device, &job->input, 1, &job->constraint, 1, schedule, error)
      : fk_kernel_new (job->chain, device, &job->input, 1, &job->constraint, 1, error);
  return kernel && give_values (job, kernel, error) ? g_steal_pointer (&kernel) : NULL;
}

gsize job_place (const Job *job, const FkShape *shape, guint8 *block, FkFrame *frame)
{
  FkPlaneSize planes[FK_MAX_PLANES];
  guint n_planes = fk_shape_get_planes (shape, planes);
  gint64 pitch = job->pitch;
  gsize end = 0;

  for (guint p = 0; p < n_planes; p++) {
    gsize stride = planes[p].row_bytes;
    if (shape->layout == FK_LAYOUT_VIDEO)
      stride = fk_ceil_div ((gint64) stride, pitch) * pitch + job->padding;
    if (frame) {
      frame->data[p] = block + end;
      frame->stride_bytes[p] = stride;
    }
    end += fk_ceil_div ((gint64) (stride * planes[p].rows), PLANE_ALIGNMENT) * PLANE_ALIGNMENT;
  }
  return end;
}
