/* Reads and writes frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frames.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "npy.h"
#include "outputs.h"

#define MAX_HEADER_BYTES 65535

G_GNUC_PRINTF (3, 4)
static gboolean fail (const FkcFrames *self, GError **error, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  g_propagate_prefixed_error (
      error, g_error_new_valist (FK_ERROR, FK_ERROR_FILE, format, args), "%s: ", self->name);
  va_end (args);
  return FALSE;
}

static gboolean fail_to (const FkcFrames *self, const char *verb, GError **error)
{
  return fail (self, error, "cannot %s it: %s", verb, g_strerror (errno));
}

static gboolean fail_partial (const FkcFrames *self, guint64 whole, gsize bytes, GError **error)
{
  g_autofree char *shape = fk_shape_print (&self->shape);
  return fail (self, error,
      "it ends in a partial frame: frame %" G_GUINT64_FORMAT " has %zu of the %zu bytes of %s; %s",
      whole + 1, bytes, self->frame_bytes, shape,
      self->is_npy ? "save it again" : "check --in, and that rows have no padding");
}

static FkcFrames *new_frames (
    const char *name, const FkShape *shape, FkDevice *device, GError **error)
{
  g_autoptr (FkcFrames) self = g_new0 (FkcFrames, 1);
  FkPlaneSize planes[FK_MAX_PLANES];
  guint n_planes = fk_shape_get_planes (shape, planes);

  self->name = g_filename_display_name (name);
  self->device = fk_device_ref (device);
  self->shape = *shape;
  self->frame_bytes = fk_shape_get_bytes (shape);
  self->frame.memory = FK_MEMORY_PINNED;
  self->frame.data[0] = fk_device_alloc (device, FK_MEMORY_PINNED, self->frame_bytes, error);
  if (!self->frame.data[0])
    return NULL;
  for (guint p = 1; p < n_planes; p++)
    self->frame.data[p] =
        (guint8 *) self->frame.data[p - 1] + planes[p - 1].row_bytes * planes[p - 1].rows;
  return g_steal_pointer (&self);
}

void fkc_frames_free (FkcFrames *frames)
{
  if (frames->stream && frames->stream != stdin && frames->stream != stdout)
    fclose (frames->stream);
  fk_device_free (frames->device, FK_MEMORY_PINNED, frames->frame.data[0]);
  fk_device_unref (frames->device);
  g_free (frames->name);
  g_free (frames);
}

/* Goes on after the magic bytes. */
static gboolean read_npy_header (FkcFrames *self, GError **error)
{
  guint8 version[2] = { 0 };
  guint32 length = 0;
  gboolean is_whole = fread (version, sizeof version, 1, self->stream) == 1 &&
      fread (&length, version[0] == 1 ? 2 : 4, 1, self->stream) == 1;

  length = MIN (GUINT32_FROM_LE (length), MAX_HEADER_BYTES + 1);
  g_autofree char *header = g_malloc0 (length + 1);
  if (!is_whole || length > MAX_HEADER_BYTES || fread (header, 1, length, self->stream) < length)
    return fail (
        self, error, "its header is cut short or too long; save it again with numpy.save()");
  if (fkc_npy_check_header (header, &self->shape, &self->total, error))
    return TRUE;
  g_prefix_error (error, "%s: ", self->name);
  return FALSE;
}

/* A file's length shows a partial frame before any work is done, or any output is touched. */
static gboolean check_length (FkcFrames *self, GError **error)
{
  off_t start = ftello (self->stream) - (off_t) self->n_ahead;
  struct stat status;

  if (fstat (fileno (self->stream), &status) != 0 || !S_ISREG (status.st_mode) ||
      status.st_size < start)
    return TRUE;

  guint64 bytes = (guint64) (status.st_size - start), whole = bytes / self->frame_bytes;
  if (self->is_npy ? whole < self->total : bytes % self->frame_bytes != 0)
    return fail_partial (self, whole, bytes % self->frame_bytes, error);
  if (!self->is_npy)
    self->total = whole;
  return TRUE;
}

static gboolean start_reading (FkcFrames *self, GError **error)
{
  if (!self->stream)
    return fail_to (self, "open", error);
  self->n_ahead = fread (self->ahead, 1, sizeof self->ahead, self->stream);
  if (ferror (self->stream))
    return fail_to (self, "read", error);
  self->is_npy = memcmp (self->ahead, FKC_NPY_MAGIC, sizeof self->ahead) == 0;
  if (self->is_npy) {
    self->n_ahead = 0;
    return read_npy_header (self, error) && check_length (self, error);
  }
  if (g_str_has_suffix (self->name, ".npy"))
    return fail (self, error, "it is not in NumPy's format; if it holds raw frames, rename it");
  return check_length (self, error);
}

FkcFrames *fkc_frames_open (
    const char *path, const FkShape *shape, FkDevice *device, GError **error)
{
  gboolean is_standard = g_str_equal (path, "-");
  g_autoptr (FkcFrames) self =
      new_frames (is_standard ? "standard input" : path, shape, device, error);
  if (!self)
    return NULL;

  self->stream = is_standard ? stdin : fopen (path, "rbe");
  return start_reading (self, error) ? g_steal_pointer (&self) : NULL;
}

static gsize read_bytes (FkcFrames *self)
{
  guint8 *data = self->frame.data[0];
  gsize had = MIN (self->n_ahead, self->frame_bytes);

  memcpy (data, self->ahead, had);
  self->n_ahead -= had;
  memmove (self->ahead, self->ahead + had, self->n_ahead);
  return had + fread (data + had, 1, self->frame_bytes - had, self->stream);
}

gboolean fkc_frames_read (FkcFrames *frames, gboolean *has_ended, GError **error)
{
  gboolean is_owed = frames->is_npy && frames->count < frames->total;
  gsize bytes = frames->is_npy && !is_owed ? 0 : read_bytes (frames);

  *has_ended = bytes < frames->frame_bytes;
  frames->count += !*has_ended;
  if (!*has_ended)
    return TRUE;
  if (ferror (frames->stream))
    return fail_to (frames, "read", error);
  if (bytes == 0 && !is_owed)
    return frames->count > 0 || fail (frames, error, "it holds no frame; give it at least one");
  return fail_partial (frames, frames->count, bytes, error);
}

static gboolean write_preamble (FkcFrames *self, GError **error)
{
  g_autoptr (GString) preamble = fkc_npy_new_preamble (&self->shape, self->count);

  if (fflush (self->stream) == 0 && fseek (self->stream, 0, SEEK_SET) != 0)
    return fail (
        self, error, "a .npy output cannot be a pipe; give a file, or another name for raw frames");
  return fwrite (preamble->str, preamble->len, 1, self->stream) == 1 ||
      fail_to (self, "write", error);
}

static gboolean start_writing (FkcFrames *self, const char *path, GError **error)
{
  self->stream = g_str_equal (path, "-") ? stdout : fkc_outputs_create (path);
  if (!self->stream)
    return fail_to (self, "create", error);
  self->is_npy = g_str_has_suffix (path, ".npy");
  return !self->is_npy || write_preamble (self, error);
}

FkcFrames *fkc_frames_create (
    const char *path, const FkShape *shape, FkDevice *device, GError **error)
{
  g_autoptr (FkcFrames) self =
      new_frames (g_str_equal (path, "-") ? "standard output" : path, shape, device, error);
  return self && start_writing (self, path, error) ? g_steal_pointer (&self) : NULL;
}

/* Each frame is flushed, since a pipe's reader may be waiting for it. */
gboolean fkc_frames_write (FkcFrames *frames, GError **error)
{
  if (fwrite (frames->frame.data[0], frames->frame_bytes, 1, frames->stream) != 1 ||
      fflush (frames->stream) != 0)
    return fail_to (frames, "write", error);
  frames->count++;
  return TRUE;
}

gboolean fkc_frames_finish (FkcFrames *frames, GError **error)
{
  return !frames->is_npy ||
      (write_preamble (frames, error) &&
          (fflush (frames->stream) == 0 || fail_to (frames, "write", error)));
}
