/* Stages that read an input.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef struct {
  guint bits; /* If not zero, only so many low bits of a sample count. */
  double white;
  gboolean repeats_chroma;
  gboolean keeps_headroom;
} FkReading;

/* These two keep a copy of @shape. The shape of video must have all its colour tags. */
FkStage *fk_stage_new_video (
    FkGraph *graph, const FkShape *shape, guint buffer, const FkReading *reading);
FkStage *fk_stage_new_tensor (FkGraph *graph, const FkShape *shape, guint buffer, double white);

/* Sets what every input starts with. */
void fk_stage_describe_input (FkStage *stage, const FkShape *shape, guint channels, double white);
