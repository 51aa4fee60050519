/* Code from elsewhere, such as a kernel file, that a GPU runs in place of a plan's passes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/port.h"
#include "runtime/run-state.h"

/* The plan still decides the frames, the geometry and the live names. No cache holds such code. */
typedef struct FkExternalCode FkExternalCode;
struct FkExternalCode {
  /* Tells @ports, one for each input and output, the alignment that the code needs. */
  void (*fit_ports) (const FkExternalCode *code, FkPort *ports, guint n_ports);
  /* Gives the values to the code and to the chain's @state, or fails and changes neither. */
  gboolean (*set_params) (
      FkExternalCode *code, FkRunState *state, const FkParams *params, GError **error);
  void (*set_clock) (FkExternalCode *code, const FkRunOptions *options);
  /* Queues one run on @frames, the inputs and then the outputs, with the GPU entered. Once a run
   * @was_captured, a graph may change the tables at any time, so each run must fill them. */
  gboolean (*launch) (FkExternalCode *code, const FkFrame *frames, gboolean was_captured,
      gpointer stream, GError **error);
  void (*free) (FkExternalCode *code);

  gboolean writes_own_memory; /* Its runs share memory, and so must follow each other. */
};

/* The kernel owns @plan and @external. On failure both are freed. */
FkKernel *fk_kernel_new_external (
    FkDevice *device, FkPlan *plan, FkExternalCode *external, GError **error);
