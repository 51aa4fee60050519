/* Keeps the field order of interlaced video right where geometry moves its rows.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

/* Returns: whether the top field is the first, or the only one, in a buffer of @info. @has_flag
 * says whether the buffer has GST_VIDEO_BUFFER_FLAG_TFF. */
gboolean fk_fields_is_top_first (const GstVideoInfo *info, gboolean has_flag);

/* Corrects the field-order of @fields, which is the input's, for what @result makes of @input. */
void fk_fields_correct_caps (GstStructure *fields, const FkShape *input, const FkResult *result);

/* Corrects the flags of @output, which are the input's. */
void fk_fields_correct_flags (GstBuffer *output, const FkFrameOrigin *origin);
