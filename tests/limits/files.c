/* Files that are endless or enormous, as a chain and as operands.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "cost.h"

#define SPARSE_BYTES (G_GINT64_CONSTANT (64) << 30)

typedef enum {
  AS_CHAIN,
  AS_CUBE,
  AS_OPERAND,
  AS_OVERLAY,
  N_ROLES,
} Role;

/* A path in a folder of the test's own. */
typedef char Spot;

static Spot *spot_new (void)
{
  g_autofree char *folder = g_dir_make_tmp ("fkfuse-limits-XXXXXX", NULL);
  g_assert_nonnull (folder);
  return g_build_filename (folder, "file", NULL);
}

static void spot_free (Spot *path)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_unlink (path);
  g_rmdir (folder);
  g_free (path);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Spot, spot_free)

static void check_file (const char *path, Role role, FkError code, const char *pattern)
{
  static const char *const ops[] = { "", "lut", "sub", "overlay" };
  g_autofree char *chain = g_strdup_printf ("%s:'%s'", ops[role], path);

  check_quick_refusal (
      &(Case) CASE (chain, "RGB 8x6", NULL), role == AS_CHAIN ? path : NULL, code, pattern);
}

static void check_kernel_file (const char *path)
{
  const Case c = CASE ("abs", "RGB 8x6", NULL);
  const FkShape input = parse_shape (c.input);
  double start = get_seconds ();
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (c.chain, NULL);

  g_assert_null (
      fk_kernel_new_from_file (path, chain, get_portable_device (), &input, 1, NULL, 1, &error));
  check_refusal_message (&c, error, "*past the limit of * MiB*");
  check_cost (&c, start, 1, 256);
}

static void check_zeros (const char *path)
{
  check_kernel_file (path);
  check_file (path, AS_CHAIN, FK_ERROR_LIMIT, "*limit of 64 KiB*");
  check_file (path, AS_CUBE, FK_ERROR_FILE, "*not text*");
  check_file (path, AS_OPERAND, FK_ERROR_FILE, "*not a PNG*");
  check_file (path, AS_OVERLAY, FK_ERROR_FILE, "*not a PNG*");
}

static void test_devices_and_folders (void)
{
  check_zeros ("/dev/zero");
  for (Role role = 0; role < N_ROLES; role++)
    check_file (g_get_tmp_dir (), role, FK_ERROR_FILE, "*cannot read*");
}

/* Returns: whether the file system can hold a file of @start and a huge hole */
static gboolean make_sparse (const char *path, gconstpointer start, gssize bytes)
{
  g_assert_true (g_file_set_contents (path, start, bytes, NULL));
  if (truncate (path, SPARSE_BYTES) == 0)
    return TRUE;
  g_test_skip ("the temporary folder takes no sparse files");
  return FALSE;
}

static void test_sparse_files (void)
{
  static const char array[] = "\x93NUMPY\1\0\x42\0"
                              "{'descr': '<f8', 'fortran_order': False, 'shape': (32768, 32768)}\n";
  static const char endless_header[] = "\x93NUMPY\2\0\xff\xff\xff\xff";
  g_autoptr (Spot) path = spot_new ();

  if (!make_sparse (path, "", 0))
    return;
  check_zeros (path);
  make_sparse (path, "LUT_3D_SIZE 257\n", -1);
  check_file (path, AS_CUBE, FK_ERROR_LIMIT, "*limit of 256 points*");
  make_sparse (path, "LUT_3D_SIZE 256\n0 0 0\n", -1);
  check_file (path, AS_CUBE, FK_ERROR_FILE, "*line 3*not text*");
  make_sparse (path, array, sizeof array - 1);
  check_file (path, AS_OPERAND, FK_ERROR_LIMIT, "*limit of 134217728 numbers*");
  make_sparse (path, endless_header, sizeof endless_header - 1);
  check_file (path, AS_OPERAND, FK_ERROR_FILE, "*too long*");
}

static void add_word (GByteArray *bytes, guint32 word)
{
  word = GUINT32_TO_BE (word);
  g_byte_array_append (bytes, (const guint8 *) &word, sizeof word);
}

/* Returns: the header of an RGBA PNG of 16 bits, and the start of a chunk of nearly 2 GiB */
static GByteArray *start_png (guint32 side, const char *chunk)
{
  GByteArray *png = g_byte_array_new ();

  g_byte_array_append (png, (const guint8 *) "\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16);
  add_word (png, side);
  add_word (png, side);
  g_byte_array_append (png, (const guint8 *) "\x10\6\0\0\0", 5);
  add_word (png, (guint32) crc32 (0, png->data + 12, png->len - 12));
  add_word (png, G_MAXINT32);
  return g_byte_array_append (png, (const guint8 *) chunk, 4);
}

/* Their headers alone decide, so a hole stands for what would unpack to gigabytes. */
static void test_png_bombs (void)
{
  static const struct {
    guint32 side;
    const char *chunk;
    FkError code;
    const char *pattern;
  } rows[] = {
    { G_MAXINT32, "IDAT", FK_ERROR_LIMIT, "*limit of 32768*" },
    { 32768, "IDAT", FK_ERROR_LIMIT, "*limit of 134217728 numbers*" },
    { 8, "zTXt", FK_ERROR_FILE, "*broken*" },
    { 8, "iCCP", FK_ERROR_FILE, "*broken*" },
  };
  g_autoptr (Spot) path = spot_new ();

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GByteArray) png = start_png (rows[i].side, rows[i].chunk);
    if (!make_sparse (path, png->data, png->len))
      return;
    check_file (path, AS_OPERAND + i % 2, rows[i].code, rows[i].pattern);
  }
}

/* Each would take hundreds of megabytes, and the hole in the PNG would be found to be broken. */
static void test_pictures_of_another_size (void)
{
  static const char array[] = "\x93NUMPY\1\0\x42\0"
                              "{'descr': '<f4', 'fortran_order': False, 'shape': (11000, 12000)}\n";
  g_autoptr (GByteArray) png = start_png (5700, "IDAT");
  g_autoptr (Spot) path = spot_new ();

  if (!make_sparse (path, array, sizeof array - 1))
    return;
  check_file (path, AS_OPERAND, FK_ERROR_ARGUMENT, "*is 12000x11000, but the picture here is 8x6*");
  check_file (path, AS_OVERLAY, FK_ERROR_FILE, "*is a .npy file*");
  make_sparse (path, png->data, png->len);
  check_file (path, AS_OPERAND, FK_ERROR_ARGUMENT, "*is 5700x5700, but the picture here is 8x6*");
  check_file (path, AS_OVERLAY, FK_ERROR_FILE, "*broken*");
}

typedef struct {
  const char *path, *start, *refrain;
  gulong pause_microseconds;
} Writer;

/* Writes until the reader has gone. */
static gpointer write_forever (gpointer data)
{
  const Writer *writer = data;
  int fd = open (writer->path, O_WRONLY | O_CLOEXEC);

  for (const char *text = writer->start; write (fd, text, strlen (text)) > 0;) {
    text = writer->refrain;
    g_usleep (writer->pause_microseconds);
  }
  close (fd);
  return NULL;
}

static void check_pipe (Writer *writer, Role role, FkError code, const char *pattern)
{
  GThread *thread = g_thread_new (NULL, write_forever, writer);
  check_file (writer->path, role, code, pattern);
  g_thread_join (thread);
}

static void test_pipes (void)
{
  g_autoptr (Spot) path = spot_new ();
  g_autofree char *ops = repeat ("", "|abs", 3000, "");

  signal (SIGPIPE, SIG_IGN);
  g_assert_cmpint (mkfifo (path, 0600), ==, 0);
  check_file (path, AS_CHAIN, FK_ERROR_FILE, "*nothing in time*");
  check_pipe (&(Writer){ path, "\x93NUMPY\1", "\x7f", 50000 }, AS_OPERAND, FK_ERROR_FILE,
      "*nothing in time*");
  check_pipe (&(Writer){ path, "abs", ops }, AS_CHAIN, FK_ERROR_LIMIT, "*limit of 64 KiB*");
  check_pipe (&(Writer){ path, "LUT_3D_SIZE 2", "\n0 0 0" }, AS_CUBE, FK_ERROR_FILE,
      "*more than the 8 entries*");
}

void add_file_refusals (void)
{
  g_test_add_func ("/refused/devices-and-folders", test_devices_and_folders);
  g_test_add_func ("/refused/sparse-files", test_sparse_files);
  g_test_add_func ("/refused/png-bombs", test_png_bombs);
  g_test_add_func ("/refused/pictures-of-another-size", test_pictures_of_another_size);
  g_test_add_func ("/refused/pipes", test_pipes);
}
