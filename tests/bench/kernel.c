/* bench-kernel: times any chain beside its floor, under any list of schedules.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdio.h>
#include <string.h>

#include "backend/pool.h"
#include "rig.h"
#include "runtime/schedule.h"

#define EXIT_MISSING 77

static struct {
  char *backend, *output_format, *load, *save, *regions;
  char *cell, *threads, *scratch, *loops, *tables;
  int n_threads, pitch;
  gint64 read_bytes;
  gboolean times_calls, times_start;
} options = { .n_threads = 1, .pitch = 1 };

static const GOptionEntry entries[] = {
  { "backend", 0, 0, G_OPTION_ARG_STRING, &options.backend, "Default: cuda", "NAME" },
  { "out", 0, 0, G_OPTION_ARG_STRING, &options.output_format, "The output's format", "FORMAT" },
  { "cell", 0, 0, G_OPTION_ARG_STRING, &options.cell, "Cells, in blocks", "auto,WxH,..." },
  { "threads", 0, 0, G_OPTION_ARG_STRING, &options.threads, "Thread blocks", "auto,WxH,..." },
  { "scratch", 0, 0, G_OPTION_ARG_STRING, &options.scratch, "Filters read scratch memory",
      "auto,never,always" },
  { "loops", 0, 0, G_OPTION_ARG_STRING, &options.loops, "Taps are loops", "auto,never,always" },
  { "tables", 0, 0, G_OPTION_ARG_STRING, &options.tables, "Weights and functions are tables",
      "auto,never,always" },
  { "n-threads", 0, 0, G_OPTION_ARG_INT, &options.n_threads, "On the CPU; default 1", "N" },
  { "pitch", 0, 0, G_OPTION_ARG_INT, &options.pitch, "Pad video rows to a multiple of N", "N" },
  { "read-bytes", 0, 0, G_OPTION_ARG_INT64, &options.read_bytes,
      "What the floor reads; default: the whole input", "N" },
  { "load", 0, 0, G_OPTION_ARG_FILENAME, &options.load, "A raw input; default: noise", "FILE" },
  { "regions", 0, 0, G_OPTION_ARG_STRING, &options.regions, "For rois and redact", "X,Y,W,H;..." },
  { "save", 0, 0, G_OPTION_ARG_FILENAME, &options.save, "Where to put the raw output", "FILE" },
  { "calls", 0, 0, G_OPTION_ARG_NONE, &options.times_calls,
      "Time plain calls on one buffer, and not a CUDA graph", NULL },
  { "start", 0, 0, G_OPTION_ARG_NONE, &options.times_start,
      "Time the way from the chain's text to its first frame", NULL },
  { 0 },
};

typedef struct {
  FkSchedule schedule;
  char label[128];
  FkKernel *kernel;
  GError *error;
} Variant;

typedef struct {
  FkDevice *device;
  const Job *job;
  GArray *variants;
} Sweep;

static gboolean parse_choice (const char *text, FkChoice *choice, GError **error)
{
  if (!g_str_equal (text, "never") && !g_str_equal (text, "always")) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT, "\"%s\" is not auto, never or always", text);
    return FALSE;
  }
  *choice = g_str_equal (text, "never") ? FK_CHOICE_NEVER : FK_CHOICE_ALWAYS;
  return TRUE;
}

static gboolean override (Variant *variant, const char *name, const char *value, GError **error)
{
  FkSchedule *schedule = &variant->schedule;
  if (g_str_equal (value, "auto"))
    return TRUE;

  g_autofree char *word = g_strdup_printf ("%s%s=%s", *variant->label ? " " : "", name, value);
  g_strlcat (variant->label, word, sizeof variant->label);
  if (g_str_equal (name, "cell"))
    return parse_size (value, &schedule->cell_width, &schedule->cell_height, error);
  if (g_str_equal (name, "threads"))
    return parse_size (value, &schedule->threads_x, &schedule->threads_y, error);
  if (g_str_equal (name, "scratch"))
    return parse_choice (value, &schedule->scratch, error);
  return parse_choice (
      value, g_str_equal (name, "loops") ? &schedule->loops : &schedule->tables, error);
}

/* Returns: (nullable): a Variant for each combination of the options' values */
static GArray *list_variants (FkTarget target, GError **error)
{
  const char *const lists[][2] = { { "cell", options.cell }, { "threads", options.threads },
    { "scratch", options.scratch }, { "loops", options.loops }, { "tables", options.tables } };
  g_autoptr (GArray) variants = g_array_new (FALSE, FALSE, sizeof (Variant));
  Variant plain = { .schedule.target = target };
  g_array_append_val (variants, plain);

  for (guint i = 0; i < G_N_ELEMENTS (lists); i++) {
    g_auto (GStrv) values = g_strsplit (lists[i][1] ? lists[i][1] : "auto", ",", -1);
    guint n_before = variants->len;
    for (guint k = 0; k < n_before; k++) {
      for (char **value = values; *value; value++) {
        Variant variant = g_array_index (variants, Variant, k);
        if (!override (&variant, lists[i][0], *value, error))
          return NULL;
        g_array_append_val (variants, variant);
      }
    }
    g_array_remove_range (variants, 0, n_before);
  }
  return g_steal_pointer (&variants);
}

static void compile_variant (gpointer data, guint part, guint n_parts, guint seat)
{
  const Sweep *sweep = data;
  Variant *variant = &g_array_index (sweep->variants, Variant, part);
  variant->kernel = fk_kernel_new_scheduled (sweep->job->chain, sweep->device,
      &sweep->job->input->shape, 1, &sweep->job->wish, 1, &variant->schedule, &variant->error);
  if (variant->kernel)
    job_prepare (sweep->job, variant->kernel, NULL);
}

static const char *get_verdict (gboolean is_right)
{
  return is_right ? "same" : "WRONG";
}

/* As an element does, since each frame brings regions of its own. */
static void run_with_regions (const Rig *rig, guint set, gpointer kernel)
{
  job_prepare (rig->job, kernel, NULL);
  rig_run_kernel (rig, set, kernel);
}

static gboolean time_variants (FkDevice *device, const Job *job, GArray *variants)
{
  fk_pool_run (
      compile_variant, &(Sweep){ device, job, variants }, variants->len, fk_pool_count_cores ());

  g_autoptr (Rig) rig = rig_new (device, job, !options.times_calls);
  gsize read_bytes = fk_shape_get_bytes (&job->input->shape);
  if (options.read_bytes > 0)
    read_bytes = MIN (read_bytes, (gsize) options.read_bytes);
  double floor = rig_time_floor (rig, read_bytes);

  gboolean all_right = TRUE;
  printf ("# %8s %10s %6s %6s %-5s  %s\n", "us", "floor", "ratio", "passes", "bytes", "schedule");
  for (guint i = 0; i < variants->len; i++) {
    Variant *variant = &g_array_index (variants, Variant, i);
    g_autoptr (FkKernel) kernel = g_steal_pointer (&variant->kernel);
    g_autoptr (GError) error = g_steal_pointer (&variant->error);
    const char *label = *variant->label ? variant->label : "auto";
    if (!kernel) {
      printf ("# %s: %s\n", label, error->message);
      all_right = FALSE;
      continue;
    }

    double time = rig_time (
        rig, options.times_calls && job->regions->len ? run_with_regions : rig_run_kernel, kernel);
    gboolean is_right = rig_check_outputs (rig);
    printf ("%10.2f %10.2f %6.2f %6u %-5s  %s\n", time, floor, time / floor,
        fk_kernel_get_n_passes (kernel), get_verdict (is_right), label);
    all_right &= is_right;
  }
  return all_right;
}

/* Returns: the microseconds from the text of a chain to its first frame */
static gint64 start_chain (const Rig *rig)
{
  g_autoptr (GError) error = NULL;
  gint64 start = g_get_monotonic_time ();
  g_autoptr (FkChain) chain = fk_chain_new (rig->job->text, &error);
  g_assert_no_error (error);
  g_autoptr (FkKernel) kernel =
      fk_kernel_new (chain, rig->device, &rig->job->input->shape, 1, &rig->job->wish, 1, &error);
  g_assert_no_error (error);
  job_prepare (rig->job, kernel, NULL);
  rig_run_kernel (rig, 0, kernel);
  rig_wait (rig);
  return g_get_monotonic_time () - start;
}

static gboolean time_start (FkDevice *device, const Job *job)
{
  g_autoptr (Rig) rig = rig_new (device, job, FALSE);
  FkStats before, after;
  fk_device_get_stats (device, &before);
  gint64 time = start_chain (rig);
  fk_device_get_stats (device, &after);

  const char *source = "process";
  if (after.compiles > before.compiles)
    source = "compiler";
  else if (after.disk_hits > before.disk_hits)
    source = "disk";
  gboolean is_right = rig_check_outputs (rig);
  printf ("%10" G_GINT64_FORMAT " us %-5s  from the %s\n", time, get_verdict (is_right), source);
  return is_right;
}

static gboolean run_jobs (FkDevice *device, char **words, GError **error)
{
  g_autoptr (GArray) variants =
      list_variants (fk_device_get_cuda_context (device) ? FK_TARGET_GPU : FK_TARGET_CPU, error);
  g_autoptr (GArray) regions = variants ? parse_regions (options.regions, error) : NULL;
  gboolean all_right = regions != NULL;

  for (; regions && *words; words += 2) {
    printf ("# %s on %s\n", words[0], words[1]);
    g_autoptr (Job) job = job_new (words[0], words[1], options.output_format, options.load,
        MAX (options.pitch, 1), regions, error);
    if (!job || (options.save && !job_save (job, options.save, error)))
      return FALSE;
    all_right &=
        options.times_start ? time_start (device, job) : time_variants (device, job, variants);
    fflush (stdout);
  }
  return all_right;
}

int main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GOptionContext) parser =
      g_option_context_new ("CHAIN FORMAT:WxH [CHAIN FORMAT:WxH]...");
  g_option_context_set_summary (parser,
      "Times each chain under every combination of the listed schedules, and compares its output "
      "with the CPU's.");
  g_option_context_add_main_entries (parser, entries, NULL);
  if (!g_option_context_parse (parser, &argc, &argv, &error) || argc < 3 || argc % 2 == 0) {
    g_printerr ("%s; see --help\n", error ? error->message : "give chains, each with an input");
    return 2;
  }

  FkDeviceOptions wanted = { .backend = options.backend ? options.backend : "cuda",
    .n_threads = MAX (options.n_threads, 0) };
  g_autoptr (FkDevice) device = fk_device_new (&wanted, &error);
  if (!device) {
    g_printerr ("%s\n", error->message);
    return EXIT_MISSING;
  }
  printf ("# %s: %s\n", fk_device_get_backend (device), fk_device_get_description (device));

  enter_device (device);
  gboolean all_right = run_jobs (device, argv + 1, &error);
  leave_device (device);
  if (error)
    g_printerr ("%s\n", error->message);
  return all_right ? 0 : 1;
}
