/* The record: what a general kernel reads of one frame's sizes, and where the host finds that.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * Applying a chain to sizes of one variant allocates the same blocks in the same order. So a field
 * of one such graph has a twin in every other, which a block's number and an offset lead to. */
#pragma once

#include "stage/stage.h"

/* Tables start at multiples of this, and a count of them has 16 bits. */
#define FK_RECORD_UNIT 256
#define FK_MAX_RECORD_BYTES (FK_RECORD_UNIT * (gsize) G_MAXUINT16)

typedef struct {
  guint block, offset;
} FkPlace;

/* @field must lie in one of the blocks of @graph. */
FkPlace fk_graph_find_place (const FkGraph *graph, gconstpointer field);

static inline gpointer fk_graph_get_twin (const FkGraph *graph, FkPlace place)
{
  return graph->blocks[place.block].data + place.offset;
}

typedef enum {
  FK_FIELD_COUNT,  /* A gint32, as 16 bits. */
  FK_FIELD_OFFSET, /* A gint32. */
  FK_FIELD_FLOAT,  /* A double, as a float. */
  FK_FIELD_TABLE,  /* An FkSizedTable, as where its content starts. */
} FkFieldKind;

/* The layout of a plan's records, which grows as its passes are lowered. */
typedef struct FkRecord FkRecord;

/* The record is buffer number @buffer of the plan. */
FkRecord *fk_record_new (const FkGraph *graph, guint buffer);
void fk_record_free (FkRecord *record);
guint fk_record_get_buffer (const FkRecord *record);
/* Returns: whether the two take the same places of a graph to the same offsets */
gboolean fk_record_equal (const FkRecord *a, const FkRecord *b);

/* Returns: the offset of @field's number in the record */
guint fk_record_add_field (FkRecord *record, FkFieldKind kind, gconstpointer field);
/* Returns: the offset of @bytes that the caller fills. They are 4, or a multiple of 16, and so
 * aligned. */
guint fk_record_reserve (FkRecord *record, guint bytes);

/* Returns: the bytes of the record for @graph, a multiple of FK_RECORD_UNIT */
gsize fk_record_measure (const FkRecord *record, const FkGraph *graph);
/* Fills in the fields and the tables. Returns: FALSE if a number is out of its range */
gboolean fk_record_write (const FkRecord *record, const FkGraph *graph, guint8 *content);
