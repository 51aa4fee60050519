/* The code with which an emitted launcher works out the terms that follow the clock.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/clock.h"

/* Writes the C function `void fk_set_clock (float *words, double n, double t)`. It gives the words
 * of @terms the values that fk_clock_fill() does. */
void fk_export_put_clock (GString *out, const FkClockTerm *terms, guint count);
