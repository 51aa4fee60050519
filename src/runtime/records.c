/* Gathers what a run sends into one copy, which goes behind the records that the GPU has.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/records.h"

#include <string.h>

#include "backend/pool.h"
#include "plan/costs.h"
#include "runtime/device-private.h"

#define LEAST_BYTES (256 << 10)

void fk_records_init (FkRecords *records, FkDevice *device, gpointer is_unused)
{
  *records = (FkRecords){ { device, FK_MEMORY_DEVICE, is_unused }, .lap = 1, .feeder = { device },
    .copies = g_array_new (FALSE, FALSE, sizeof (FkCopy)) };
}

void fk_records_clear (FkRecords *records)
{
  fk_feeder_clear (&records->feeder);
  fk_arena_clear (&records->arena);
  g_clear_pointer (&records->copies, g_array_unref);
}

gboolean fk_records_begin (FkRecords *records, gsize new_bytes, gsize all_bytes, gsize slack_bytes,
    gpointer stream, GError **error)
{
  FkArena *arena = &records->arena;
  /* The last run failed before it had sent its records. */
  gboolean has_lost_some = records->lasting_bytes > 0;

  records->bytes = records->lasting_bytes = 0;
  g_array_set_size (records->copies, 0);
  if (has_lost_some || new_bytes + slack_bytes > arena->bytes - arena->used_bytes) {
    records->lap++;
    new_bytes = all_bytes;
    if (!fk_arena_reset (arena, MAX (2 * (all_bytes + slack_bytes), LEAST_BYTES), error))
      return FALSE;
  }
  records->feeder.destination = fk_arena_take (arena, 0);
  return new_bytes == 0 ||
      (records->content = fk_feeder_begin (&records->feeder, new_bytes, G_MAXSIZE, stream, error));
}

gpointer fk_records_add_passing (FkRecords *records, gsize bytes, gpointer *address)
{
  gsize offset = records->bytes;

  records->bytes += fk_arena_round (bytes);
  *address = (guint8 *) records->feeder.destination + offset;
  return records->content + offset;
}

void fk_records_add (FkRecords *records, gconstpointer record, gsize bytes, FkRecordPlace *place)
{
  if (fk_records_have (records, place))
    return;
  const FkCopy copy = { .to = fk_records_add_passing (records, bytes, &place->address),
    .from = record,
    .row_bytes = bytes };
  g_array_append_val (records->copies, copy);
  place->lap = records->lap;
  records->lasting_bytes = records->bytes;
}

static void copy_record (gpointer copies, guint part, guint n_parts, guint seat)
{
  const FkCopy *copy = &g_array_index ((GArray *) copies, FkCopy, part);
  memcpy (copy->to, copy->from, copy->row_bytes);
}

gboolean fk_records_send (FkRecords *records, gpointer stream, GError **error)
{
  guint useful = (guint) MIN (
      records->lasting_bytes / FK_LEAST_RECORD_BYTES_PER_THREAD, FK_MOST_RECORD_THREADS);

  if (records->bytes == 0)
    return TRUE;
  fk_pool_run (copy_record, records->copies, records->copies->len,
      MIN (useful, records->arena.device->n_threads));
  if (!fk_feeder_end (&records->feeder, records->bytes, stream, error))
    return FALSE;
  fk_arena_take (&records->arena, records->lasting_bytes);
  records->lasting_bytes = 0;
  return TRUE;
}
