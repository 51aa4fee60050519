/* Puts the fake of NVIDIA's driver and of NVRTC under the elements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "fake.h"

/* Loads the fake from the build folder. Call it before any device is made, or again.
 * Returns: its controls */
FakeCuda *fake_gpu_load (void);

/* While this is set, the fake fails no call of this thread: they are the test's own. */
void fake_gpu_spare_thread (gboolean is_spared);
