/* The floor of a job: a plain copy or fill of the bytes that it must read and write.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "clock.h"

typedef struct Floor Floor;

Floor *floor_new (const Harness *harness);
void floor_free (Floor *floor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Floor, floor_free)

/* Returns: the microseconds of the fastest way to move these bytes of the harness's present job */
double floor_time (Floor *floor, gsize read_bytes, gsize written_bytes);
