/* Processes that meet a cache folder in a bad state, or each other in it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>
#include <unistd.h>
#include <utime.h>

#include "faults.h"

#define N_RACERS 16

typedef struct {
  char *folder;
} Fixture;

/* Returns: the paths of the files whose names end in @suffix */
static GPtrArray *list (const Fixture *fixture, const char *suffix)
{
  GPtrArray *paths = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GDir) folder = g_dir_open (fixture->folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name (folder));) {
    if (g_str_has_suffix (name, suffix))
      g_ptr_array_add (paths, g_build_filename (fixture->folder, name, NULL));
  }
  return paths;
}

static guint count (const Fixture *fixture, const char *suffix)
{
  g_autoptr (GPtrArray) paths = list (fixture, suffix);
  return paths->len;
}

static void set_up (Fixture *fixture, gconstpointer unused)
{
  fixture->folder = g_dir_make_tmp ("fkfuse-XXXXXX", NULL);
}

static void tear_down (Fixture *fixture, gconstpointer unused)
{
  g_chmod (fixture->folder, 0700);
  g_autoptr (GPtrArray) paths = list (fixture, "");
  for (guint i = 0; i < paths->len; i++)
    g_unlink (paths->pdata[i]);
  g_assert_cmpint (g_rmdir (fixture->folder), ==, 0);
  g_free (fixture->folder);
}

static Outcome run (const Fixture *fixture, Hardship hardship)
{
  return child_finish (child_start (fixture->folder, hardship));
}

static void test_read_only (Fixture *fixture, gconstpointer unused)
{
  g_chmod (fixture->folder, 0500);
  g_assert_cmpint (run (fixture, NO_PRIVILEGES), ==, ALL_COMPILED);
  g_assert_cmpuint (count (fixture, ""), ==, 0);

  g_chmod (fixture->folder, 0700);
  run (fixture, SOUND_DISK);
  g_chmod (fixture->folder, 0500);
  g_assert_cmpint (run (fixture, NO_PRIVILEGES), ==, ALL_LOADED);
}

static void test_full (Fixture *fixture, gconstpointer unused)
{
  g_assert_cmpint (run (fixture, FULL_DISK), ==, ALL_COMPILED);
  g_assert_cmpuint (count (fixture, ""), ==, 0);
}

static void test_damaged (Fixture *fixture, gconstpointer unused)
{
  run (fixture, SOUND_DISK);
  g_autoptr (GPtrArray) entries = list (fixture, ".fkcode");
  g_assert_cmpuint (entries->len, >, 0);
  for (guint i = 0; i < entries->len; i++) {
    g_autofree char *content = NULL;
    gsize bytes;
    g_assert_true (g_file_get_contents (entries->pdata[i], &content, &bytes, NULL));
    content[bytes / 2] ^= 1;
    g_unlink (entries->pdata[i]);
    g_assert_true (g_file_set_contents_full (entries->pdata[i], content,
        (gssize) (i % 2 ? bytes / 2 : bytes), G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  }
  g_assert_cmpint (run (fixture, SOUND_DISK), ==, ALL_COMPILED);
  g_assert_cmpint (run (fixture, SOUND_DISK), ==, ALL_LOADED);

  g_chmod (fixture->folder, 0777);
  g_assert_cmpint (run (fixture, SOUND_DISK), ==, ALL_COMPILED);
}

static void test_killed (Fixture *fixture, gconstpointer unused)
{
  g_assert_cmpint (run (fixture, KILLED_WHILE_WRITING), ==, KILLED);
  g_autoptr (GPtrArray) drafts = list (fixture, ".fkdraft");
  g_assert_cmpuint (drafts->len, ==, 1);
  g_assert_cmpuint (count (fixture, ""), ==, 1);

  g_assert_cmpint (utime (drafts->pdata[0], &(struct utimbuf){ 1, 1 }), ==, 0);
  g_assert_cmpint (run (fixture, SOUND_DISK), ==, ALL_COMPILED);
  g_assert_cmpuint (count (fixture, ".fkdraft"), ==, 0);
}

static void test_race (Fixture *fixture, gconstpointer unused)
{
  GPid racers[N_RACERS];
  g_assert_cmpint (g_rmdir (fixture->folder), ==, 0);
  for (guint i = 0; i < N_RACERS; i++)
    racers[i] = child_start (fixture->folder, SOUND_DISK);
  for (guint i = 0; i < N_RACERS; i++)
    g_assert_cmpint (child_finish (racers[i]), !=, KILLED);
  g_assert_cmpuint (count (fixture, ".fkdraft"), ==, 0);
  g_assert_cmpint (run (fixture, SOUND_DISK), ==, ALL_LOADED);
}

static void add (const char *path, void (*test) (Fixture *, gconstpointer))
{
  g_test_add (path, Fixture, NULL, set_up, test, tear_down);
}

void add_cache_tests (void)
{
  add ("/cache/read-only-one-still-serves", test_read_only);
  add ("/cache/full-disk-leaves-no-file", test_full);
  add ("/cache/damage-is-repaired-and-an-open-folder-ignored", test_damaged);
  add ("/cache/killed-writer-leaves-only-a-draft", test_killed);
  add ("/cache/sixteen-processes-share-it", test_race);
}
