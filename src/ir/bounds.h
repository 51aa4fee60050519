/* Bounds inference: which bytes a body accesses when it runs over a rectangle of its grid.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

typedef struct FkBounds FkBounds;

/* Prepares to bound the loads and stores of @ir in the slots that have a bit in @slots. @ir must
 * outlast the result. */
FkBounds *fk_bounds_new (const FkIr *ir, guint32 slots);
void fk_bounds_free (FkBounds *bounds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkBounds, fk_bounds_free)

/* Returns: how many instructions and accesses each evaluation looks at */
guint fk_bounds_get_length (const FkBounds *bounds);

/* Works out the range of each address where x and y lie in @spans, in item zero.
 * Returns: facts by value, valid until the next call. Only the ranges of addresses are current. */
const FkFacts *fk_bounds_evaluate (FkBounds *bounds, const FkSpan spans[2]);

void fk_bounds_empty (FkSpan rectangles[FK_MAX_SLOTS][2]);

/* Calls fk_bounds_evaluate(), and grows the rectangle of each slot to hold the accesses of kind
 * @access. A rectangle is a span of bytes and a span of rows, and is empty if first is above last.
 */
void fk_bounds_extend (
    FkBounds *bounds, FkOpcode access, const FkSpan spans[2], FkSpan rectangles[FK_MAX_SLOTS][2]);

/* Returns: the rates (FkRate) that the columns or the rows of the loads from @slot vary with */
guint fk_ir_get_address_rate (const FkIr *ir, guint slot, FkAxis axis);

/* Returns: whether each further item moves every access to @slot down by exactly @rows */
gboolean fk_ir_follows_items (const FkIr *ir, guint slot, gint32 rows);
