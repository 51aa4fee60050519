/* Logs the IR of a plan after each of the optimiser's passes, if G_MESSAGES_DEBUG has fkfuse-ir.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * The planner throws most of the bodies that it lowers away. So listings wait until the plan is
 * finished, and only those of its bodies are logged. Each function here takes a NULL trace. */
#pragma once

#include "ir/pass.h"

typedef struct FkTrace FkTrace;

/* Returns: (nullable): NULL unless the log is wanted */
FkTrace *fk_trace_new (void);
void fk_trace_free (FkTrace *trace);

/* Forgets the listings of @body, which is in a pass and is about to be made again. */
void fk_trace_begin (FkTrace *trace, const FkBody *body);
/* Notes what the optimiser's pass @name has made of @body. @ir is NULL if it found nothing to do.
 */
void fk_trace_add (FkTrace *trace, const FkBody *body, const char *name, const FkIr *ir);

/* Numbers @passes (FkPass) and their phases as `fkc explain` does. */
void fk_trace_log (FkTrace *trace, const GPtrArray *passes);
