/* Runs a kernel that has any number of inputs and outputs, frame after frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "check.h"

/* Shapes are words, as in a Case. */
typedef struct {
  const char *chain;
  const char *inputs[FK_MAX_INPUTS + 1];
  const char *outputs[FK_MAX_OUTPUTS];
  gboolean is_mix;
  const char *input_chains[FK_MAX_INPUTS + 1];
  guint number_step;            /* Input i of a mix is named by i times this, or by i. */
  const char *const *kept_taps; /* NULL for all. */
} Setup;

typedef struct {
  Case as_case; /* For messages. */
  FkDevice *device;
  FkKernel *kernel;
  guint n_inputs, n_outputs;
  Frame *inputs[FK_MAX_INPUTS];
  Frame *outputs[FK_MAX_OUTPUTS]; /* Of the last run; NULL for those that it left out. */
  guint n_runs;
} Runner;

FkChain *setup_make_chain (const Setup *setup, GError **error);
/* Fails the test unless @setup is refused with a remedy and a message that matches @pattern. */
void check_setup_is_refused (const Setup *setup, const char *pattern);

/* @schedule may be NULL. Returns: NULL after failing the test */
Runner *runner_new (FkDevice *device, const Setup *setup, const FkSchedule *schedule);
void runner_free (Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Runner, runner_free)

/* From run to run, the outputs take turns in their placement and all frames in their memory.
 * Returns: how many launches it made */
guint runner_run (Runner *runner);

/* Returns: what the interpreter makes of @input, or NULL after failing the test */
Frame *run_plainly (const char *chain, const Frame *input, const char *output, FkResult *result);

/* Returns: whether item number @index of @batch has the bytes of @single, or zeros for NULL */
gboolean item_equals (const Frame *batch, guint index, const Frame *single);

/* Returns: a schedule that @device can run */
FkSchedule draw_any_schedule (GRand *random, FkDevice *device);
/* Returns: one of @choices, which end with NULL */
const char *draw_from (GRand *random, const char *const *choices);
#define DRAW(random, ...) draw_from (random, (const char *const[]){ __VA_ARGS__, NULL })

/* Returns: a region that most often overlaps a frame of this size, and often its edge */
FkRegion draw_region (GRand *random, guint width, guint height);
/* Returns: whether anything of @region is left in a frame of this size */
gboolean clip_region (const FkRegion *region, guint width, guint height, FkRect *rectangle);
