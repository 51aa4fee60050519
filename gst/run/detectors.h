/* The functions that an application has given an element, to find regions in its attached tensors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

/* A list of detectors is a GArray that is made here. */
GArray *fk_detectors_new (void);

/* The closure gets the GstSample of a tensor called @name, a GPtrArray to which it adds what
 * meta/detections.h describes, and a GError ** to set on failure. fk_detect() makes it. */
void fk_detectors_add (GArray *detectors, const char *name, GClosure *closure);

/* Fails if @chain lacks a tensor that has a detector. Its frames would go on without regions. */
gboolean fk_detectors_check_chain (const GArray *detectors, const FkChain *chain, GError **error);

gboolean fk_detectors_have (const GArray *detectors, const char *name);

/* Has each detector of @name add to @found what it finds in @tensor. */
gboolean fk_detectors_call (
    const GArray *detectors, const char *name, GstSample *tensor, GPtrArray *found, GError **error);
