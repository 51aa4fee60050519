/* What the tests know of the fake of libnvbufsurface.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/nvmm-abi.h"

#define FAKE_ENTRY_BYTES 400

/* These are the numbers of DeepStream's colour formats. */
enum {
  NV_NV12 = 6,
  NV_NV12_FULL = 7,
  NV_RGBA = 19,
  NV_NV12_709 = 33,
  NV_NV12_709_FULL = 34,
  NV_NV12_2020 = 36,
};

static inline FkNvSurface *fake_get_surface (const FkNvBatch *batch, guint index)
{
  return (gpointer) ((guint8 *) batch->surfaces + (gsize) index * FAKE_ENTRY_BYTES);
}
