/* Runs each group of cases.ini, or of the file that FK_CASES names, through the element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fixture.h"

static GKeyFile *cases;

typedef enum {
  KIND_UNSIGNED,
  KIND_SIGNED,
  KIND_FLOAT,
} Kind;

/* One side of a case. Its layout comes from GStreamer, not from the library under test. */
typedef struct {
  char *caps;
  GstVideoInfo info; /* Strides, offsets and size. */
  guint n_planes;
  gsize row_samples[GST_VIDEO_MAX_PLANES], rows[GST_VIDEO_MAX_PLANES];
  Kind kind;
  guint sample_bytes;
  gboolean is_big_endian;
} Side;

static void clear_side (Side *side)
{
  g_free (side->caps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Side, clear_side)

static guint64 parse_number (const char *text)
{
  return g_ascii_strtoull (text, NULL, 10);
}

static void read_tensor (Side *side, const char *type, const char *dimensions)
{
  side->caps = g_strdup_printf (TENSOR ("%s", "%s"), type, dimensions);
  side->kind = type[0] == 'u' ? KIND_UNSIGNED : type[0] == 'i' ? KIND_SIGNED : KIND_FLOAT;
  side->sample_bytes = parse_number (strpbrk (type, "0123456789")) / 8;
  side->row_samples[0] = 1;
  g_auto (GStrv) sizes = g_strsplit (dimensions, ":", -1);
  for (char **size = sizes; *size; size++)
    side->row_samples[0] *= parse_number (*size);
  side->info.size = side->row_samples[0] * side->sample_bytes;
}

static void read_video (Side *side, const char *format, const char *size, const char *more)
{
  guint width = parse_number (size), height = parse_number (strchr (size, 'x') + 1);
  GstVideoFormat raw = gst_video_format_from_string (format);
  side->caps = g_strdup_printf ("video/x-%s,format=%s,width=%u,height=%u,framerate=30/1%s%s",
      raw ? "raw" : "bayer", format, width, height, more ? "," : "", more ?: "");
  if (!raw) {
    side->sample_bytes = strlen (format) > 4 ? 2 : 1;
    side->is_big_endian = g_str_has_suffix (format, "be");
    side->row_samples[0] = width;
    side->rows[0] = height;
    side->info.stride[0] = (gint) (GST_ROUND_UP_4 (width) * side->sample_bytes);
    side->info.size = (gsize) side->info.stride[0] * height;
    return;
  }

  GstVideoInfo *info = &side->info;
  gst_video_info_set_format (info, raw, width, height);
  side->sample_bytes = info->finfo->bits > 8 ? 2 : 1;
  side->is_big_endian = !GST_VIDEO_FORMAT_INFO_IS_LE (info->finfo);
  side->n_planes = GST_VIDEO_INFO_N_PLANES (info);
  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (info); c++) {
    guint plane = GST_VIDEO_INFO_COMP_PLANE (info, c);
    gsize bytes =
        (gsize) GST_VIDEO_INFO_COMP_WIDTH (info, c) * GST_VIDEO_INFO_COMP_PSTRIDE (info, c);
    side->row_samples[plane] = MAX (side->row_samples[plane], bytes / side->sample_bytes);
    side->rows[plane] = GST_VIDEO_INFO_COMP_HEIGHT (info, c);
  }
}

static void read_side (Side *side, const char *group, const char *key)
{
  g_autofree char *text = g_key_file_get_value (cases, group, key, NULL);
  *side = (Side){ .n_planes = 1, .rows = { 1 } };
  if (!text)
    return;
  gst_video_info_init (&side->info);
  g_auto (GStrv) words = g_strsplit (text, " ", 3);
  if (g_str_equal (words[0], "tensor"))
    read_tensor (side, words[1], words[2]);
  else
    read_video (side, words[0], words[1], words[2]);
}

/* Returns: for each plane, a GArray of its list's numbers */
static GPtrArray *read_samples (const char *group, const char *key)
{
  g_autofree char *text = g_key_file_get_value (cases, group, key, NULL);
  g_assert_nonnull (text);
  g_auto (GStrv) lists = g_strsplit (text, "/", -1);
  GPtrArray *planes = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  for (char **list = lists; *list; list++) {
    GArray *numbers = g_array_new (FALSE, FALSE, sizeof (double));
    for (char *next = g_strstrip (*list), *end; *next; next = end) {
      double number = g_ascii_strtod (next, &end);
      g_assert_true (end != next);
      for (guint64 n = *end == '*' ? g_ascii_strtoull (end + 1, &end, 10) : 1; n > 0; n--)
        g_array_append_val (numbers, number);
    }
    g_ptr_array_add (planes, numbers);
  }
  return planes;
}

/* A case with fewer lists than planes uses its last one for the rest. */
static double get_sample (const GPtrArray *planes, guint plane, gsize index)
{
  const GArray *numbers = planes->pdata[MIN (plane, planes->len - 1)];
  return g_array_index (numbers, double, index % numbers->len);
}

static gsize locate (const Side *side, guint plane, gsize index)
{
  gsize row = index / side->row_samples[plane], column = index % side->row_samples[plane];
  return side->info.offset[plane] + row * side->info.stride[plane] + column * side->sample_bytes;
}

static double decode_half (guint32 bits)
{
  gint exponent = (gint) (bits >> 10 & 31), fraction = (gint) (bits & 1023);
  double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                               : ldexp (fraction + (exponent ? 1024 : 0), MAX (exponent, 1) - 25);
  return bits & 0x8000 ? -size : size;
}

static guint32 encode (const Side *side, double number)
{
  if (side->kind != KIND_FLOAT)
    return (guint32) (gint64) number;
  guint32 bits = 0;
  if (side->sample_bytes == 4) {
    memcpy (&bits, &(float){ (float) number }, sizeof bits);
    return bits;
  }
  while (decode_half (bits) < fabs (number))
    bits++;
  return number < 0 ? bits | 0x8000 : bits;
}

static double decode (const Side *side, guint32 bits)
{
  double range = ldexp (1, 8 * (int) side->sample_bytes);
  if (side->kind != KIND_FLOAT)
    return side->kind == KIND_SIGNED && bits >= range / 2 ? bits - range : bits;
  float number;
  memcpy (&number, &bits, sizeof number);
  return side->sample_bytes == 4 ? number : decode_half (bits);
}

static guint get_shift (const Side *side, guint byte)
{
  return 8 * (side->is_big_endian ? side->sample_bytes - 1 - byte : byte);
}

/* Moves the planes to where the case wants them. Returns: whether it does */
static gboolean read_places (Side *side, const char *group)
{
  g_autofree char *strides = g_key_file_get_value (cases, group, "stride", NULL);
  g_autofree char *offsets = g_key_file_get_value (cases, group, "offset", NULL);
  if (!strides && !offsets)
    return FALSE;
  char *next_stride = strides, *next_offset = offsets;
  GstVideoInfo *info = &side->info;
  info->size = 0;
  for (guint p = 0; p < side->n_planes; p++) {
    if (strides)
      info->stride[p] = (gint) g_ascii_strtoll (next_stride, &next_stride, 10);
    info->offset[p] = offsets ? g_ascii_strtoull (next_offset, &next_offset, 10) : info->size;
    info->size = MAX (info->size, info->offset[p] + side->rows[p] * info->stride[p]);
  }
  return TRUE;
}

static void add_regions (GstBuffer *buffer, const char *group)
{
  g_auto (GStrv) regions = g_key_file_get_string_list (cases, group, "rois", NULL, NULL);
  for (char **region = regions; region && *region; region++) {
    g_auto (GStrv) n = g_strsplit (*region, ",", 4);
    gst_buffer_add_video_region_of_interest_meta (buffer, "thing", parse_number (n[0]),
        parse_number (n[1]), parse_number (n[2]), parse_number (n[3]));
  }
}

static GstBuffer *make_input (Side *side, const char *group)
{
  gboolean has_meta = read_places (side, group);
  GstVideoInfo *info = &side->info;
  guint8 *data = g_malloc (info->size);
  for (gsize i = 0; i < info->size; i++)
    data[i] = g_test_rand_int ();

  g_autoptr (GPtrArray) samples = read_samples (group, "data");
  for (guint p = 0; p < side->n_planes; p++) {
    for (gsize i = 0; i < side->rows[p] * side->row_samples[p]; i++) {
      guint32 bits = encode (side, get_sample (samples, p, i));
      for (guint byte = 0; byte < side->sample_bytes; byte++)
        data[locate (side, p, i) + byte] = bits >> get_shift (side, byte);
    }
  }

  GstBuffer *buffer = gst_buffer_new_wrapped (data, info->size);
  if (has_meta) {
    gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_INFO_FORMAT (info), info->width,
        info->height, side->n_planes, info->offset, info->stride);
  }
  add_regions (buffer, group);
  return buffer;
}

static void check_output (const Side *side, const char *group, GstBuffer *buffer)
{
  g_autoptr (GPtrArray) samples = read_samples (group, "want");
  double tolerance = g_key_file_get_double (cases, group, "tolerance", NULL);
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  g_assert_cmpuint (map.size, ==, side->info.size);
  for (guint p = 0; p < side->n_planes; p++) {
    for (gsize i = 0; i < side->rows[p] * side->row_samples[p]; i++) {
      guint32 bits = 0;
      for (guint byte = 0; byte < side->sample_bytes; byte++)
        bits |= (guint32) map.data[locate (side, p, i) + byte] << get_shift (side, byte);
      double got = decode (side, bits), wanted = get_sample (samples, p, i);
      if (!(fabs (got - wanted) <= tolerance))
        g_test_fail_printf ("sample %zu of plane %u is %.9g, not %.9g", i, p, got, wanted);
    }
  }
  gst_buffer_unmap (buffer, &map);
}

static void remove_file (gpointer path)
{
  g_unlink (path);
  g_free (path);
}

static char *read_ops (const char *group)
{
  g_autofree char *text = g_key_file_get_value (cases, group, "ops", NULL);
  g_autofree char *content = g_key_file_get_string (cases, group, "file", NULL);
  GString *ops = g_string_new (text);
  if (content) {
    char *path;
    g_assert_true (g_close (g_file_open_tmp ("fkfuse-XXXXXX.cube", &path, NULL), NULL));
    g_test_queue_destroy (remove_file, path);
    g_assert_true (g_file_set_contents (path, content, -1, NULL));
    g_string_replace (ops, "{file}", path, 0);
  }
  return g_string_free (ops, FALSE);
}

static void run_case (gconstpointer data)
{
  const char *group = data;
  g_auto (Side) input;
  g_auto (Side) output;
  read_side (&input, group, "in");
  read_side (&output, group, "out");
  g_autofree char *ops = read_ops (group);
  g_autofree char *error = g_key_file_get_value (cases, group, "error", NULL);

  g_autoptr (Fixture) fixture = fixture_new_stopped (ops);
  if (!fixture_start (fixture, input.caps, output.caps)) {
    fixture_assert_message (fixture, GST_MESSAGE_ERROR, error);
  } else if (error) {
    fixture_assert_refuses (fixture, make_input (&input, group), error);
  } else {
    g_autoptr (GstBuffer) result = fixture_process (fixture, make_input (&input, group));
    fixture_assert_caps (fixture, output.caps);
    check_output (&output, group, result);
  }
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  g_autoptr (GError) error = NULL;
  g_autoptr (GKeyFile) file = g_key_file_new ();
  g_autofree char *path = g_test_build_filename (G_TEST_BUILT, "cases.ini", NULL);
  g_key_file_load_from_file (file, g_getenv ("FK_CASES") ?: path, G_KEY_FILE_NONE, &error);
  g_assert_no_error (error);
  cases = file;

  g_auto (GStrv) groups = g_key_file_get_groups (cases, NULL);
  for (char **group = groups; *group; group++) {
    g_autofree char *name = g_strdelimit (g_strconcat ("cases/", *group, NULL), " ", '-');
    fixture_add (name, run_case, *group);
  }
  return fixture_run ();
}
