/* A GPU's copies of the records that general code reads, and of the slots of many frames.
 * A record is sent once, and stays until the memory has gone round.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/arena.h"
#include "runtime/feeder.h"

/* This tells where a record was put. Zero bytes mean nowhere. */
typedef struct {
  guint64 lap;
  gpointer address;
} FkRecordPlace;

typedef struct {
  FkArena arena;
  guint64 lap; /* This goes up whenever the arena's content is given up. */
  FkFeeder feeder;
  /* The current run sends so many bytes from here, the first of which are records. */
  guint8 *content;
  gsize bytes, lasting_bytes;
  GArray *copies; /* FkCopy. These bring the records into the content, just before it is sent. */
} FkRecords;

/* @is_unused is as in an arena. */
void fk_records_init (FkRecords *records, FkDevice *device, gpointer is_unused);
/* This and the rest are called with the GPU entered. */
void fk_records_clear (FkRecords *records);

/* Returns: whether the record is still there */
static inline gboolean fk_records_have (const FkRecords *records, const FkRecordPlace *place)
{
  return place->lap == records->lap;
}

/* Begins a run that must send @new_bytes, or @all_bytes if it finds none of its records. Its passes
 * may read @slack_bytes past them. */
gboolean fk_records_begin (FkRecords *records, gsize new_bytes, gsize all_bytes, gsize slack_bytes,
    gpointer stream, GError **error);
/* Has @record sent, unless it is at @place still. It must last until then. */
void fk_records_add (FkRecords *records, gconstpointer record, gsize bytes, FkRecordPlace *place);
/* Call this after all fk_records_add(). Returns: room for @bytes that only this run reads, to be
 * filled before they are sent. The GPU will have them at @address. */
gpointer fk_records_add_passing (FkRecords *records, gsize bytes, gpointer *address);
/* Queues the one copy of the run, if it needs any. */
gboolean fk_records_send (FkRecords *records, gpointer stream, GError **error);
