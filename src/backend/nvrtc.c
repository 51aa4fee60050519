/* Choosing, loading and calling NVIDIA's run-time compiler.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/nvrtc.h"

#include <dlfcn.h>
#include <string.h>

#include "backend/exit.h"
#include "backend/library.h"
#include "emit/ptx.h"

/* Each returns an nvrtcResult. */
/* clang-format off */
#define FUNCTIONS(X)                                                                               \
  X (nvrtcVersion, (int *major, int *minor))                                                       \
  X (nvrtcGetNumSupportedArchs, (int *count))                                                      \
  X (nvrtcGetSupportedArchs, (int *architectures))                                                 \
  X (nvrtcCreateProgram, (gpointer *program, const char *source, const char *name, int n_headers,  \
      const char **headers, const char **header_names))                                            \
  X (nvrtcDestroyProgram, (gpointer *program))                                                     \
  X (nvrtcCompileProgram, (gpointer program, int n_options, const char **options))                 \
  X (nvrtcGetProgramLogSize, (gpointer program, gsize *bytes))                                     \
  X (nvrtcGetProgramLog, (gpointer program, char *log))                                            \
  X (nvrtcGetCUBINSize, (gpointer program, gsize *bytes))                                          \
  X (nvrtcGetCUBIN, (gpointer program, char *cubin))                                               \
  X (nvrtcGetPTXSize, (gpointer program, gsize *bytes))                                            \
  X (nvrtcGetPTX, (gpointer program, char *ptx))
/* clang-format on */

typedef struct {
#define X(name, parameters) int (*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
  FUNCTIONS (X)
#undef X
  const char *(*nvrtcGetErrorString) (int result);
  guint version;      /* As the driver's. */
  guint architecture; /* The newest that it knows and the GPU can run. */
} Library;

static const FkSymbol symbols[] = {
#define X(name, parameters) { #name, offsetof (Library, name) },
  FUNCTIONS (X) X (nvrtcGetErrorString, ())
#undef X
      { NULL, 0 },
};

/* Newest first. The name without a version comes only with development packages. */
static const struct {
  const char *name;
  guint major, oldest_architecture;
} releases[] = {
  { "libnvrtc.so.13", 13, 75 },
  { "libnvrtc.so.12", 12, 50 },
  { "libnvrtc.so.11.2", 11, 35 },
};

struct FkNvrtc {
  guint architecture, driver_version;
  GPtrArray *paths; /* Best first. */
};

static gboolean fits_driver (const FkNvrtc *nvrtc, guint major)
{
  return nvrtc->driver_version == 0 || major <= nvrtc->driver_version / 1000;
}

static gboolean find_installed (FkNvrtc *nvrtc, GError **error)
{
  const char *prefixes[] = { fk_library_get_variable ("CUDA_HOME"),
    fk_library_get_variable ("CUDA_PATH"), "/usr/local/cuda", NULL };
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < G_N_ELEMENTS (releases); i++) {
    if (fits_driver (nvrtc, releases[i].major) &&
        nvrtc->architecture >= releases[i].oldest_architecture) {
      fk_library_find (releases[i].name, prefixes, nvrtc->paths);
      g_string_append_printf (names, "%s%s", names->len ? " or " : "", releases[i].name);
    }
  }

  if (names->len == 0) {
    g_set_error (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
        "no NVRTC serves sm_%u with this driver; sm_35 and a driver for CUDA 11.2 are the least",
        nvrtc->architecture);
  } else if (nvrtc->paths->len == 0) {
    g_set_error (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
        "found no NVRTC that fits the GPU and its driver (%s); install one, and if the loader does "
        "not find it, set CUDA_HOME to its toolkit or FK_NVRTC to the file",
        names->str);
  }
  return nvrtc->paths->len > 0;
}

FkNvrtc *fk_nvrtc_new (guint architecture, guint driver_version, GError **error)
{
  g_autoptr (FkNvrtc) nvrtc = g_new (FkNvrtc, 1);
  *nvrtc = (FkNvrtc){ architecture, driver_version, g_ptr_array_new_with_free_func (g_free) };

  const char *named = fk_library_get_variable ("FK_NVRTC");
  if (!*named)
    return find_installed (nvrtc, error) ? g_steal_pointer (&nvrtc) : NULL;

  if (!g_file_test (named, G_FILE_TEST_IS_REGULAR)) {
    return fk_fail_null (error, FK_ERROR_UNAVAILABLE,
        "FK_NVRTC is \"%s\", which is no file; set it to the path of libnvrtc, or unset it", named);
  }
  g_ptr_array_add (nvrtc->paths, g_canonicalize_filename (named, NULL));
  return g_steal_pointer (&nvrtc);
}

void fk_nvrtc_free (FkNvrtc *nvrtc)
{
  g_ptr_array_unref (nvrtc->paths);
  g_free (nvrtc);
}

/* Which library compiles is known only once they are loaded, so all of them count. The options
 * follow from the library and from our build. */
char *fk_nvrtc_get_identity (const FkNvrtc *nvrtc)
{
  GString *text = g_string_new (NULL);
  g_string_printf (text, "sm_%u driver %u", nvrtc->architecture, nvrtc->driver_version);
  for (guint i = 0; i < nvrtc->paths->len; i++)
    fk_library_describe (nvrtc->paths->pdata[i], text);
  return g_string_free (text, FALSE);
}

static guint find_architecture (const Library *library, guint wanted)
{
  int count = 0;
  library->nvrtcGetNumSupportedArchs (&count);
  g_autofree int *known = g_new0 (int, count);
  library->nvrtcGetSupportedArchs (known);

  guint best = 0;
  for (int i = 0; i < count; i++) {
    if ((guint) known[i] <= wanted)
      best = MAX (best, (guint) known[i]);
  }
  return best;
}

/* NVRTC opens its other half by name, which works outside the loader's path once that is loaded.
 * If it is nowhere, the log of the first compile says so. */
static void load_builtins (const char *path, int major, int minor)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *builtins =
      g_strdup_printf ("%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
  dlopen (builtins, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

static gboolean load (const FkNvrtc *nvrtc, const char *path, Library *library, GError **error)
{
  if (!fk_library_bind (path, symbols, library, error))
    return FALSE;

  int major = 0, minor = 0;
  library->nvrtcVersion (&major, &minor);
  library->version = major * 1000 + minor * 10;
  library->architecture = find_architecture (library, nvrtc->architecture);
  if (library->architecture == 0 || !fits_driver (nvrtc, major)) {
    return fk_fail (error, FK_ERROR_UNAVAILABLE, "%s is NVRTC %d.%d, too new for the %s", path,
        major, minor, library->architecture ? "driver" : "GPU");
  }
  load_builtins (path, major, minor);
  return TRUE;
}

gboolean fk_nvrtc_check_fit (const FkNvrtc *nvrtc, GError **error)
{
  Library library;
  return !*fk_library_get_variable ("FK_NVRTC") ||
      load (nvrtc, nvrtc->paths->pdata[0], &library, error);
}

/* The first library that knows the GPU itself, or else the one that comes nearest. */
static gboolean choose (const FkNvrtc *nvrtc, Library *best, GError **error)
{
  g_autoptr (GString) failures = g_string_new (NULL);
  *best = (Library){ 0 };

  for (guint i = 0; i < nvrtc->paths->len && best->architecture != nvrtc->architecture; i++) {
    g_autoptr (GError) failure = NULL;
    Library library;
    if (!load (nvrtc, nvrtc->paths->pdata[i], &library, &failure))
      g_string_append_printf (failures, "%s; ", failure->message);
    else if (library.architecture > best->architecture)
      *best = library;
  }

  if (best->architecture == 0) {
    g_set_error (error, FK_ERROR, FK_ERROR_COMPILE,
        "NVRTC cannot be used: %sinstall one that fits the GPU and its driver", failures->str);
  }
  return best->architecture != 0;
}

static int compile (const Library *library, gpointer program, gboolean is_exact)
{
  g_autofree char *target = g_strdup_printf (
      "--gpu-architecture=%s_%u", is_exact ? "sm" : "compute", library->architecture);
  const char *options[5] = { target, "--fmad=false" };
  int n_options = 2;

  /* Leaves out the declarations of textures and of the CUDA runtime, which take time to parse. */
  if (library->version >= 12040)
    options[n_options++] = "--minimal";
  /* NVRTC's cache would repeat ours, and be written even where the user has turned ours off. */
  if (library->version >= 13000)
    options[n_options++] = "--no-cache";
  /* Each thread assembles whole kernels, to the same code. */
  if (library->version >= 13000 && is_exact && !fk_thread_is_background ())
    options[n_options++] = "-Xptxas=--split-compile=4";

  fk_exit_allow_halt (TRUE);
  int result = library->nvrtcCompileProgram (program, n_options, options);
  fk_exit_allow_halt (FALSE);
  return result;
}

static GBytes *make_code (
    const FkNvrtc *nvrtc, const Library *library, const char *source, GError **error)
{
  gpointer program = NULL;
  gboolean is_exact = library->architecture == nvrtc->architecture;
  int result = library->nvrtcCreateProgram (&program, source, "fkfuse.cu", 0, NULL, NULL);
  if (result == 0)
    result = compile (library, program, is_exact);

  GBytes *code = NULL;
  if (result == 0) {
    code = is_exact ? fk_library_fetch (program, library->nvrtcGetCUBINSize, library->nvrtcGetCUBIN)
                    : fk_library_fetch (program, library->nvrtcGetPTXSize, library->nvrtcGetPTX);
  }
  if (!code) {
    g_autoptr (GBytes) log =
        fk_library_fetch (program, library->nvrtcGetProgramLogSize, library->nvrtcGetProgramLog);
    g_set_error (error, FK_ERROR, FK_ERROR_COMPILE, "NVRTC %u.%u made no kernel (%s): %.4000s",
        library->version / 1000, library->version % 1000 / 10,
        library->nvrtcGetErrorString (result),
        log ? (const char *) g_bytes_get_data (log, NULL) : "there is no log");
  }
  library->nvrtcDestroyProgram (&program);
  return code;
}

GBytes *fk_nvrtc_compile (const FkNvrtc *nvrtc, const char *source, GError **error)
{
  Library library;
  return choose (nvrtc, &library, error) ? make_code (nvrtc, &library, source, error) : NULL;
}

/* NVRTC takes only C, and drops an asm statement outside a function. But it copies one inside
 * without reading it, so the text can end that function, and begin another for the closing brace.
 * The lines up to the address size are NVRTC's to write. */
static char *embed_ptx (const char *ptx)
{
  g_autofree char *text = g_strescape (strchr (strstr (ptx, ".address_size"), '\n'), NULL);

  return g_strconcat ("extern \"C\" __global__ void fk_before () { asm (\"}", text,
      ".func fk_after () {\"); }\n", NULL);
}

GBytes *fk_nvrtc_assemble (const FkNvrtc *nvrtc, const GPtrArray *passes, GError **error)
{
  Library library;
  if (!choose (nvrtc, &library, error))
    return NULL;

  guint newest = library.version < 12000 ? FK_PTX_HALF_PAIRING_ARCHITECTURE : G_MAXUINT;
  g_autofree char *ptx = fk_emit_ptx (passes, MIN (library.architecture, newest));
  g_autofree char *source = embed_ptx (ptx);
  return make_code (nvrtc, &library, source, error);
}
