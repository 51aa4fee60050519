/* Makes exit() wait for the threads that compile, or halt them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/exit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/imports.h"

/* No chain compiles for longer, so a thread that still holds on must be stuck. */
#define LONGEST_WAIT_SECONDS 20
/* A compiler takes locks while it sets itself up, which is over by then. */
#define LONGEST_WAIT_OF_FORK_MILLISECONDS 100
#define MOST_LIBRARIES 32

typedef struct {
  void (*function) (void *);
  void *data;
} Destructor;

static atomic_uint n_holds, n_background_holds, n_holds_ever;
static atomic_bool is_exiting, has_halted;
static _Atomic gpointer libraries[MOST_LIBRARIES];
static _Thread_local guint own_holds;
static _Thread_local gboolean is_exiting_thread, is_watched, is_background, may_halt;

/* This is how C++ destroys its static and its thread_local objects. */
extern int __cxa_atexit (void (*) (void *), void *, void *);
extern int __cxa_thread_atexit_impl (void (*) (void *), void *, void *) __attribute__ ((weak));
extern void *__dso_handle;

/* A compiler allocates all the time, and holds no lock of the C library when it does. */
static void *allocate_or_halt (size_t bytes)
{
  if (!may_halt)
    return malloc (bytes);
  has_halted = TRUE;
  n_background_holds -= own_holds;
  for (;;)
    pause ();
}

static void wait_until (const atomic_uint *holds, guint own, gint64 deadline)
{
  while (*holds > own && g_get_monotonic_time () < deadline)
    g_usleep (1000);
}

static void wait_for_others (void)
{
  gint64 deadline = g_get_monotonic_time () + LONGEST_WAIT_SECONDS * G_TIME_SPAN_SECOND;

  is_exiting_thread = TRUE;
  if (atomic_exchange (&is_exiting, TRUE))
    return;
  /* These go first, since they may be waiting for what a background thread compiles. */
  wait_until (&n_holds, own_holds, deadline);
  for (guint i = 0; n_background_holds > 0 && g_get_monotonic_time () < deadline;) {
    if (i < MOST_LIBRARIES && libraries[i])
      fk_import_replace (libraries[i++], "malloc", (void (*) (void)) allocate_or_halt);
    else
      g_usleep (1000);
  }
}

static void wait_in_main_thread (void *unused)
{
  wait_for_others ();
}

static void wait_and_destroy (void *data)
{
  g_autofree Destructor *destructor = data;

  wait_for_others ();
  destructor->function (destructor->data);
}

/* exit() calls the latest destructors first, and a compiler adds its own as it goes. */
static int add_destructor (void (*function) (void *), void *data, void *owner)
{
  const Destructor destructor = { function, data };
  return __cxa_atexit (wait_and_destroy, g_memdup2 (&destructor, sizeof destructor), owner);
}

void fk_exit_watch_library (gpointer library)
{
  for (guint i = 0; i < MOST_LIBRARIES; i++) {
    gpointer known = NULL;
    if (atomic_compare_exchange_strong (&libraries[i], &known, library)) {
      (void) atexit (wait_for_others);
      fk_import_replace (library, "__cxa_atexit", (void (*) (void)) add_destructor);
    }
    if (!known || known == library)
      return;
  }
}

/* The destructors of the exiting thread come before all others, and the main thread's run at no
 * other time. So its exit() is safe even while a library is being loaded. */
static void watch_main_thread (void)
{
  if (!is_watched && __cxa_thread_atexit_impl && gettid () == getpid ())
    __cxa_thread_atexit_impl (wait_in_main_thread, NULL, (void *) &__dso_handle);
  is_watched = TRUE;
}

static void wait_before_fork (void)
{
  gint64 deadline =
      g_get_monotonic_time () + LONGEST_WAIT_OF_FORK_MILLISECONDS * G_TIME_SPAN_MILLISECOND;

  wait_until (&n_background_holds, is_background ? own_holds : 0, deadline);
}

static void forget_other_threads (void)
{
  n_holds = is_background ? 0 : own_holds;
  n_background_holds = own_holds - n_holds;
}

__attribute__ ((constructor)) static void start_watching (void)
{
  watch_main_thread ();
  pthread_atfork (wait_before_fork, NULL, forget_other_threads);
}

static atomic_uint *get_own_counter (void)
{
  return is_background ? &n_background_holds : &n_holds;
}

gboolean fk_exit_hold (GError **error)
{
  watch_main_thread ();
  ++*get_own_counter ();
  /* A halted thread may have locks of its compiler. */
  if (is_exiting && (!is_exiting_thread || has_halted) && own_holds == 0) {
    --*get_own_counter ();
    g_set_error_literal (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
        "the process is exiting; stop its pipelines before it does");
    return FALSE;
  }
  own_holds++;

  /* A driver loads more libraries than we watch, so this handler moves ahead of those added so far.
   * It moves ever more seldom, since each time takes memory for good. */
  guint count = ++n_holds_ever;
  if (count <= 16 || (count & (count - 1)) == 0)
    (void) atexit (wait_for_others);
  return TRUE;
}

void fk_exit_release (void)
{
  own_holds--;
  --*get_own_counter ();
}

void fk_thread_set_background (void)
{
  is_background = TRUE;
}

gboolean fk_thread_is_background (void)
{
  return is_background;
}

void fk_exit_allow_halt (gboolean is_allowed)
{
  may_halt = is_allowed && is_background;
}
