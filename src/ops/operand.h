/* A file as the second operand of an arithmetic op.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* @call has loaded a picture with fk_load_image(). */
FkStage *fk_apply_file_operand (
    FkContext *context, const FkCall *call, FkStage *source, GError **error);
