/* What a general plan keeps, so that it can be bound to any size of its variant.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/reach.h"
#include "plan/group.h"
#include "plan/plan.h"
#include "stage/record.h"
#include "stage/sink.h"
#include "stage/sizes.h"

/* An FkExtent whose count is found in any graph of the variant. */
typedef struct {
  FkPlace count;
  gint32 times, per; /* Both are zero if there is no extent. */
} FkPlacedExtent;

typedef struct {
  FkPlacedExtent extents[2][FK_N_GROUPS], items;
  FkReach *edge, *fast; /* They follow the slots that the pass had before it was fused. */
} FkGeneralPass;

typedef struct {
  FkPlacedExtent columns, rows, items;
} FkGeneralPlane;

typedef struct FkGeneral {
  const FkGraph *graph;
  FkRecord *record;
  GHashTable *passes;                      /* This has an FkGeneralPass for each pass and phase. */
  FkGeneralPlane (*planes)[FK_MAX_PLANES]; /* By buffer. */
  guint64 variant; /* Planning changes the graph, so this is noted before. */
} FkGeneral;

/* Appends the record to @buffers. */
FkGeneral *fk_general_new (const FkGraph *graph, GArray *buffers);
void fk_general_free (FkGeneral *general);

/* No side of a general pass's grid has more blocks. */
#define FK_GENERAL_BLOCKS (FK_MAX_COUNT * 4 + 4)

/* Gives @sink its extents, and a typical grid in place of its own, so that its pass comes out the
 * same whichever size it is planned for. */
void fk_sink_make_typical (FkSink *sink);
/* Notes how the grid of @pass, which stores @sink, follows the size. */
FkGeneralPass *fk_general_add_pass (FkGeneral *general, FkPass *pass, const FkSink *sink);

/* Does for a general plan what fk_choose_gpu_tiles() does, but leaves the size of a tile open. */
gboolean fk_choose_general_tiles (
    const FkPlan *plan, const FkPassGroup *group, FkTileChoice *choice);

/* Call this once the passes and the buffers of @plan are final. */
void fk_general_finish (FkPlan *plan);
