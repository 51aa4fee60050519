/* The inputs that an expression names, such as in1 and in1.a.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* @letter gets the channel after the dot, or zero. Returns: whether @word has this form */
gboolean fk_mix_parse_name (const char *word, guint *number, char *letter);

/* Returns: whether each input that the `expr` @call names is among @numbers. @prefix is as for
 * fk_chain_new_mix(), and NULL unless @call is the first op of a mix. */
gboolean fk_mix_check_names (
    const FkCall *call, const guint *numbers, guint count, const char *prefix, GError **error);

/* Makes the pictures of the context's mixed inputs ready to be sampled together, or says why they
 * cannot be. Returns: the first, as the source of a stage that reads them all, and in @channels the
 * most that one has */
FkStage *fk_mix_prepare (FkContext *context, FkStage **inputs, guint *channels, GError **error);
