/* An argument's value as a tree.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "chain/syntax.h"

typedef enum {
  FK_NODE_NUMBER,
  FK_NODE_SIZE, /* 640x360: two number children. */
  FK_NODE_WORD, /* Its text is in lower case, and may hold dots, as in in1.a. */
  FK_NODE_TEXT, /* Its text has no quotes around it. */
  FK_NODE_LIVE, /* The name without its @. */
  FK_NODE_LIST,
  /* A function or an operator, named by the text: "min", "+", "<=", "and", "not", "?:", and "neg"
   * for the unary minus. a < b < c arrives as a < b and b < c. */
  FK_NODE_CALL,
  /* The float in word `number` of a launch's values. The parser makes none. */
  FK_NODE_LAUNCH_WORD,
  FK_NODE_SIZE_TERM, /* A number that follows from the picture's size. The parser makes none. */
} FkNodeKind;

typedef struct FkNode FkNode;
struct FkNode {
  FkNodeKind kind;
  FkPosition position;
  double number;
  char *text;
  FkNode **children;
  guint n_children;
  guint depth; /* 1 without children. */
};

/* No tree is deeper than this, so code may recurse over one. */
#define FK_MAX_NODE_DEPTH 1024

/* Errors give the cause and the remedy; the caller puts the op in front. */
FkNode *fk_node_parse (const FkSyntaxArg *arg, GError **error);
void fk_node_free (FkNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkNode, fk_node_free)

/* Works out a constant expression in double precision, or says why @node is not one. The result is
 * finite, even as a float. Comparisons, `and`, `or` and `not` give 0 or 1, and a % b has the sign
 * of b. */
gboolean fk_node_evaluate (const FkNode *node, double *value, GError **error);

/* Such a function gives the number that a live name stands for. */
typedef double FkLiveFunc (const char *name, gconstpointer data);
gboolean fk_node_evaluate_live (
    const FkNode *node, FkLiveFunc *get_live, gconstpointer data, double *value, GError **error);
/* Computes a @node that has been checked.
 * Returns: its value, which may be infinite or NaN */
double fk_node_compute (const FkNode *node, FkLiveFunc *get_live, gconstpointer data);

/* Returns: C that computes the function or operator @name of the doubles a, b and c, as constants
 * are computed. It may change c. */
const char *fk_function_get_source (const char *name);
