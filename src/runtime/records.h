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
  FkFeed next; /* Its content is what the current run sends. */
  FkFeeder feeder;
  gsize lasting_bytes; /* The content starts with so many bytes of records. */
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

/* Begins a run that must send @new_bytes, or @all_bytes if it finds none of its records. */
gboolean fk_records_begin (FkRecords *records, gsize new_bytes, gsize all_bytes, GError **error);
/* Has @record sent, unless it is at @place still. */
void fk_records_add (FkRecords *records, gconstpointer record, gsize bytes, FkRecordPlace *place);
/* Call this after all fk_records_add(). Returns: room for @bytes that only this run reads, to be
 * filled before the next call. The GPU will have them at @address. */
gpointer fk_records_add_passing (FkRecords *records, gsize bytes, gpointer *address);
/* Queues the one copy of the run, if it needs any. */
gboolean fk_records_send (FkRecords *records, gpointer stream, GError **error);
