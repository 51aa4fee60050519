/* An output of a kernel, for a source pad or to be attached, with its caps and its pool.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/kind.h"

#define FK_TAP_PREFIX "src_"

typedef struct {
  GstPad *pad;      /* The output holds a reference to it. An attached tensor has none. */
  const char *name; /* This is the tap's, or NULL for output 0. The pad or the chain owns it. */
  const FkTraits *traits;
  GstCaps *caps; /* They are NULL until they are chosen. */
  FkMedia media;

  GstBufferPool *pool;   /* It is NULL until a buffer is needed. */
  gboolean has_own_pool; /* Downstream has not offered it. */
  GstCudaStream *stream;
  guint n_held;          /* Downstream says that it keeps this many buffers. */
  gboolean is_announced; /* The pad has the caps. */
  gboolean is_discont;   /* The next buffer follows a break. */
  GstFlowReturn flow;    /* Downstream gave this for the latest buffer. */
  FkPointMap *point_map; /* It is for navigation events, and guarded by the object lock. */
  /* The first is what is left to do to the pictures, and the second what downstream was told. */
  FkOrientation orientation, tagged;
} FkOutputPad;

void fk_output_pad_clear (FkOutputPad *output);

/* Takes over from @old, which had the same pad, all that still holds under the new caps. */
void fk_output_pad_inherit (FkOutputPad *output, FkOutputPad *old);

/* Sends a tag with the orientation, unless downstream already knows it. */
void fk_output_pad_tell_orientation (FkOutputPad *output);

/* Agrees on a pool with downstream, unless there is one. */
gboolean fk_output_pad_start_pool (FkOutputPad *output, FkSharedDevice *device, GError **error);
void fk_output_pad_stop_pool (FkOutputPad *output);

/* Takes a buffer from the pool, which is started if need be. With @must_go_on, a pool of our own
 * replaces one that downstream has shut down. Sets @error on any failure but a flush. */
GstFlowReturn fk_output_pad_acquire (FkOutputPad *output, FkSharedDevice *device,
    gboolean must_go_on, GstBuffer **buffer, GError **error);

/* Returns: how many input buffers keep-source holds for @output, downstream and in its history */
guint fk_output_pad_count_sources (const FkOutputPad *output);

/* Returns: (nullable): the name of the tap that the source pad @pad stands for */
const char *fk_pad_get_tap_name (GstPad *pad);

/* Returns: the output of @chain that is the tap @name, if that is made by `attach` just when
 * @is_attached says so; 0 for no name; or else -1 */
gint fk_chain_find_tap (const FkChain *chain, const char *name, gboolean is_attached);

/* Returns: for a message, "none", or "only" and the names of the taps of one sort */
char *fk_chain_describe_taps (const FkChain *chain, gboolean is_attached);

/* Returns: the output of @chain that the source pad @pad stands for, or -1 if it has no such tap */
static inline gint fk_chain_find_output (const FkChain *chain, GstPad *pad)
{
  return fk_chain_find_tap (chain, fk_pad_get_tap_name (pad), FALSE);
}
