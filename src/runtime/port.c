/* Ports: frames in any memory, on their way to and from a GPU's passes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/port.h"

#include <string.h>

#include "backend/pool.h"
#include "plan/costs.h"
#include "runtime/device-private.h"

#define MAX_STRIPS_PER_PLANE 16

typedef struct {
  guint plane;
  gsize first_row, rows;
} Strip;

static void add_masks (const FkPass *pass, const FkBody *body, guint slot, guint8 *mask)
{
  if (body->ir)
    *mask |= fk_pass_get_alignment_mask (pass, body, slot);
}

/* A filter's edge body shares nothing between pixels, so it can cost far more than copies of the
 * frames into aligned memory. */
static gboolean prefers_copies (const FkPlan *plan, const FkPass *pass)
{
  double cost = 0;

  for (const FkSlot *slot = pass->slots; slot < pass->slots + pass->n_slots; slot++) {
    const FkBuffer *buffer = fk_plan_get_buffer (plan, slot->buffer);
    const FkPlaneSize *plane = &buffer->planes[slot->plane];
    if (buffer->role == FK_BUFFER_INPUT || buffer->role == FK_BUFFER_OUTPUT)
      cost += FK_GPU_COPY_START_COST + FK_GPU_COPY_COST * (double) (plane->row_bytes * plane->rows);
  }
  return cost > 0 && fk_pass_count_saved_instructions (pass) > cost;
}

void fk_port_init (FkPort *port, FkDevice *device, const FkPlan *plan, guint index)
{
  *port = (FkPort){ .device = device, .buffer = *fk_plan_get_buffer (plan, index) };

  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    gboolean is_copied = !plan->schedule->is_general && prefers_copies (plan, pass);
    for (guint s = 0; s < pass->n_slots; s++) {
      guint plane = pass->slots[s].plane;
      if (pass->slots[s].buffer != index)
        continue;
      add_masks (pass, &pass->edge, s, &port->edge_mask[plane]);
      if (is_copied)
        add_masks (pass, &pass->fast, s, &port->edge_mask[plane]);
      add_masks (pass, &pass->edge, s, &port->fast_mask[plane]);
      add_masks (pass, &pass->fast, s, &port->fast_mask[plane]);
    }
  }
}

void fk_port_clear (FkPort *port)
{
  for (guint i = 0; port->arrivals && i < port->arrivals->len; i++)
    fk_gpu_free_event (port->device->gpu, port->arrivals->pdata[i]);
  g_clear_pointer (&port->arrivals, g_ptr_array_unref);
  g_clear_pointer (&port->strips, g_array_unref);
  if (port->device_arena)
    return;
  fk_device_free (port->device, FK_MEMORY_DEVICE, port->device_copy.data[0]);
  fk_device_free (port->device, FK_MEMORY_PINNED, port->pinned_copy.data[0]);
}

void fk_port_resize (FkPort *port, const FkPlaneSize planes[FK_MAX_PLANES])
{
  memcpy (port->buffer.planes, planes, sizeof port->buffer.planes);
  port->device_copy = port->pinned_copy = (FkFrame){ 0 };
  if (port->strips)
    g_array_set_size (port->strips, 0);
}

static gboolean ensure_copy (FkPort *port, FkFrame *copy, FkMemory memory, GError **error)
{
  if (copy->data[0])
    return TRUE;
  FkArena *arena = memory == FK_MEMORY_DEVICE ? port->device_arena : port->pinned_arena;
  gsize bytes = fk_buffer_lay_out (&port->buffer, NULL, NULL);
  gpointer data =
      arena ? fk_arena_take (arena, bytes) : fk_device_alloc (port->device, memory, bytes, error);
  if (!data)
    return FALSE;
  copy->memory = memory;
  fk_buffer_lay_out (&port->buffer, data, copy);
  return TRUE;
}

static void cut_strips (FkPort *port)
{
  for (guint p = 0; p < port->buffer.n_planes; p++) {
    const FkPlaneSize *plane = &port->buffer.planes[p];
    gsize step =
        MAX (FK_LEAST_COPY_STRIP_BYTES / plane->row_bytes, plane->rows / MAX_STRIPS_PER_PLANE) + 1;
    for (gsize y = 0; y < plane->rows; y += step) {
      const Strip strip = { p, y, MIN (step, plane->rows - y) };
      g_array_append_val (port->strips, strip);
    }
  }
}

static gboolean ensure_strips (FkPort *port, GError **error)
{
  if (!port->strips) {
    port->strips = g_array_new (FALSE, FALSE, sizeof (Strip));
    port->arrivals = g_ptr_array_new ();
  }
  if (port->strips->len == 0)
    cut_strips (port);
  while (port->buffer.role == FK_BUFFER_OUTPUT && port->arrivals->len < port->strips->len) {
    gpointer event = fk_gpu_new_event (port->device->gpu, error);
    if (!event)
      return FALSE;
    g_ptr_array_add (port->arrivals, event);
  }
  return TRUE;
}

static gboolean is_aligned (const FkPort *port, const FkFrame *frame, const guint8 *masks)
{
  gsize stray = 0;
  for (guint p = 0; p < port->buffer.n_planes; p++) {
    gsize stride_bytes = frame->stride_bytes[p] ?: port->buffer.planes[p].row_bytes;
    stray |= (GPOINTER_TO_SIZE (frame->data[p]) | stride_bytes) & masks[p];
  }
  return stray == 0;
}

gboolean fk_port_suits_fast_bodies (const FkPort *port, const FkFrame *frame)
{
  return is_aligned (port, frame, port->fast_mask);
}

/* Changes the addresses of @frame to the GPU's. Returns: whether it has them all */
static gboolean map_frame (const FkPort *port, FkFrame *frame)
{
  for (guint p = 0; p < port->buffer.n_planes; p++) {
    frame->data[p] = port->device->gpu->driver->map (frame->data[p]);
    if (!frame->data[p])
      return FALSE;
  }
  return TRUE;
}

static FkPortRoute choose_route (const FkPort *port, FkFrame *frame)
{
  if (frame->memory == FK_MEMORY_DEVICE)
    return is_aligned (port, frame, port->edge_mask) ? FK_ROUTE_DIRECT : FK_ROUTE_COPIED;

  /* What a CPU device gave out as pinned is not, and touching it would ruin the context. */
  gboolean is_streamed = port->buffer.is_streamed;
  if (frame->memory == FK_MEMORY_PINNED && map_frame (port, frame))
    return is_streamed && is_aligned (port, frame, port->fast_mask) ? FK_ROUTE_MAPPED
                                                                    : FK_ROUTE_COPIED;

  gboolean is_small = fk_buffer_lay_out (&port->buffer, NULL, NULL) <= FK_LEAST_COPY_STRIP_BYTES;
  return is_streamed && is_small ? FK_ROUTE_BOUNCED : FK_ROUTE_STAGED;
}

void fk_port_route (FkPort *port, FkFrame *frame, FkStaging *staging)
{
  port->frame = *frame;
  port->route = choose_route (port, frame);
  if (port->route == FK_ROUTE_DIRECT || port->route == FK_ROUTE_MAPPED)
    return;

  gsize bytes = fk_buffer_lay_out (&port->buffer, NULL, NULL);
  staging->device_bytes += bytes;
  staging->pinned_bytes += port->route == FK_ROUTE_COPIED ? 0 : bytes;
}

gboolean fk_port_connect (FkPort *port, FkFrame *frame, GError **error)
{
  if (port->route == FK_ROUTE_DIRECT || port->route == FK_ROUTE_MAPPED)
    return TRUE;

  if (port->route != FK_ROUTE_COPIED &&
      !ensure_copy (port, &port->pinned_copy, FK_MEMORY_PINNED, error))
    return FALSE;
  if (port->route == FK_ROUTE_BOUNCED) {
    *frame = port->pinned_copy;
    if (map_frame (port, frame))
      return TRUE;
    port->route = FK_ROUTE_STAGED;
  }

  if (!ensure_copy (port, &port->device_copy, FK_MEMORY_DEVICE, error))
    return FALSE;
  *frame = port->device_copy;
  return port->route == FK_ROUTE_COPIED || ensure_strips (port, error);
}

static FkCopy describe_copy (
    const FkPort *port, const Strip *strip, const FkFrame *to, const FkFrame *from)
{
  guint p = strip->plane;
  return (FkCopy){
    .to = (guint8 *) to->data[p] + strip->first_row * to->stride_bytes[p],
    .to_stride_bytes = to->stride_bytes[p],
    .from = (const guint8 *) from->data[p] + strip->first_row * from->stride_bytes[p],
    .from_stride_bytes = from->stride_bytes[p],
    .row_bytes = port->buffer.planes[p].row_bytes,
    .rows = strip->rows,
  };
}

static void copy_part (gpointer data, guint part, guint n_parts, guint seat)
{
  const FkCopy *copy = data;
  for (gsize y = copy->rows * part / n_parts; y < copy->rows * (part + 1) / n_parts; y++) {
    memcpy (copy->to + y * copy->to_stride_bytes, copy->from + y * copy->from_stride_bytes,
        copy->row_bytes);
  }
}

static void copy_on_cpu (
    const FkPort *port, const Strip *strip, const FkFrame *to, const FkFrame *from)
{
  FkCopy copy = describe_copy (port, strip, to, from);
  gsize useful =
      CLAMP (copy.rows * copy.row_bytes / FK_LEAST_COPY_BYTES_PER_THREAD, 1, FK_MOST_COPY_THREADS);
  guint n_threads = MIN (useful, port->device->n_threads);
  fk_pool_run (copy_part, &copy, 2 * n_threads, n_threads);
}

static gboolean copy_on_gpu (const FkPort *port, const Strip *strip, const FkFrame *to,
    const FkFrame *from, gpointer stream, GError **error)
{
  FkCopy copy = describe_copy (port, strip, to, from);
  /* Between the port's own copies the padding may travel too, which makes one run of bytes. */
  if (port->route == FK_ROUTE_STAGED)
    copy.row_bytes = copy.to_stride_bytes;
  return fk_gpu_copy (port->device->gpu, &copy, stream, error);
}

static void bounce_planes (const FkPort *port, const FkFrame *to, const FkFrame *from)
{
  for (guint p = 0; p < port->buffer.n_planes; p++)
    copy_on_cpu (port, &(Strip){ .plane = p, .rows = port->buffer.planes[p].rows }, to, from);
}

static gboolean queue_planes (
    const FkPort *port, const FkFrame *to, const FkFrame *from, gpointer stream, GError **error)
{
  for (guint p = 0; p < port->buffer.n_planes; p++) {
    Strip whole = { .plane = p, .rows = port->buffer.planes[p].rows };
    if (!copy_on_gpu (port, &whole, to, from, stream, error))
      return FALSE;
  }
  return TRUE;
}

static guint count_strips (const FkPort *port)
{
  return port->route == FK_ROUTE_STAGED ? port->strips->len : 0;
}

gboolean fk_port_send (FkPort *port, gpointer stream, GError **error)
{
  if (port->route == FK_ROUTE_COPIED)
    return queue_planes (port, &port->device_copy, &port->frame, stream, error);
  if (port->route == FK_ROUTE_BOUNCED)
    bounce_planes (port, &port->pinned_copy, &port->frame);

  for (guint i = 0; i < count_strips (port); i++) {
    const Strip *strip = &g_array_index (port->strips, Strip, i);
    copy_on_cpu (port, strip, &port->pinned_copy, &port->frame);
    if (!copy_on_gpu (port, strip, &port->device_copy, &port->pinned_copy, stream, error))
      return FALSE;
  }
  return TRUE;
}

gboolean fk_port_request (FkPort *port, gpointer stream, GError **error)
{
  if (port->route == FK_ROUTE_COPIED)
    return queue_planes (port, &port->frame, &port->device_copy, stream, error);

  for (guint i = 0; i < count_strips (port); i++) {
    const Strip *strip = &g_array_index (port->strips, Strip, i);
    if (!copy_on_gpu (port, strip, &port->pinned_copy, &port->device_copy, stream, error) ||
        !fk_gpu_record_event (port->device->gpu, port->arrivals->pdata[i], stream, error))
      return FALSE;
  }
  return TRUE;
}

gboolean fk_port_receive (FkPort *port, gpointer stream, GError **error)
{
  if (port->route == FK_ROUTE_BOUNCED) {
    if (!fk_gpu_wait_stream (port->device->gpu, stream, error))
      return FALSE;
    bounce_planes (port, &port->frame, &port->pinned_copy);
  }

  for (guint i = 0; i < count_strips (port); i++) {
    const Strip *strip = &g_array_index (port->strips, Strip, i);
    if (!fk_gpu_wait_event (port->device->gpu, port->arrivals->pdata[i], error))
      return FALSE;
    copy_on_cpu (port, strip, &port->frame, &port->pinned_copy);
  }
  return TRUE;
}
