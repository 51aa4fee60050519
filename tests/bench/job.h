/* A chain with an input, and the bytes that the CPU makes of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "mirror.h"

typedef struct {
  const char *text;
  FkChain *chain;
  FkShape wish;
  const GArray *regions; /* FkRegion, which one run must serve. */
  Frame *input;
  Frame *blank; /* An output that no kernel has written. */
  Frame *expected;
} Job;

/* @input is FORMAT:WxH. Its pixels are those in the file @pixels, tightly packed, or else random.
 * Rows of video are padded to a multiple of @pitch. */
Job *job_new (const char *chain, const char *input, const char *output_format, const char *pixels,
    guint pitch, const GArray *regions, GError **error);
void job_free (Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Job, job_free)

/* Gives @kernel the regions. */
gboolean job_prepare (const Job *job, FkKernel *kernel, GError **error);

/* Writes the expected output, tightly packed. */
gboolean job_save (const Job *job, const char *path, GError **error);

/* Reads X,Y,W,H;X,Y,W,H and so on, or NULL. Returns: (nullable): an array of FkRegion */
GArray *parse_regions (const char *text, GError **error);

/* Reads WxH. */
gboolean parse_size (const char *text, guint *width, guint *height, GError **error);
