/* The manifest of a kernel file: the text in which it says what it is for and how it is launched.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"

/* The globals that every kernel file defines: a 32-bit number, and the text. */
#define FK_VERSION_GLOBAL "fk_version"
#define FK_MANIFEST_GLOBAL "fk_manifest"

/* Version 1, which docs/kernels.md defines. Users' files depend on all of it, so none of it may
 * change: a new FkArguments needs a version 2 beside it. */
#define FK_V1_SLOTS 32
#define FK_V1_VALUES 128
#define FK_V1_WORD_FRAME_NUMBER 0
#define FK_V1_WORD_TIME 1

typedef struct {
  guint32 aligned, unused;
  struct {
    guint64 address, stride_bytes;
  } slots[FK_V1_SLOTS];
  guint32 values[FK_V1_VALUES];
} FkArgumentsV1;

typedef struct {
  gboolean is_frame;
  /* These name a frame's plane. The inputs are numbered first, then the outputs. */
  guint buffer, plane;
  char *global; /* A slot that is no frame points to this array, or to nothing if it is NULL. */
  guint alignment, fast_alignment;
} FkManifestSlot;

typedef struct {
  char *kernel;
  gboolean is_setup; /* The pass need run only when values have changed. */
  gboolean has_fast_body;
  guint block[2], grid[2], fast_grid[2];
  FkManifestSlot slots[FK_V1_SLOTS];
  guint n_slots;
} FkManifestPass;

typedef struct {
  GArray *passes;      /* FkManifestPass */
  GArray *lives;       /* FkLive */
  GArray *clock_terms; /* FkClockTerm, with formulas of their own and no text. */
} FkManifest;

/* Returns: whether a file can stand in for @plan. Fails with FK_ERROR_ARGUMENT. */
gboolean fk_manifest_can_describe (const FkPlan *plan, GError **error);

/* Returns: whether @plan needs regions or earlier frames, which only the library supplies */
gboolean fk_plan_needs_run_state (const FkPlan *plan);

/* Returns: the manifest of such a plan, whose kernels are NAME_pass_N and whose arrays are
 * NAME_table_N, by the number of their buffer */
char *fk_manifest_print (const FkPlan *plan, const char *name);

/* Reads any @text, for a run on the frames of @plan. Nothing else of the plan enters the result.
 * Fails with FK_ERROR_FILE if the text is wrong, FK_ERROR_SHAPE if it is for other frames, and
 * FK_ERROR_ARGUMENT if it cannot stand in for the chain. */
FkManifest *fk_manifest_parse (const char *text, const FkPlan *plan, GError **error);
void fk_manifest_free (FkManifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkManifest, fk_manifest_free)
