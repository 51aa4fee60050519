/* A chain's text as a syntax tree with positions. Nothing here knows an op.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>

#include "chain/message.h"

#define FK_MAX_BRACKET_DEPTH 64

/* Both count from 1, columns in characters. The line is 0 in a chain that has only one. */
typedef struct {
  guint line, column;
} FkPosition;

typedef struct {
  char *key;  /* The key is in lower case, or NULL for a positional argument. */
  char *text; /* The value as written, trimmed, with comments blanked out. Never empty. */
  FkPosition position;
} FkSyntaxArg;

typedef struct {
  char *name; /* The name is in lower case. */
  FkPosition position;
  FkSyntaxArg *args;
  guint n_args;
} FkSyntaxOp;

typedef struct {
  FkSyntaxOp *ops;
  guint n_ops;
} FkSyntax;

/* Splits @text into ops and arguments. Only an op knows whether `nearest-floor` is a word or a
 * difference, so values stay text until fk_node_parse(). @length may be -1. */
FkSyntax *fk_syntax_parse (const char *text, gssize length, GError **error);
void fk_syntax_free (FkSyntax *syntax);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkSyntax, fk_syntax_free)

/* Returns: "column 13", or "line 2, column 5" */
char *fk_position_describe (FkPosition position);

/* Returns: `did you mean "mul"?` if one of the NULL-terminated @choices is close to @word, else
 * `use one of a, b or c` */
char *fk_suggest (const char *word, const char *const *choices);
