/* Compiled code on disk. Safe from any thread and process; whatever fails is a miss.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

typedef struct {
  const char *folder; /* Made by the first store. */
  guint64 max_bytes;
  guint max_entries;
} FkDiskCache;

/* A key is a SHA-256 in hexadecimal. */
GBytes *fk_disk_cache_load (const FkDiskCache *cache, const char *key);
void fk_disk_cache_store (const FkDiskCache *cache, const char *key, GBytes *code);

/* Returns: whether the folder is there but is never used, because others may write to it */
gboolean fk_disk_cache_is_exposed (const FkDiskCache *cache);
