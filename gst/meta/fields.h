/* Keeps the field order of interlaced video right where geometry moves its rows.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

/* Corrects the field-order of @fields, which is the input's, for what @result makes of @input. */
void fk_fields_correct_caps (GstStructure *fields, const FkShape *input, const FkResult *result);

/* Corrects the flags of @output, which are the input's. */
void fk_fields_correct_flags (GstBuffer *output, const FkFrameOrigin *origin);
