/* The caps that a chain can take and give, before anything is fixed.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/kind.h"

/* These return all that a pad of @direction can carry, whatever the chain, or only the tensors. */
GstCaps *fk_caps_new_template (GstPadDirection direction, FkMemoryKinds kinds);
GstCaps *fk_caps_new_tensors (FkMemoryKinds kinds);

/* Adds the pad template @name, and takes over @caps. NULL is all that this build can carry. */
void fk_element_class_add_template (
    GstElementClass *klass, const char *name, GstCaps *caps, GType pad_type);

/* A path is one way through a chain, from its first input to its output number @output. */
typedef struct {
  const FkChain *chain;
  FkMemoryKinds kinds;
  guint output;
  const FkShape *chosen; /* These are the earlier outputs, which may settle the size of this one. */
  const FkShape *inputs; /* For a mix, these replace the one input that a query is given. */
  guint n_inputs;
  guint items; /* If this is not zero, the output has this many results, as items or surfaces. */
  guint gpu_index;
  const FkShape *preferred; /* If this is set, it has each output's default: a kernel file's own. */
} FkCapsPath;

/* Calls fk_chain_query() for the output of @path. @constraint may be NULL. If it is, or if it has
 * the preferred format and size, the result is the preferred one. */
gboolean fk_path_query (const FkCapsPath *path, const FkShape *input, const FkShape *constraint,
    FkResult *result, GError **error);

/* Returns: what the pad of @direction can carry while the other pad has one of @caps */
GstCaps *fk_path_cross (const FkCapsPath *path, GstPadDirection direction, GstCaps *caps);

/* Answers a caps query on @pad, whose @filter may be NULL, with what fits the peer of @other_pad.
 * If nothing does, it answers as if that peer took anything. The caps then reach the element, which
 * can say what is wrong with them, where a neighbour could only say "not negotiated". */
GstCaps *fk_path_query_caps (
    const FkCapsPath *path, GstPad *pad, GstPad *other_pad, GstCaps *filter);
