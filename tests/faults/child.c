/* A process that uses the cache folder once, as the next start of a server would.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <linux/capability.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"
#include "fixture.h"
#include "stream.h"

/* An entry's checksum fits, and its code does not. */
#define ROOM_BYTES 64

static Hardship own_hardship;

__typeof__ (write) __real_write, __wrap_write;

/* The linker sends the library's writes here. */
ssize_t __wrap_write (int fd, const void *data, size_t bytes)
{
  if (own_hardship < FULL_DISK || bytes <= ROOM_BYTES)
    return __real_write (fd, data, bytes);
  ssize_t written = __real_write (fd, data, ROOM_BYTES);
  if (own_hardship == KILLED_WHILE_WRITING)
    g_assert_cmpint (raise (SIGKILL), ==, 0);
  return written;
}

static void drop_privileges (void)
{
  struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
  g_assert_cmpint (syscall (SYS_capget, &header, sets), ==, 0);
  sets[0].effective &= ~CAP_TO_MASK (CAP_DAC_OVERRIDE);
  g_assert_cmpint (syscall (SYS_capset, &header, sets), ==, 0);
}

gboolean child_run (int *argc, char ***argv, int *status)
{
  if (*argc != 4 || !g_str_equal ((*argv)[1], "--child"))
    return FALSE;
  const char *folder = (*argv)[2];
  own_hardship = g_ascii_strtoull ((*argv)[3], NULL, 10);
  *argc = 1;
  fixture_init (argc, argv);
  camera_register ();
  if (own_hardship == NO_PRIVILEGES)
    drop_privileges ();

  g_autoptr (Stream) stream = stream_new (FUSE, &(Platform){ "cpu" }, 0);
  GstElement *element = stream_get_element (stream);
  g_object_set (element, "cache-dir", folder, NULL);
  g_assert_cmpstr (stream_try (stream), ==, NULL);
  *status = get_count (element, "disk-hits") == 0 ? ALL_COMPILED
      : get_count (element, "compiles") == 0      ? ALL_LOADED
                                                  : SOME_OF_EACH;
  return TRUE;
}

GPid child_start (const char *folder, Hardship hardship)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *number = g_strdup_printf ("%u", hardship);
  const char *command[] = { program, "--child", folder, number, NULL };
  g_autoptr (GError) error = NULL;
  GPid child;
  g_spawn_async (NULL, (char **) command, NULL,
      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, &child, &error);
  g_assert_no_error (error);
  return child;
}

Outcome child_finish (GPid child)
{
  int status;
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  if (WIFSIGNALED (status)) {
    g_assert_cmpint (WTERMSIG (status), ==, SIGKILL);
    return KILLED;
  }
  g_assert_true (WEXITSTATUS (status) >= ALL_COMPILED && WEXITSTATUS (status) <= SOME_OF_EACH);
  return WEXITSTATUS (status);
}
