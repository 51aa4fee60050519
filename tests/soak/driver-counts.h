/* Counts what the library holds of NVIDIA's driver, which no other process can disturb.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

typedef enum {
  HELD_DEVICE_BLOCKS,
  HELD_PINNED_BLOCKS,
  HELD_MODULES,
  HELD_STREAMS,
  HELD_EVENTS,
  HELD_CONTEXTS,
  N_HELD_KINDS
} HeldKind;

/* Call it before the first device is made. Without a driver, all figures stay 0. */
void driver_start_counting (void);
const char *driver_get_kind_name (HeldKind kind);
gint64 driver_count_held (HeldKind kind);

/* Returns: the memory that all processes use on the GPU, or 0 if the primary context is not alive
 */
gint64 driver_measure_gpu_bytes (void);
gboolean driver_has_primary_context (void);
