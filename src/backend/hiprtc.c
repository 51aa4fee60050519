/* Finding, loading and calling AMD's run-time compiler.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/hiprtc.h"

#include <string.h>

#include "backend/amd-architecture.h"
#include "backend/library.h"

/* Each returns a hiprtcResult. */
/* clang-format off */
#define FUNCTIONS(X)                                                                               \
  X (hiprtcCreateProgram, (gpointer *program, const char *source, const char *name, int n_headers, \
      const char **headers, const char **header_names))                                            \
  X (hiprtcDestroyProgram, (gpointer *program))                                                    \
  X (hiprtcCompileProgram, (gpointer program, int n_options, const char **options))                \
  X (hiprtcGetProgramLogSize, (gpointer program, gsize *bytes))                                    \
  X (hiprtcGetProgramLog, (gpointer program, char *log))                                           \
  X (hiprtcGetCodeSize, (gpointer program, gsize *bytes))                                          \
  X (hiprtcGetCode, (gpointer program, char *code))
/* clang-format on */

typedef struct {
#define X(name, parameters) int (*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
  FUNCTIONS (X)
#undef X
  const char *(*hiprtcGetErrorString) (int result);
} Library;

static const FkSymbol symbols[] = {
#define X(name, parameters) { #name, offsetof (Library, name) },
  FUNCTIONS (X) X (hiprtcGetErrorString, ())
#undef X
      { NULL, 0 },
};

/* The compiler behind hipRTC. */
typedef struct {
  int (*count) (gsize *count);
  int (*get_name) (gsize index, const char **name);
} Comgr;

static const FkSymbol comgr_symbols[] = {
  { "amd_comgr_get_isa_count", offsetof (Comgr, count) },
  { "amd_comgr_get_isa_name", offsetof (Comgr, get_name) },
  { NULL, 0 },
};

/* All that emitted code needs of HIP's header, which takes many times as long to read as a small
 * kernel does to compile. */
static const char short_header[] =
    "#define __global__ __attribute__ ((global))\n"
    "#define __device__ __attribute__ ((device))\n"
    "#define __forceinline__ inline __attribute__ ((always_inline))\n"
    "#define __launch_bounds__(n) __attribute__ ((amdgpu_flat_work_group_size (1, n)))\n"
    "struct FkIndex { unsigned x, y, z; };\n"
    "#define FK_INDEX(name) (FkIndex{ name##_x (), name##_y (), name##_z () })\n"
    "#define blockIdx FK_INDEX (__builtin_amdgcn_workgroup_id)\n"
    "#define threadIdx FK_INDEX (__builtin_amdgcn_workitem_id)\n"
    "#define __shared__ __attribute__ ((shared))\n"
    "#define __syncthreads() (__builtin_amdgcn_fence (__ATOMIC_RELEASE, \"workgroup\"), \\\n"
    "    __builtin_amdgcn_s_barrier (), __builtin_amdgcn_fence (__ATOMIC_ACQUIRE, \"workgroup\"))\n"
    "#define fabsf __builtin_fabsf\n"
    "#define floorf __builtin_floorf\n"
    "#define fmaf __builtin_fmaf\n"
    "#define rintf __builtin_rintf\n"
    "#define sqrtf __builtin_sqrtf\n";

struct FkHiprtc {
  char *architecture, *path;
};

static char *find_library (GError **error)
{
  const char *named = fk_library_get_variable ("FK_HIPRTC");
  if (g_file_test (named, G_FILE_TEST_IS_REGULAR))
    return g_canonicalize_filename (named, NULL);
  if (*named) {
    return fk_fail_null (error, FK_ERROR_UNAVAILABLE,
        "FK_HIPRTC is \"%s\", which is no file; set it to the path of libhiprtc, or unset it",
        named);
  }

  const char *prefixes[] = { fk_library_get_variable ("ROCM_PATH"),
    fk_library_get_variable ("HIP_PATH"), "/opt/rocm", NULL };
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  fk_library_find ("libhiprtc.so.7", prefixes, paths);
  fk_library_find ("libhiprtc.so.6", prefixes, paths);
  if (paths->len > 0)
    return g_ptr_array_steal_index (paths, 0);
  return fk_fail_null (error, FK_ERROR_UNAVAILABLE,
      "found no hipRTC (libhiprtc.so.7 or libhiprtc.so.6); install ROCm 6 or later, and if the "
      "loader does not find it, set ROCM_PATH to its folder or FK_HIPRTC to the file");
}

FkHiprtc *fk_hiprtc_new (const char *architecture, GError **error)
{
  char *path = fk_amd_check_architecture (architecture, error) ? find_library (error) : NULL;
  if (!path)
    return NULL;

  FkHiprtc *hiprtc = g_new (FkHiprtc, 1);
  *hiprtc = (FkHiprtc){ g_strdup (architecture), path };
  return hiprtc;
}

void fk_hiprtc_free (FkHiprtc *hiprtc)
{
  g_free (hiprtc->architecture);
  g_free (hiprtc->path);
  g_free (hiprtc);
}

char *fk_hiprtc_get_identity (const FkHiprtc *hiprtc)
{
  GString *text = g_string_new (hiprtc->architecture);
  fk_library_describe (hiprtc->path, text);
  return g_string_free (text, FALSE);
}

/* Returns: (nullable): the path of the first of two files that lies in the folder of @path */
static char *find_beside (const char *path, const char *newer, const char *older)
{
  g_autofree char *folder = g_path_get_dirname (path);

  for (guint i = 0; i < 2; i++) {
    g_autofree char *other = g_build_filename (folder, i ? older : newer, NULL);
    if (g_file_test (other, G_FILE_TEST_IS_REGULAR))
      return g_steal_pointer (&other);
  }
  return NULL;
}

char *fk_hiprtc_find_runtime (GError **error)
{
  g_autofree char *path = find_library (error);
  char *runtime = path ? find_beside (path, "libamdhip64.so.7", "libamdhip64.so.6") : NULL;

  if (path && !runtime) {
    g_set_error (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
        "there is no libamdhip64.so.7 or libamdhip64.so.6 beside %s; install the HIP runtime of "
        "the same ROCm",
        path);
  }
  return runtime;
}

/* Our list also has processors that are newer than some releases, which would crash on them. */
static gboolean check_release (const FkHiprtc *hiprtc, GError **error)
{
  g_autofree char *path = find_beside (hiprtc->path, "libamd_comgr.so.3", "libamd_comgr.so.2");
  int length = (int) strcspn (hiprtc->architecture, ":");
  g_autofree char *ending = g_strdup_printf ("--%.*s", length, hiprtc->architecture);
  Comgr comgr;
  gsize count = 0;

  if (!path || !fk_library_bind (path, comgr_symbols, &comgr, NULL) || comgr.count (&count) != 0)
    return TRUE;
  for (gsize i = 0; i < count; i++) {
    const char *name = NULL;
    if (comgr.get_name (i, &name) == 0 && g_str_has_suffix (name, ending))
      return TRUE;
  }
  return fk_fail (error, FK_ERROR_COMPILE,
      "%s does not know %.*s; install a ROCm that supports this GPU", hiprtc->path, length,
      hiprtc->architecture);
}

static int run (const Library *library, gpointer program, const char *target, gboolean is_bare)
{
  const char *options[] = { target, "-O3", "-ffp-contract=off", "-fno-gpu-flush-denormals-to-zero",
    "-fhip-fp32-correctly-rounded-divide-sqrt",
    /* These four leave out the header and the device library. */
    "--hiprtc-no-builtin-header", "-D__HIPCC_RTC__", "-nogpuinc", "-nogpulib" };
  return library->hiprtcCompileProgram (
      program, (int) G_N_ELEMENTS (options) - (is_bare ? 0 : 4), options);
}

static GBytes *compile (const FkHiprtc *hiprtc, const Library *library, const char *source,
    gboolean is_bare, GError **error)
{
  g_autofree char *target = g_strconcat ("--offload-arch=", hiprtc->architecture, NULL);
  g_autofree char *text = g_strconcat (is_bare ? short_header : "", source, NULL);
  gpointer program = NULL;
  GBytes *code = NULL;

  int result = library->hiprtcCreateProgram (&program, text, "fkfuse.hip", 0, NULL, NULL);
  if (result == 0)
    result = run (library, program, target, is_bare);
  if (result == 0)
    code = fk_library_fetch (program, library->hiprtcGetCodeSize, library->hiprtcGetCode);
  if (!code) {
    g_autoptr (GBytes) log = program
        ? fk_library_fetch (program, library->hiprtcGetProgramLogSize, library->hiprtcGetProgramLog)
        : NULL;
    /* It has no final zero. */
    gsize length = log ? MIN (g_bytes_get_size (log), 4000) : 0;
    g_autofree char *words = log ? g_strndup (g_bytes_get_data (log, NULL), length) : NULL;
    g_set_error (error, FK_ERROR, FK_ERROR_COMPILE, "hipRTC made no kernel for %s (%s): %s",
        hiprtc->architecture, library->hiprtcGetErrorString (result),
        words ? words : "there is no log");
  }
  if (program)
    library->hiprtcDestroyProgram (&program);
  return code;
}

GBytes *fk_hiprtc_compile (const FkHiprtc *hiprtc, const char *source, GError **error)
{
  g_autoptr (GError) failure = NULL;
  Library library;

  if (!fk_library_bind (hiprtc->path, symbols, &library, &failure)) {
    return fk_fail_null (error, FK_ERROR_COMPILE,
        "hipRTC cannot be used: %s; install ROCm 6 or later", failure->message);
  }
  if (!check_release (hiprtc, error))
    return NULL;

  /* Some releases cannot leave their header out, and other source than ours may need it. */
  GBytes *code = compile (hiprtc, &library, source, TRUE, NULL);
  return code ? code : compile (hiprtc, &library, source, FALSE, error);
}
