/* The groups of tensors that the caps of video list, from GStreamer 1.28 on.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

#define FK_GROUPS_FIELD "tensors"

/* Takes the groups that @chain attaches out of @fields. Only this one exists before 1.28. */
void fk_groups_remove_own (const FkChain *chain, GstStructure *fields);

/* Returns: a copy of the groups of @fields, which may be empty */
GstStructure *fk_groups_copy (const GstStructure *fields);

/* Returns: a bit for each output that @group lists, or 0 unless it lists only attached tensors */
guint fk_group_find_members (const FkChain *chain, const GValue *group);

gboolean fk_chain_attaches (const FkChain *chain);
