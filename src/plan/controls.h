/* What each run of a finished plan may set and read. The runtime reaches the ops through this
 * alone. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>
#include <fkfuse/measures.h>

#include "plan/apply.h"
#include "stage/regions.h"

/* How the runs of a chain make a batch. All is zero if they make none. */
typedef struct {
  guint items;
  gboolean picks_regions; /* Each item shows one of the regions that come with the frame. */
  guint step, hop;        /* The items are earlier frames, if these are not zero. */
} FkBatchRule;

/* What one float of a run's measures is. */
typedef struct {
  FkMeasurement measurement; /* It has no value yet. */
  gboolean is_region;        /* It counts only if the run has a region for its item. */
} FkMeasureEntry;

/* Fills the words of the live names from @params, unless one is missing there or does not fit. */
gboolean fk_controls_fill_lives (
    const FkControls *controls, const FkParams *params, guint32 *words, GError **error);
/* Adds what follows the frame's number and time to @words, which already hold the live values.
 * @options may be NULL. */
void fk_controls_fill_clock (
    const FkControls *controls, const FkRunOptions *options, guint32 *words);

/* These hand what comes with a frame to each op that fills a feed from it. */
void fk_controls_set_regions (const FkControls *controls, const FkRegion *regions, guint count);
void fk_controls_set_overlays (const FkControls *controls, const FkOverlay *overlays, guint count);
void fk_controls_set_geometry (
    const FkControls *controls, guint input, const FkInputGeometry *geometry);

FkBatchRule fk_controls_get_batch_rule (const FkControls *controls);
/* For a batch that picks regions, this fills @cutout with the item of @region. @error is set if the
 * region lacks what the item needs. Returns: whether the region gives an item */
gboolean fk_controls_cut_region (
    const FkControls *controls, const FkRegion *region, FkCutout *cutout, GError **error);
/* Makes these the items of such a batch's next run. */
void fk_controls_set_cutouts (const FkControls *controls, const FkCutout *cutouts, guint count);
/* Returns: (nullable): the cutout of each item, if the chain's text or live values decide them */
const FkCutout *fk_controls_get_own_cutouts (const FkControls *controls);

/* Returns: (transfer full): an FkMeasureEntry for each float. Names last as long as the chain. */
GArray *fk_controls_list_measures (const FkControls *controls);
/* Points the buffers in @frames that the plan with the controls @planned writes measures to at
 * @values, in the order that the list of @controls has. */
void fk_controls_place_measures (
    const FkControls *controls, const FkControls *planned, float *values, FkFrame *frames);
