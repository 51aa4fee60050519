/* What goes into a pipeline under load and what must come out, as formulas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/video/video.h>

#define FRAME_TIME (40 * GST_MSECOND)
#define N_SIZES 3
#define N_CHAINS 6
/* Settings are numbered. This many in a row have one chain, each with other live values. */
#define SETTINGS_PER_CHAIN 4

typedef enum {
  FUSE,
  BATCH,
  MIX,
  N_ELEMENTS
} Element;

const char *element_get_name (Element element);
guint element_count_inputs (Element element);

/* Returns: for how many frames a size lasts */
guint scene_get_period (void);
void scene_get_info (guint number, GstVideoInfo *info);
void scene_paint (GstVideoFrame *frame, guint number, guint input);
void scene_add_region (GstBuffer *buffer, guint number);

char *scene_get_ops (Element element, guint setting);
char *scene_get_params (guint setting);

/* Returns: (nullable): how @buffer differs from the result for frame @number under @setting */
char *scene_compare (
    Element element, guint setting, guint number, GstBuffer *buffer, const GstCaps *caps);
/* The same for fkfuse's tap, which shows the input. */
char *scene_compare_tap (guint number, GstBuffer *buffer, const GstCaps *caps);
