/* Private copies of counters.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/counters.h"

void fk_counters_lend (const FkLaunch *launch, guint items, FkArguments *own)
{
  const FkPass *pass = launch->pass;

  *own = *launch->arguments;
  own->slots[pass->counter_slot].address =
      (guintptr) g_new0 (guint32, (gsize) pass->n_counters * items);
  own->slots[pass->counter_slot].stride_bytes = pass->n_counters * sizeof (guint32);
}

void fk_counters_return (const FkLaunch *launch, guint items, const FkArguments *own)
{
  const FkPass *pass = launch->pass;
  typeof (own->slots[0]) shared = launch->arguments->slots[pass->counter_slot];
  g_autofree guint32 *copy = GSIZE_TO_POINTER (own->slots[pass->counter_slot].address);
  const guint32 *counts = copy;

  for (guint item = 0; item < items; item++, counts += pass->n_counters) {
    guint32 *row = GSIZE_TO_POINTER (shared.address + item * shared.stride_bytes);
    for (guint i = 0; i < pass->n_counters; i++)
      if (counts[i] > 0)
        __atomic_fetch_add (&row[i], counts[i], __ATOMIC_RELAXED);
  }
}
