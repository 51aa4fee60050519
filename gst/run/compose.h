/* Paints the frames of one launch of fkmix on its canvas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/launch.h"

/* @inputs has one for each frame of @launch. The rest is as for fk_composer_run(). */
gboolean fk_launch_compose (const FkFrameLaunch *launch, const FkMapping *inputs,
    const FkFrame *output, const FkFrame **canvas, GError **error);
