/* A chain with the shape of its input, and how its frames lie in memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/schedule.h"

/* What holds for all jobs. */
typedef struct {
  char *output;
  GArray *regions; /* FkRegion, which one run must serve. */
  int pitch;       /* Rows of video are padded to a multiple of this. */
} JobOptions;

typedef struct {
  char *name; /* The input and the chain, for people. */
  char *text;
  FkChain *chain;
  FkShape input, constraint;
  guint pitch,
      padding;       /* Rows of video are rounded up to the one, and have the other after them. */
  double read_share; /* The part of the input that the result depends on. */
  double target;     /* As a multiple of the floor, or zero. */
  gboolean is_drawn;
  const JobOptions *options;
} Job;

/* @input is as for fk_shape_parse(), and may end in +PADDING. The chain's taps are left out. */
Job *job_new (const char *chain, const char *input, const JobOptions *options, GError **error);
void job_free (Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Job, job_free)

/* @schedule may be NULL. Returns: (nullable): a kernel that has its regions and live values */
FkKernel *job_compile (
    const Job *job, FkDevice *device, const FkSchedule *schedule, GError **error);

/* Returns: how many runs the regions take */
guint job_give_regions (const Job *job, FkKernel *kernel);

/* Lays out a frame of @shape from @block on, if @frame is not NULL.
 * Returns: its bytes, a multiple of 256 */
gsize job_place (const Job *job, const FkShape *shape, guint8 *block, FkFrame *frame);

/* Reads X,Y,W,H;X,Y,W,H and so on. Returns: (nullable): an array of FkRegion */
GArray *parse_regions (const char *text, GError **error);

/* Reads WxH. */
gboolean parse_size (const char *text, guint *width, guint *height, GError **error);
