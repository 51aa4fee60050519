/* One of the fkfuse element's source pads, while a kernel writes to it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "output.h"
#include "past.h"

/* Start from zero bytes and a pad. Used by the streaming thread. */
typedef struct {
  GstPad *pad; /* A reference. */
  FkOutput output;
  FkPast past;
  gboolean is_discont; /* The next buffer follows a break. */
  GstFlowReturn flow;  /* The latest. */

  /* The base class does these two things for the main pad. */
  gboolean is_announced; /* The pad has the output's caps, and the stream's other sticky events. */
  gboolean needs_pool;
} FkOutlet;

void fk_outlet_clear (FkOutlet *outlet);

/* Sends a tap's caps, among the sticky events of @sink, unless they have been sent. */
void fk_outlet_announce (FkOutlet *outlet, GstPad *sink);

/* Starts a tap's pool if it needs one. */
gboolean fk_outlet_allocate (FkOutlet *outlet, FkEngine *engine, GError **error);

/* Each notes its flow in @outlet. The first takes @buffer. */
void fk_outlet_push (FkOutlet *outlet, GstBuffer *buffer);
void fk_outlet_push_gap (FkOutlet *outlet, GstClockTime time, GstClockTime duration);

/* Returns: the worst error of @outlets, else OK if one of them wants more, else why none does */
GstFlowReturn fk_outlets_combine_flows (const FkOutlet *outlets, guint count);
