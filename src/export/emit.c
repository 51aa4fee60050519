/* Puts together what each target of fk_chain_emit() gives.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/emit.h>

#include <string.h>

#include "backend/cuda-device.h"
#include "backend/exit.h"
#include "backend/hiprtc.h"
#include "backend/nvrtc.h"
#include "emit/c.h"
#include "emit/llvm.h"
#include "emit/ptx.h"
#include "export/fatbin.h"
#include "export/launcher.h"
#include "export/manifest.h"
#include "file/code.h"
#include "ops/call.h"

#define DEFAULT_NAME "fused"
#define MAX_NAME_BYTES 64
#define DEFAULT_PTX_ARCHITECTURE 75
#define DEFAULT_CUBIN_ARCHITECTURE 90
#define DEFAULT_HSACO_ARCHITECTURE "gfx90a"

struct FkEmitted {
  GBytes *code;
  gboolean is_text;
  char *header;
  GPtrArray *warnings;
};

typedef struct {
  const FkPlan *plan;
  const char *architecture, *name;
  const char *kernel_prefix;
  FkEmitted *emitted;
} Job;

static GBytes *take_text (char *text)
{
  return g_bytes_new_take (text, strlen (text));
}

static GString *emit_kernels (const Job *job, FkDialect dialect)
{
  g_autofree char *text = fk_emit_c (job->plan->passes, dialect, job->kernel_prefix);
  return g_string_new (text);
}

/* Adds to kernels for NVIDIA what makes them a kernel file, or else warns that they are none. */
static gboolean complete_file (const Job *job, GString *out, FkNotation notation, GError **error)
{
  g_autoptr (GError) why = NULL;

  if (!fk_manifest_can_describe (job->plan, &why)) {
    g_ptr_array_add (job->emitted->warnings,
        g_strconcat ("these kernels come without what would launch them: ", why->message, NULL));
    return TRUE;
  }
  if (!fk_export_put_tables (out, job->plan, notation, job->name, error))
    return FALSE;
  fk_export_put_manifest (out, job->plan, notation, job->name);
  return TRUE;
}

static GBytes *emit_program (const Job *job, FkDialect dialect, FkNotation notation, GError **error)
{
  if (fk_plan_needs_run_state (job->plan)) {
    return fk_refuse (error,
        "\"rois\", \"redact\", \"draw\", \"burn\", \"history\", \"measure\", live \"crops\", prev, "
        "last and peak=auto need the library at run time, so there is no launcher for them; link "
        "with libfkfuse, use \"crops\" for fixed regions, or emit ptx or llvm to read the kernels");
  }
  g_autoptr (GString) out = emit_kernels (job, dialect);
  if (!fk_export_put_tables (out, job->plan, notation, job->name, error))
    return NULL;
  if (notation == FK_NOTATION_CUDA && fk_manifest_can_describe (job->plan, NULL))
    fk_export_put_manifest (out, job->plan, notation, job->name);

  g_autofree char *launcher = fk_export_print_launcher (job->plan, notation, job->name);
  job->emitted->header = fk_export_print_header (job->plan, notation, job->name);
  g_string_append_printf (out,
      "\n/* The launcher, which a run-time compiler leaves out. */\n"
      "#if !defined __CUDACC_RTC__ && !defined __HIPCC_RTC__\n\n%s\n%s\n#endif\n",
      job->emitted->header, launcher);
  return take_text (g_strdup (out->str));
}

static gboolean parse_architecture (const char *text, guint *architecture, GError **error)
{
  guint64 number = 0;

  if (!g_str_has_prefix (text, "sm_") ||
      !g_ascii_string_to_unsigned (
          text + strlen ("sm_"), 10, FK_PTX_OLDEST_ARCHITECTURE, 999, &number, NULL)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "unknown architecture \"%s\"; give one like sm_90, from sm_%d on", text,
        FK_PTX_OLDEST_ARCHITECTURE);
  }
  *architecture = (guint) number;
  return TRUE;
}

static GBytes *emit_cuda (const Job *job, GError **error)
{
  guint unused;
  if (job->architecture && !parse_architecture (job->architecture, &unused, error))
    return NULL;
  return emit_program (job, FK_DIALECT_NVCC, FK_NOTATION_CUDA, error);
}

static GBytes *emit_hip (const Job *job, GError **error)
{
  return emit_program (job, FK_DIALECT_HIP, FK_NOTATION_HIP, error);
}

static GBytes *emit_plain_c (const Job *job, GError **error)
{
  return emit_program (job, FK_DIALECT_C, FK_NOTATION_C, error);
}

static GBytes *emit_ptx (const Job *job, GError **error)
{
  guint architecture = DEFAULT_PTX_ARCHITECTURE;
  if (job->architecture && !parse_architecture (job->architecture, &architecture, error))
    return NULL;

  g_autofree char *kernels = fk_emit_ptx (job->plan->passes, architecture);
  g_autoptr (GString) out = g_string_new (kernels);
  g_string_replace (out, FK_KERNEL_PREFIX, job->kernel_prefix, 0);
  return complete_file (job, out, FK_NOTATION_PTX, error) ? take_text (g_strdup (out->str)) : NULL;
}

static char *choose_architecture (const Job *job)
{
  FkCudaDevice gpu;

  if (job->architecture)
    return g_strdup (job->architecture);
  return g_strdup_printf ("sm_%u",
      fk_cuda_device_probe (&gpu, &(FkDeviceOptions){ 0 }, NULL) ? gpu.architecture
                                                                 : DEFAULT_CUBIN_ARCHITECTURE);
}

static GBytes *compile_cubin (const char *source, guint architecture, GError **error)
{
  g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (architecture, 0, error);
  g_autoptr (GBytes) code = nvrtc ? fk_nvrtc_compile (nvrtc, source, error) : NULL;
  FkCodeKind kind;
  g_autoptr (GBytes) checked = code ? fk_code_check (code, &kind, error) : NULL;

  if (checked && kind != FK_CODE_CUBIN) {
    return fk_fail_null (error, FK_ERROR_UNAVAILABLE,
        "no NVRTC here knows sm_%u; check the number, install a later NVRTC, or emit ptx",
        architecture);
  }
  return checked ? g_steal_pointer (&code) : NULL;
}

static GBytes *emit_cubin (const Job *job, GError **error)
{
  g_autofree char *name = choose_architecture (job);
  g_autoptr (GString) source = emit_kernels (job, FK_DIALECT_CUDA);
  guint architecture;

  if (!parse_architecture (name, &architecture, error) ||
      !complete_file (job, source, FK_NOTATION_CUDA, error))
    return NULL;
  return compile_cubin (source->str, architecture, error);
}

static GBytes *emit_fatbin (const Job *job, GError **error)
{
  g_autofree char *list = choose_architecture (job);
  g_auto (GStrv) names = g_strsplit (list, ",", -1);
  g_autoptr (GString) source = emit_kernels (job, FK_DIALECT_CUDA);
  g_autoptr (GByteArray) fatbin = g_byte_array_new ();

  if (!complete_file (job, source, FK_NOTATION_CUDA, error))
    return NULL;
  for (char **name = names; *name; name++) {
    guint architecture;
    if (!parse_architecture (*name, &architecture, error))
      return NULL;
    g_autoptr (GBytes) cubin = compile_cubin (source->str, architecture, error);
    if (!cubin)
      return NULL;
    fk_fatbin_add (fatbin, cubin, architecture);
  }
  return g_byte_array_free_to_bytes (g_steal_pointer (&fatbin));
}

static GBytes *emit_hsaco (const Job *job, GError **error)
{
  g_autoptr (FkHiprtc) hiprtc =
      fk_hiprtc_new (job->architecture ?: DEFAULT_HSACO_ARCHITECTURE, error);
  g_autoptr (GString) source = emit_kernels (job, FK_DIALECT_HIP);
  return hiprtc ? fk_hiprtc_compile (hiprtc, source->str, error) : NULL;
}

static GBytes *emit_llvm (const Job *job, GError **error)
{
  const FkLlvmTarget *target = fk_llvm_target_find (job->architecture, error);
  g_autofree char *prefix = g_strconcat (job->name, "_pass", NULL);
  return target ? take_text (fk_emit_llvm (job->plan->passes, target, prefix)) : NULL;
}

typedef struct {
  const char *name;
  GBytes *(*emit) (const Job *job, GError **error);
  FkTarget planned_for;
  gboolean is_text;
} Target;

static const Target targets[] = {
  { "cuda", emit_cuda, FK_TARGET_GPU, TRUE },
  { "ptx", emit_ptx, FK_TARGET_GPU, TRUE },
  { "cubin", emit_cubin, FK_TARGET_GPU, FALSE },
  { "fatbin", emit_fatbin, FK_TARGET_GPU, FALSE },
  { "hip", emit_hip, FK_TARGET_GPU, TRUE },
  { "hsaco", emit_hsaco, FK_TARGET_GPU, FALSE },
  { "llvm", emit_llvm, FK_TARGET_CPU, TRUE },
  { "c", emit_plain_c, FK_TARGET_CPU, TRUE },
};

const char *fk_emit_target_get_name (guint index)
{
  return index < G_N_ELEMENTS (targets) ? targets[index].name : NULL;
}

static const Target *find_target (const char *name, GError **error)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < G_N_ELEMENTS (targets); i++) {
    if (g_str_equal (name, targets[i].name))
      return &targets[i];
    g_string_append_printf (names, "%s%s", i ? ", " : "", targets[i].name);
  }
  g_autofree char *valid = fk_message_escape (name, FALSE);
  return fk_refuse (error, "unknown target \"%s\"; choose one of %s", valid, names->str);
}

/* Every symbol has a suffix, so a keyword does no harm. */
static gboolean check_name (const char *name, GError **error)
{
  gsize length = strspn (name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

  if (g_ascii_isalpha (*name) && !name[length] && length <= MAX_NAME_BYTES)
    return TRUE;
  g_autofree char *valid = fk_message_escape (name, FALSE);
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "\"%s\" cannot begin a symbol; give a name of at most %d letters, digits and \"_\", with a "
      "letter first",
      valid, MAX_NAME_BYTES);
}

/* Each target has its own message for a name that it does not know, and quotes the name there. */
static gboolean check_architecture (const char *name, GError **error)
{
  g_autofree char *escaped = fk_message_escape (name, FALSE);

  return g_str_equal (escaped, name) ||
      fk_fail (error, FK_ERROR_ARGUMENT,
          "unknown architecture \"%s\"; give one such as sm_90 or aarch64", escaped);
}

FkEmitted *fk_chain_emit (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *outputs, guint n_outputs, const FkEmitOptions *options, GError **error)
{
  g_return_val_if_fail (chain && options && options->target, NULL);

  const char *name = options->name ?: DEFAULT_NAME;
  const Target *target = find_target (options->target, error);
  if (!target || !check_name (name, error))
    return NULL;
  /* Rolling rows need the library's own threads and their memory. */
  const FkSchedule schedule = { .target = target->planned_for,
    .tiles = target->planned_for == FK_TARGET_CPU ? FK_CHOICE_NEVER : FK_CHOICE_AUTO };
  g_autoptr (FkPlan) plan =
      fk_plan_new_fixed (chain, inputs, n_inputs, outputs, n_outputs, &schedule, error);
  if (!plan)
    return NULL;

  g_autoptr (FkEmitted) emitted = g_new0 (FkEmitted, 1);
  emitted->is_text = target->is_text;
  emitted->warnings = g_ptr_array_new_with_free_func (g_free);
  for (const char *const *warning = plan->warnings; *warning; warning++)
    g_ptr_array_add (emitted->warnings, g_strdup (*warning));

  g_autofree char *prefix = g_strconcat (name, "_pass_", NULL);
  const char *architecture = options->architecture;
  const Job job = { plan, architecture && *architecture ? architecture : NULL, name, prefix,
    emitted };
  if (job.architecture && !check_architecture (job.architecture, error))
    return NULL;
  if (fk_exit_hold (error)) {
    emitted->code = target->emit (&job, error);
    fk_exit_release ();
  }
  g_ptr_array_add (emitted->warnings, NULL);
  return emitted->code ? g_steal_pointer (&emitted) : NULL;
}

void fk_emitted_free (FkEmitted *emitted)
{
  if (!emitted)
    return;
  g_clear_pointer (&emitted->code, g_bytes_unref);
  g_free (emitted->header);
  g_ptr_array_unref (emitted->warnings);
  g_free (emitted);
}

GBytes *fk_emitted_get_code (const FkEmitted *emitted)
{
  return emitted->code;
}

gboolean fk_emitted_is_text (const FkEmitted *emitted)
{
  return emitted->is_text;
}

const char *fk_emitted_get_header (const FkEmitted *emitted)
{
  return emitted->header;
}

const char *const *fk_emitted_get_warnings (const FkEmitted *emitted)
{
  return (const char *const *) emitted->warnings->pdata;
}
