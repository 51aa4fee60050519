/* A fake of NVRTC, which knows sm_75 to sm_90 and makes no real code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "fake.h"

static const int architectures[] = { 75, 80, 86, 90 };

typedef struct {
  gboolean is_real; /* That the target is a GPU, and not PTX. */
  gboolean has_inline_ptx;
} Program;

int nvrtcVersion (int *major, int *minor)
{
  g_atomic_int_inc (&fake_cuda.n_nvrtc_calls);
  *major = fake_cuda.nvrtc_version / 1000;
  *minor = fake_cuda.nvrtc_version % 1000 / 10;
  return 0;
}

int nvrtcGetNumSupportedArchs (int *count)
{
  *count = G_N_ELEMENTS (architectures);
  return 0;
}

int nvrtcGetSupportedArchs (int *known)
{
  memcpy (known, architectures, sizeof architectures);
  return 0;
}

const char *nvrtcGetErrorString (int result)
{
  return "NVRTC_ERROR_OF_THE_FAKE";
}

int nvrtcCreateProgram (Program **program, const char *source, const char *name, int n_headers,
    const char **headers, const char **header_names)
{
  g_assert_nonnull (strstr (source, "fk_pass_0"));
  *program = g_new0 (Program, 1);
  (*program)->has_inline_ptx = strstr (source, ".entry") != NULL;
  return 0;
}

int nvrtcDestroyProgram (Program **program)
{
  g_clear_pointer (program, g_free);
  return 0;
}

int nvrtcCompileProgram (Program *program, int n_options, const char **options)
{
  *fake_cuda.options = '\0';
  for (int i = 0; i < n_options; i++) {
    g_strlcat (fake_cuda.options, options[i], sizeof fake_cuda.options);
    g_strlcat (fake_cuda.options, " ", sizeof fake_cuda.options);
  }
  program->is_real = strstr (fake_cuda.options, "=sm_") != NULL;
  return program->has_inline_ptx && fake_cuda.refuses_inline_ptx;
}

#define PRODUCT(name, text)                                 \
  int nvrtcGet##name##Size (Program *program, gsize *bytes) \
  {                                                         \
    *bytes = *(text) ? strlen (text) + 1 : 0;               \
    return 0;                                               \
  }                                                         \
  int nvrtcGet##name (Program *program, char *product)      \
  {                                                         \
    memcpy (product, text, strlen (text) + 1);              \
    return 0;                                               \
  }

PRODUCT (ProgramLog, "log")
PRODUCT (CUBIN, program->is_real ? "cubin" : "")
PRODUCT (PTX, "ptx")
