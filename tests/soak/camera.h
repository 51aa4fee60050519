/* A source that plays the scene without end, and can seek.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

typedef struct {
  const char *backend;
  gboolean in_cuda;     /* That frames come and go in CUDA memory. */
  GstObject **contexts; /* NULL, or two GstCudaContexts that each camera uses in turn. */
} Platform;

/* Registers the element "camera". */
void camera_register (void);

/* Makes @camera paint the scene's @input. */
void camera_set_up (GstElement *camera, guint input, const Platform *platform);
