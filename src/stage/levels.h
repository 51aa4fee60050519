/* Levels: the whole numbers that a histogram sorts samples into.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"

typedef struct {
  guint bits;  /* There are two to this power of them, where it is from 8 to 16. */
  double full; /* A sample of this much has the top level. */
} FkLevels;

static inline gint32 fk_levels_get_top (FkLevels levels)
{
  return (1 << levels.bits) - 1;
}

/* Returns: the level that is nearest to @sample */
static inline FkValue fk_levels_find (FkBuilder *b, FkLevels levels, FkValue sample)
{
  FkValue place = fk_ir_mul (b, sample, fk_ir_float (b, fk_levels_get_top (levels) / levels.full));
  return fk_ir_to_unsigned (b, place, levels.bits);
}

/* Returns: the sample that the float @level stands for */
static inline FkValue fk_levels_get_sample (FkBuilder *b, FkLevels levels, FkValue level)
{
  return fk_ir_scale (b, level, levels.full / fk_levels_get_top (levels));
}
