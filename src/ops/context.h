/* What an op sees of its chain while it is applied, and what it leaves there.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/params.h>

#include "stage/filter.h"
#include "stage/sink.h"

/* What the ops leave for each run to set. The runtime reaches it through the plan. */
typedef struct FkControls {
  GArray *lives;                   /* FkLive */
  struct FkClockTerm *clock_terms; /* They have the last words of a launch's values. */
  guint n_clock_terms;
  gboolean has_live_geometry;
  gboolean has_live_size;     /* See "ops/live-size.h". */
  struct FkBatch *batch;      /* This is NULL unless an op makes a batch. */
  GArray *listeners;          /* Each is a pointer to an FkListener. */
  struct FkMeasure *measures; /* This starts a list in the order of the chain. */
} FkControls;

/* The inputs of a mix, which its first op combines. */
typedef struct {
  FkStage *stages[FK_MAX_INPUTS];
  const FkShape *first; /* The shapes of the others follow it. */
  const guint *numbers;
  const char *prefix; /* Messages call an input by this and its number. */
  guint count;
} FkMixInputs;

/* What a `write` makes of its branch. */
typedef struct {
  FkSink *sink;
  FkResult result;
  FkPicture picture; /* This is the picture as it was written. */
  gboolean is_only_patched;
} FkAppliedOutput;

/* Two sets of FkOutcome. */
typedef struct {
  guint expected;
  guint asked; /* The facts that the stages so far depend on. */
} FkExpectation;

/* What an output, and the ops that lead to it, ask of colours and precision. See "ops/goal.h". */
typedef struct {
  FkTransfer transfer; /* This and the primaries are unknown unless the output states them. */
  FkPrimaries primaries;
  gboolean is_tensor, is_gray, has_patches;
  gboolean blends_by_alpha; /* Alpha counts though the output may have none. */
  gboolean may_read_alpha;  /* An op may make colours of alpha, or let another output see it. */
  gboolean dithers;         /* What lies between two codes shows in the output. */
  gboolean has_eight_bits;  /* The chain or the output fixes a format of at most 8 bits. */

  gboolean keeps_hdr;                  /* The `read` says so. */
  gboolean chain_sets_colours;         /* There is a `colorspace` or a `lut`. */
  const struct FkCall *last_colour_op; /* The last of those two and `tonemap`, or NULL. */
  const struct FkCall *last_amplifier; /* The last op that may make a small error large. */
  const struct FkCall *last_resampled; /* See fk_call_find_resampled(). */
  gboolean is_in_curves;               /* The ops at present are a run of "ops/curves.h". */
  const struct FkCall *rounder;        /* The op of "ops/rounding.h" that may round its source. */
  /* This is the last op that computes samples, if it is a plain `read` or `gray`. */
  const struct FkCall *last_conversion;

  /* These say on which parts of the goal the stages so far depend. */
  gboolean has_decided_colours, has_decided_precision, has_decided_conversion;
  gboolean has_dropped_alpha;
} FkGoal;

/* The present picture, if its size is live. See "ops/live-size.h". */
typedef struct {
  const struct FkCall *op; /* The last that made it so, or NULL. */
  gint32 usual[2];         /* This is the size before the first such op. */
  FkInset insets[2];
} FkLiveSize;

typedef struct {
  FkGraph *graph;
  const FkParams *params; /* If it is not NULL, it gives each live scalar its present value. */

  /* The two ends of the branch that is being applied. */
  const FkShape *input, *constraint;
  guint input_buffer, output_buffer;
  gint32 free_size[2]; /* The size for an op that has none of its own; zero where it is open. */
  gboolean is_layer;   /* The input is turned upright for video too. */
  FkExpectation outcome;
  FkGoal goal;
  FkLiveSize live_size;

  FkMixInputs mix;
  FkControls controls;
  FkAppliedOutput output;
} FkContext;
