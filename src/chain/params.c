/* Sets of live values, and their text.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/params.h>

#include <string.h>

#include "chain/message.h"
#include "chain/print.h"
#include "chain/text.h"

#define MAX_NUMBERS 4
#define FORM "write name=number or name=(number,number,number), parted by commas"

typedef struct {
  guint count;
  double numbers[MAX_NUMBERS];
} Value;

struct FkParams {
  GTree *values; /* By name. */
};

static int compare_names (gconstpointer x, gconstpointer y, gpointer data)
{
  return strcmp (x, y);
}

FkParams *fk_params_new (void)
{
  FkParams *params = g_new (FkParams, 1);
  params->values = g_tree_new_full (compare_names, NULL, g_free, g_free);
  return params;
}

void fk_params_update (FkParams *params, const FkParams *changes)
{
  for (GTreeNode *node = g_tree_node_first (changes->values); node;
       node = g_tree_node_next (node)) {
    const Value *value = g_tree_node_value (node);
    fk_params_set (params, g_tree_node_key (node), value->numbers, value->count);
  }
}

FkParams *fk_params_copy (const FkParams *params)
{
  FkParams *copy = fk_params_new ();
  fk_params_update (copy, params);
  return copy;
}

void fk_params_free (FkParams *params)
{
  if (!params)
    return;
  g_tree_unref (params->values);
  g_free (params);
}

void fk_params_set (FkParams *params, const char *name, const double *values, guint count)
{
  g_return_if_fail (params && name && values && count >= 1 && count <= MAX_NUMBERS);

  Value *value = g_tree_lookup (params->values, name);
  if (!value) {
    value = g_new0 (Value, 1);
    g_tree_insert (params->values, g_strdup (name), value);
  }
  value->count = count;
  memcpy (value->numbers, values, count * sizeof *values);
}

guint fk_params_get (const FkParams *params, const char *name, double values[4])
{
  const Value *value = g_tree_lookup (params->values, name);
  if (!value)
    return 0;
  memcpy (values, value->numbers, sizeof value->numbers);
  return value->count;
}

char *fk_params_print (const FkParams *params)
{
  GString *text = g_string_new (NULL);

  for (GTreeNode *node = g_tree_node_first (params->values); node; node = g_tree_node_next (node)) {
    const char *name = g_tree_node_key (node);
    const Value *value = g_tree_node_value (node);

    g_string_append_printf (
        text, "%s%s=%s", text->len ? "," : "", name, value->count > 1 ? "(" : "");
    for (guint i = 0; i < value->count; i++) {
      g_string_append (text, i ? "," : "");
      fk_number_print (value->numbers[i], text);
    }
    if (value->count > 1)
      g_string_append_c (text, ')');
  }
  return g_string_free (text, FALSE);
}

static gboolean read_value (const FkSyntaxArg *arg, Value *value, GError **error)
{
  g_autoptr (FkNode) node = fk_node_parse (arg, error);
  if (!node)
    return FALSE;

  gboolean is_list = node->kind == FK_NODE_LIST;
  value->count = is_list ? node->n_children : 1;
  if (value->count < 1 || value->count > MAX_NUMBERS) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the list has %u numbers; give one, or one for each of up to 4 channels", value->count);
  }
  for (guint i = 0; i < value->count; i++)
    if (!fk_node_evaluate (is_list ? node->children[i] : node, &value->numbers[i], error))
      return FALSE;
  return TRUE;
}

/* Reads the text from @from to @to, which starts at @position. */
static gboolean read_item (
    FkParams *params, const char *from, const char *to, FkPosition position, GError **error)
{
  const char *name = from + (*from == '@'), *name_end = name;
  while (g_ascii_isalnum (*name_end) || *name_end == '_')
    name_end++;
  const char *sign = fk_text_skip_spaces (name_end);
  const char *start = *sign == '=' ? fk_text_skip_spaces (sign + 1) : to;

  if (name == name_end || start >= to) {
    g_autofree char *excerpt = fk_text_excerpt (from, to);
    g_autofree char *place = fk_position_describe (position);
    return fk_fail (
        error, FK_ERROR_SYNTAX, "\"%s\" at %s is no name with a value; " FORM, excerpt, place);
  }

  g_autofree char *key = g_strndup (name, (gsize) (name_end - name));
  g_autofree char *text = g_strchomp (g_strndup (start, (gsize) (to - start)));
  const FkSyntaxArg arg = { .text = text, .position = fk_text_advance (position, from, start) };
  Value value = { 0 };
  if (!read_value (&arg, &value, error)) {
    g_prefix_error (error, "the value of \"%s\": ", key);
    return FALSE;
  }
  fk_params_set (params, key, value.numbers, value.count);
  return TRUE;
}

static const char *find_comma (const char *p)
{
  for (int depth = 0; *p && (depth > 0 || *p != ','); p++)
    depth += (*p == '(' || *p == '[') - (*p == ')' || *p == ']');
  return p;
}

gboolean fk_params_parse (FkParams *params, const char *text, GError **error)
{
  g_return_val_if_fail (params && text, FALSE);

  gsize length = strnlen (text, FK_MAX_CHAIN_BYTES + 1);
  if (length > FK_MAX_CHAIN_BYTES) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the values are past the limit of 64 KiB of text; set fewer at a time");
  }
  FkPosition position;
  g_autofree char *clean = fk_text_clean (text, length, &position, error);
  if (!clean)
    return FALSE;

  g_autoptr (FkParams) given = fk_params_new ();
  for (const char *counted = clean, *item = fk_text_skip_spaces (clean); *item;) {
    const char *end = find_comma (item);
    position = fk_text_advance (position, counted, item);
    counted = item;
    if (!read_item (given, item, end, position, error)) {
      fk_error_escape (error);
      return FALSE;
    }
    item = fk_text_skip_spaces (end + (*end == ','));
  }
  fk_params_update (params, given);
  return TRUE;
}
