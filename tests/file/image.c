/* Tests of the .npy and PNG readers. Files from NumPy and Pillow are among the Python tests.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../common/image.h"

#include <png.h>
#include <string.h>

#include "sample.h"

static void expect_refusal (const char *path, FkError code, const char *words)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (load_image (path, &error));
  expect_error (error, code, path, words);
}

/* A file that is cut anywhere is refused, and one with any byte changed is refused or read. */
static void damage (GString *file)
{
  for (gsize i = 0; i < file->len; i++) {
    expect_refusal (write_sample (file->str, (gssize) i), FK_ERROR_FILE, "");

    g_autoptr (GError) error = NULL;
    file->str[i] ^= 0x55;
    g_autoptr (FkImage) image = load_image (write_sample (file->str, (gssize) file->len), &error);
    file->str[i] ^= 0x55;
    g_assert_true ((image == NULL) != (error == NULL));
  }
}

static GString *make_npy (const char *header)
{
  GString *file = g_string_new_len ("\x93NUMPY\1\0\0\0", 10);
  file->str[8] = (char) strlen (header);
  return g_string_append_len (g_string_append (file, header), "\0\1\0\2\0\3\xff\xfc", 8);
}

static void test_npy_by_hand (void)
{
  static const float expected[] = { 1, 3, 2, -4 };
  g_autoptr (GString) file =
      make_npy ("{\"shape\":(1L,1L,2L,2L,1L),\"descr\":\">i2\",\"fortran_order\":True}");
  g_autoptr (FkImage) image = load_image (write_sample (file->str, (gssize) file->len), NULL);

  g_assert_nonnull (image);
  g_assert_cmpmem (image->samples, fk_image_get_bytes (image), expected, sizeof expected);
  damage (file);
}

static void test_broken_npy (void)
{
  static const struct {
    const char *type, *shape, *words;
    FkError code;
  } cases[] = {
    { "'<f4'", "(2, 2)", "truncated after 2 of 4", FK_ERROR_FILE },
    { "'<c8'", "(1, 1)", "dtype <c8", FK_ERROR_FILE },
    { "'|O'", "(1, 1)", "dtype |O", FK_ERROR_FILE },
    { "[('a', '|u1')]", "(1, 1)", "with fields", FK_ERROR_FILE },
    { "'|u1'", "(8,)", "shape (8,)", FK_ERROR_FILE },
    { "'|u1'", "(0, 8)", "shape (0, 8)", FK_ERROR_FILE },
    { "'|u1'", "(5, 5, 5)", "up to 4 channels", FK_ERROR_FILE },
    { "'|u1'", "(2, 1, 2, 2)", "shape (2, 1, 2, 2)", FK_ERROR_FILE },
    { "'|u1'", "(-2, 2)", "no valid \"shape\"", FK_ERROR_FILE },
    { "'|u1'", "(1, 18446744073709551617)", "for a side", FK_ERROR_LIMIT },
    { "'<f8'", "(32768, 32768, 4)", "numbers in a file", FK_ERROR_LIMIT },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *header = g_strdup_printf (
        "{'descr': %s, 'fortran_order': False, 'shape': %s, }\n", cases[i].type, cases[i].shape);
    g_autoptr (GString) file = make_npy (header);
    expect_refusal (write_sample (file->str, (gssize) file->len), cases[i].code, cases[i].words);
  }
  expect_refusal (write_sample ("\x93NUMPY\4\0\0\0\0\0", 12), FK_ERROR_FILE, "version 4");
  expect_refusal (write_sample ("\x93NUMPY\2\0\xff\xff\xff\xff", 12), FK_ERROR_FILE, "too long");
  expect_refusal (write_sample ("PK\3\4", -1), FK_ERROR_FILE, ".npz");
  expect_refusal ("/dev/zero", FK_ERROR_FILE, "not a PNG");
}

#define WIDTH 11
#define HEIGHT 5

typedef struct {
  int type, depth;
  gboolean has_key; /* That the first pixel's colour is transparent. */
} PngKind;

static guint get_code (const PngKind *kind, guint pixel, guint c)
{
  return (pixel * 7919 + c * 4099) % (1u << kind->depth);
}

static void append (png_structp png, png_bytep data, size_t bytes)
{
  g_string_append_len (png_get_io_ptr (png), (const char *) data, (gssize) bytes);
}

static void flush (png_structp png)
{
}

/* A file of another width than WIDTH ends where its pixels would start. */
static GString *make_png (const PngKind *kind, int interlace, guint width, guint height)
{
  GString *file = g_string_new (NULL);
  png_structp png = png_create_write_struct (PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct (png);
  png_color palette[256];

  png_set_write_fn (png, file, append, flush);
  png_set_IHDR (png, info, width, height, kind->depth, kind->type, interlace, 0, 0);
  png_set_gAMA (png, info, 1);
  for (guint i = 0; i < G_N_ELEMENTS (palette); i++)
    palette[i] = (png_color){ i, 255 - i, 9 };
  if (kind->type == PNG_COLOR_TYPE_PALETTE)
    png_set_PLTE (png, info, palette, 1 << kind->depth);
  png_color_16 key = { 0, 0, get_code (kind, 0, 1), get_code (kind, 0, 2), 0 };
  if (kind->has_key)
    png_set_tRNS (png, info, (png_byte[]){ 0 }, 1, &key);
  png_write_info (png, info);
  png_set_packing (png);

  guint channels = png_get_channels (png, info), bytes = kind->depth == 16 ? 2 : 1;
  for (int row = 0, passes = png_set_interlace_handling (png);
       width == WIDTH && row < passes * HEIGHT; row++) {
    png_byte codes[WIDTH * 8];
    for (guint i = 0; i < WIDTH * channels; i++) {
      guint code = get_code (kind, row % HEIGHT * WIDTH + i / channels, i % channels);
      codes[i * bytes] = code >> 8;
      codes[i * bytes + bytes - 1] = code & 255;
    }
    png_write_row (png, codes);
  }
  if (width == WIDTH)
    png_write_end (png, NULL);
  else
    png_write_chunk (png, (png_const_bytep) "IDAT", NULL, 0);
  png_destroy_write_struct (&png, &info);
  return file;
}

static guint get_expected (const PngKind *kind, const FkImage *image, guint pixel, guint c)
{
  guint first = get_code (kind, pixel, 0);

  if (kind->has_key && c == image->channels - 1)
    return first == 0 ? 0 : image->white;
  if (kind->type == PNG_COLOR_TYPE_PALETTE)
    return (guint[]){ first, 255 - first, 9 }[c];
  return get_code (kind, pixel, c) * (image->white / ((1u << kind->depth) - 1));
}

static void check_png (const PngKind *kind, int interlace)
{
  g_autoptr (GString) file = make_png (kind, interlace, WIDTH, HEIGHT);
  g_autoptr (FkImage) image = load_image (write_sample (file->str, (gssize) file->len), NULL);
  guint channels = (kind->type & PNG_COLOR_MASK_COLOR ? 3 : 1) +
      (kind->has_key || (kind->type & PNG_COLOR_MASK_ALPHA));

  g_assert_nonnull (image);
  g_assert_cmpuint (image->channels, ==, channels);
  g_assert_cmpuint (image->white, ==, kind->depth == 16 ? 65535 : 255);
  for (guint i = 0; i < WIDTH * HEIGHT * channels; i++) {
    guint got =
        kind->depth == 16 ? ((guint16 *) image->samples)[i] : ((guint8 *) image->samples)[i];
    g_assert_cmpuint (got, ==, get_expected (kind, image, i / channels, i % channels));
  }
}

static void test_png_kinds (void)
{
  static const struct {
    int type, least_depth, most_depth;
  } types[] = { { PNG_COLOR_TYPE_GRAY, 1, 16 }, { PNG_COLOR_TYPE_PALETTE, 1, 8 },
    { PNG_COLOR_TYPE_RGB, 8, 16 }, { PNG_COLOR_TYPE_GA, 8, 16 }, { PNG_COLOR_TYPE_RGBA, 8, 16 } };

  for (guint i = 0; i < G_N_ELEMENTS (types); i++) {
    for (int depth = types[i].least_depth; depth <= types[i].most_depth; depth *= 2) {
      PngKind kind = { types[i].type, depth };
      check_png (&kind, PNG_INTERLACE_NONE);
      kind.has_key = !(kind.type & PNG_COLOR_MASK_ALPHA);
      check_png (&kind, PNG_INTERLACE_ADAM7);
    }
  }
}

static void test_broken_png (void)
{
  const PngKind kind = { PNG_COLOR_TYPE_RGB, 8 };
  g_autoptr (GString) wide = make_png (&kind, PNG_INTERLACE_NONE, 32769, 1);
  g_autoptr (GString) huge = make_png (&kind, PNG_INTERLACE_NONE, 32768, 32768);
  g_autoptr (GString) file = make_png (&kind, PNG_INTERLACE_NONE, WIDTH, HEIGHT);

  expect_refusal (write_sample (wide->str, (gssize) wide->len), FK_ERROR_LIMIT, "for a side");
  expect_refusal (
      write_sample (huge->str, (gssize) huge->len), FK_ERROR_LIMIT, "numbers in a file");
  expect_refusal (write_sample (file->str, 70), FK_ERROR_FILE, "truncated");
  damage (file);
  file->str[20] ^= 1;
  expect_refusal (write_sample (file->str, (gssize) file->len), FK_ERROR_FILE, "CRC");
}

void add_image_tests (void)
{
  g_test_add_func ("/npy/other-writers-headers-are-read", test_npy_by_hand);
  g_test_add_func ("/npy/errors-give-the-cause", test_broken_npy);
  g_test_add_func ("/png/every-type-and-depth-is-read", test_png_kinds);
  g_test_add_func ("/png/errors-give-the-cause", test_broken_png);
}
