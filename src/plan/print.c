/* Prints a chain from what its ops were given, so that its spelling does not show.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/print.h"

#include "chain/print.h"
#include "format/type.h"
#include "ops/value.h"

static void print_list (
    const FkNode *const *nodes, guint count, gboolean has_brackets, GString *text)
{
  g_string_append (text, has_brackets ? "(" : "");
  for (guint i = 0; i < count; i++) {
    g_string_append (text, i ? "," : "");
    fk_node_print (nodes[i], text);
  }
  g_string_append (text, !has_brackets ? "" : count == 1 ? ",)" : ")");
}

static void print_leaves (const FkArg *arg, GString *text)
{
  const FkNode *const *leaves = (const FkNode *const *) arg->leaves->pdata;
  guint count = arg->leaves->len;

  if (arg->rows == 0) {
    print_list (leaves, count, count > 1 && arg->param->kind != FK_PARAM_EXPRESSIONS, text);
    return;
  }
  for (guint row = 0; row < arg->rows; row++) {
    g_string_append (text, row ? "," : "(");
    print_list (leaves + row * (count / arg->rows), count / arg->rows, TRUE, text);
  }
  g_string_append (text, arg->rows == 1 ? ",)" : ")");
}

/* A folder's name can spoil a path that the chain's own text could hold. */
static void print_quoted (const char *content, const char *otherwise, GString *text)
{
  g_autofree char *quoted = fk_text_quote (content);
  if (!quoted)
    quoted = fk_text_quote (otherwise);
  g_string_append (text, quoted ? quoted : "''");
}

static void print_word (const FkCall *call, const FkArg *arg, const char *given, GString *text)
{
  g_autofree char *lower = g_ascii_strdown (given, -1);
  const char *word = arg->param->flags & FK_PARAM_LITERAL ? given : lower;

  if (fk_call_is (call, "write"))
    word = fk_format_get_name (fk_format_find (word));
  if (fk_text_is_plain (word))
    g_string_append (text, word);
  else
    print_quoted (word, word, text);
}

static void print_labels (const FkCall *call, const FkArg *arg, GString *text)
{
  gboolean is_list = arg->labels[1] != NULL;

  for (guint i = 0; arg->labels[i]; i++) {
    g_string_append (text, i ? "," : is_list ? "(" : "");
    print_word (call, arg, arg->labels[i], text);
  }
  g_string_append (text, is_list ? ")" : "");
}

static void print_value (const FkCall *call, const FkArg *arg, GString *text)
{
  if (arg->path) {
    print_quoted (arg->path, arg->text, text);
    return;
  }
  if (arg->is_auto) {
    g_string_append (text, "auto");
    return;
  }
  if (arg->leaves) {
    print_leaves (arg, text);
    return;
  }
  switch (arg->param->kind) {
    case FK_PARAM_CONSTANT:
      fk_node_print (arg->nodes->pdata[0], text);
      break;
    case FK_PARAM_INTEGER:
      g_string_append_printf (text, "%d", arg->integer);
      break;
    case FK_PARAM_SIZE:
      g_string_append_printf (text, "%d", arg->size[0]);
      if (!(arg->param->flags & FK_PARAM_ODD) || arg->size[1] != arg->size[0])
        g_string_append_printf (text, "x%d", arg->size[1]);
      break;
    case FK_PARAM_BOOLEAN:
      g_string_append (text, arg->integer ? "true" : "false");
      break;
    case FK_PARAM_CHOICE:
      g_string_append (text, arg->param->choices[arg->integer]);
      break;
    case FK_PARAM_TYPE:
      g_string_append_printf (text, "%s%.0u", fk_type_words[arg->type], arg->channels);
      break;
    case FK_PARAM_WORD:
      if (arg->labels)
        print_labels (call, arg, text);
      else
        print_word (call, arg, arg->text, text);
      break;
    default:
      g_assert_not_reached ();
  }
}

/* A value goes without its name if it is required or speaks for itself, and no earlier parameter
 * would take it. */
static gboolean needs_name (const FkCall *call, const FkArg *arg, char *value)
{
  const FkParam *param = arg->param;
  const FkSyntaxArg syntax = { .text = value };
  gboolean speaks = param->kind == FK_PARAM_SIZE || param->kind >= FK_PARAM_CHOICE;

  if ((param->flags & FK_PARAM_NAMED) || !(speaks || (param->flags & FK_PARAM_REQUIRED)) ||
      !fk_param_suits (param, &syntax))
    return TRUE;
  for (const FkArg *other = call->args; other < arg; other++) {
    gboolean is_free = !other->is_given || (other->param->flags & FK_PARAM_REST);
    if (is_free && !(other->param->flags & FK_PARAM_NAMED) &&
        fk_param_suits (other->param, &syntax))
      return TRUE;
  }
  return FALSE;
}

void fk_call_print (const FkCall *call, GString *text)
{
  guint n_args = fk_call_is_tap (call) ? 1 : call->n_args;
  char joiner = ':';

  g_string_append (text, call->op->description.name);
  for (guint i = 0; i < n_args; i++) {
    const FkArg *arg = &call->args[i];
    if (!arg->is_given)
      continue;

    g_autoptr (GString) value = g_string_new (NULL);
    print_value (call, arg, value);
    g_string_append_c (text, joiner);
    if (needs_name (call, arg, value->str))
      g_string_append_printf (text, "%s=", arg->param->name);
    g_string_append (text, value->str);
    joiner = ',';
  }
}

/* Returns: (nullable): the branch of @tap, unless @chain has dropped it */
static const FkBranch *find_branch (const FkChain *chain, const FkCall *tap)
{
  for (guint i = 1; i < chain->n_outputs; i++)
    if (chain->outputs[i]->tap == tap)
      return chain->outputs[i];
  return NULL;
}

static char *print_branch (const FkChain *chain, const FkBranch *branch)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < branch->calls->len; i++) {
    const FkCall *call = fk_branch_get_call (branch, i);
    const FkBranch *tapped = find_branch (chain, call);
    gboolean is_end = fk_call_is (call, "read") || fk_call_is (call, "write");
    if ((is_end && !fk_call_has_arguments (call)) || (fk_call_is_tap (call) && !tapped))
      continue;

    g_string_append (text, text->len ? "|" : "");
    fk_call_print (call, text);
    g_autofree char *inner = tapped ? print_branch (chain, tapped) : NULL;
    if (inner && *inner)
      g_string_append_printf (text, ",(%s)", inner);
  }
  return g_string_free (text, FALSE);
}

char *fk_chain_print (const FkChain *chain)
{
  g_return_val_if_fail (chain, NULL);
  return print_branch (chain, chain->outputs[0]);
}
