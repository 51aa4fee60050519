/* fkc run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "frames.h"
#include "outputs.h"
#include "progress.h"

static char *backend, **region_texts;
static int gpu_index, n_threads;
static double frame_rate = 30;
static gboolean is_quiet;

typedef struct {
  FkKernel *kernel;
  GArray *regions;
  GPtrArray *files; /* FkcFrames: the inputs, then the outputs. */
  guint n_inputs;
} Job;

static FkcFrames *get_file (const Job *job, guint index)
{
  return job->files->pdata[index];
}

static gboolean read_region (const char *text, FkRegion *region)
{
  g_auto (GStrv) parts = g_strsplit (text, ",", 5);
  gint64 *numbers[] = { &region->x, &region->y, &region->width, &region->height };

  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
    if (!parts[i] ||
        !g_ascii_string_to_signed (parts[i], 10, G_MININT32, G_MAXINT32, numbers[i], NULL))
      return FALSE;
  region->label = g_intern_string (parts[4]);
  return TRUE;
}

static gboolean read_options (GArray *regions, GError **error)
{
  for (char **text = region_texts; text && *text; text++) {
    FkRegion region = { 0 };
    if (!read_region (*text, &region))
      return fkc_misuse (error, "--region %s is not X,Y,W,H in whole numbers", *text);
    g_array_append_val (regions, region);
  }
  if (gpu_index < 0 || n_threads < 0)
    return fkc_misuse (error, "--gpu and --threads cannot be negative");
  return (frame_rate > 0 && isfinite (frame_rate)) ||
      fkc_misuse (error, "--fps must be above zero");
}

static gboolean check_paths (const FkcRequest *request, char **paths, GError **error)
{
  guint n_standard[2] = { 0 };

  if (g_strv_length (paths) != request->n_inputs + request->n_outputs)
    return fkc_misuse (error,
        "there are %u files, but the chain has %u input%s and %u output%s; give a file for each",
        g_strv_length (paths), request->n_inputs, request->n_inputs > 1 ? "s" : "",
        request->n_outputs, request->n_outputs > 1 ? "s" : "");
  for (guint i = 0; paths[i]; i++)
    if (g_str_equal (paths[i], "-") && ++n_standard[i < request->n_inputs] > 1)
      return fkc_misuse (error, "\"-\" can stand for only one input and one output");
  return TRUE;
}

/* General code is in the disk cache for files of any size, and a long one gets its own meanwhile.
 */
static FkKernel *compile (const FkcRequest *request, FkDevice *device, GError **error)
{
  g_autoptr (FkProgram) program = fk_program_new (request->chain, device);
  g_autoptr (FkKernel) kernel = fk_program_get_kernel (program, FK_TIER_GENERAL, request->inputs,
      request->n_inputs, request->outputs, request->n_outputs, error);
  if (!kernel || !fk_kernel_set_params (kernel, request->params, error))
    return NULL;

  fkc_warn (fk_kernel_get_warnings (kernel));
  for (guint i = 0; !region_texts && i < request->n_outputs; i++) {
    if (fk_chain_get_traits (request->chain, i)->uses_regions) {
      fkc_warn ((const char *[]){ "the chain takes regions, but has none; give --region", NULL });
      break;
    }
  }
  return g_steal_pointer (&kernel);
}

/* The check comes again after each file, since two outputs may name one that did not exist. */
static gboolean open_files (
    Job *job, const FkcRequest *request, FkDevice *device, char **paths, GError **error)
{
  const char *inputs[FK_MAX_INPUTS + 1] = { NULL };

  for (guint i = 0; i < job->n_inputs; i++)
    inputs[i] = paths[i];
  for (guint i = 0; paths[i]; i++) {
    if (!fkc_outputs_check (request, inputs, (const char *const *) paths + job->n_inputs, error))
      return FALSE;
    FkcFrames *file = i < job->n_inputs
        ? fkc_frames_open (paths[i], &request->inputs[i], device, error)
        : fkc_frames_create (paths[i],
              &fk_kernel_get_result (job->kernel, i - job->n_inputs)->shape, device, error);
    if (!file)
      return FALSE;
    g_ptr_array_add (job->files, file);
  }
  return TRUE;
}

static gboolean read_inputs (const Job *job, gboolean *have_ended, GError **error)
{
  for (guint i = 0; i < job->n_inputs; i++) {
    gboolean has_ended;
    if (!fkc_frames_read (get_file (job, i), &has_ended, error))
      return FALSE;
    if (i > 0 && has_ended != *have_ended) {
      const FkcFrames *shorter = get_file (job, has_ended ? i : 0);
      return fkc_fail (error, FK_ERROR_FILE,
          "%s ends after frame %" G_GUINT64_FORMAT ", but %s goes on; give all as many frames",
          shorter->name, shorter->count, get_file (job, has_ended ? 0 : i)->name);
    }
    *have_ended = has_ended;
  }
  return TRUE;
}

static gboolean print_measures (const Job *job, guint64 frame_number, GError **error)
{
  FkMeasures *measures = fk_kernel_get_measures (job->kernel);
  guint count = 0;
  const FkMeasurement *found = measures ? fk_measures_read (measures, &count, error) : NULL;

  for (guint i = 0; found && i < count; i++) {
    g_printerr ("frame %" G_GUINT64_FORMAT ", item %u: %s=%.9g\n", frame_number, found[i].item,
        found[i].name, found[i].value);
  }
  return found || !measures;
}

static gboolean run_once (const Job *job, const FkRunOptions *options, GError **error)
{
  FkFrame frames[FK_MAX_INPUTS + FK_MAX_OUTPUTS] = { 0 };
  gboolean is_written[G_N_ELEMENTS (frames)];
  guint count = job->files->len;

  for (guint i = 0; i < count; i++) {
    frames[i] = get_file (job, i)->frame;
    is_written[i] = i >= job->n_inputs && fk_kernel_will_write (job->kernel, i - job->n_inputs);
  }
  if (!fk_kernel_run (job->kernel, frames, frames + job->n_inputs, options, error))
    return FALSE;
  for (guint i = 0; i < count; i++)
    if (is_written[i] && !fkc_frames_write (get_file (job, i), error))
      return FALSE;
  return print_measures (job, options->frame_number, error);
}

static gboolean run_frames (const Job *job, FkcProgress *progress, GError **error)
{
  gboolean have_ended = FALSE;

  for (guint64 n = 0; read_inputs (job, &have_ended, error); n++) {
    const FkRunOptions options = { .frame_number = n, .time_seconds = (double) n / frame_rate };
    if (have_ended)
      return !fk_kernel_drain (job->kernel) || run_once (job, &options, error);

    guint n_runs = fk_kernel_set_regions (
        job->kernel, (const FkRegion *) (gpointer) job->regions->data, job->regions->len);
    if (!fk_kernel_check_regions (job->kernel, error))
      return FALSE;
    for (guint i = 0; i < n_runs; i++)
      if (!run_once (job, &options, error))
        return FALSE;
    if (!is_quiet)
      fkc_progress_count_frame (progress);
  }
  return FALSE;
}

/* The outputs are kept all together, or not at all. */
static gboolean run_job (const Job *job, GError **error)
{
  FkcProgress progress = fkc_progress_start (get_file (job, 0)->total);
  gboolean is_well = run_frames (job, &progress, error);

  fkc_progress_end (&progress);
  for (guint i = job->n_inputs; is_well && i < job->files->len; i++)
    is_well = fkc_frames_finish (get_file (job, i), error);
  if (is_well)
    fkc_outputs_keep ();
  return is_well;
}

static gboolean run (char **words, GError **error)
{
  g_autoptr (GArray) regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
  g_autoptr (FkcRequest) request =
      read_options (regions, error) ? fkc_request_new (words[0], error) : NULL;
  if (!request || !check_paths (request, words + 1, error))
    return FALSE;

  const FkDeviceOptions options = { backend, (guint) gpu_index, .n_threads = (guint) n_threads };
  g_autoptr (FkDevice) device = fk_device_new (&options, error);
  g_autoptr (FkKernel) kernel = device ? compile (request, device, error) : NULL;
  g_autoptr (GPtrArray) files = g_ptr_array_new_with_free_func ((GDestroyNotify) fkc_frames_free);
  Job job = { kernel, regions, files, request->n_inputs };
  return kernel && open_files (&job, request, device, words + 1, error) && run_job (&job, error);
}

static const GOptionEntry entries[] = {
  { "backend", 'b', 0, G_OPTION_ARG_STRING, &backend,
      "One that \"fkc backends\" lists, cpu, or auto (the default)", "NAME" },
  { "gpu", 0, 0, G_OPTION_ARG_INT, &gpu_index, "The GPU's number (0)", "N" },
  { "threads", 0, 0, G_OPTION_ARG_INT, &n_threads, "The CPU's threads (one for each core)", "N" },
  { "fps", 0, 0, G_OPTION_ARG_DOUBLE, &frame_rate, "The frame rate, for t in expressions (30)",
      "RATE" },
  { "region", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &region_texts,
      "A region of every frame, for rois, redact and draw", "X,Y,W,H[,LABEL]" },
  { "quiet", 'q', 0, G_OPTION_ARG_NONE, &is_quiet, "Show no progress" },
  { NULL },
};

const FkcCommand fkc_run = { "run", "CHAIN --in SHAPE INPUT... OUTPUT...",
  "Run a chain on raw frames or .npy files; \"-\" is standard input or output", 3, G_MAXUINT,
  { fkc_request_options, entries }, run };
