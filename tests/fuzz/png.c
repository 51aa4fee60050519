/* Fuzzes PNG files, as they are and with their checksums put right.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>
#include <zlib.h>

#include "picture.h"

#define SIGNATURE_BYTES 8
#define FRAME_BYTES 12 /* A chunk's length, type and checksum. */

static void fix_checksums (guint8 *file, gsize size)
{
  for (gsize at = SIGNATURE_BYTES; at + FRAME_BYTES <= size;) {
    guint32 word;
    memcpy (&word, file + at, sizeof word);
    gsize length = GUINT32_FROM_BE (word);
    if (length > size - at - FRAME_BYTES)
      return;
    word = GUINT32_TO_BE ((guint32) crc32 (0, file + at + 4, (uInt) length + 4));
    at += length + FRAME_BYTES;
    memcpy (file + at - sizeof word, &word, sizeof word);
  }
}

int LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  try_picture (data, size);
  if (size <= SIGNATURE_BYTES)
    return 0;

  g_autofree guint8 *fixed = g_memdup2 (data, size);
  fix_checksums (fixed, size);
  if (memcmp (fixed, data, size) != 0)
    try_picture (fixed, size);
  return 0;
}
