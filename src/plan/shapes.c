/* The checks on a chain's inputs and outputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/shapes.h"

#include <string.h>

#include "chain/message.h"

static const char *const layout_names[] = { "video", "a chw tensor", "an hwc tensor",
  "a cthw tensor", "a tensor of patches" };
static const char *const layout_words[] = { NULL, "chw", "hwc", "cthw", "patches" };

gboolean fk_shape_check_limits (const FkShape *shape, const char *role, GError **error)
{
  gboolean is_tensor = shape->layout != FK_LAYOUT_VIDEO;

  if (shape->width > FK_MAX_SIDE || shape->height > FK_MAX_SIDE) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the %s is %ux%u, past the limit of %d for a side; make it smaller", role, shape->width,
        shape->height, FK_MAX_SIDE);
  }
  if (is_tensor && (shape->items > FK_MAX_ITEMS || shape->channels > FK_MAX_TENSOR_CHANNELS)) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the %s has %u items of %u channels, past the limit of %d for "
        "either; check its dimensions",
        role, shape->items, shape->channels, FK_MAX_ITEMS);
  }
  if (fk_shape_get_bytes (shape) > FK_MAX_BUFFER_BYTES) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the %s has %" G_GSIZE_FORMAT " bytes, past the limit of 4 GiB "
        "for a buffer; make it smaller",
        role, fk_shape_get_bytes (shape));
  }
  return TRUE;
}

gboolean fk_shape_check_input (const FkShape *shape, FkLayout layout, GError **error)
{
  gboolean is_tensor = shape->layout != FK_LAYOUT_VIDEO;
  const FkRect *window = &shape->window;

  if (shape->layout > FK_LAYOUT_HWC || shape->width == 0 || shape->height == 0 ||
      (is_tensor ? shape->channels == 0 || shape->items == 0 || shape->type >= FK_N_TYPES
                 : !shape->format))
    return fk_fail (error, FK_ERROR_SHAPE,
        "the input's shape is incomplete; give its format or type, and a size of at least 1x1");
  if (!fk_orientation_get_name (shape->orientation))
    return fk_fail (
        error, FK_ERROR_SHAPE, "the input's orientation is unknown; give an FkOrientation");
  if (shape->layout != layout) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the chain reads %s, but the input is %s; start the chain with %s", layout_names[layout],
        layout_names[shape->layout],
        !is_tensor                           ? "a plain \"read\""
            : shape->layout == FK_LAYOUT_CHW ? "read:chw"
                                             : "read:hwc");
  }
  if ((window->width == 0) != (window->height == 0) ||
      (guint64) window->x + window->width > shape->width ||
      (guint64) window->y + window->height > shape->height) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the input's window of %ux%u at %u,%u is empty or outside its "
        "frame of %ux%u; correct the crop that it comes with",
        window->width, window->height, window->x, window->y, shape->width, shape->height);
  }
  return fk_shape_check_limits (shape, "input", error);
}

gboolean fk_shape_meets_size_constraint (const FkShape *shape, const FkShape *constraint)
{
  return (!constraint->width || constraint->width == shape->width) &&
      (!constraint->height || constraint->height == shape->height);
}

gboolean fk_shape_meet_constraint (
    FkShape *shape, const FkShape *constraint, gboolean keeps_par, GError **error)
{
  if (!fk_shape_meets_size_constraint (shape, constraint)) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the chain gives %ux%u, but the output is to be %ux%u; add "
        "\"resize\" at the chain's end, before any \"write\"",
        shape->width, shape->height, constraint->width ? constraint->width : shape->width,
        constraint->height ? constraint->height : shape->height);
  }
  if (constraint->layout != FK_LAYOUT_VIDEO && constraint->layout != shape->layout) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the chain writes %s, but the output is to be %s; end the chain with write:%s",
        layout_names[shape->layout], layout_names[constraint->layout],
        layout_words[constraint->layout]);
  }
  if (constraint->patches && constraint->patches != shape->patches) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the chain gives %u patches, but the output is to have %u; give \"resize\" a size, or pad "
        "them with max=%u",
        shape->patches, constraint->patches, constraint->patches);
  }
  if (constraint->format && !shape->format) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the chain writes a tensor, but the output is to be video; end "
        "the chain with a plain \"write\"");
  }
  if (constraint->par_n && constraint->par_d && shape->format) {
    if (keeps_par &&
        (guint64) constraint->par_n * shape->par_d != (guint64) constraint->par_d * shape->par_n) {
      return fk_fail (error, FK_ERROR_SHAPE,
          "the pixel aspect ratio is %u/%u, but the output's is to be "
          "%u/%u; add \"resize\" to the chain",
          shape->par_n, shape->par_d, constraint->par_n, constraint->par_d);
    }
    shape->par_n = constraint->par_n;
    shape->par_d = constraint->par_d;
  }
  return fk_shape_check_limits (shape, "output", error);
}

/* The only padding in a shape comes before its format. */
gboolean fk_shape_is_same (const FkShape *a, const FkShape *b)
{
  return a->layout == b->layout && a->width == b->width && a->height == b->height &&
      memcmp (&a->format, &b->format, sizeof *a - offsetof (FkShape, format)) == 0;
}
