/* Files and pipes of frames without padding, raw or as .npy.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>
#include <stdio.h>

typedef struct {
  FkFrame frame; /* The one that was read last, or is to be written next. */
  guint64 count; /* So many frames have been read or written. */
  guint64 total; /* An input has this many frames. It is zero if that is not known. */

  char *name;
  FILE *stream;
  FkDevice *device;
  FkShape shape;
  gsize frame_bytes;
  gboolean is_npy;
  guint8 ahead[6]; /* Read to tell the format. */
  gsize n_ahead;
} FkcFrames;

/* "-" is standard input or output. */
FkcFrames *fkc_frames_open (
    const char *path, const FkShape *shape, FkDevice *device, GError **error);
/* The file is made by fkc_outputs_create(), so it lasts only if it is kept. */
FkcFrames *fkc_frames_create (
    const char *path, const FkShape *shape, FkDevice *device, GError **error);
void fkc_frames_free (FkcFrames *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkcFrames, fkc_frames_free)

/* Sets @has_ended if there is no further frame. Having none at all is an error. */
gboolean fkc_frames_read (FkcFrames *frames, gboolean *has_ended, GError **error);

gboolean fkc_frames_write (FkcFrames *frames, GError **error);
/* Makes what was written a whole file. */
gboolean fkc_frames_finish (FkcFrames *frames, GError **error);
