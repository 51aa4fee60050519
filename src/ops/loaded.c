/* The data that ops load once, and how pixels read it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/loaded.h"

/* The rest is left to the tables that the compiler makes. */
#define MAX_LOADED_BYTES (FK_MAX_TABLE_BYTES / 4 * 3)

FkLoaded *fk_loaded_new (gpointer data, gsize bytes)
{
  FkLoaded *loaded = g_new0 (FkLoaded, 1);
  loaded->bytes = g_bytes_new_take (data, bytes);
  return loaded;
}

void fk_unload (gpointer data)
{
  FkLoaded *loaded = data;

  g_bytes_unref (loaded->bytes);
  g_clear_pointer (&loaded->image, fk_image_free);
  g_clear_pointer (&loaded->cube, fk_cube_free);
  g_free (loaded);
}

/* Takes over what @parts holds. */
static FkLoaded *keep (const FkCall *call, FkLoaded parts, GError **error)
{
  FkLoaded *loaded = g_memdup2 (&parts, sizeof parts);
  gsize total = g_bytes_get_size (loaded->bytes);

  for (const FkCall *earlier = call->previous; earlier; earlier = earlier->previous)
    if (earlier->op->unload == fk_unload && earlier->data)
      total += g_bytes_get_size (((const FkLoaded *) earlier->data)->bytes);
  if (total <= MAX_LOADED_BYTES)
    return loaded;

  fk_unload (loaded);
  g_set_error (error, FK_ERROR, FK_ERROR_LIMIT,
      "with \"%s\", the chain's files are past the limit of %u MiB; give fewer or smaller ones",
      call->args[0].path, MAX_LOADED_BYTES >> 20);
  return NULL;
}

gpointer fk_load_image (const FkCall *call, GError **error)
{
  FkImage *image = call->args[0].path ? fk_image_load (call->args[0].path, error) : NULL;
  if (!image)
    return NULL;
  GBytes *bytes = g_bytes_new_static (image->samples, fk_image_get_bytes (image));
  return keep (call, (FkLoaded){ bytes, .image = image }, error);
}

gpointer fk_load_cube (const FkCall *call, GError **error)
{
  FkCube *cube = fk_cube_load (call->args[0].path, error);
  if (!cube)
    return NULL;
  GBytes *bytes = g_bytes_new_static (
      cube->entries->data, cube->entries->len * sizeof (float[FK_CUBE_ENTRY_FLOATS]));
  return keep (call, (FkLoaded){ bytes, .cube = cube }, error);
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
