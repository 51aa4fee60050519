/* The earlier input frames that the items of `history` refer to.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "geometry.h"

/* Start from zero bytes. */
typedef struct {
  GQueue frames; /* Oldest first. */
  guint64 n_added;
} FkPast;

void fk_past_clear (FkPast *past);

/* Notes the newest frame, and holds it if @keeps_buffer. */
void fk_past_add (FkPast *past, GstBuffer *buffer, gboolean keeps_buffer);

/* Sets the time and the buffer, which is not a reference, of @source to those of @age frames ago.
 */
void fk_past_look_up (const FkPast *past, guint age, FkItemSource *source);

/* Forgets the frames that no later result can show, given the @items of the latest one. */
void fk_past_trim (FkPast *past, const FkItem *items, guint count);

/* Replace a buffer, which may be NULL, or all that are held, by copies, so that their pool gets
 * them back. */
void fk_buffer_detach (GstBuffer **buffer);
void fk_past_detach (FkPast *past);
