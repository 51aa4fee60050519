/* The files that chains name as {cube} and {logo}, which are made for the run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "files.h"

#include <glib/gstdio.h>
#include <math.h>
#include <png.h>

#define CUBE_POINTS 33
#define LOGO_WIDTH 320
#define LOGO_HEIGHT 120

/* More contrast, with channels that leak into each other, so that no 1D table would do. */
static void write_cube (const char *path)
{
  g_autoptr (GString) text = g_string_new ("LUT_3D_SIZE " G_STRINGIFY (CUBE_POINTS) "\n");
  for (int i = 0; i < CUBE_POINTS * CUBE_POINTS * CUBE_POINTS; i++) {
    const int point[] = { i % CUBE_POINTS, i / CUBE_POINTS % CUBE_POINTS,
      i / CUBE_POINTS / CUBE_POINTS };
    for (int c = 0; c < 3; c++) {
      double v = (0.9 * point[c] + 0.1 * point[(c + 1) % 3]) / (CUBE_POINTS - 1);
      g_string_append_printf (text, "%.6f%c", v * v * (3 - 2 * v), c < 2 ? ' ' : '\n');
    }
  }
  g_autoptr (GError) error = NULL;
  g_file_set_contents (path, text->str, -1, &error);
  g_assert_no_error (error);
}

static void write_logo (const char *path)
{
  g_autofree guint8 *pixels = g_malloc_n (LOGO_HEIGHT, (gsize) LOGO_WIDTH * 4);
  for (int i = 0; i < LOGO_WIDTH * LOGO_HEIGHT * 4; i++)
    pixels[i] = (guint8) CLAMP (128 + 200 * sin (i / (40.0 + i % 4)), 0, 255);
  png_image image = { .version = PNG_IMAGE_VERSION,
    .width = LOGO_WIDTH,
    .height = LOGO_HEIGHT,
    .format = PNG_FORMAT_RGBA };
  if (!png_image_write_to_file (&image, path, FALSE, pixels, 0, NULL))
    g_error ("cannot write %s: %s", path, image.message);
}

static struct {
  const char *placeholder, *template;
  void (*write) (const char *path);
  char *path;
} files[] = { { "{cube}", "fkfuse-XXXXXX.cube", write_cube },
  { "{logo}", "fkfuse-XXXXXX.png", write_logo } };

char *files_fill_in (const char *chain)
{
  GString *text = g_string_new (chain);
  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    if (!strstr (chain, files[i].placeholder))
      continue;
    if (!files[i].path) {
      g_autoptr (GError) error = NULL;
      int descriptor = g_file_open_tmp (files[i].template, &files[i].path, &error);
      g_assert_no_error (error);
      g_close (descriptor, NULL);
      files[i].write (files[i].path);
    }
    g_autofree char *quoted = g_strconcat ("'", files[i].path, "'", NULL);
    g_string_replace (text, files[i].placeholder, quoted, 0);
  }
  return g_string_free (text, FALSE);
}

void files_remove (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    if (files[i].path)
      g_remove (files[i].path);
    g_clear_pointer (&files[i].path, g_free);
  }
}
