/* A pipeline from cameras through one element, all of whose output is checked as it comes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "camera.h"
#include "scene.h"

/* Used by one thread at a time. A wrong, lost or repeated frame, an error or a warning on the bus,
 * and a stall each end the program. */
typedef struct Stream Stream;

Stream *stream_new (Element element, const Platform *platform, guint first_setting);
void stream_free (Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Stream, stream_free)

void stream_set_state (Stream *stream, GstState state);
void stream_await_frames (Stream *stream, guint count);
/* Plays one chain at every size and with several values, goes on to the next, and seeks. */
void stream_play_chain (Stream *stream);
/* Seeks to a short piece, which is always the same, and waits until all of it has come out. */
void stream_play_to_end (Stream *stream);
/* Seeks back to the beginning. */
void stream_rewind (Stream *stream);

/* Plays the first few frames and stops. Here an error on the bus is no failure.
 * Returns: (nullable): the first error's text, or NULL if all frames came out */
char *stream_try (Stream *stream);

/* Returns: (transfer none): the element under test */
GstElement *stream_get_element (const Stream *stream);
guint stream_count_frames (const Stream *stream);
