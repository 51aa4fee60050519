/* Grants or refuses changes of an element's chains and live values, in the caller's thread.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/kernel-cache.h"
#include "run/requests.h"

/* It starts from zero bytes and the settings. No function here is called under the object lock. */
typedef struct {
  FkSettings *settings;
  FkRequests requests;
  /* It is held from checking a request, or the first chain, to granting it. It comes before the
   * object lock, and nothing is posted under it. */
  GMutex grant_lock;

  /* The object lock guards these two. */
  FkKernelCache *prepared; /* These were made for a new chain, for the next frame to take. */
  GError *early_refusal;   /* This says why values were refused while there was no bus to tell. */
} FkChanges;

void fk_changes_clear (FkChanges *self);

/* Reads and checks the chains that the properties give, and makes them the running ones. */
gboolean fk_changes_start (FkChanges *self, GError **error);
void fk_changes_stop (FkChanges *self);

/* Grants @request, which may be NULL, or posts why not. Either way it frees the request. */
void fk_changes_answer (FkChanges *self, FkRequest *request);

/* Sets the values that have controllers to those of @stream_time. */
void fk_changes_sync_controllers (FkChanges *self, GstClockTime stream_time);
