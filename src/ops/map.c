/* The op remap, which takes each pixel from the position that a file gives.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/geometry.h"
#include "ops/loaded.h"
#include "ops/table.h"
#include "ops/warp.h"
#include "stage/mapping.h"

/* Regions and points follow a copy of the map that has at most so many nodes along each axis. */
#define MAX_NODES 65
/* Neighbours whose positions differ by more lie on two sides of a seam. */
#define WIDEST_STEP 16

typedef struct {
  const FkLoaded *loaded;
  FkImage image;
  gboolean picks; /* The filter takes one pixel, and as in OpenCV the even one of two as near. */
} Map;

static FkPixel read_entry (FkLowering *lowering, const Map *self, const FkValue whole[2])
{
  FkBuilder *b = lowering->b;
  return fk_loaded_read_pixel (lowering, self->loaded, &self->image,
      fk_ir_iclamp (b, whole[0], 0, (gint32) self->image.width - 1),
      fk_ir_iclamp (b, whole[1], 0, (gint32) self->image.height - 1));
}

/* A sample of chroma may lie between pixels. It then moves on along the map's slope, unless that
 * leads across a seam, as in a stitched picture. */
static void look_up (FkLowering *lowering, gconstpointer data, FkValue at[2])
{
  FkBuilder *b = lowering->b;
  FkValue whole[2], fractions[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue floored = fk_ir_floor (b, at[axis]);
    whole[axis] = fk_ir_to_int (b, floored);
    fractions[axis] = floored == at[axis] ? 0 : fk_ir_sub (b, at[axis], floored);
  }
  const FkPixel entry = read_entry (lowering, data, whole);
  at[0] = entry.v[0];
  at[1] = entry.v[1];
  for (FkAxis axis = 0; axis < 2; axis++) {
    if (!fractions[axis])
      continue;
    FkValue beside[] = { whole[0], whole[1] };
    beside[axis] = fk_ir_affine (b, whole[axis], 1, 1);
    const FkPixel next = read_entry (lowering, data, beside);
    const FkValue steps[] = { fk_ir_sub (b, next.v[0], entry.v[0]),
      fk_ir_sub (b, next.v[1], entry.v[1]) };
    FkValue length = fk_ir_add (b, fk_ir_abs (b, steps[0]), fk_ir_abs (b, steps[1]));
    FkValue is_smooth = fk_ir_le (b, length, fk_ir_float (b, WIDEST_STEP));
    for (guint i = 0; i < 2; i++)
      at[i] = fk_ir_select (b, is_smooth, fk_ir_fma (b, steps[i], fractions[axis], at[i]), at[i]);
  }
  for (guint i = 0; ((const Map *) data)->picks && i < 2; i++)
    at[i] = fk_ir_round (b, at[i]);
}

/* These are the numbers of the coarse map. The nodes follow, row by row, each as x and y. */
enum {
  COUNTS,
  LASTS = 2, /* The last node lies on this pixel, and the others at equal steps before it. */
  STEPS = 4,
  NODES = 6
};

static double find_node (const double *numbers, guint axis, double index)
{
  return fmin (index * numbers[STEPS + axis], numbers[LASTS + axis]);
}

/* Past its edge the map goes on straight. */
static void bend (const double *numbers, double at[2])
{
  gsize first[2], columns = (gsize) numbers[COUNTS];
  double shares[2];

  for (guint axis = 0; axis < 2; axis++) {
    double index =
        fmin (fmax (floor (at[axis] / numbers[STEPS + axis]), 0), numbers[COUNTS + axis] - 2);
    double start = find_node (numbers, axis, index);
    first[axis] = (gsize) index;
    shares[axis] = (at[axis] - start) / fmax (find_node (numbers, axis, index + 1) - start, 1);
  }
  for (guint axis = 0; axis < 2; axis++) {
    const double *top = numbers + NODES + 2 * (first[1] * columns + first[0]) + axis;
    const double *bottom = top + 2 * columns;
    double upper = top[0] + (top[2] - top[0]) * shares[0];
    double lower = bottom[0] + (bottom[2] - bottom[0]) * shares[0];
    at[axis] = upper + (lower - upper) * shares[1];
  }
}

static void note_coarse_map (FkStage *stage, const FkImage *image)
{
  const gsize size[] = { image->width, image->height };
  gsize counts[2], steps[2];

  for (guint axis = 0; axis < 2; axis++) {
    steps[axis] = MAX ((size[axis] + MAX_NODES - 3) / (MAX_NODES - 1), 1);
    counts[axis] = MAX ((size[axis] + steps[axis] - 2) / steps[axis] + 1, 2);
  }
  gsize count = NODES + 2 * counts[0] * counts[1];
  g_autofree double *numbers = g_new (double, count);
  for (guint axis = 0; axis < 2; axis++) {
    numbers[COUNTS + axis] = (double) counts[axis];
    numbers[LASTS + axis] = (double) size[axis] - 1;
    numbers[STEPS + axis] = (double) steps[axis];
  }
  for (gsize i = 0; i < count - NODES; i++) {
    gsize x = MIN (i / 2 % counts[0] * steps[0], size[0] - 1);
    gsize y = MIN (i / 2 / counts[0] * steps[1], size[1] - 1), pixel = y * size[0] + x;
    numbers[NODES + i] = fk_image_get_sample (
        image, image->is_planar ? i % 2 * size[0] * size[1] + pixel : 2 * pixel + i % 2);
  }
  fk_stage_note_lens (stage, bend, numbers, count);
}

/* A narrow array of (2, H, W) is first taken for two rows of many channels. */
static FkImage view_as_pairs (const FkImage *image)
{
  return image->channels == 2 ? *image : fk_image_view_as (image, image->channels, image->width);
}

static gpointer load_map (const FkCall *call, GError **error)
{
  FkLoaded *loaded = fk_load_image (call, error);
  if (!loaded || (!loaded->header.white && view_as_pairs (&loaded->header).channels == 2))
    return loaded;

  fk_unload (loaded);
  return fk_fail_null (error, FK_ERROR_FILE,
      "\"%s\" is not an array of an x and a y for each pixel; save the shape (H, W, 2) or "
      "(2, H, W), as with numpy.save(path, numpy.dstack([map_x, map_y]))",
      call->args[0].path);
}

static gboolean check_remap (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->sizing = FK_SIZING_DERIVED;
  traits->deinterlaces = TRUE;
  return TRUE;
}

static FkStage *apply_remap (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Map *self = fk_graph_alloc (context->graph, sizeof *self);
  FkLoaded *loaded = call->data;
  FkWarp warp = { look_up, self, 8 };

  if (!fk_loaded_finish (loaded, error))
    return NULL;
  *self = (Map){ loaded, view_as_pairs (loaded->image),
    fk_call_get_warp_filter (call, source) == FK_FILTER_NEAREST };
  if (!fk_geometry_take_size (
          (const double[]){ self->image.width, self->image.height }, warp.size, error))
    return NULL;

  FkStage *stage = fk_apply_warp (context, call, source, warp, NULL, error);
  if (stage)
    note_coarse_map (stage, &self->image);
  return stage;
}

const FkOp fk_map_ops[] = {
  { { "remap", "Take each pixel from the x and y that a .npy file gives, as OpenCV's remap does",
        "remap:'pipelines/data/swirl.npy'" },
      FK_PARAMS ({ "file", FK_PARAM_FILE, FK_PARAM_REQUIRED }, FK_SAMPLING_PARAMS), check_remap,
      apply_remap, .load = load_map, .unload = fk_unload, .takes_layers = TRUE,
      .effects = FK_EFFECT_RESAMPLES | FK_EFFECT_STABLE },
  { { NULL } },
};
