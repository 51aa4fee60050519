/* Number types, as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

#include "ir/builder.h"

/* The chain's names, by FkType, ended by NULL. */
extern const char *const fk_type_words[];

/* Reads a name such as uchar4. @channels is zero if it has no count. */
gboolean fk_type_find_with_channels (const char *text, FkType *type, guint *channels);

/* In these two, @index counts the numbers along a row. */
FkValue fk_type_load (FkBuilder *b, FkType type, guint slot, FkValue row, FkValue index);
/* Rounds to nearest, ties to even, saturates, and takes NaN to 0 unless @type holds NaN. Where
 * @is_valid is false, it stores zero. */
void fk_type_store (FkBuilder *b, FkType type, guint slot, FkValue row, FkValue index,
    FkValue value, FkValue is_valid);

/* Returns: the float that @value is once it has been stored as @type */
FkValue fk_type_round (FkBuilder *b, FkType type, FkValue value);

static inline gboolean fk_type_is_integer (FkType type)
{
  return type != FK_TYPE_HALF && type != FK_TYPE_FLOAT && type != FK_TYPE_BFLOAT;
}
