/* Runs passes that are built by hand, straight on a back end.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <string.h>

#include "devices.h"
#include "ir/builder.h"
#include "ir/pass.h"

/* The first is the one for tables. */
enum {
  SLOT_IN = 1,
  SLOT_OUT,
  N_SLOTS,
};

typedef struct {
  gpointer data;
  gsize row_bytes, rows;
} Rows;

FkBuilder *begin_row (guint width);
/* The word of this column in @row, as a value of @type. A boolean is its sign. */
FkValue load_word (FkBuilder *b, guint row, FkIrType type);
void store_word (FkBuilder *b, guint row, FkValue value);
/* Returns: a boolean as 0 or 1, and a float as its bits */
FkValue as_word (FkBuilder *b, FkValue value);

/* Returns: a pass of one row, whose only body is @ir, placed */
FkPass *make_pass (const FkIr *ir);
/* Frees @b. */
FkPass *finish_row (FkBuilder *b);
void run_pass (FkDevice *device, FkPass *pass, const Rows slots[N_SLOTS], const guint32 values[2]);

static inline float float_of (guint32 bits)
{
  float value;
  memcpy (&value, &bits, sizeof value);
  return value;
}

static inline guint32 bits_of (float value)
{
  guint32 bits;
  memcpy (&bits, &value, sizeof bits);
  return bits;
}
