/* What `fkc emit` writes and refuses, and the checks on a kernel file's bytes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "backend/hiprtc.h"
#include "backend/nvrtc.h"
#include "export.h"
#include "file/code.h"

#define EMIT "\"$FKC\" emit 'gamma:@k' --in RGBA:64x48 "

static gboolean has_nvrtc (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (90, 0, &error);
  if (!nvrtc)
    skip_for_lack (error);
  return nvrtc != NULL;
}

/* Returns: the kind of code, or -1 */
static int judge (gconstpointer data, gsize bytes)
{
  g_autoptr (GBytes) content = g_bytes_new (data, bytes);
  g_autoptr (GError) error = NULL;
  FkCodeKind kind;
  g_autoptr (GBytes) code = fk_code_check (content, &kind, &error);

  g_assert_true (code ? !error : g_error_matches (error, FK_ERROR, FK_ERROR_FILE));
  return code ? (int) kind : -1;
}

static void test_text_is_known_by_content (void)
{
#define JUDGE(text) judge (text, sizeof (text) - 1)
  g_assert_cmpint (JUDGE ("\xef\xbb\xbf//\r\n/* a */ /*/ */\t.version 6.5\0"), ==, FK_CODE_PTX);
  g_assert_cmpint (JUDGE ("// .version 6.5\nint a;"), ==, FK_CODE_SOURCE);
  g_assert_cmpint (JUDGE ("/* .version"), ==, FK_CODE_SOURCE);
  g_assert_cmpint (JUDGE (""), ==, -1);
  g_assert_cmpint (JUDGE ("\x89PNG\r\n\0\0a"), ==, -1);

  g_autoptr (GMappedFile) program = g_mapped_file_new (g_getenv ("FKC"), FALSE, NULL);
  g_assert_cmpint (
      judge (g_mapped_file_get_contents (program), g_mapped_file_get_length (program)), ==, -1);
}

static void check_every_cut (TempDir *dir, const char *name, FkCodeKind kind)
{
  g_autoptr (GBytes) whole = temp_dir_read (dir, name);
  gsize bytes;
  gconstpointer data = g_bytes_get_data (whole, &bytes);

  g_assert_cmpint (judge (data, bytes), ==, kind);
  for (gsize length = 4; length < bytes; length++)
    g_assert_cmpint (judge (data, length), ==, -1);
}

/* NVIDIA's tools are the reference for what a fatbin is, and must keep a kernel file's globals. */
static void test_binaries (void)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  if (!has_nvrtc () || !has_program ("nvcc", TRUE))
    return;

  temp_dir_run (
      dir, 0, EMIT "--to cubin --arch sm_80 -o 80 && " EMIT "--to cubin --arch sm_90 >90");
  temp_dir_run (dir, 0, EMIT "--to fatbin --arch sm_80,sm_90 -o ours");
  temp_dir_run (dir, 0, EMIT "--to ptx -o k.ptx && nvcc -arch=sm_90 -cubin k.ptx -o assembled");
  temp_dir_run (dir, 0, "nvcc -arch=sm_90 -fatbin -Xfatbin -compress-all k.ptx -o compressed");
  temp_dir_run (dir, 0,
      "for name in fk_version fk_manifest fused_table_2 fused_pass_1 'frame=RGBA 64x48'; do "
      "grep -q \"$name\" 90 && grep -q \"$name\" assembled || exit 1; done");
  check_every_cut (dir, "90", FK_CODE_CUBIN);
  check_every_cut (dir, "assembled", FK_CODE_CUBIN);
  check_every_cut (dir, "ours", FK_CODE_FATBIN);
  check_every_cut (dir, "compressed", FK_CODE_FATBIN);

  if (has_program ("fatbinary", FALSE)) {
    temp_dir_run (dir, 0,
        "fatbinary --64 --create theirs --image3=kind=elf,sm=80,file=80 "
        "--image3=kind=elf,sm=90,file=90 && cmp ours theirs");
  }
}

static void test_source_suits_nvrtc (void)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (GError) error = NULL;
  if (!has_nvrtc ())
    return;

  g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (90, 0, NULL);
  g_autoptr (GBytes) code =
      fk_nvrtc_compile (nvrtc, temp_dir_run (dir, 0, EMIT "--to cuda"), &error);
  g_assert_no_error (error);
  g_assert_nonnull (memmem (g_bytes_get_data (code, NULL), g_bytes_get_size (code), "[pass 1]", 8));
}

static void test_code_object (void)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (GError) error = NULL;
  g_autoptr (FkHiprtc) hiprtc = fk_hiprtc_new ("gfx1100", &error);
  if (!hiprtc) {
    g_test_skip (error->message);
    return;
  }

  temp_dir_run (dir, 0,
      EMIT "--to hsaco --arch gfx1100 -o k && grep -q fused_pass_1.kd k && grep -q gfx1100 k");
  g_autoptr (GBytes) code = temp_dir_read (dir, "k");
  g_assert_cmpint (judge (g_bytes_get_data (code, NULL), g_bytes_get_size (code)), ==, -1);
}

static void test_messages (void)
{
  static const struct {
    const char *arguments;
    int status;
    const char *words;
  } cases[] = {
    { "mul:2", 2, "--to is missing" },
    { "mul:2 --to metal", 2, "cuda, ptx, cubin" },
    { "mul:2 --to c -o a.h", 2, "where the header goes" },
    { "mull:2 --to c", 1, "did you mean" },
    { "mul:2 --to c --name 'a();'", 1, "cannot begin a symbol" },
    { "mul:2 --to c --name ''", 1, "cannot begin a symbol" },
    { "mul:2 --to ptx --arch gfx90a", 1, "like sm_90" },
    { "mul:2 --to fatbin --arch ,", 1, "like sm_90" },
    { "mul:2 --to c -o absent/a.c", 1, "cannot write" },
    { "redact --to cuda", 1, "need the library" },
    { "expr:v-last --to c", 1, "need the library" },
    { "measure:m --to cuda", 1, "need the library" },
    { "'history:2|write:chw' --to c", 1, "need the library" },
    { "'resize:640x480|median:5|rotate:@k' --to ptx -o a.ptx", 0,
        "warning: these kernels come without" },
    { "mul:@k --to c -p k=2 -o a.c", 0, "warning: --params" },
    { "mul:2 --to hsaco --arch sm_90", 1, "gfx" },
    { "mul:2 --to llvm --arch aarch64 --name twice", 0, "@twice_pass_0" },
    { "mul:2 --to ptx --name twice", 0, ".entry twice_pass_0" },
    { "'mul:@int|add:@k|expr:v+@k' --to c", 0, "float live_int[3];" },
  };
  g_autoptr (TempDir) dir = temp_dir_new ();

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    const char *said =
        temp_dir_run (dir, cases[i].status, "\"$FKC\" emit --in RGB:64x48 %s", cases[i].arguments);
    if (!strstr (said, cases[i].words))
      g_test_fail_printf ("%s lacks \"%s\": %.500s", cases[i].arguments, cases[i].words, said);
  }
}

void add_file_tests (void)
{
  g_test_add_func ("/file/text-is-known-by-content", test_text_is_known_by_content);
  g_test_add_func ("/file/binaries-are-whole-and-each-cut-is-found", test_binaries);
  g_test_add_func ("/file/source-suits-nvrtc", test_source_suits_nvrtc);
  g_test_add_func ("/emit/code-object-is-for-amd", test_code_object);
  g_test_add_func ("/emit/messages-and-statuses", test_messages);
}
