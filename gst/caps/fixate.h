/* Fixes the open fields of one structure of output caps.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caps/open.h"

/* An offer is a path whose input is known. @natural is what the chain gives for that input when
 * downstream constrains nothing. */
typedef struct {
  const FkCapsPath *path;
  const FkShape *input;
  FkResult natural;
} FkOffer;

/* Returns: whether @format has fewer samples of chroma than of luma */
gboolean fk_is_subsampled (const FkFormat *format);

/* Returns: how much of the result is lost in @format, or else wasted; zero for the best format */
guint fk_offer_rate_format (const FkOffer *offer, const FkFormat *format);

/* Where @fields allow only SDR for a natural result in HDR, or the reverse, makes the converted
 * result the natural one. Returns: the cost of that, on the scale of fk_offer_rate_format() */
guint fk_offer_meet_colorimetry (FkOffer *offer, const GstStructure *fields);

/* Each sets the fields that describe the result to the nearest values that @fields allow, or fails
 * with the reason why the chain cannot write them. */
gboolean fk_offer_fixate_video (const FkOffer *offer, const FkFormat *format,
    const FkMemoryKind *kind, GstStructure *fields, GError **error);
gboolean fk_offer_fixate_tensor (const FkOffer *offer, GstStructure *fields, GError **error);

/* Returns: (nullable): string number @index of the field @name, which is one string or a list */
const char *fk_structure_get_choice (const GstStructure *fields, const char *name, guint index);
