/* bench-kernel: times any chains beside their floors, under any list of schedules.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <stdio.h>

#include "backend/pool.h"
#include "draw.h"
#include "files.h"
#include "floor.h"
#include "scores.h"
#include "sweep.h"
#include "variants.h"

#define EXIT_MISSING 77
#define KERNELS_PER_CORE 8 /* That are compiled before any of them is timed. */
#define DEFAULT_REGIONS "8,4,40,32;300,200,256,512"

static struct {
  JobOptions job;
  char *backend, *sweep, *size, *jobs, *load, *save, *regions;
  int n_threads, n_worst, seconds, n_drawn, seed;
  gint64 read_bytes;
  gboolean hurries, times_calls, times_start, only_lists;
} options = { .n_threads = 1, .n_worst = 10, .seed = 1 };

static const GOptionEntry entries[] = {
  { "backend", 0, 0, G_OPTION_ARG_STRING, &options.backend, "Default: cuda", "NAME" },
  { "sweep", 0, 0, G_OPTION_ARG_STRING, &options.sweep,
      "The sweep's jobs that match, as \"turn|format|op|size INPUT CHAIN\"; . is all", "REGEX" },
  { "size", 0, 0, G_OPTION_ARG_STRING, &options.size, "Of the sweep; default 3840x2160", "WxH" },
  { "jobs", 0, 0, G_OPTION_ARG_FILENAME, &options.jobs, "Lines of [TARGET] INPUT CHAIN", "FILE" },
  { "draw", 0, 0, G_OPTION_ARG_INT, &options.n_drawn, "Add this many random everyday jobs", "N" },
  { "seed", 0, 0, G_OPTION_ARG_INT, &options.seed, "Of those jobs; default 1", "N" },
  { "list", 0, 0, G_OPTION_ARG_NONE, &options.only_lists, "Print the jobs, and time none", NULL },
  { "quick", 0, 0, G_OPTION_ARG_NONE, &options.hurries, "Fewer rounds, as in a sweep", NULL },
  { "limit", 0, 0, G_OPTION_ARG_INT, &options.seconds, "Start no job after this time", "SECONDS" },
  { "worst", 0, 0, G_OPTION_ARG_INT, &options.n_worst, "How many jobs to rank; default 10", "N" },
  { "out", 0, 0, G_OPTION_ARG_STRING, &options.job.output, "As for fkc", "SHAPE" },
  { "n-threads", 0, 0, G_OPTION_ARG_INT, &options.n_threads, "On the CPU; default 1", "N" },
  { "pitch", 0, 0, G_OPTION_ARG_INT, &options.job.pitch, "Pad video rows to a multiple of N", "N" },
  { "read-bytes", 0, 0, G_OPTION_ARG_INT64, &options.read_bytes,
      "What the floor reads; default: the whole input", "N" },
  { "load", 0, 0, G_OPTION_ARG_FILENAME, &options.load, "A raw input; default: noise", "FILE" },
  { "regions", 0, 0, G_OPTION_ARG_STRING, &options.regions,
      "Boxes, each of which may go on with an angle or with key points", "X,Y,W,H;..." },
  { "save", 0, 0, G_OPTION_ARG_FILENAME, &options.save, "Where to put the raw output", "FILE" },
  { "calls", 0, 0, G_OPTION_ARG_NONE, &options.times_calls,
      "Time plain calls on one buffer, and not a CUDA graph", NULL },
  { "start", 0, 0, G_OPTION_ARG_NONE, &options.times_start,
      "Time the way from the chain's text to its first frame", NULL },
  { 0 },
};

typedef struct {
  const Job *job;
  const Variant *variant; /* NULL for the reference. */
  FkKernel *kernel;
  double compile_milliseconds;
  GError *error;
} Build;

typedef struct {
  FkDevice *device, *cpu;
  Harness *harness;
  Floor *floor;
  GArray *variants;
  Build *builds;  /* For each job of a batch, the reference and then the variants. */
  GArray *scores; /* The best of each job. */
  guint n_failed;
} Bench;

static void clear_build (Build *build)
{
  g_clear_pointer (&build->kernel, fk_kernel_free);
  g_clear_error (&build->error);
}

/* Compiles that run side by side take longer, so they do so only where speed is asked for. */
static guint count_compiling_threads (const Bench *bench)
{
  return options.hurries || options.sweep || bench->variants->len > 1 ? fk_pool_count_cores () : 1;
}

static void compile_build (gpointer data, guint part, guint n_parts, guint seat)
{
  const Bench *bench = data;
  Build *build = &bench->builds[part];
  /* NVRTC assembles in threads of its own, which can be counted where nothing else is compiled. */
  double (*read_clock) (void) =
      count_compiling_threads (bench) > 1 ? clock_read_thread : clock_read_process;
  double start = read_clock ();
  build->kernel = build->variant
      ? job_compile (build->job, bench->device, &build->variant->schedule, &build->error)
      : job_compile (build->job, bench->cpu, NULL, &build->error);
  build->compile_milliseconds = (read_clock () - start) / 1000;
}

static void report_failure (Bench *bench, const Build *build)
{
  printf ("FAILED\t%s\t%s\t%s\n", build->job->name, build->variant ? build->variant->label : "",
      build->error->message);
  bench->n_failed++;
}

static gboolean run (const Harness *harness, guint set, gpointer kernel, GError **error)
{
  return harness_run (harness, set, kernel, error);
}

/* As an element does, since each frame brings regions of its own. */
static gboolean run_with_regions (
    const Harness *harness, guint set, gpointer kernel, GError **error)
{
  job_give_regions (harness->job, kernel);
  return harness_run (harness, set, kernel, error);
}

static Score time_build (Bench *bench, Build *build, double floor)
{
  gboolean sets_regions =
      options.times_calls && fk_chain_get_traits (build->job->chain, 0)->uses_regions;
  Score score = { build->job, build->variant->label, INFINITY, floor, build->compile_milliseconds };
  double time = NAN;
  if (build->kernel)
    time = clock_time (
        bench->harness, sets_regions ? run_with_regions : run, build->kernel, &build->error);
  if (isnan (time) || !harness_check (bench->harness, &build->error)) {
    report_failure (bench, build);
    return score;
  }
  score.microseconds = time;
  score.n_passes = fk_kernel_get_n_passes (build->kernel);
  score_print (&score);
  return score;
}

static gboolean load (Bench *bench, Build *reference)
{
  gboolean is_loaded = reference->kernel &&
      harness_load (
          bench->harness, reference->job, reference->kernel, options.load, &reference->error) &&
      (!options.save ||
          harness_save (bench->harness, &fk_kernel_get_result (reference->kernel, 0)->shape,
              options.save, &reference->error));
  if (!is_loaded)
    report_failure (bench, reference);
  return is_loaded;
}

static void time_job (Bench *bench, Build *builds)
{
  if (!load (bench, builds))
    return;
  gsize read_bytes =
      (gsize) ((double) fk_shape_get_bytes (&builds->job->input) * builds->job->read_share);
  if (options.read_bytes > 0)
    read_bytes = MIN (read_bytes, (gsize) options.read_bytes);
  double floor = floor_time (bench->floor, read_bytes,
      fk_shape_get_bytes (&fk_kernel_get_result (builds->kernel, 0)->shape));

  Score best = { .microseconds = INFINITY };
  for (guint i = 1; i <= bench->variants->len; i++) {
    Score score = time_build (bench, &builds[i], floor);
    if (score.microseconds < best.microseconds)
      best = score;
  }
  if (isfinite (best.microseconds))
    g_array_append_val (bench->scores, best);
}

/* Compiles, and then times with nothing else going on. Returns: the jobs begun */
static guint time_batch (Bench *bench, Job **jobs, guint n_jobs, gint64 deadline)
{
  guint per_job = bench->variants->len + 1, n_builds = n_jobs * per_job, n_begun = 0;
  bench->builds = g_new (Build, n_builds);
  for (guint i = 0; i < n_builds; i++) {
    bench->builds[i] = (Build){ jobs[i / per_job],
      i % per_job ? &g_array_index (bench->variants, Variant, i % per_job - 1) : NULL };
  }
  fk_pool_run (compile_build, bench, n_builds, count_compiling_threads (bench));

  for (guint i = 0; i < n_builds; i++) {
    if (i % per_job == 0 && g_get_monotonic_time () < deadline) {
      time_job (bench, &bench->builds[i]);
      n_begun++;
    }
    clear_build (&bench->builds[i]);
  }
  g_clear_pointer (&bench->builds, g_free);
  return n_begun;
}

/* Loads the compiler, so that no job's time to compile includes that. */
static void warm_up (const Bench *bench)
{
  const JobOptions plain = { 0 };
  g_autoptr (Job) job = job_new ("invert", "GRAY8:62x2", &plain, NULL);
  FkKernel *kernel = job_compile (job, bench->device, NULL, NULL);
  g_clear_pointer (&kernel, fk_kernel_free);
}

static void time_jobs (Bench *bench, const GPtrArray *jobs)
{
  g_autoptr (Floor) floor = floor_new (bench->harness);
  bench->floor = floor;
  g_autoptr (GArray) scores = bench->scores = g_array_new (FALSE, FALSE, sizeof (Score));
  gint64 start = g_get_monotonic_time ();
  gint64 deadline = options.seconds > 0 ? start + options.seconds * G_TIME_SPAN_SECOND : G_MAXINT64;
  guint batch = MAX (KERNELS_PER_CORE * fk_pool_count_cores () / bench->variants->len, 1), done = 0;

  warm_up (bench);
  score_print_headings ();
  while (done < jobs->len && g_get_monotonic_time () < deadline)
    done +=
        time_batch (bench, (Job **) jobs->pdata + done, MIN (batch, jobs->len - done), deadline);
  if (jobs->len == 1)
    return;

  scores_summarise (scores, MAX (options.n_worst, 0));
  printf ("# %u of %u jobs in %.0f s; %u failed\n", done, jobs->len,
      (double) (g_get_monotonic_time () - start) / G_TIME_SPAN_SECOND, bench->n_failed);
}

/* Prints the microseconds from the text of a chain to its first frame, and where its code was. */
static gboolean time_start (Bench *bench, Build *build)
{
  FkStats before, after;
  fk_device_get_stats (bench->device, &before);
  harness_blank (bench->harness);

  gint64 start = g_get_monotonic_time ();
  Job fresh = *build->job;
  g_autoptr (FkChain) chain = fresh.chain = fk_chain_new (fresh.text, &build->error);
  build->kernel = chain ? job_compile (&fresh, bench->device, NULL, &build->error) : NULL;
  if (!build->kernel || !harness_run (bench->harness, 0, build->kernel, &build->error))
    return FALSE;
  harness_wait (bench->harness);
  gint64 time = g_get_monotonic_time () - start;
  if (!harness_check (bench->harness, &build->error))
    return FALSE;

  fk_device_get_stats (bench->device, &after);
  const char *source = after.disk_hits > before.disk_hits ? "disk" : "process";
  printf ("%" G_GINT64_FORMAT "\t%s\t%s\n", time,
      after.compiles > before.compiles ? "compiler" : source, fresh.name);
  return TRUE;
}

static void time_starts (Bench *bench, const GPtrArray *jobs)
{
  printf ("# us\tfrom\tjob\n");
  for (guint i = 0; i < jobs->len; i++) {
    Build reference = { jobs->pdata[i] }, build = reference;
    reference.kernel = job_compile (reference.job, bench->cpu, NULL, &reference.error);
    if (load (bench, &reference) && !time_start (bench, &build))
      report_failure (bench, &build);
    clear_build (&reference);
    clear_build (&build);
  }
}

static gboolean list_jobs (GPtrArray *jobs, char **words, GError **error)
{
  options.job.regions = parse_regions (options.regions ?: DEFAULT_REGIONS, error);
  if (!options.job.regions)
    return FALSE;
  for (; words[0] && words[1]; words += 2) {
    Job *job = job_new (words[0], words[1], &options.job, error);
    if (!job)
      return FALSE;
    g_ptr_array_add (jobs, job);
  }
  if ((options.jobs && !sweep_read_jobs (jobs, options.jobs, &options.job, error)) ||
      (options.sweep &&
          !sweep_add_jobs (
              jobs, options.sweep, options.size ?: "3840x2160", &options.job, error)) ||
      !draw_jobs (jobs, MAX (options.n_drawn, 0), options.seed, &options.job, error))
    return FALSE;
  if (jobs->len > 0 && !*words)
    return TRUE;
  g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
      "give chains, each with an input, or --jobs, --draw, or a --sweep that matches");
  return FALSE;
}

static int run_bench (FkDevice *device, const GPtrArray *jobs, GError **error)
{
  gboolean is_gpu = fk_device_get_cuda_context (device) != NULL;
  g_autoptr (GArray) variants = list_variants (is_gpu ? FK_TARGET_GPU : FK_TARGET_CPU, error);
  const FkDeviceOptions portable = { .backend = "cpu-portable", .cache_dir = "" };
  g_autoptr (FkDevice) cpu = variants ? fk_device_new (&portable, error) : NULL;
  if (!cpu)
    return 2;

  printf ("# %s: %s\n", fk_device_get_backend (device), fk_device_get_description (device));
  if (options.hurries || options.sweep)
    clock_hurry ();
  enter_device (device);
  Bench bench = { device, cpu, harness_new (device, !options.times_calls && !options.times_start),
    .variants = variants };
  bench.harness->is_one_thread = !is_gpu && options.n_threads == 1;
  (options.times_start ? time_starts : time_jobs) (&bench, jobs);
  harness_free (bench.harness);
  leave_device (device);
  return bench.n_failed > 0;
}

int main (int argc, char **argv)
{
  atexit (files_remove);
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) jobs = g_ptr_array_new_with_free_func ((GDestroyNotify) job_free);
  g_autoptr (GOptionContext) parser =
      g_option_context_new ("[CHAIN FORMAT:WxH[,TAG]...[+PADDING]]...");
  g_option_context_set_summary (parser,
      "Times each chain under every combination of the listed schedules, and compares its output "
      "with the CPU's.");
  g_option_context_add_main_entries (parser, entries, NULL);
  g_option_context_add_main_entries (parser, variant_entries, NULL);
  if (!g_option_context_parse (parser, &argc, &argv, &error) ||
      !list_jobs (jobs, argv + 1, &error)) {
    g_printerr ("%s; see --help\n", error->message);
    return 2;
  }
  if (options.only_lists) {
    for (guint i = 0; i < jobs->len; i++)
      printf ("%s\n", ((const Job *) jobs->pdata[i])->name);
    return 0;
  }

  /* NVIDIA's driver would else remember what it compiled in an earlier run. */
  g_setenv ("CUDA_CACHE_DISABLE", "1", FALSE);
  setvbuf (stdout, NULL, _IOLBF, 0);
  FkDeviceOptions wanted = { .backend = options.backend ?: "cuda",
    .n_threads = MAX (options.n_threads, 0),
    .cache_dir = options.times_start ? NULL : "" };
  g_autoptr (FkDevice) device = fk_device_new (&wanted, &error);
  int status = device ? run_bench (device, jobs, &error) : EXIT_MISSING;
  if (error)
    g_printerr ("%s\n", error->message);
  return status;
}
