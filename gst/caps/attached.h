/* The caps of attached tensors, and the field that announces them in the caps of their frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caps/open.h"

/* Returns: (nullable): the caps of the attached output of @path, in memory of @kind. The other
 * arguments are those of fk_path_choose_caps(). */
GstCaps *fk_path_get_attached_caps (const FkCapsPath *path, const FkMemoryKind *kind,
    GstCaps *input_caps, const FkShape *input, GError **error);

/* Has the fixed video @caps list the tensors of @input_caps and those of the chain. A group that
 * downstream has put into @caps stays if the chain attaches all of its tensors. This does nothing
 * before GStreamer 1.28, or unless @path ends at output 0. */
void fk_path_announce_attached (
    const FkCapsPath *path, const FkShape *input, const GstCaps *input_caps, GstCaps *caps);
