/* Lays out and fills records.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/record.h"

#include <string.h>

#include "ir/integers.h"
#include "stage/sizes.h"

typedef struct {
  FkFieldKind kind;
  FkPlace place;
  guint offset;
} Field;

struct FkRecord {
  const FkGraph *graph;
  guint buffer, bytes;
  GArray *fields;
  GHashTable *offsets; /* By the address of a field. */
};

FkPlace fk_graph_find_place (const FkGraph *graph, gconstpointer field)
{
  for (guint i = 0;; i++) {
    g_assert (i < graph->n_blocks);
    gsize offset = (guintptr) field - (guintptr) graph->blocks[i].data;
    if (offset < graph->blocks[i].bytes)
      return (FkPlace){ i, (guint) offset };
  }
}

FkRecord *fk_record_new (const FkGraph *graph, guint buffer)
{
  FkRecord *record = g_new (FkRecord, 1);

  *record = (FkRecord){ graph, buffer, 0, g_array_new (FALSE, FALSE, sizeof (Field)),
    g_hash_table_new (NULL, NULL) };
  return record;
}

void fk_record_free (FkRecord *record)
{
  g_array_unref (record->fields);
  g_hash_table_unref (record->offsets);
  g_free (record);
}

guint fk_record_get_buffer (const FkRecord *record)
{
  return record->buffer;
}

gboolean fk_record_equal (const FkRecord *a, const FkRecord *b)
{
  guint count = a->fields->len;

  return a->bytes == b->bytes && count == b->fields->len &&
      (count == 0 || memcmp (a->fields->data, b->fields->data, count * sizeof (Field)) == 0);
}

static guint take (FkRecord *record, guint bytes, guint alignment)
{
  guint offset = (record->bytes + alignment - 1) & -alignment;

  record->bytes = offset + bytes;
  return offset;
}

guint fk_record_add_field (FkRecord *record, FkFieldKind kind, gconstpointer field)
{
  guint bytes = kind == FK_FIELD_COUNT || kind == FK_FIELD_TABLE ? 2 : 4;
  gpointer known;

  if (g_hash_table_lookup_extended (record->offsets, field, NULL, &known))
    return GPOINTER_TO_UINT (known);
  const Field added = { kind, fk_graph_find_place (record->graph, field),
    take (record, bytes, bytes) };
  g_array_append_val (record->fields, added);
  g_hash_table_insert (record->offsets, (gpointer) field, GUINT_TO_POINTER (added.offset));
  return added.offset;
}

guint fk_record_reserve (FkRecord *record, guint bytes)
{
  return take (record, bytes, MIN (bytes, FK_WIDEST_ACCESS));
}

static gsize count_units (gsize bytes)
{
  return (bytes + FK_RECORD_UNIT - 1) / FK_RECORD_UNIT;
}

gsize fk_record_measure (const FkRecord *record, const FkGraph *graph)
{
  gsize units = count_units (MAX (record->bytes, 1));

  for (guint i = 0; i < record->fields->len; i++) {
    const Field *field = &g_array_index (record->fields, Field, i);
    if (field->kind == FK_FIELD_TABLE)
      units +=
          count_units (((const FkSizedTable *) fk_graph_get_twin (graph, field->place))->bytes);
  }
  return units * FK_RECORD_UNIT;
}

gboolean fk_record_write (const FkRecord *record, const FkGraph *graph, guint8 *content)
{
  gsize units = count_units (MAX (record->bytes, 1));

  for (guint i = 0; i < record->fields->len; i++) {
    const Field *field = &g_array_index (record->fields, Field, i);
    gconstpointer from = fk_graph_get_twin (graph, field->place);
    gpointer to = content + field->offset;

    if (field->kind == FK_FIELD_COUNT) {
      if (*(const guint32 *) from > FK_MAX_COUNT)
        return FALSE;
      *(guint16 *) to = (guint16) * (const gint32 *) from;
    } else if (field->kind == FK_FIELD_OFFSET) {
      *(gint32 *) to = *(const gint32 *) from;
    } else if (field->kind == FK_FIELD_FLOAT) {
      *(float *) to = (float) *(const double *) from;
    } else {
      const FkSizedTable *table = from;
      *(guint16 *) to = (guint16) units;
      table->fill (table, content + units * FK_RECORD_UNIT);
      units += count_units (table->bytes);
    }
  }
  return TRUE;
}
