/* Fuzzes entries of the disk cache. The first line is dice, which choose the damage.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>
#include <string.h>

#include "runtime/disk-cache.h"
#include "sandbox.h"
#include "target.h"

#define KEY "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_KEY "f123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define CHECKSUM_BYTES 32
#define MAX_BYTES 1024
#define MAX_OVERHEAD_BYTES 256

static char *locate (const char *key)
{
  return g_strconcat (sandbox_get_folder (), "/", key, ".fkcode", NULL);
}

static void damage (GString *entry, Dice *dice)
{
  while (dice->next < dice->end) {
    guint way = roll (dice, 4);
    gsize place = entry->len * roll (dice, 256) / 256;
    char byte = (char) roll (dice, 256);

    if (way == 0 && place < entry->len)
      entry->str[place] = byte;
    else if (way == 1)
      g_string_truncate (entry, place);
    else if (way == 2)
      g_string_insert_c (entry, (gssize) place, byte);
    else
      g_string_append_c (entry, byte);
  }
}

/* @expected is NULL for a miss. */
static void check_load (const FkDiskCache *cache, const char *key, GBytes *expected)
{
  g_autoptr (GBytes) code = fk_disk_cache_load (cache, key);
  g_assert_true (expected ? code && g_bytes_equal (code, expected) : !code);
}

/* A fuzzer that watches memcmp() learns the checksum, and so can write a whole entry by itself.
 * Returns: (nullable): the code of such an entry */
static GBytes *verify (const guint8 *entry, gsize bytes)
{
  if (bytes <= CHECKSUM_BYTES || bytes > MAX_BYTES)
    return NULL;

  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  guint8 digest[CHECKSUM_BYTES];
  g_checksum_update (checksum, (const guchar *) KEY, -1);
  g_checksum_update (checksum, entry + CHECKSUM_BYTES, (gssize) bytes - CHECKSUM_BYTES);
  g_checksum_get_digest (checksum, digest, &(gsize){ CHECKSUM_BYTES });
  return memcmp (digest, entry, CHECKSUM_BYTES) == 0
      ? g_bytes_new (entry + CHECKSUM_BYTES, bytes - CHECKSUM_BYTES)
      : NULL;
}

int LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  const FkDiskCache cache = { sandbox_get_folder (), MAX_BYTES, 2 };
  g_autofree char *path = locate (KEY);
  g_autofree char *other_path = locate (OTHER_KEY);
  Dice dice = take_dice (&data, &size);
  g_autoptr (GBytes) code = g_bytes_new (data, size), verified = verify (data, size);

  sandbox_clear ();
  write_file (path, data, size);
  check_load (&cache, KEY, verified);
  if (size == 0 || size > MAX_BYTES - MAX_OVERHEAD_BYTES)
    return 0;
  fk_disk_cache_store (&cache, KEY, code);
  check_load (&cache, KEY, code);

  g_autofree char *whole = NULL;
  gsize bytes = 0;
  g_assert_true (g_file_get_contents (path, &whole, &bytes, NULL));
  write_file (other_path, whole, bytes);
  check_load (&cache, OTHER_KEY, NULL);

  g_autoptr (GString) entry = g_string_new_len (whole, (gssize) bytes);
  damage (entry, &dice);
  write_file (path, entry->str, entry->len);
  g_autoptr (GBytes) left = verify ((const guint8 *) entry->str, entry->len);
  check_load (&cache, KEY, left);
  return 0;
}
