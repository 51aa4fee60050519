/* Places the memories of a tile.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/overlay.h"

/* The largest go first, each to the lowest place that is free for it. */
guint64 fk_overlay (
    const guint64 *sizes, const FkLifetime *lifetimes, guint count, guint64 *offsets)
{
  guint placed[FK_MAX_SLOTS];
  guint64 total = 0;

  for (guint n = 0; n < count; n++) {
    guint k = n;
    for (; k > 0 && sizes[placed[k - 1]] < sizes[n]; k--)
      placed[k] = placed[k - 1];
    placed[k] = n;
  }
  for (guint n = 0; n < count; n++) {
    guint i = placed[n];
    offsets[i] = 0;
    for (guint k = 0; k < n;) {
      guint other = placed[k++];
      if (lifetimes[i].first <= lifetimes[other].last &&
          lifetimes[other].first <= lifetimes[i].last &&
          offsets[i] < offsets[other] + sizes[other] && offsets[other] < offsets[i] + sizes[i]) {
        offsets[i] = offsets[other] + sizes[other];
        k = 0;
      }
    }
    total = MAX (total, offsets[i] + sizes[i]);
  }
  return total;
}
