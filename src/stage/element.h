/* How the samples of a kept stage lie in memory: the type of each, and the order of the channels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* An element of 4 bytes is a float. One of 1 or 2 bytes is an unsigned integer n, which stands for
 * (n + offset) * 2^exponent. Either holds every sample exactly. */
typedef struct {
  guint bytes;
  gint32 offset, exponent;
  /* Whether a pixel's channels lie side by side. Otherwise each has a row of its own. */
  gboolean is_interleaved;
  /* Where each channel lies among the pixel's elements or rows, of which one may be spare. */
  guint positions[4], n_positions;
  FkFacts facts; /* These hold for every sample; or they are all zeros, and say nothing. */
} FkElement;

/* Returns: an element for any floats, with a row for each of the places in @mask */
FkElement fk_element_for_floats (guint mask);

/* Builds one sample of @stage on trial, and takes the narrowest element that its range facts allow.
 * The channels stay interleaved if they are so in the memory that they come from, and they
 * keep their positions too, so that a filter between the two can be rerolled. */
FkElement fk_element_choose (const FkLowering *lowering, FkStage *stage, FkGroup group);

/* These two convert between a sample and the bits that are stored for it. */
FkValue fk_element_encode (FkBuilder *b, const FkElement *element, FkValue sample);
FkValue fk_element_decode (FkBuilder *b, const FkElement *element, FkValue bits);

/* Returns: @number, which a trial then knows to lie from @low to @high but for rounding. Code that
 * runs is left as it is, and so is a range that has no end. */
FkValue fk_element_show_range (const FkLowering *lowering, FkValue number, double low, double high);

/* Returns: the float @number, of which @facts are known though the builder cannot see them */
FkValue fk_element_state_facts (FkBuilder *b, FkValue number, const FkFacts *facts);
