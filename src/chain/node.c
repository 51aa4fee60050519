/* Parses an argument's value, by precedence climbing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/node.h"

#include <math.h>
#include <string.h>

#include "chain/operators.h"
#include "chain/text.h"

/* Only a < b < c makes more nodes than the text has characters: it copies b. */
#define MAX_COPIED_NODES FK_MAX_CHAIN_BYTES

/* What people bring along from other languages and from word processors. */
static const struct {
  const char *text, *remedy;
} slips[] = {
  { "**", "write \"^\" for a power" },
  { "//", "write floor(a/b) to divide and round down, and \"#\" for a comment" },
  { "&&", "write \"and\"" },
  { "||", "write \"or\"" },
  { "|", "close the bracket before the next op" },
  { "!", "put \"|\" between ops; in an expression, write \"not\"" },
  { ";", "put \"|\" between ops and \",\" between arguments" },
  { "=", "write \"==\" to compare, and put \",\" before a named argument" },
  { "{", "put a list in ( ) or [ ]" },
  { "\u2212", "write a plain \"-\"" },
  { "\u2013", "write a plain \"-\"" },
  { "\u00d7", "write \"x\" in a size and \"*\" in a product" },
};

typedef struct {
  const char *p; /* Never on a space. */
  FkPosition position;
  guint nesting;
  guint n_copied;
  GError **error;
} Parser;

static FkNode *parse_expression (Parser *parser, Level lowest);

static void move_to (Parser *parser, const char *p)
{
  p = fk_text_skip_spaces (p);
  parser->position = fk_text_advance (parser->position, parser->p, p);
  parser->p = p;
}

static gboolean looks_at (const Parser *parser, const char *token)
{
  gsize length = strlen (token);

  return g_ascii_strncasecmp (parser->p, token, length) == 0 &&
      (!fk_text_starts_word (*token) || fk_text_skip_word (parser->p, '.') == parser->p + length);
}

static gboolean take (Parser *parser, const char *token)
{
  if (!looks_at (parser, token))
    return FALSE;
  move_to (parser, parser->p + strlen (token));
  return TRUE;
}

/* Fails with: "TEXT" at column N, then @problem, which holds the remedy. */
static FkNode *fail (Parser *parser, const char *end, const char *problem)
{
  g_autofree char *where = fk_position_describe (parser->position);
  g_autofree char *text = fk_text_excerpt (parser->p, end);

  return fk_fail_null (parser->error, FK_ERROR_SYNTAX, "\"%s\" at %s %s", text, where, problem);
}

static const char *skip_alphanumerics (const char *p)
{
  while (g_ascii_isalnum (*p) || *p == '_' || *p == '.')
    p++;
  return p;
}

static FkNode *fail_unexpected (Parser *parser, const char *remedy)
{
  if (*parser->p == '\0') {
    g_autofree char *where = fk_position_describe (parser->position);
    return fk_fail_null (
        parser->error, FK_ERROR_SYNTAX, "the value breaks off at %s; %s", where, remedy);
  }

  const char *end = MAX (skip_alphanumerics (parser->p), g_utf8_next_char (parser->p));
  for (guint i = 0; i < G_N_ELEMENTS (slips); i++) {
    if (looks_at (parser, slips[i].text)) {
      end = parser->p + strlen (slips[i].text);
      remedy = slips[i].remedy;
      break;
    }
  }
  g_autofree char *problem = g_strconcat ("is out of place; ", remedy, NULL);
  return fail (parser, end, problem);
}

static FkNode *fail_too_deep (Parser *parser)
{
  return fk_fail_null (parser->error, FK_ERROR_LIMIT,
      "the expression is past the limit of %d operators deep; group its terms with brackets, or "
      "split it over several ops",
      FK_MAX_NODE_DEPTH);
}

/* Takes @text. */
static FkNode *new_node (FkNodeKind kind, FkPosition position, char *text)
{
  FkNode *node = g_new (FkNode, 1);

  *node = (FkNode){ .kind = kind, .position = position, .depth = 1 };
  node->text = text;
  return node;
}

void fk_node_free (FkNode *node)
{
  if (!node)
    return;
  for (guint i = 0; i < node->n_children; i++)
    fk_node_free (node->children[i]);
  g_free ((gpointer) node->children);
  g_free (node->text);
  g_free (node);
}

/* Takes both, and returns @parent. If either is NULL after an error, so is the result. */
static FkNode *adopt (Parser *parser, FkNode *parent, FkNode *child)
{
  if (!parent || !child || child->depth >= FK_MAX_NODE_DEPTH) {
    if (parent && child)
      fail_too_deep (parser);
    fk_node_free (parent);
    fk_node_free (child);
    return NULL;
  }

  /* The array is full whenever its length is a power of two. */
  guint n = parent->n_children++;
  if ((n & (n - 1)) == 0)
    parent->children = g_renew (FkNode *, parent->children, MAX (2 * n, 1));
  parent->children[n] = child;
  parent->depth = MAX (parent->depth, child->depth + 1);
  return parent;
}

/* Returns: a call with its first operand */
static FkNode *new_call (Parser *parser, const char *name, FkPosition position, FkNode *first)
{
  return adopt (parser, new_node (FK_NODE_CALL, position, g_strdup (name)), first);
}

static FkNode *add_operand (Parser *parser, FkNode *call, Level lowest)
{
  return call ? adopt (parser, call, parse_expression (parser, lowest)) : NULL;
}

static FkNode *copy_node (Parser *parser, const FkNode *node)
{
  if (++parser->n_copied > MAX_COPIED_NODES) {
    return fk_fail_null (parser->error, FK_ERROR_LIMIT,
        "comparisons such as a < b < c repeat more than the limit of %d terms; nest fewer of them",
        MAX_COPIED_NODES);
  }

  FkNode *copy = new_node (node->kind, node->position, g_strdup (node->text));
  copy->number = node->number;
  for (guint i = 0; copy && i < node->n_children; i++)
    copy = adopt (parser, copy, copy_node (parser, node->children[i]));
  return copy;
}

static gboolean starts_number (const char *p)
{
  return g_ascii_isdigit (p[0]) || (p[0] == '.' && g_ascii_isdigit (p[1]));
}

static const char *skip_digits (const char *p)
{
  while (g_ascii_isdigit (*p))
    p++;
  return p;
}

static const char *skip_number (const char *p)
{
  p = skip_digits (p);
  if (*p == '.')
    p = skip_digits (p + 1);
  if (g_ascii_tolower (*p) == 'e') {
    const char *exponent = p + 1 + (p[1] == '+' || p[1] == '-');
    if (g_ascii_isdigit (*exponent))
      p = skip_digits (exponent);
  }
  return p;
}

static FkNode *parse_number (Parser *parser)
{
  const char *end = skip_number (parser->p);
  /* A copy, because strtod() would read on in 0x10. */
  g_autofree char *digits = g_strndup (parser->p, end - parser->p);
  double number = g_ascii_strtod (digits, NULL);

  if (isinf (number))
    return fail (parser, end, "is too large a number; use a smaller one");

  FkNode *node = new_node (FK_NODE_NUMBER, parser->position, NULL);
  node->number = number;
  move_to (parser, end);
  return node;
}

static FkNode *parse_number_or_size (Parser *parser)
{
  const char *end = skip_number (parser->p);
  const char *cross = fk_text_skip_spaces (end);
  const char *height = g_ascii_tolower (*cross) == 'x' ? fk_text_skip_spaces (cross + 1) : NULL;
  gboolean is_size = height && starts_number (height);

  if (is_size)
    end = skip_number (height);
  if (skip_alphanumerics (end) > end)
    return fail (parser, skip_alphanumerics (end),
        "is neither a number nor a size; write it like 255, 0.5, 1e-3, 2*x or 640x360");

  FkNode *first = parse_number (parser);
  if (!first || !is_size)
    return first;

  FkNode *size = new_node (FK_NODE_SIZE, first->position, NULL);
  size = adopt (parser, size, first);
  move_to (parser, height);
  return adopt (parser, size, parse_number (parser));
}

/* Adds values to @parent up to @closer, which may follow a last comma. */
static FkNode *parse_items (Parser *parser, FkNode *parent, const char *closer)
{
  while (parent && !take (parser, closer)) {
    parent = add_operand (parser, parent, LEVEL_CONDITION);
    if (parent && !take (parser, ",") && !looks_at (parser, closer)) {
      fk_node_free (parent);
      return fail_unexpected (parser, "put \",\" or an operator between values");
    }
  }
  return parent;
}

/* Starts after the opening bracket, which is at @position. */
static FkNode *parse_group_or_list (Parser *parser, FkPosition position)
{
  g_autoptr (FkNode) first = parse_expression (parser, LEVEL_CONDITION);

  if (!first || take (parser, ")"))
    return g_steal_pointer (&first);
  if (!take (parser, ","))
    return fail_unexpected (parser, "put \",\" or an operator between values");

  FkNode *list = new_node (FK_NODE_LIST, position, NULL);
  return parse_items (parser, adopt (parser, list, g_steal_pointer (&first)), ")");
}

static FkNode *parse_word_or_call (Parser *parser)
{
  const char *end = fk_text_skip_word (parser->p, '.');
  FkNode *node =
      new_node (FK_NODE_WORD, parser->position, g_ascii_strdown (parser->p, end - parser->p));

  move_to (parser, end);
  if (!take (parser, "("))
    return node;
  node->kind = FK_NODE_CALL;
  return parse_items (parser, node, ")");
}

/* For text and live values, whose content starts after one character and runs up to @end. */
static FkNode *take_literal (Parser *parser, FkNodeKind kind, const char *end)
{
  const char *start = parser->p + 1;
  FkNode *node = new_node (kind, parser->position, g_strndup (start, end - start));

  move_to (parser, kind == FK_NODE_TEXT ? end + 1 : end);
  return node;
}

static const Operator *find_operator (const Parser *parser)
{
  if (looks_at (parser, "**") || looks_at (parser, "//"))
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS (operators); i++) {
    if (looks_at (parser, operators[i].text))
      return &operators[i];
  }
  return NULL;
}

static FkNode *parse_operand (Parser *parser, Level lowest)
{
  const char *p = parser->p;
  FkPosition position = parser->position;

  if (take (parser, "-"))
    return new_call (parser, "neg", position, parse_expression (parser, LEVEL_SIGN));
  if (take (parser, "+"))
    return parse_expression (parser, LEVEL_SIGN);
  if (looks_at (parser, "not")) {
    if (lowest > LEVEL_NOT)
      return fail_unexpected (parser, "put brackets around it and its operand");
    take (parser, "not");
    return new_call (parser, "not", position, parse_expression (parser, LEVEL_NOT));
  }
  if (take (parser, "("))
    return parse_group_or_list (parser, position);
  if (take (parser, "["))
    return parse_items (parser, new_node (FK_NODE_LIST, position, NULL), "]");
  if (starts_number (p))
    return parse_number_or_size (parser);
  if (fk_text_starts_word (*p) && !find_operator (parser))
    return parse_word_or_call (parser);

  if (*p == '@') {
    if (!fk_text_starts_word (p[1]))
      return fail (parser, p + 1, "has no name after it; write it like @gain");
    return take_literal (parser, FK_NODE_LIVE, fk_text_skip_word (p + 1, '_'));
  }
  if (fk_text_is_quote (*p)) {
    const char *close = strchr (p + 1, *p);
    if (!close)
      return fail (parser, p + 1, "is never closed; end the text with the same quote");
    return take_literal (parser, FK_NODE_TEXT, close);
  }
  return fail_unexpected (parser, "put a value there, and quotes around text");
}

/* Starts after the first operator. As in Python, a < b < c is a < b and b < c. */
static FkNode *parse_comparisons (Parser *parser, FkNode *left, const Operator *op)
{
  FkPosition position = left->position;
  FkNode *last = add_operand (parser, new_call (parser, op->text, position, left), op->right);
  FkNode *all = last;

  while (all && (op = find_operator (parser)) && op->level == LEVEL_COMPARISON) {
    const FkNode *middle = last->children[1];

    take (parser, op->text);
    last = new_call (parser, op->text, middle->position, copy_node (parser, middle));
    last = add_operand (parser, last, op->right);
    if (!last) {
      fk_node_free (all);
      return NULL;
    }
    all = adopt (parser, new_call (parser, "and", position, all), last);
  }
  return all;
}

/* Starts after the question mark. */
static FkNode *parse_choices (Parser *parser, FkNode *condition)
{
  FkNode *node = new_call (parser, "?:", condition->position, condition);

  node = add_operand (parser, node, LEVEL_CONDITION);
  if (node && !take (parser, ":")) {
    fk_node_free (node);
    return fail_unexpected (parser, "write a choice as condition ? a : b");
  }
  return add_operand (parser, node, LEVEL_CONDITION);
}

/* Parses as far as operators of level @lowest and above reach. */
static FkNode *parse_expression (Parser *parser, Level lowest)
{
  if (parser->nesting == FK_MAX_NODE_DEPTH)
    return fail_too_deep (parser);
  parser->nesting++;

  FkNode *node = parse_operand (parser, lowest);
  const Operator *op;
  while (node && (op = find_operator (parser)) && op->level >= lowest) {
    take (parser, op->text);
    if (op->level == LEVEL_CONDITION)
      node = parse_choices (parser, node);
    else if (op->level == LEVEL_COMPARISON)
      node = parse_comparisons (parser, node, op);
    else
      node = add_operand (parser, new_call (parser, op->text, node->position, node), op->right);
  }

  parser->nesting--;
  return node;
}

FkNode *fk_node_parse (const FkSyntaxArg *arg, GError **error)
{
  Parser parser = { .p = arg->text, .position = arg->position, .error = error };

  move_to (&parser, parser.p);
  FkNode *node = parse_expression (&parser, LEVEL_CONDITION);
  if (!node || *parser.p == '\0')
    return node;
  fk_node_free (node);
  return fail_unexpected (&parser, "put \",\" between arguments and \"|\" between ops");
}
