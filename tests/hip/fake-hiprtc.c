/* A fake of hipRTC, which compiles HIP source for the CPU.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>
#include <string.h>

#include "fake.h"
#include "host-compiler.h"

#define INVALID_OPTION 5
#define COMPILATION 6

static const char before[] = "#define __HIPCC_RTC__\n"
                             "#define __global__\n"
                             "#define __device__\n"
                             "#define __forceinline__ inline\n"
                             "#define __launch_bounds__(threads)\n"
                             "#include <block.h>\n"
                             "extern \"C\" float fabsf (float), floorf (float), rintf (float),\n"
                             "    sqrtf (float), fmaf (float, float, float);\n";

static const char after[] =
    "extern \"C\" const unsigned " ARGUMENT_BYTES_SYMBOL " = sizeof (FkArguments);\n"
    "#define EACH(index, size) for (index = 0; index < size; index++)\n"
    "extern \"C\" void " RUN_GRID_SYMBOL " (\n"
    "    void (*kernel) (FkArguments, const char *), const FkArguments *arguments,\n"
    "    const char *frames, const unsigned *n)\n"
    "{\n"
    "  const auto call = [=] { kernel (*arguments, frames); };\n"
    "  static decltype (&call) current;\n"
    "  current = &call;\n"
    "  EACH (blockIdx.x, n[0]) EACH (blockIdx.y, n[1]) EACH (blockIdx.z, n[2])\n"
    "    run_block ([] { (*current) (); }, n[3], n[4]);\n"
    "}\n";

typedef struct {
  char *source, *log;
  GBytes *library;
} Program;

/* The fake is not linked with the library. */
GQuark fk_error_quark (void)
{
  return g_quark_from_static_string ("hip-fake");
}

const char *hiprtcGetErrorString (int result)
{
  return "HIPRTC_ERROR_OF_THE_FAKE";
}

int hiprtcCreateProgram (Program **program, const char *source, const char *name, int n_headers,
    const char **headers, const char **header_names)
{
  *program = g_new0 (Program, 1);
  GString *text = g_string_new (source);

  /* Shared memory that a launch gives its size gets the most that it may have. */
  g_string_replace (text, "extern __shared__", "__shared__", 0);
  g_string_replace (text, "tiles[];", "tiles[49152];", 0);
  (*program)->source =
      g_string_free (g_string_append (g_string_prepend (text, before), after), FALSE);
  return 0;
}

int hiprtcDestroyProgram (Program **program)
{
  g_free ((*program)->source);
  g_free ((*program)->log);
  g_clear_pointer (&(*program)->library, g_bytes_unref);
  g_clear_pointer (program, g_free);
  return 0;
}

/* The build puts block.h beside the fake. */
static char *write_command (void)
{
  Dl_info own;

  dladdr (before, &own);
  g_autofree char *folder = g_path_get_dirname (own.dli_fname), *quoted = g_shell_quote (folder);
  return g_strconcat ("c++ -x c++ -fno-exceptions -ffp-contract=off -I", quoted, NULL);
}

/* It is like those releases that cannot leave their header out. */
int hiprtcCompileProgram (Program *program, int n_options, const char **options)
{
  static GMutex lock;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  g_autoptr (GError) error = NULL;

  *fake_hip.options = '\0';
  for (int i = 0; i < n_options; i++) {
    if (g_str_equal (options[i], "--hiprtc-no-builtin-header"))
      return INVALID_OPTION;
    g_strlcat (fake_hip.options, options[i], sizeof fake_hip.options);
    g_strlcat (fake_hip.options, " ", sizeof fake_hip.options);
  }

  fake_hip.n_compiles++;
  g_autofree char *command = write_command ();
  program->library = compile_on_host (
      command, fake_hip.compiler_fails ? "#error the fake said no" : program->source, &error);
  program->log = g_strdup (error ? error->message : NULL);
  return error ? COMPILATION : 0;
}

int hiprtcGetProgramLogSize (Program *program, gsize *bytes)
{
  *bytes = program->log ? strlen (program->log) : 0;
  return 0;
}

/* Like hipRTC's, it has no final zero. */
int hiprtcGetProgramLog (Program *program, guint8 *log)
{
  gsize bytes;
  hiprtcGetProgramLogSize (program, &bytes);
  memcpy (log, program->log, bytes);
  return 0;
}

int hiprtcGetCodeSize (Program *program, gsize *bytes)
{
  *bytes = SIZE_BYTES + g_bytes_get_size (program->library);
  return 0;
}

int hiprtcGetCode (Program *program, char *code)
{
  gsize bytes;
  gconstpointer library = g_bytes_get_data (program->library, &bytes);

  memcpy (code, &bytes, SIZE_BYTES);
  memcpy (code + SIZE_BYTES, library, bytes);
  return 0;
}
