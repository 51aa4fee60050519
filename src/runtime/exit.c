/* Makes exit() wait for the threads that compile.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/exit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* No chain compiles for longer, so a thread that still holds on must be stuck. */
#define LONGEST_WAIT_SECONDS 20

static atomic_uint n_holds, n_holds_ever;
static atomic_bool is_exiting;
static _Thread_local guint own_holds;
static _Thread_local gboolean is_exiting_thread, is_watched;

/* This is how C++ destroys its thread_local objects. */
extern int __cxa_thread_atexit_impl (void (*) (void *), void *, void *) __attribute__ ((weak));
extern void *__dso_handle;

static void wait_for_others (void)
{
  gint64 deadline = g_get_monotonic_time () + LONGEST_WAIT_SECONDS * G_TIME_SPAN_SECOND;

  is_exiting_thread = TRUE;
  if (atomic_exchange (&is_exiting, TRUE))
    return;
  while (n_holds > own_holds && g_get_monotonic_time () < deadline)
    g_usleep (1000);
}

static void wait_in_main_thread (void *unused)
{
  wait_for_others ();
}

/* exit() calls the latest handlers first, and a compiler adds its own as it goes. Only the
 * destructors of the exiting thread come before them all, and the main thread's run at no other
 * time. */
static void watch_main_thread (void)
{
  if (!is_watched && __cxa_thread_atexit_impl && gettid () == getpid ())
    __cxa_thread_atexit_impl (wait_in_main_thread, NULL, (void *) &__dso_handle);
  is_watched = TRUE;
}

static void forget_other_threads (void)
{
  n_holds = own_holds;
}

__attribute__ ((constructor)) static void start_watching (void)
{
  watch_main_thread ();
  pthread_atfork (NULL, NULL, forget_other_threads);
}

gboolean fk_exit_hold (GError **error)
{
  watch_main_thread ();
  n_holds++;
  if (is_exiting && !is_exiting_thread && own_holds == 0) {
    n_holds--;
    g_set_error_literal (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
        "the process is exiting; stop its pipelines before it does");
    return FALSE;
  }
  own_holds++;

  /* For an exit() in any other thread, this handler moves ahead of those added so far. That
   * covers all but a compiler's first run. It moves ever more seldom, since each time takes memory
   * for good. */
  guint count = ++n_holds_ever;
  if (count <= 16 || (count & (count - 1)) == 0)
    (void) atexit (wait_for_others);
  return TRUE;
}

void fk_exit_release (void)
{
  own_holds--;
  n_holds--;
}
