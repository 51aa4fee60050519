/* The caps that a chain can take and give, before anything is fixed.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

/* Returns: all that a pad of @direction can carry, whatever the chain */
GstCaps *fk_caps_new_template (GstPadDirection direction, gboolean with_cuda);

/* Adds the pad template @name. Takes @caps, which are NULL for all that this build can carry. */
void fk_element_class_add_template (
    GstElementClass *klass, const char *name, GstCaps *caps, GType pad_type);

/* Returns: whether the structure @index of @caps, or any of them, names CUDA memory, rather than
 * merely not ruling it out */
gboolean fk_caps_is_cuda (const GstCaps *caps, guint index);
gboolean fk_caps_ask_for_cuda (const GstCaps *caps);

#define FK_MAX_QUOTED_BYTES 300

/* Returns: @caps as text, cut to a length that suits a message */
char *fk_caps_quote (const GstCaps *caps);

/* One way through a chain: from a sink pad to a source pad. */
typedef struct {
  const FkChain *chain;
  guint input, output;
  gboolean with_cuda;
  guint n_taps;          /* The chain's outputs besides its end. */
  const FkShape *chosen; /* Those of the outputs before this one, which may settle its size. */
  /* If given, the shapes of all of a mix's inputs, which stand in for the one of a query. */
  const FkShape *inputs;
  guint n_inputs;
  guint items; /* If not zero, the output is a batch of this many results. */
} FkRoute;

/* Does fk_chain_query() for the output of @route. @wish may be NULL. */
gboolean fk_route_query (const FkRoute *route, const FkShape *input, const FkShape *wish,
    FkResult *result, GError **error);

/* Returns: all that the pad of @direction can carry on @route */
GstCaps *fk_route_get_caps (const FkRoute *route, GstPadDirection direction);

/* Returns: what the pad of @direction can carry while the other pad has one of @caps */
GstCaps *fk_route_cross (const FkRoute *route, GstPadDirection direction, GstCaps *caps);

/**
 * fk_route_query_caps:
 * @filter: (nullable): that of the query
 *
 * Answers a caps query on @pad with what fits the peer of @other_pad. If nothing does, it answers
 * as if that peer took anything: caps then reach the element, which can say what is wrong with
 * them, where a neighbour could only say "not negotiated".
 */
GstCaps *fk_route_query_caps (
    const FkRoute *route, GstPad *pad, GstPad *other_pad, GstCaps *filter);
