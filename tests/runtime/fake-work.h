/* Inside the fake of the driver: its objects, and the work that waits in its streams.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "backend/cuda-driver.h"
#include "fake.h"

/* The compiler holds the definitions against the library's declarations. */
#define X(name, parameters) int name parameters;
FK_CUDA_FUNCTIONS (X)
#undef X

#pragma GCC visibility push(hidden)

typedef enum {
  CONTEXT,
  DEVICE_BLOCK,
  PINNED_BLOCK,
  STREAM,
  EVENT,
  LINKER,
  MODULE
} Kind;

/* A handle, or the address of a block, is that of an object's bytes. The object belongs to the
 * current context. */
gpointer object_new (Kind kind, gsize bytes);
void object_free (gpointer handle, Kind kind);
/* Ends the program unless @handle is alive, of @kind, and of the current context. */
gpointer object_check (gpointer handle, Kind kind);
/* Returns: whether all of the range lies in one block of @kind that the current context can use */
gboolean is_in_block (gconstpointer data, gsize bytes, Kind kind);
gboolean context_has_objects (gconstpointer context);
gsize count_bytes (Kind kind);

GQueue *get_context_stack (void);
/* Ends the program if there is none. */
gpointer get_context (void);

typedef struct {
  gpointer data;
  gsize bytes;
} Global;

/* Returns: (nullable): a block of device memory with what @ptx gives the global @name */
Global *place_global (const char *ptx, const char *name);
void free_global (gpointer global);

typedef struct Queue Queue;

/* A place in a queue. */
typedef struct {
  Queue *queue;
  guint position;
} Mark;

/* One of: a wait for a mark, a launch, or a copy. */
typedef struct {
  Mark after;
  const FkPass *pass;
  FkArguments arguments;
  guint frames;
  FkCuCopy copy;
} Work;

/* A queue lasts for good, since work and marks outlive their stream. */
Queue *queue_new (void);
void queue_add (Queue *queue, const Work *work);
Mark queue_get_end (Queue *queue);
gboolean is_reached (Mark mark);
void finish_until (Mark mark);
void finish_all (void);

#pragma GCC visibility pop
