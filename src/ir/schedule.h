/* The choices that change how a chain is computed, and never its bytes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

typedef enum {
  FK_TARGET_CPU, /* Lanes lie along a row, at any alignment. */
  FK_TARGET_GPU, /* Each cell has a thread, whose accesses are aligned. */
} FkTarget;

typedef enum {
  FK_CHOICE_AUTO,
  FK_CHOICE_NEVER,
  FK_CHOICE_ALWAYS,
} FkChoice;

/* What a plan may ask of the one GPU that it is for. Code for any GPU has zeros here. */
typedef struct {
  guint n_multiprocessors;
  guint most_shared_bytes;      /* A thread block gets so much shared memory if its kernel asks. */
  gboolean multiplies_matrices; /* It runs the IR's PRODUCT. */
  gboolean compares_halves;     /* A PAIR_MIN or PAIR_MAX of any halves takes one instruction. */
} FkGpuLimits;

/* Only tests and benchmarks set the fields between the target and the first gap. */
typedef struct {
  FkTarget target;
  guint cell_width, cell_height; /* These count blocks. Zero lets the planner choose. */
  guint threads_x, threads_y;    /* Zero lets the planner choose. */
  FkChoice scratch;              /* A filter may read its source from scratch memory. */
  FkChoice loops;                /* A filter's taps may be a loop. */
  FkChoice tables;               /* Weights and costly functions of a byte may be tables. */
  FkChoice tiles;                /* Passes that share scratch memory may be fused. */
  /* These count cells of the last phase. Zero lets the planner choose. */
  guint tile_width, tile_height;
  /* A GPU's passes run in slices that need so much scratch memory. Zero lets the planner choose. */
  guint slice_bytes;
  gboolean is_interpreted; /* A GPU interprets all passes, however short. */

  gboolean is_general; /* Sizes are given at run time: see "stage/sizes.h". */
  /* General code for lists serves every colour matrix. If they have several sizes, it also serves
   * the one that needs no resize, though more slowly than code without that. */
  gboolean is_for_lists, has_several_sizes;
  gboolean is_quick;    /* All passes are interpreted, so the plan needs no compile. */
  gboolean is_plain;    /* Passes have only edge bodies, and are neither optimised nor fused. */
  guint32 loose_frames; /* On a GPU, the inputs and outputs with a bit here have any alignment. */
  FkGpuLimits limits;

  /* If this is set, the planner takes these decisions and searches for no better ones. See
   * "stage/decisions.h". A finished plan's schedule has none. */
  struct FkDecisions *decisions;
} FkSchedule;

/* The fields before the decisions are all words, with no padding between them. */
#define FK_SCHEDULE_WORD_BYTES (offsetof (FkSchedule, limits) + sizeof (FkGpuLimits))

static inline gboolean fk_choose (FkChoice choice, gboolean by_rule)
{
  return choice == FK_CHOICE_AUTO ? by_rule : choice == FK_CHOICE_ALWAYS;
}
