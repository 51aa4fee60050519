/* Integer arithmetic that C lacks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

static inline gint64 fk_floor_div (gint64 x, gint64 divisor)
{
  return x / divisor - (x % divisor != 0 && (x < 0) != (divisor < 0));
}

static inline gint64 fk_gcd (gint64 x, gint64 y)
{
  while (y) {
    gint64 rest = x % y;
    x = y;
    y = rest;
  }
  return ABS (x);
}

static inline gint64 fk_ceil_div (gint64 x, gint64 divisor)
{
  return -fk_floor_div (-x, divisor);
}

static inline guint fk_lcm (guint x, guint y)
{
  return x / (guint) MAX (fk_gcd (x, y), 1) * y;
}

/* Returns: the largest power of two up to @most that divides @x */
static inline guint fk_alignment_of (guint64 x, guint most)
{
  return 1u << __builtin_ctzll (x | most);
}
