/* What an element keeps for each sink pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/mapping.h"
#include "meta/view.h"
#include "run/reporter.h"

/* These are the properties by which a pad of fkmix is composed. */
typedef struct {
  gint x, y;
  gint width, height; /* Where one is not positive, the picture keeps its own. */
  double alpha;
  guint zorder;
} FkPlacement;

/* It belongs to its pad, and lasts as long. */
typedef struct {
  GstPad *pad;
  guint number; /* This is the N of sink_N, or zero. */
  guint id;     /* No other pad of the process has it, not even a later one of the same name. */

  /* The element's object lock guards these. Only the pads of fkmix have ops and a chain. The caps
   * and the view are those of the latest frame, and only the streaming thread changes them. */
  char *ops;
  FkChain *chain;
  GstCaps *caps;
  FkBufferView view;
  gboolean is_left_out; /* The running setup cannot use those caps. */
  guint n_spared;       /* Upstream was asked to spare this many buffers for keep-source. */

  FkPlacement placement; /* The pad's own object lock guards it. */

  /* These belong to the streaming thread. The two pointers are only compared. */
  gconstpointer last_kernel; /* Its history goes on. Setting it to NULL starts the history anew. */
  gconstpointer native_to;   /* The last frame lay in the CUDA context of this device. */
  guint n_flushes;
  FkGatherBuffer gathered;

  /* Upstream's thread owns these, and sets the second atomically. */
  FkReporter reporter;
  gint is_live;
} FkInputPad;

/* Makes the state of @pad, a sink pad of @element, which fk_input_pad_get() finds from then on. */
FkInputPad *fk_input_pad_new (GstPad *pad, GstElement *element);
FkInputPad *fk_input_pad_get (GstPad *pad);
FkPlacement fk_input_pad_get_placement (const FkInputPad *input);

/* Returns: the state of each sink pad of @element, by their numbers. The array keeps the pads
 * alive. The caller holds the element's object lock. */
GPtrArray *fk_input_pads_list (GstElement *element);

/* Returns: how the pad's tensors are read under the element's @chain and its own @part, or NULL */
FkLayout fk_input_get_layout (const FkChain *chain, const FkChain *part);
