/* The parts of expressions that are the same for a whole frame. A float cannot hold the time of a
 * long stream, so the host works them out in double precision, and a launch carries the results.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "ops/call.h"

/* The formula's variables are live names: @t, @n, and @value7 for the float in word 7. */
typedef struct FkClockTerm {
  guint word;
  const FkNode *formula;
  const char *text; /* The parser reads it back as the formula. */
} FkClockTerm;

/* What an expression's names stand for in one channel of one picture. */
typedef struct {
  guint channel;
  guint live_width; /* This is how many numbers each live name has been bound to. */
  gint32 size[2];
} FkChannelScope;

/* Returns: the checked and bound @node with its constant parts worked out, and with an
 * FK_NODE_LAUNCH_WORD for each part that follows the clock. It lasts as long as the graph. */
const FkNode *fk_clock_extract (
    FkContext *context, const FkNode *node, const FkChannelScope *scope);

/* Returns: the word that holds the variable @name of a formula; FK_MAX_VALUES if there is none */
guint fk_clock_find_word (const char *name);

/* Returns: whether @formula has only known functions and variables */
gboolean fk_clock_check_formula (const FkNode *formula);

/* Writes the frame's number, its time and the @terms into @words, which already hold the live
 * values. @options may be NULL. */
void fk_clock_fill (
    const FkClockTerm *terms, guint count, const FkRunOptions *options, guint32 *words);
