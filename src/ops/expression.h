/* Users' expressions, as IR. Their text never reaches generated code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* What the names in an expression stand for. */
typedef struct FkScope FkScope;
struct FkScope {
  FkLowering *lowering;
  const GArray *lives;
  /* Live values are bound for this many channels, and this one is computed. */
  guint width, channel;
  /* Optional. Lowers a word other than pi, and the calls `at` and `sample`, whose @args are given.
   */
  FkValue (*lower_name) (const FkScope *scope, const char *name, const FkValue args[2]);
};

/* @words, ended by NULL, are those that a pixel gives meaning to; NULL outside `expr`. */
gboolean fk_expression_check (const FkNode *node, const char *const *words, GError **error);

/* @node is checked, and its live names are bound. */
FkValue fk_expression_lower (const FkScope *scope, const FkNode *node);

/* @name is an operator, or a function that reads no pixel. min and max take two operands. */
FkValue fk_function_lower (FkBuilder *b, const char *name, const FkValue operands[3]);

/* Returns: whether the function @name looks at other pixels, as `at` and `mean` do */
gboolean fk_function_reads_pixels (const char *name);

/* Returns: roughly the instructions that @node takes */
guint fk_expression_get_cost (const FkNode *node);

/* Returns: how often @node has the word or the call @name */
guint fk_expression_count (const FkNode *node, const char *name);
