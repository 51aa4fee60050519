/* Runs a chain in two ways, which must give the same bytes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "target.h"

typedef struct {
  FkChain *chain;
  FkShape inputs[FK_MAX_INPUTS];
  guint n_inputs;
  FkShape constraints[FK_MAX_OUTPUTS];
  const FkParams *params;
  FkChain *twin; /* Optional: an equal chain, for the second way. */
} Trial;

/* @dice choose the second way, and the regions. Work that would take long is only planned.
 * Returns: whether the chain takes these shapes and values */
gboolean trial_run (const Trial *trial, Dice *dice);

/* The same for a chain that must parse, on one RGBA frame. @params may be NULL. */
gboolean trial_run_text (const char *text, guint width, guint height, const FkParams *params);
