/* Bounds inference for a general pass, which the host repeats for every new size. So the few
 * instructions that matter are first taken out of the body, as a short program over intervals.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tables.h"

/* A general kernel's fast body serves only the cells where `index` is from 0 up to `count`. The
 * index is linear in the position along `axis`, and the count is the same in the whole frame. */
typedef struct {
  FkValue index, count;
  FkAxis axis;
} FkGuard;

typedef struct FkReach FkReach;

/* Follows the loads of @ir from the slots that have a bit in @slots, and its @guards. */
FkReach *fk_reach_new (const FkIr *ir, guint32 slots, const FkGuard *guards, guint n_guards);
void fk_reach_free (FkReach *reach);

gboolean fk_reach_has_guards (const FkReach *reach);
/* Returns: whether each address in @slot follows its own axis alone, in ways that are understood */
gboolean fk_reach_is_local (const FkReach *reach, guint slot);

typedef struct {
  const guint8 *content;
  gsize bytes;
} FkRecordView;

/* Returns: those of @cells along @axis in which all guards hold */
FkSpan fk_reach_find_interior (
    const FkReach *reach, FkRecordView record, FkAxis axis, FkSpan cells);

/* For each of @count spans of positions along @axis, grows @needed[slot][i] to hold the bytes or
 * the rows that are loaded from that slot, if it is local and its pointer is not NULL. */
void fk_reach_follow (const FkReach *reach, FkRecordView record, FkAxis axis, const FkSpan *spans,
    guint count, FkSpan *const needed[FK_MAX_SLOTS]);
