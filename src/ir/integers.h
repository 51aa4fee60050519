/* Integer arithmetic that C lacks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

static inline guint64 fk_hash_add (guint64 hash, guint64 number)
{
  hash = (hash ^ number) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15) + 1;
  return hash ^ hash >> 29;
}

static inline gint64 fk_floor_div (gint64 x, gint64 divisor)
{
  return x / divisor - (x % divisor != 0 && (x < 0) != (divisor < 0));
}

/* This avoids division, since each region of each frame takes a dozen calls. */
static inline gint64 fk_gcd (gint64 x, gint64 y)
{
  x = ABS (x);
  y = ABS (y);
  if (x == 0 || y == 0)
    return x | y;

  int twos = __builtin_ctzll ((guint64) (x | y));
  x >>= __builtin_ctzll ((guint64) x);
  while (y && x != 1) {
    y >>= __builtin_ctzll ((guint64) y);
    gint64 difference = y - x;
    x = MIN (x, y);
    y = ABS (difference);
  }
  return x << twos;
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
