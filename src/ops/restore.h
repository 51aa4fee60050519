/* Puts a model's result, such as a mask, back over the frame that the model saw.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/context.h"

/* @source is what has become of input number @input of a mix, whose shape has a geometry.
 * Returns: @source where it belongs in @frame, which is what has become of the first input; or
 * @source itself if no matrix leads from one to the other */
FkStage *fk_restore_input (FkContext *context, guint input, FkStage *source, const FkStage *frame);
