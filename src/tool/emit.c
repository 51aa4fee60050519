/* fkc emit: writes a chain's code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "outputs.h"

static char *target, *architecture, *name, *path;
static const char *const no_inputs[] = { NULL };

static const GOptionEntry entries[] = {
  { "to", 't', 0, G_OPTION_ARG_FILENAME, &target,
      "What to write: cuda, ptx, cubin, fatbin, hip, hsaco, llvm or c", "TARGET" },
  { "arch", 0, 0, G_OPTION_ARG_FILENAME, &architecture,
      "What to compile for: sm_90 (a fatbin takes sm_80,sm_90), gfx1100 or x86-64-v3", "ARCH" },
  { "name", 0, 0, G_OPTION_ARG_FILENAME, &name, "What each symbol begins with (fused)", "SYMBOL" },
  { "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
      "Write there, and a launcher's header beside it, in place of standard output", "FILE" },
  { NULL },
};

static gboolean check_target (GError **error)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; fk_emit_target_get_name (i); i++) {
    if (g_strcmp0 (target, fk_emit_target_get_name (i)) == 0)
      return TRUE;
    g_string_append_printf (names, "%s%s", i ? ", " : "", fk_emit_target_get_name (i));
  }
  return target ? fkc_misuse (error, "--to %s is unknown; choose one of %s", target, names->str)
                : fkc_misuse (error, "--to is missing; choose one of %s", names->str);
}

static gboolean write_file (const char *to, gconstpointer data, gsize bytes, GError **error)
{
  FILE *stream = fkc_outputs_create (to);
  gboolean is_written = stream && fwrite (data, 1, bytes, stream) == bytes;

  if (stream && fclose (stream) == 0 && is_written)
    return TRUE;
  return fkc_fail (error, FK_ERROR_FILE,
      "cannot write \"%s\": %s; check the folder, its permissions and its room", to,
      g_strerror (errno));
}

static char *name_header (void)
{
  const char *slash = strrchr (path, '/'), *base = slash ? slash + 1 : path;
  const char *dot = strrchr (base, '.');
  return g_strdup_printf (
      "%.*s.h", (int) (dot > base ? (gsize) (dot - path) : strlen (path)), path);
}

static gboolean write_files (const FkcRequest *request, const FkEmitted *emitted, GError **error)
{
  GBytes *code = fk_emitted_get_code (emitted);
  const char *header = fk_emitted_get_header (emitted);
  g_autofree char *header_path = name_header ();

  if (header && g_str_equal (header_path, path))
    return fkc_misuse (error, "-o %s is where the header goes; name the source", path);
  if (!fkc_outputs_check (
          request, no_inputs, (const char *[]){ path, header ? header_path : NULL, NULL }, error) ||
      !write_file (path, g_bytes_get_data (code, NULL), g_bytes_get_size (code), error))
    return FALSE;
  /* A device or a pipe has no place beside it. */
  if (header && !g_str_has_prefix (path, "/dev/") && g_file_test (path, G_FILE_TEST_IS_REGULAR) &&
      !write_file (header_path, header, strlen (header), error))
    return FALSE;
  fkc_outputs_keep ();
  return TRUE;
}

static gboolean print_code (const FkcRequest *request, const FkEmitted *emitted, GError **error)
{
  GBytes *code = fk_emitted_get_code (emitted);

  if (!fkc_outputs_check (request, no_inputs, (const char *[]){ "-", NULL }, error))
    return FALSE;
  if (!fk_emitted_is_text (emitted) && isatty (STDOUT_FILENO))
    return fkc_misuse (error, "a %s is not for a terminal; give -o FILE", target);
  fwrite (g_bytes_get_data (code, NULL), 1, g_bytes_get_size (code), stdout);
  return TRUE;
}

static gboolean run (char **words, GError **error)
{
  g_autoptr (FkcRequest) request = check_target (error) ? fkc_request_new (words[0], error) : NULL;
  if (!request)
    return FALSE;

  const FkEmitOptions options = { target, architecture, name };
  g_autoptr (FkEmitted) emitted = fk_chain_emit (request->chain, request->inputs, request->n_inputs,
      request->outputs, request->n_outputs, &options, error);
  if (!emitted)
    return FALSE;

  g_autofree char *params = fk_params_print (request->params);
  if (*params)
    fkc_warn (
        (const char *[]){ "--params changes nothing: live values are given to each run", NULL });
  fkc_warn (fk_emitted_get_warnings (emitted));
  return path && !g_str_equal (path, "-") ? write_files (request, emitted, error)
                                          : print_code (request, emitted, error);
}

const FkcCommand fkc_emit = {
  .name = "emit",
  .usage = "CHAIN --in SHAPE --to TARGET [-o FILE]",
  .summary = "Write a chain's code, to read, to edit or to build into a program",
  .least_words = 1,
  .most_words = 1,
  .options = { fkc_request_options, entries },
  .run = run,
};
