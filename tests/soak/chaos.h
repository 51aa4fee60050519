/* Sixteen live cameras, most of which misbehave at random, in front of fkbatch or fkmix.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "camera.h"
#include "scene.h"

/* Plays until the cameras have sent @n_frames, and fails the test if a frame is lost, repeated or
 * later than the latency, or if the process grows. FK_TEST_SEED chooses the faults. */
void chaos_run (Element element, const Platform *platform, guint n_frames);
