/* Checks fkc's outputs against its inputs, and removes those that are not whole.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "outputs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ };

/* Only the main thread writes these, and the signal handler reads them on that thread. */
static const char *volatile drafts[FK_MAX_OUTPUTS];
static volatile sig_atomic_t n_drafts;

/* A folder can be neither read nor written, so such a stream still fails. */
void fkc_outputs_hold_standard_streams (void)
{
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    if (fcntl (fd, F_GETFD) < 0)
      open ("/", O_PATH);
}

static gboolean find_file (const char *path, int standard_fd, struct stat *status)
{
  int result = standard_fd >= 0 && g_str_equal (path, "-") ? fstat (standard_fd, status)
                                                           : stat (path, status);
  return result == 0 && (S_ISREG (status->st_mode) || S_ISFIFO (status->st_mode));
}

static gboolean is_among (const struct stat *file, const char *const *paths, int standard_fd)
{
  struct stat other;

  for (; *paths; paths++)
    if (find_file (*paths, standard_fd, &other) && other.st_dev == file->st_dev &&
        other.st_ino == file->st_ino)
      return TRUE;
  return FALSE;
}

gboolean fkc_outputs_check (const FkcRequest *request, const char *const *inputs,
    const char *const *outputs, GError **error)
{
  g_auto (GStrv) operands = fk_chain_list_files (request->chain);

  for (const char *const *output = outputs; *output; output++) {
    gboolean is_standard = g_str_equal (*output, "-");
    const char *fault = NULL;
    struct stat file;

    if (is_standard && (fcntl (STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
      fault = "closed";
    else if (!find_file (*output, STDOUT_FILENO, &file))
      continue;
    else if (is_among (&file, inputs, STDIN_FILENO))
      fault = "also an input";
    else if (is_among (&file, output + 1, STDOUT_FILENO))
      fault = "also another output";
    else if (is_among (&file, (const char *[]){ request->chain_path, NULL }, -1))
      fault = "also the chain's file";
    else if (is_among (&file, (const char *const *) operands, -1))
      fault = "also a file that the chain reads";
    else
      continue;

    g_autofree char *name = g_filename_display_name (is_standard ? "standard output" : *output);
    return fkc_fail (
        error, FK_ERROR_FILE, "%s: it is %s; give the output a file of its own", name, fault);
  }
  return TRUE;
}

/* This calls only what a signal handler may. */
static void discard_drafts (void)
{
  struct stat link;

  for (int i = 0; i < n_drafts; i++) {
    if (stat (drafts[i], &link) != 0 || !S_ISREG (link.st_mode))
      continue;
    close (open (drafts[i], O_WRONLY | O_TRUNC | O_NONBLOCK));
    if (lstat (drafts[i], &link) == 0 && !S_ISLNK (link.st_mode))
      unlink (drafts[i]);
  }
}

/* The main thread takes the signal over, since it would otherwise go on writing. */
static void end_by_signal (int number)
{
  if (gettid () != getpid ()) {
    tgkill (getpid (), getpid (), number);
    return;
  }
  discard_drafts ();
  signal (number, SIG_DFL);
  raise (number);
}

/* A signal that is ignored, as under nohup, stays so. */
static gpointer watch_the_end (gpointer unused)
{
  struct sigaction action = { .sa_handler = end_by_signal, .sa_flags = SA_RESTART }, before;

  sigfillset (&action.sa_mask);
  for (guint i = 0; i < G_N_ELEMENTS (fatal_signals); i++)
    if (sigaction (fatal_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction (fatal_signals[i], &action, NULL);
  atexit (discard_drafts);
  return NULL;
}

/* The file is written in place, since renaming would replace a link or a device. */
FILE *fkc_outputs_create (const char *path)
{
  static GOnce once = G_ONCE_INIT;

  g_once (&once, watch_the_end, NULL);
  g_assert (n_drafts < FK_MAX_OUTPUTS);
  drafts[n_drafts] = g_intern_string (path);
  n_drafts++;
  FILE *stream = fopen (path, "wbe");
  n_drafts -= !stream;
  return stream;
}

void fkc_outputs_keep (void)
{
  n_drafts = 0;
}
