/* Elementary functions written in IR, so that every back end computes the same bits.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"

FkValue fk_ir_exp (FkBuilder *b, FkValue x);
FkValue fk_ir_log (FkBuilder *b, FkValue x);
FkValue fk_ir_pow (FkBuilder *b, FkValue x, FkValue y);
