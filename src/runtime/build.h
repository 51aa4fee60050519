/* Builds: code that is wanted, and that a thread in the background can make meanwhile.
 * Everything here is safe from any thread, and in the child of a fork().
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/apply.h"
#include "runtime/code.h"

typedef struct FkBuild FkBuild;

/* Returns: (transfer full): the build of the chain of @applied under @schedule, which has not been
 * started unless somebody else holds it too. It is for the shapes of @applied, or with a general
 * schedule for their variant. */
FkBuild *fk_build_get (FkDevice *device, const FkApplied *applied, const FkSchedule *schedule);

/* A build that nobody holds is not started. One that is running goes on alone, unless it needs a
 * CUDA context that may be destroyed: then this waits for it. */
void fk_build_release (FkBuild *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkBuild, fk_build_release)

/* Queues @build, unless it has been started. General code goes first. */
void fk_build_start (FkBuild *build);

/* These never wait. Both return: (transfer none): NULL unless @build has ended that way */
FkCode *fk_build_get_code (const FkBuild *build);
const GError *fk_build_get_error (const FkBuild *build);

/* Makes the code in this thread, unless another one is at it. A build that has failed is tried
 * again, unless it is past a limit. Returns: (transfer none) (nullable): the code */
FkCode *fk_build_wait (FkBuild *build, GError **error);
