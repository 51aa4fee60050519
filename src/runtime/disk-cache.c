/* Compiled code on disk: a file for each key, which holds a checksum and then the code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/disk-cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEY_LENGTH 64
#define CHECKSUM_BYTES 32
#define ENTRY_SUFFIX ".fkcode"
#define DRAFT_SUFFIX ".fkdraft"
/* A draft this old was left by a process that was killed. */
#define DRAFT_SECONDS 600
#define MAX_LINKS 40

typedef struct {
  char *name;
  guint64 bytes;
  gint64 used_microseconds;
} Entry;

static gboolean has_trusted_owner (const struct stat *file)
{
  return file->st_uid == geteuid () || file->st_uid == 0;
}

/* We run what the cache holds, so nobody but this user and root may have been able to write it. */
static gboolean is_private (const struct stat *file)
{
  return has_trusted_owner (file) && !(file->st_mode & (S_IWGRP | S_IWOTH));
}

/* A walk along a path, one name at a time. */
typedef struct {
  guint n_links;
  gboolean is_exposed;
} Walk;

static int walk_path (Walk *walk, int start, const char *path);

/* Another user's link could lead to a private folder that holds files of theirs, such as downloads.
 * Returns: a descriptor for what @name in @folder leads to, or -1 */
static int walk_name (Walk *walk, int folder, const char *name)
{
  int fd = openat (folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  struct stat file;
  if (fd < 0 || (fstat (fd, &file) == 0 && !S_ISLNK (file.st_mode)))
    return fd;

  char target[PATH_MAX] = "";
  gboolean is_link = readlinkat (fd, "", target, sizeof target - 1) > 0 && fstat (fd, &file) == 0;
  close (fd);
  walk->is_exposed = is_link && !has_trusted_owner (&file);
  if (!is_link || walk->is_exposed || ++walk->n_links > MAX_LINKS)
    return -1;
  return walk_path (walk, folder, target);
}

static int walk_path (Walk *walk, int start, const char *path)
{
  g_auto (GStrv) names = g_strsplit (path, "/", -1);
  int fd = openat (start, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
  for (char **name = names; *name && fd >= 0; name++) {
    int next = walk_name (walk, fd, **name ? *name : ".");
    close (fd);
    fd = next;
  }
  return fd;
}

/* Files are reached through the result, so that the folder cannot be swapped after its check. */
static DIR *open_folder (const FkDiskCache *cache, Walk *walk)
{
  int place = walk_path (walk, AT_FDCWD, cache->folder);
  if (place < 0)
    return NULL;
  struct stat status;
  walk->is_exposed = fstat (place, &status) != 0 || !is_private (&status);
  int fd = walk->is_exposed ? -1 : openat (place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  close (place);
  DIR *folder = fd >= 0 ? fdopendir (fd) : NULL;
  if (fd >= 0 && !folder)
    close (fd);
  return folder;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (DIR, closedir)

gboolean fk_disk_cache_is_exposed (const FkDiskCache *cache)
{
  Walk walk = { 0 };
  G_GNUC_UNUSED g_autoptr (DIR) folder = open_folder (cache, &walk);
  return walk.is_exposed;
}

/* It covers the key, so that an entry under another's name is damaged too. */
static void compute_checksum (const char *key, const guint8 *code, gsize bytes, guint8 *digest)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  gsize digest_bytes = CHECKSUM_BYTES;
  g_checksum_update (checksum, (const guchar *) key, -1);
  g_checksum_update (checksum, code, (gssize) bytes);
  g_checksum_get_digest (checksum, digest, &digest_bytes);
}

static GBytes *read_entry (const FkDiskCache *cache, int fd, const char *key)
{
  struct stat file;
  if (fstat (fd, &file) != 0 || !S_ISREG (file.st_mode) || !is_private (&file) ||
      file.st_size <= CHECKSUM_BYTES || (guint64) file.st_size > cache->max_bytes)
    return NULL;

  guint8 stored[CHECKSUM_BYTES], computed[CHECKSUM_BYTES];
  gsize bytes = file.st_size - CHECKSUM_BYTES;
  g_autofree guint8 *code = g_try_malloc (bytes);
  if (!code || read (fd, stored, CHECKSUM_BYTES) != CHECKSUM_BYTES ||
      read (fd, code, bytes) != (gssize) bytes)
    return NULL;

  compute_checksum (key, code, bytes, computed);
  if (memcmp (stored, computed, CHECKSUM_BYTES) != 0)
    return NULL;
  futimens (fd, NULL); /* Marks it as used. */
  return g_bytes_new_take (g_steal_pointer (&code), bytes);
}

GBytes *fk_disk_cache_load (const FkDiskCache *cache, const char *key)
{
  g_autoptr (DIR) folder = open_folder (cache, &(Walk){ 0 });
  if (!folder)
    return NULL;

  g_autofree char *name = g_strconcat (key, ENTRY_SUFFIX, NULL);
  int fd = openat (dirfd (folder), name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (fd < 0)
    return NULL;
  GBytes *code = read_entry (cache, fd, key);
  close (fd);
  return code;
}

/* There is no fsync: an entry that a power cut has torn fails its checksum. */
static void write_entry (int folder, const char *key, const guint8 *code, gsize bytes)
{
  g_autofree char *name = g_strconcat (key, ENTRY_SUFFIX, NULL);
  g_autofree char *draft = g_strdup_printf ("%s-%08x" DRAFT_SUFFIX, key, g_random_int ());
  int fd = openat (folder, draft, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
  if (fd < 0)
    return;

  guint8 digest[CHECKSUM_BYTES];
  compute_checksum (key, code, bytes, digest);
  gboolean is_whole = write (fd, digest, CHECKSUM_BYTES) == CHECKSUM_BYTES &&
      write (fd, code, bytes) == (gssize) bytes;
  if (close (fd) != 0 || !is_whole || renameat (folder, draft, folder, name) != 0)
    unlinkat (folder, draft, 0);
}

/* The user may have named a folder that holds other files too. */
static gboolean is_ours (const char *name, const char *suffix)
{
  return strspn (name, "0123456789abcdef") == KEY_LENGTH && g_str_has_suffix (name, suffix);
}

static int compare_newest_first (gconstpointer a, gconstpointer b)
{
  gint64 first = ((const Entry *) a)->used_microseconds;
  gint64 second = ((const Entry *) b)->used_microseconds;
  return (first < second) - (first > second);
}

/* Removes abandoned drafts, and the longest unused entries until one of @new_bytes fits. */
static void make_room (const FkDiskCache *cache, DIR *folder, guint64 new_bytes)
{
  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  for (const struct dirent *item; (item = readdir (folder));) {
    gboolean is_draft = is_ours (item->d_name, DRAFT_SUFFIX);
    struct stat file;
    if ((!is_draft && !is_ours (item->d_name, ENTRY_SUFFIX)) ||
        fstatat (dirfd (folder), item->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0)
      continue;

    if (!is_draft) {
      Entry entry = { g_strdup (item->d_name), file.st_size,
        (gint64) file.st_mtim.tv_sec * G_USEC_PER_SEC + file.st_mtim.tv_nsec / 1000 };
      g_array_append_val (entries, entry);
    } else if (file.st_mtime < time (NULL) - DRAFT_SECONDS) {
      unlinkat (dirfd (folder), item->d_name, 0);
    }
  }

  g_array_sort (entries, compare_newest_first);
  guint64 bytes = new_bytes;
  guint count = 1;
  for (guint i = 0; i < entries->len; i++) {
    Entry *entry = &g_array_index (entries, Entry, i);
    if (count < cache->max_entries && bytes + entry->bytes <= cache->max_bytes) {
      bytes += entry->bytes;
      count++;
    } else {
      unlinkat (dirfd (folder), entry->name, 0);
    }
    g_free (entry->name);
  }
}

/* Writing past the process's limit on files would kill it with a signal. */
static gboolean may_write (guint64 bytes)
{
  struct rlimit limit;
  return getrlimit (RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

void fk_disk_cache_store (const FkDiskCache *cache, const char *key, GBytes *code)
{
  gsize bytes;
  const guint8 *data = g_bytes_get_data (code, &bytes);
  if (CHECKSUM_BYTES + bytes > cache->max_bytes || !may_write (CHECKSUM_BYTES + bytes) ||
      fk_disk_cache_is_exposed (cache))
    return;

  g_mkdir_with_parents (cache->folder, 0700);
  g_autoptr (DIR) folder = open_folder (cache, &(Walk){ 0 });
  if (folder) {
    make_room (cache, folder, CHECKSUM_BYTES + bytes);
    write_entry (dirfd (folder), key, data, bytes);
  }
}
