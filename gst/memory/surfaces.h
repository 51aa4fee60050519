/* Buffers that hold no pixels, but a list of surfaces that lie elsewhere, as DeepStream's do.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/media.h"
#include "meta/view.h"

#define FK_NVMM_FEATURE "memory:NVMM"

typedef struct {
  FkSurfaceView view;
  guint count;    /* The buffer has this many valid surfaces now, which is at least one. */
  gint gpu_index; /* Only this GPU can reach the surface, unless it is -1. */
  FkFrame frame;
} FkSurface;

/* A kind of memory whose buffers are such lists has these. */
typedef struct {
  gsize buffer_bytes;
  /* Checks surface number @index of @buffer, and describes it. */
  gboolean (*read) (
      GstBuffer *buffer, const FkMedia *media, guint index, FkSurface *surface, GError **error);
  /* Says how many surfaces of @buffer, which the kind has allocated, are valid. */
  void (*set_count) (GstBuffer *buffer, guint count);

  /* Reads the fields of caps that only this kind has. */
  void (*parse_caps) (FkMedia *media, const GstStructure *fields);
  /* Removes those fields. */
  void (*strip_caps) (GstStructure *fields);
  /* Settles them in the @fields of an output of @count surfaces on the GPU @gpu_index. */
  void (*fixate_caps) (
      GstStructure *fields, const GstStructure *input, guint count, guint gpu_index);
  /* Replaces colour tags that no surface could state by ones that it can. */
  void (*limit_colours) (FkShape *shape);
} FkSurfaceFuncs;
