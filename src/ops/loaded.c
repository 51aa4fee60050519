/* The data that ops load once, and how pixels read it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/loaded.h"

#include <unistd.h>

/* A chain's pictures beyond this much are not unpacked before their size has been checked. */
#define MAX_EAGER_BYTES (32 << 20)

static FkLoaded *new_empty (void)
{
  FkLoaded *loaded = g_atomic_rc_box_new0 (FkLoaded);
  g_mutex_init (&loaded->lock);
  return loaded;
}

FkLoaded *fk_loaded_new (gpointer data, gsize bytes)
{
  FkLoaded *loaded = new_empty ();
  loaded->bytes = g_bytes_new_take (data, bytes);
  return loaded;
}

static void clear_loaded (gpointer data)
{
  FkLoaded *loaded = data;

  g_clear_pointer (&loaded->bytes, g_bytes_unref);
  g_clear_pointer (&loaded->image, fk_image_free);
  g_clear_pointer (&loaded->cube, fk_cube_free);
  g_clear_pointer (&loaded->unread, fk_file_close);
  g_clear_error (&loaded->failure);
  g_mutex_clear (&loaded->lock);
}

void fk_unload (gpointer data)
{
  g_atomic_rc_box_release_full (data, clear_loaded);
}

/* Returns: (nullable): what an earlier op has made of the same file */
static FkLoaded *share (const FkCall *call, gboolean is_cube)
{
  for (const FkCall *earlier = call->earlier; earlier; earlier = earlier->earlier) {
    FkLoaded *loaded = earlier->op->unload == fk_unload ? earlier->data : NULL;
    if (loaded && (is_cube ? !!loaded->cube : loaded->header.width > 0) &&
        g_str_equal (earlier->args[0].path, call->args[0].path))
      return g_atomic_rc_box_acquire (loaded);
  }
  return NULL;
}

gpointer fk_loaded_borrow (const FkCall *call, const FkCall *lender)
{
  for (; lender && call->op->unload == fk_unload && call->args[0].path; lender = lender->later)
    if (lender->op == call->op && g_strcmp0 (lender->args[0].path, call->args[0].path) == 0)
      return g_atomic_rc_box_acquire (lender->data);
  return NULL;
}

gboolean fk_loaded_is_same (const FkCall *a, const FkCall *b)
{
  const FkLoaded *x = a->op->unload == fk_unload ? a->data : NULL, *y = x ? b->data : NULL;

  return x == y ||
      (x->bytes && y->bytes && x->header.width == y->header.width &&
          g_bytes_equal (x->bytes, y->bytes));
}

static gsize count_earlier_bytes (const FkCall *call)
{
  gsize bytes = 0;

  for (const FkCall *earlier = call->earlier; earlier; earlier = earlier->earlier)
    if (earlier->op->unload == fk_unload && earlier->data)
      bytes = MAX (bytes, ((const FkLoaded *) earlier->data)->total_bytes);
  return bytes;
}

/* Takes @loaded, which has @bytes. */
static FkLoaded *keep (const FkCall *call, FkLoaded *loaded, gsize bytes, GError **error)
{
  loaded->total_bytes = count_earlier_bytes (call) + bytes;
  if (loaded->total_bytes <= FK_MAX_DATA_BYTES)
    return loaded;

  fk_unload (loaded);
  return fk_fail_null (error, FK_ERROR_LIMIT,
      "with \"%s\", the chain's files are past the limit of %u MiB; give fewer or smaller ones",
      call->args[0].path, FK_MAX_DATA_BYTES >> 20);
}

static void take_image (FkLoaded *loaded, FkImage *image)
{
  loaded->image = image;
  loaded->bytes = g_bytes_new_static (image->samples, fk_image_get_bytes (image));
}

gpointer fk_load_image (const FkCall *call, GError **error)
{
  FkLoaded *loaded = call->args[0].path ? share (call, FALSE) : NULL;
  if (loaded || !call->args[0].path)
    return loaded;

  gsize room = MAX_EAGER_BYTES - MIN (count_earlier_bytes (call), MAX_EAGER_BYTES);
  g_autoptr (FkFile) file = fk_file_open (call->args[0].path, error);
  g_autoptr (FkImage) image =
      file ? fk_image_read (file, file->is_regular ? room : G_MAXSIZE, error) : NULL;
  if (!image)
    return NULL;

  loaded = new_empty ();
  loaded->header = *image;
  if (image->samples)
    take_image (loaded, g_steal_pointer (&image));
  else
    loaded->unread = g_steal_pointer (&file);
  return keep (call, loaded, fk_image_get_bytes (&loaded->header), error);
}

/* A gray PNG loses channels as it is read. */
static gboolean fits_header (const FkImage *image, const FkImage *header)
{
  return image->samples && image->width == header->width && image->height == header->height &&
      image->white == header->white && image->is_planar == header->is_planar &&
      (image->white || image->channels == header->channels);
}

static void read_rest (FkLoaded *loaded)
{
  g_autoptr (FkFile) file = g_steal_pointer (&loaded->unread);
  const FkImage *header = &loaded->header;

  lseek (file->fd, 0, SEEK_SET);
  g_autoptr (FkImage) image = fk_image_read (file, fk_image_get_bytes (header), &loaded->failure);
  if (image && fits_header (image, header))
    take_image (loaded, g_steal_pointer (&image));
  else if (image)
    fk_file_fail (file, &loaded->failure, FK_ERROR_FILE, "it has changed; set the chain again");
}

gboolean fk_loaded_finish (FkLoaded *loaded, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loaded->lock);

  if (loaded->unread)
    read_rest (loaded);
  if (loaded->failure)
    g_propagate_error (error, g_error_copy (loaded->failure));
  return loaded->failure == NULL;
}

gpointer fk_load_cube (const FkCall *call, GError **error)
{
  FkLoaded *loaded = share (call, TRUE);
  FkCube *cube = loaded ? NULL : fk_cube_load (call->args[0].path, error);
  if (!cube)
    return loaded;

  loaded = new_empty ();
  loaded->cube = cube;
  loaded->bytes = g_bytes_new_static (
      cube->entries->data, cube->entries->len * sizeof (float[FK_CUBE_ENTRY_FLOATS]));
  return keep (call, loaded, g_bytes_get_size (loaded->bytes), error);
}

static FkValue read_entry (
    FkLowering *lowering, const FkLoaded *loaded, guint entry_bytes, FkValue index)
{
  FkTable table =
      fk_tables_add_data (lowering->tables, loaded->bytes, entry_bytes == 4 ? FK_IR_F32 : FK_IR_I32,
          entry_bytes, (guint) (g_bytes_get_size (loaded->bytes) / entry_bytes));
  return fk_table_read (lowering->b, &table, index, fk_ir_int (lowering->b, 0));
}

FkValue fk_loaded_read_float (FkLowering *lowering, const FkLoaded *loaded, FkValue index)
{
  return read_entry (lowering, loaded, 4, index);
}

FkPixel fk_loaded_read_bytes (FkLowering *lowering, const FkLoaded *loaded, FkValue index)
{
  FkBuilder *b = lowering->b;
  FkValue word = fk_ir_to_bits (b, read_entry (lowering, loaded, 4, index));
  FkPixel pixel;

  for (guint c = 0; c < 4; c++)
    pixel.v[c] = fk_ir_to_float (b, fk_ir_field (b, word, 8 * c, 8));
  return pixel;
}

FkPixel fk_loaded_read_pixel (
    FkLowering *lowering, const FkLoaded *loaded, const FkImage *image, FkValue x, FkValue y)
{
  FkBuilder *b = lowering->b;
  FkValue place = fk_ir_iadd (b, fk_ir_affine (b, y, (gint32) image->width, 0), x);
  FkPixel pixel = { 0 };

  if (image->channels == 4 && image->sample_bytes == 1 && !image->is_planar)
    return fk_loaded_read_bytes (lowering, loaded, place);
  for (guint c = 0; c < image->channels; c++) {
    FkValue index = image->is_planar
        ? fk_ir_affine (b, place, 1, (gint32) (c * image->width * image->height))
        : fk_ir_affine (b, place, (gint32) image->channels, (gint32) c);
    FkValue entry = read_entry (lowering, loaded, image->sample_bytes, index);
    pixel.v[c] = image->sample_bytes == 4 ? entry : fk_ir_to_float (b, entry);
  }
  return pixel;
}
