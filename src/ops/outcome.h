/* What becomes of a picture in the end, for the ops that must know it in advance.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/context.h"

/* An output is first applied with a guess at these facts. If an op has asked for one that turns out
 * otherwise, the output is applied again from the read. A tap shares the ops before it with the
 * main output unless they asked for a fact in which the two differ. */
typedef enum {
  FK_OUTCOME_TENSOR = 1 << 0,       /* The output is a tensor. */
  FK_OUTCOME_STAYS_YUV = 1 << 1,    /* The picture is written without ever having been RGB. */
  FK_OUTCOME_WRITES_ALPHA = 1 << 2, /* The output has a place for alpha. */
  FK_OUTCOME_LOSES_FIELDS = 1 << 3, /* Interlaced video is deinterlaced though no op asks for it. */
  FK_OUTCOME_INTERLACED = 1 << 4,   /* The output is interlaced video. */
  FK_OUTCOME_ONLY_PATCHED = 1 << 5, /* It is the input, but for parts that ops have covered. */
  FK_OUTCOME_SUBSAMPLED = 1 << 7,   /* The output is video with less chroma than luma. */
  FK_OUTCOME_EIGHT_BITS = 1 << 8,   /* Black to white has at most 256 codes. */
  FK_OUTCOME_PLAIN_BYTES = 1 << 9,  /* Each channel of RGB or gray is only rounded to a byte. */
} FkOutcome;

/* Ask only where the answer changes what the op makes, so that taps can share the rest. */
gboolean fk_context_expects (FkContext *context, FkOutcome fact);

/* For an op that can work in YUV too.
 * Returns: @source, in RGB unless it is in YUV and stays so until it is written */
FkStage *fk_context_choose_space (FkContext *context, FkStage *source);

/* Returns: the facts that are likely for an output with @traits, which is to meet @constraint */
guint fk_outcome_guess (const FkTraits *traits, const FkShape *constraint);

/* Returns: the facts that hold for @output */
guint fk_outcome_find (const FkAppliedOutput *output);
