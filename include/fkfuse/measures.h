/* The numbers that a chain's `measure` ops have found in a frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

G_BEGIN_DECLS

/**
 * FkMeasures:
 *
 * What one run measures. A GPU fills it in later, and only a reader waits for that. It is safe from
 * any thread, and may outlive its kernel.
 */
typedef struct FkMeasures FkMeasures;

/**
 * FkMeasurement:
 * @name: that of the op, valid as long as the #FkMeasures
 * @value: the mean of its expression over the picture and its colours
 * @item: its place in the batch at that op; 0 if there is none
 * @input: the N of inN if the op is in the chain of a mix's input; else -1
 */
typedef struct {
  const char *name;
  double value;
  guint item;
  gint input;
  gpointer reserved[3];
} FkMeasurement;

/**
 * fk_kernel_get_measures:
 *
 * Call it after a run. All runs that graphs have captured share one #FkMeasures, which holds what
 * was launched last: wait for that graph, and then read it from one thread.
 *
 * Returns: (transfer none) (nullable): the measures of the last run, valid until the next one;
 *   %NULL if it measured nothing
 */
FK_API FkMeasures *fk_kernel_get_measures (const FkKernel *kernel);

FK_API FkMeasures *fk_measures_ref (FkMeasures *measures);
FK_API void fk_measures_unref (FkMeasures *measures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkMeasures, fk_measures_unref)

/* Returns: whether fk_measures_read() would return without waiting */
FK_API gboolean fk_measures_are_ready (FkMeasures *measures);

/**
 * fk_measures_read:
 * @count: (out): how many there are. A batch of `rois` has them only for its valid items.
 * @error: %FK_ERROR_DEVICE
 *
 * Waits until the run has worked the numbers out.
 *
 * Returns: (transfer none) (nullable): the measurements in the order of the ops and then of the
 *   items, valid as long as @measures; or %NULL with @error set
 */
FK_API const FkMeasurement *fk_measures_read (FkMeasures *measures, guint *count, GError **error);

G_END_DECLS
