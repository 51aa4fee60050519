/* The chain builder. It writes text, each piece of which is checked to be a single value.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/builder.h>

#include <math.h>
#include <string.h>

#include "chain/message.h"
#include "chain/print.h"
#include "chain/text.h"
#include "format/type.h"
#include "plan/chain.h"

struct FkChainBuilder {
  GString *text;
  const FkOpDescription *op; /* The last one. */
  guint n_ops, n_args;
  guint depth;          /* Of the open lists. */
  gboolean starts_list; /* The innermost list is still empty. */
  GError *failure;
};

FkChainBuilder *fk_chain_builder_new (void)
{
  FkChainBuilder *builder = g_new0 (FkChainBuilder, 1);
  builder->text = g_string_new (NULL);
  return builder;
}

void fk_chain_builder_free (FkChainBuilder *builder)
{
  if (!builder)
    return;
  g_string_free (builder->text, TRUE);
  g_clear_error (&builder->failure);
  g_free (builder);
}

/* @subject may be NULL. @problem holds the remedy. */
static void fail (FkChainBuilder *builder, const char *subject, const char *problem)
{
  if (builder->failure)
    return;

  g_autofree char *valid = fk_message_escape (subject ? subject : "", FALSE);
  g_autofree char *excerpt = fk_text_excerpt (valid, valid + strlen (valid));
  builder->failure = g_error_new_literal (FK_ERROR, FK_ERROR_ARGUMENT, problem);
  if (subject)
    g_prefix_error (&builder->failure, "\"%s\" ", excerpt);
  if (builder->op)
    g_prefix_error (&builder->failure, "op %u \"%s\": ", builder->n_ops, builder->op->name);
  fk_error_escape (&builder->failure);
}

static gboolean is_name (const char *name)
{
  return *name && !*fk_text_skip_word (name, '_');
}

static gboolean is_tap (const FkChainBuilder *builder)
{
  return builder->op && fk_op_is_tap (builder->op);
}

static void append (FkChainBuilder *builder, const char *key, const char *value)
{
  if (!builder->op)
    fail (builder, NULL, "a value comes before any op; call fk_chain_builder_add_op() first");
  else if (key && builder->depth > 0)
    fail (builder, key, "names a value within a list; give it no key");
  else if (key && !is_name (key))
    fail (builder, key, "is no parameter's name; give one that \"fkc ops\" shows for the op");

  const char *joiner = builder->starts_list ? "" : builder->n_args ? "," : ":";
  g_string_append_printf (builder->text, "%s%s%s%s", joiner, key ? key : "", key ? "=" : "", value);
  builder->starts_list = FALSE;
  builder->n_args++;
}

/* A tap would read its second value as a chain, quoted or not. */
static void add_value (FkChainBuilder *builder, const char *key, const char *value)
{
  if (is_tap (builder) && (builder->n_args > 0 || (key && g_ascii_strcasecmp (key, "name") != 0)))
    fail (builder, NULL, "it takes a name, and then fk_chain_builder_add_chain(); give no more");
  append (builder, key, value);
}

static const char open_list_problem[] = "a list is still open; call fk_chain_builder_close_list()";

void fk_chain_builder_add_op (FkChainBuilder *builder, const char *name)
{
  g_return_if_fail (builder && name);

  if (builder->depth > 0)
    fail (builder, NULL, open_list_problem);
  builder->op = fk_op_find (name, builder->failure ? NULL : &builder->failure);
  if (builder->op)
    g_string_append_printf (builder->text, "%s%s", builder->n_ops ? "|" : "", builder->op->name);
  builder->n_ops++;
  builder->n_args = 0;
}

void fk_chain_builder_add_number (FkChainBuilder *builder, const char *key, double number)
{
  g_return_if_fail (builder);

  g_autoptr (GString) value = g_string_new (NULL);
  if (isfinite (number))
    fk_number_print (number, value);
  else
    fail (builder, NULL, "a number is infinite or NaN; give a finite one");
  add_value (builder, key, value->str);
}

void fk_chain_builder_add_boolean (FkChainBuilder *builder, const char *key, gboolean truth)
{
  fk_chain_builder_add_word (builder, key, truth ? "true" : "false");
}

void fk_chain_builder_add_size (FkChainBuilder *builder, const char *key, guint width, guint height)
{
  g_autofree char *word = g_strdup_printf ("%ux%u", width, height);
  fk_chain_builder_add_word (builder, key, word);
}

void fk_chain_builder_add_type (
    FkChainBuilder *builder, const char *key, FkType type, guint channels)
{
  g_return_if_fail ((guint) type < FK_N_TYPES);

  g_autofree char *word = g_strdup_printf ("%s%.0u", fk_type_words[type], channels);
  if (channels > 4)
    fail (builder, NULL, "a type has more than 4 channels; give 1 to 4, or zero");
  fk_chain_builder_add_word (builder, key, word);
}

void fk_chain_builder_add_word (FkChainBuilder *builder, const char *key, const char *word)
{
  g_return_if_fail (builder && word);

  if (!fk_text_is_plain (word))
    fail (builder, word, "is no word; give letters, digits, _ and -, or add it as text");
  /* In quotes, a hyphen cannot be taken for a minus. */
  if (strchr (word, '-'))
    fk_chain_builder_add_text (builder, key, word);
  else
    add_value (builder, key, word);
}

void fk_chain_builder_add_text (FkChainBuilder *builder, const char *key, const char *text)
{
  g_return_if_fail (builder && text);

  gboolean has_both = strchr (text, '\'') && strchr (text, '"');
  g_autofree char *value = has_both ? NULL : fk_text_quote (text);
  if (!value)
    fail (builder, text, "cannot be quoted; give under 64 KiB of UTF-8 without both ' and \"");
  add_value (builder, key, value ? value : "");
}

void fk_chain_builder_add_live (FkChainBuilder *builder, const char *key, const char *name)
{
  g_return_if_fail (builder && name);

  g_autofree char *value = g_strconcat ("@", name, NULL);
  if (!is_name (name))
    fail (builder, name, "is no live name; give a letter or _, then letters, digits and _");
  add_value (builder, key, value);
}

static FkNode *parse_expression (const char *expression, GError **error)
{
  FkSyntaxArg syntax = { 0 };
  g_autofree char *clean = fk_text_clean (expression, strlen (expression), &syntax.position, error);

  syntax.text = clean;
  return clean ? fk_node_parse (&syntax, error) : NULL;
}

void fk_chain_builder_add_expression (
    FkChainBuilder *builder, const char *key, const char *expression)
{
  g_return_if_fail (builder && expression);

  g_autoptr (GError) failure = NULL;
  g_autoptr (FkNode) node = parse_expression (expression, &failure);
  g_autoptr (GString) value = g_string_new (NULL);
  if (!node) {
    g_prefix_error (&failure, "is not one expression: ");
    fail (builder, expression, failure->message);
  } else if (node->kind == FK_NODE_TEXT || node->kind == FK_NODE_SIZE ||
      node->kind == FK_NODE_LIST) {
    fail (builder, expression, "is a text, a size or a list; add it as one");
  } else {
    fk_node_print (node, value);
  }
  add_value (builder, key, value->str);
}

void fk_chain_builder_add_chain (FkChainBuilder *builder, const FkChain *chain)
{
  g_return_if_fail (builder && chain);

  g_autofree char *text = fk_chain_print (chain);
  g_autofree char *value = g_strconcat ("(", text, ")", NULL);
  if (!is_tap (builder) || builder->n_args != 1)
    fail (builder, NULL, "a chain is out of place; add it after a tap's name");
  append (builder, NULL, value);
}

void fk_chain_builder_add_numbers (
    FkChainBuilder *builder, const char *key, const double *numbers, guint count)
{
  g_return_if_fail (builder && (numbers || count == 0));

  fk_chain_builder_open_list (builder, key);
  for (guint i = 0; i < count; i++)
    fk_chain_builder_add_number (builder, NULL, numbers[i]);
  fk_chain_builder_close_list (builder);
}

void fk_chain_builder_open_list (FkChainBuilder *builder, const char *key)
{
  g_return_if_fail (builder);

  add_value (builder, key, "[");
  builder->depth++;
  builder->starts_list = TRUE;
}

void fk_chain_builder_close_list (FkChainBuilder *builder)
{
  g_return_if_fail (builder);

  if (builder->depth == 0) {
    fail (builder, NULL, "no list is open; call fk_chain_builder_open_list() first");
    return;
  }
  g_string_append_c (builder->text, ']');
  builder->depth--;
  builder->starts_list = FALSE;
}

FkChain *fk_chain_builder_build (const FkChainBuilder *builder, GError **error)
{
  g_return_val_if_fail (builder, NULL);

  if (builder->failure)
    g_propagate_error (error, g_error_copy (builder->failure));
  else if (builder->depth > 0)
    g_set_error_literal (error, FK_ERROR, FK_ERROR_ARGUMENT, open_list_problem);
  else
    return fk_chain_new (builder->text->str, error);
  return NULL;
}
