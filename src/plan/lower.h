/* Makes the pass that fills one sink.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/draft.h"
#include "stage/sink.h"

/* The buffers of @draft gain the scratch memory that the pass is the first to read. With @is_plain,
 * the pass has only its edge body, which is not optimised. */
FkPass *fk_pass_new (const FkSink *sink, const FkDraft *draft, gboolean is_plain);

/* Sets the `loose_slots` of @pass. Call it again when the pass gains slots. */
void fk_pass_note_loose_slots (FkPass *pass, const GArray *buffers);
