/* Gives each surface of a batch a frame of its own. Cameras differ in size and in colours, and so
 * may need kernels of their own too.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/split.h"

#include "caps/parse.h"
#include "run/bind.h"

typedef struct {
  FkInputFrame frame;
  FkSetupInput input; /* It borrows what the setup's input holds. */
} Part;

static void free_part (gpointer data)
{
  g_autofree Part *part = data;
  gst_clear_buffer (&part->frame.buffer);
}

/* Adds surface number @index of @frame to @parts, and sets @count to how many its buffer has. */
static gboolean add_part (
    GPtrArray *parts, const FkInputFrame *frame, guint index, guint *count, GError **error)
{
  Part *part = g_memdup2 (&(Part){ *frame, *frame->input }, sizeof *part);
  part->frame.input = &part->input;
  gst_buffer_ref (part->frame.buffer);
  g_ptr_array_add (parts, part);
  *count = 1;
  if (frame->input->n_surfaces == 1)
    return TRUE;

  const FkMedia *media = &frame->input->media;
  FkSurface surface;
  if (!media->kind->surfaces->read (frame->buffer, media, index, &surface, error))
    return fk_blame_pad (frame->pad->pad, error);
  *count = surface.count;
  part->frame.surface = index;
  part->input.view.surface = surface.view;
  return fk_setup_input_follow_view (&part->input, error) || fk_blame_pad (frame->pad->pad, error);
}

/* Finds the kernel for the last @width of @parts, which were made of @frames. */
static gboolean find_kernel (
    FkRunner *self, GPtrArray *parts, FkInputFrame *const *frames, guint width, GError **error)
{
  Part **own = (Part **) parts->pdata + parts->len - width;
  FkShape shapes[FK_MAX_INPUTS];
  gboolean is_usual = TRUE;
  for (guint i = 0; i < width; i++) {
    shapes[i] = own[i]->input.shape;
    is_usual &= fk_shape_equal (&shapes[i], &frames[i]->input->shape);
  }
  if (is_usual)
    return TRUE;
  own[0]->input.kernel = fk_setup_get_kernel (self->setup, self->kernels, shapes, 0, error);
  if (own[0]->input.kernel)
    return fk_kernel_cache_set_params (self->kernels, self->params, error);
  g_prefix_error (
      error, "surface %u, of %ux%u: ", own[0]->frame.surface, shapes->width, shapes->height);
  return fk_blame_pad (frames[0]->pad->pad, error);
}

GPtrArray *fk_runner_split_frames (
    FkRunner *self, FkInputFrame *const *frames, guint count, GError **error)
{
  g_autoptr (GPtrArray) parts = g_ptr_array_new_with_free_func (free_part);
  guint width = fk_setup_count_frames_per_run (self->setup);
  for (guint first = 0; first < count; first += width) {
    for (guint index = 0, n_surfaces = 1; index < n_surfaces; index++) {
      for (guint i = 0; i < width; i++) {
        if (!add_part (
                parts, frames[first + i], index, i == 0 ? &n_surfaces : &(guint){ 0 }, error))
          return NULL;
      }
      if (!find_kernel (self, parts, frames + first, width, error))
        return NULL;
    }
  }
  for (guint i = 0; i < count; i++)
    gst_clear_buffer (&frames[i]->buffer);
  return g_steal_pointer (&parts);
}
