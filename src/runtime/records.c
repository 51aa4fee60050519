/* Gathers what a run sends into one copy, which goes behind the records that the GPU has.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/records.h"

#include <string.h>

#define LEAST_BYTES (256 << 10)

void fk_records_init (FkRecords *records, FkDevice *device, gpointer is_unused)
{
  *records = (FkRecords){ { device, FK_MEMORY_DEVICE, is_unused }, .lap = 1,
    .next = { g_byte_array_new (), G_MAXSIZE }, .feeder = { device } };
}

void fk_records_clear (FkRecords *records)
{
  fk_feeder_clear (&records->feeder);
  fk_arena_clear (&records->arena);
  g_clear_pointer (&records->next.content, g_byte_array_unref);
}

gboolean fk_records_begin (FkRecords *records, gsize new_bytes, gsize all_bytes, GError **error)
{
  FkArena *arena = &records->arena;
  /* The last run failed before it had sent its records. */
  gboolean has_lost_some = records->lasting_bytes > 0;

  records->lasting_bytes = 0;
  g_byte_array_set_size (records->next.content, 0);
  if (has_lost_some || new_bytes > arena->bytes - arena->used_bytes) {
    records->lap++;
    if (!fk_arena_reset (arena, MAX (2 * all_bytes, LEAST_BYTES), error))
      return FALSE;
  }
  records->feeder.destination = fk_arena_take (arena, 0);
  return TRUE;
}

gpointer fk_records_add_passing (FkRecords *records, gsize bytes, gpointer *address)
{
  GByteArray *content = records->next.content;
  guint offset = content->len;

  g_byte_array_set_size (content, offset + (guint) fk_arena_round (bytes));
  *address = (guint8 *) records->feeder.destination + offset;
  return content->data + offset;
}

void fk_records_add (FkRecords *records, gconstpointer record, gsize bytes, FkRecordPlace *place)
{
  if (fk_records_have (records, place))
    return;
  memcpy (fk_records_add_passing (records, bytes, &place->address), record, bytes);
  place->lap = records->lap;
  records->lasting_bytes = records->next.content->len;
}

gboolean fk_records_send (FkRecords *records, gpointer stream, GError **error)
{
  if (records->next.content->len == 0)
    return TRUE;
  records->next.version++;
  if (!fk_feeder_send (&records->feeder, &records->next, stream, error))
    return FALSE;
  fk_arena_take (&records->arena, records->lasting_bytes);
  records->lasting_bytes = 0;
  return TRUE;
}
