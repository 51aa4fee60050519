/* Reads and checks the values of arguments.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/value.h"

#include <math.h>
#include <string.h>

#include "chain/print.h"
#include "format/type.h"
#include "ops/expression.h"
#include "ops/live.h"

static const char *const booleans[] = { "false", "true", "no", "yes", "0", "1", NULL };

static gint32 find_choice (const char *const *choices, const char *text)
{
  for (gint32 i = 0; choices[i]; i++)
    if (g_ascii_strcasecmp (choices[i], text) == 0)
      return i;
  return -1;
}

char *fk_param_describe (const FkParam *param)
{
  static const char *const kinds[] = {
    [FK_PARAM_NUMBER] = "a number",
    [FK_PARAM_NUMBERS] = "a number, or a list such as (1,0.5,2)",
    [FK_PARAM_CONSTANT] = "a constant number",
    [FK_PARAM_INTEGER] = "a whole number",
    [FK_PARAM_SIZE] = "a size such as 640x360",
    [FK_PARAM_BOOLEAN] = "true or false",
    [FK_PARAM_TYPE] = "a type such as float or uchar4",
    [FK_PARAM_WORD] = "a word",
    [FK_PARAM_EXPRESSIONS] = "an expression such as v*2, or one for each channel",
    [FK_PARAM_FILE] = "a file's name in quotes",
  };
  if (param->flags & FK_PARAM_ODD)
    return g_strdup ("an odd size such as 5 or 7x3");
  if (param->flags & FK_PARAM_OR_FILE)
    return g_strdup ("a number, a list such as (1,0.5,2), or a file's name in quotes");
  if (param->flags & FK_PARAM_OR_AUTO)
    return g_strdup ("a number, or auto");
  if (param->flags & FK_PARAM_LABELS)
    return g_strdup ("a label, or a list such as (person,'traffic light')");
  if (param->kind != FK_PARAM_CHOICE)
    return g_strdup (kinds[param->kind]);
  g_autofree char *list = g_strjoinv (", ", (char **) param->choices);
  return g_strconcat ("one of ", list, NULL);
}

/* Returns: whether @text ends as the name of a calibration file does */
static gboolean names_file (const char *text)
{
  static const char *const endings[] = { "yaml", "yml", "xml", "json", "npz", "npy", "txt", NULL };
  const char *dot = strrchr (text, '.');
  g_autofree char *ending = dot ? g_ascii_strdown (dot + 1, -1) : NULL;
  return ending && g_strv_contains (endings, ending);
}

static gboolean says_auto (const FkParam *param, const char *text)
{
  return (param->flags & FK_PARAM_OR_AUTO) && g_ascii_strcasecmp (text, "auto") == 0;
}

gboolean fk_param_suits (const FkParam *param, const FkSyntaxArg *syntax)
{
  g_autofree char *text = fk_text_unquote (syntax->text);
  FkType type;
  guint channels;

  if (((param->flags & FK_PARAM_CALIBRATED) && names_file (text)) || says_auto (param, text))
    return TRUE;
  switch (param->kind) {
    case FK_PARAM_WORD:
    case FK_PARAM_FILE:
    case FK_PARAM_EXPRESSIONS:
      return TRUE;
    case FK_PARAM_BOOLEAN:
      return find_choice (booleans, text) >= 0;
    case FK_PARAM_CHOICE:
      return find_choice (param->choices, text) >= 0;
    case FK_PARAM_TYPE:
      return fk_type_find_with_channels (text, &type, &channels);
    default:
      break;
  }

  /* What does not parse is left to the parameter's own error. */
  g_autoptr (FkNode) node = fk_node_parse (syntax, NULL);
  if (!node)
    return TRUE;
  if (node->kind == FK_NODE_SIZE ||
      (param->kind == FK_PARAM_SIZE && !(param->flags & FK_PARAM_ODD)))
    return param->kind == FK_PARAM_SIZE && node->kind == FK_NODE_SIZE;
  if (node->kind == FK_NODE_TEXT)
    return (param->flags & FK_PARAM_OR_FILE) != 0;
  return node->kind != FK_NODE_WORD || g_str_equal (node->text, "pi");
}

static gboolean refuse_form (const FkArg *arg, GError **error)
{
  g_autofree char *form = fk_param_describe (arg->param);
  return fk_fail (
      error, FK_ERROR_ARGUMENT, "\"%s\" cannot be %s; give %s", arg->param->name, arg->text, form);
}

static gboolean refuse_word (const FkArg *arg, const char *const *choices, GError **error)
{
  g_autofree char *remedy = fk_suggest (arg->text, choices);
  return fk_fail (
      error, FK_ERROR_ARGUMENT, "unknown %s \"%s\"; %s", arg->param->name, arg->text, remedy);
}

static gboolean check_range (const FkArg *arg, double value, GError **error)
{
  const FkParam *param = arg->param;
  char digits[3][G_ASCII_DTOSTR_BUF_SIZE];

  if (param->least == param->most || (value >= param->least && value <= param->most))
    return TRUE;
  gboolean is_limit =
      (param->most == FK_MAX_SIDE || param->most == FK_MAX_ITEMS ||
          (param->most == FK_MAX_NEIGHBOURHOOD && param->kind == FK_PARAM_INTEGER)) &&
      value > param->most;
  return fk_fail (error, is_limit ? FK_ERROR_LIMIT : FK_ERROR_ARGUMENT,
      "\"%s\" is %s, which is %s; give a number from %s to %s", param->name,
      g_ascii_formatd (digits[0], sizeof digits[0], "%g", value),
      is_limit ? "past the limit" : "out of range",
      g_ascii_formatd (digits[1], sizeof digits[1], "%g", param->least),
      g_ascii_formatd (digits[2], sizeof digits[2], "%g", param->most));
}

static gboolean evaluate_fixed (const FkArg *arg, const FkNode *node, double *value, GError **error)
{
  if (!fk_node_find_lives (node, NULL))
    return fk_node_evaluate (node, value, error);
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "\"%s\" shapes the kernel, so it cannot be live; give a constant", arg->param->name);
}

static gboolean read_neighbourhood (FkArg *arg, const FkNode *node, GError **error)
{
  for (guint axis = 0; axis < 2; axis++) {
    double side;
    if (!evaluate_fixed (
            arg, node->kind == FK_NODE_SIZE ? node->children[axis] : node, &side, error))
      return FALSE;
    if (side > FK_MAX_NEIGHBOURHOOD) {
      return fk_fail (error, FK_ERROR_LIMIT,
          "the size %s is past the limit of %d for a neighbourhood; give a smaller one", arg->text,
          FK_MAX_NEIGHBOURHOOD);
    }
    if (fmod (side, 2) != 1)
      return refuse_form (arg, error);
    arg->size[axis] = (gint32) side;
  }
  return TRUE;
}

static gboolean read_size (FkArg *arg, const FkNode *node, GError **error)
{
  if (arg->param->flags & FK_PARAM_ODD)
    return read_neighbourhood (arg, node, error);
  if (node->kind != FK_NODE_SIZE)
    return refuse_form (arg, error);

  for (guint axis = 0; axis < 2; axis++) {
    double side = node->children[axis]->number;
    if (side > FK_MAX_SIDE) {
      return fk_fail (error, FK_ERROR_LIMIT,
          "the size %s is past the limit of %d for a side; give a smaller one", arg->text,
          FK_MAX_SIDE);
    }
    if (side < 1 || side != floor (side)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "%s is not a size; give two whole numbers of at least 1", arg->text);
    }
    arg->size[axis] = (gint32) side;
  }
  return TRUE;
}

static gboolean read_constant (FkArg *arg, const FkNode *node, GError **error)
{
  if (node->kind == FK_NODE_SIZE || node->kind == FK_NODE_LIST || node->kind == FK_NODE_TEXT)
    return refuse_form (arg, error);
  if (!evaluate_fixed (arg, node, &arg->number, error) || !check_range (arg, arg->number, error))
    return FALSE;
  if (arg->param->kind != FK_PARAM_INTEGER)
    return TRUE;

  if (!(fabs (arg->number) <= G_MAXINT32) || arg->number != floor (arg->number))
    return refuse_form (arg, error);
  arg->integer = (gint32) arg->number;
  return TRUE;
}

static gboolean read_word (FkArg *arg, GError **error)
{
  switch (arg->param->kind) {
    case FK_PARAM_BOOLEAN:
      arg->integer = find_choice (booleans, arg->text) % 2;
      return arg->integer >= 0 || refuse_form (arg, error);
    case FK_PARAM_CHOICE:
      arg->integer = find_choice (arg->param->choices, arg->text);
      return arg->integer >= 0 || refuse_word (arg, arg->param->choices, error);
    case FK_PARAM_TYPE:
      return fk_type_find_with_channels (arg->text, &arg->type, &arg->channels) ||
          refuse_word (arg, fk_type_words, error);
    default:
      return TRUE;
  }
}

/* Returns: (nullable): the arguments of an op that has the content of @list, which is in brackets
 */
static FkSyntax *split_list (const char *list)
{
  g_autofree char *content = g_strchomp (g_strndup (list + 1, strlen (list) - 2));

  if (g_str_has_suffix (content, ","))
    content[strlen (content) - 1] = '\0';
  g_autofree char *op = g_strconcat ("list:", content, NULL);
  return fk_syntax_parse (op, -1, NULL);
}

/* What is neither a label nor a list of them would match no region, and hide nothing. */
static gboolean read_labels (FkArg *arg, const FkSyntaxArg *syntax, GError **error)
{
  gboolean is_list = strchr ("([", syntax->text[0]) && strchr (")]", strchr (syntax->text, 0)[-1]);
  g_autoptr (FkSyntax) list = is_list ? split_list (syntax->text) : NULL;

  if (is_list && (!list || list->n_ops != 1 || list->ops[0].n_args == 0))
    return refuse_form (arg, error);

  guint count = is_list ? list->ops[0].n_args : 1;
  arg->labels = g_new0 (char *, count + 1);
  for (guint i = 0; i < count; i++) {
    const FkSyntaxArg *label = is_list ? &list->ops[0].args[i] : syntax;
    if ((is_list && label->key) || strchr ("([{@", label->text[0]))
      return refuse_form (arg, error);
    arg->labels[i] = fk_text_unquote (label->text);
  }
  return TRUE;
}

static gboolean refuse_calibration (const FkArg *arg, GError **error)
{
  gboolean is_yaml = g_regex_match_simple ("\\.ya?ml$", arg->text, G_REGEX_CASELESS, 0);

  return fk_fail (error, FK_ERROR_ARGUMENT,
      "\"%s\" names a %scalibration file, and the op takes numbers; give fx,fy,cx,cy, which are "
      "entries 0, 4, 2 and 5 of the file's camera matrix, and then its distortion coefficients in "
      "their order",
      arg->text, is_yaml ? "YAML " : "");
}

gboolean fk_arg_read (FkArg *arg, const FkSyntaxArg *syntax, GError **error)
{
  g_free (arg->text);
  arg->text = fk_text_unquote (syntax->text);
  arg->position = syntax->position;
  if (arg->param->kind == FK_PARAM_FILE ||
      ((arg->param->flags & FK_PARAM_OR_FILE) && !g_str_equal (arg->text, syntax->text) &&
          !arg->is_given)) {
    arg->path = g_strdup (arg->text);
    return TRUE;
  }
  if (arg->path) {
    return fk_fail (
        error, FK_ERROR_ARGUMENT, "%s follows a file; give either the file or numbers", arg->text);
  }
  if ((arg->param->flags & FK_PARAM_CALIBRATED) && names_file (arg->text))
    return refuse_calibration (arg, error);
  if ((arg->is_auto = says_auto (arg->param, arg->text)))
    return TRUE;
  if (arg->param->flags & FK_PARAM_LABELS)
    return read_labels (arg, syntax, error);
  gboolean is_list = (arg->param->flags & FK_PARAM_OR_LIST) && strchr ("([", syntax->text[0]);
  if (arg->param->kind >= FK_PARAM_BOOLEAN && !is_list)
    return read_word (arg, error);

  FkNode *node = fk_node_parse (syntax, error);
  if (!node)
    return FALSE;
  if (!arg->nodes)
    arg->nodes = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_node_free);
  g_ptr_array_add (arg->nodes, node);

  switch (arg->param->kind) {
    case FK_PARAM_SIZE:
      return read_size (arg, node, error);
    case FK_PARAM_CONSTANT:
    case FK_PARAM_INTEGER:
      return read_constant (arg, node, error);
    default:
      return (node->kind != FK_NODE_SIZE && node->kind != FK_NODE_TEXT &&
                 (node->kind != FK_NODE_LIST || arg->param->kind != FK_PARAM_NUMBER)) ||
          refuse_form (arg, error);
  }
}

static gboolean add_leaf (FkArg *arg, FkNode *node, GError **error)
{
  g_ptr_array_add (arg->leaves, node);
  if (arg->param->kind == FK_PARAM_EXPRESSIONS)
    return TRUE;
  if (arg->param->flags & FK_PARAM_FIXED)
    return evaluate_fixed (arg, node, &arg->number, error);
  if (fk_node_find_lives (node, NULL)) {
    arg->is_live = TRUE;
    return fk_expression_check (node, NULL, error);
  }
  return fk_node_evaluate (node, &arg->number, error) && check_range (arg, arg->number, error);
}

static gboolean add_rows (FkArg *arg, FkNode **rows, GError **error)
{
  static const FkNode opaque = { FK_NODE_NUMBER, .number = 255, .depth = 1 };
  guint width = 1;

  for (guint i = 0; i < arg->rows; i++)
    width = MAX (width, rows[i]->n_children);
  guint least = width == 4 && (arg->param->flags & FK_PARAM_COLOURS) ? 3 : width;
  for (guint i = 0; i < arg->rows; i++) {
    if (rows[i]->kind != FK_NODE_LIST || rows[i]->n_children < least) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "the rows of \"%s\" differ in length; give each as many numbers as the first",
          arg->param->name);
    }
    for (guint k = 0; k < width; k++)
      if (!add_leaf (
              arg, k < rows[i]->n_children ? rows[i]->children[k] : (FkNode *) &opaque, error))
        return FALSE;
  }
  return TRUE;
}

gboolean fk_arg_finish (FkArg *arg, GError **error)
{
  if (!arg->nodes ||
      (arg->param->kind > FK_PARAM_EXPRESSIONS && !(arg->param->flags & FK_PARAM_OR_LIST)))
    return TRUE;

  FkNode **items = (FkNode **) arg->nodes->pdata;
  guint count = arg->nodes->len;
  if (count == 1 && items[0]->kind == FK_NODE_LIST) {
    count = items[0]->n_children;
    items = items[0]->children;
  }
  if (count == 0)
    return refuse_form (arg, error);

  arg->leaves = g_ptr_array_new ();
  arg->rows = items[0]->kind == FK_NODE_LIST ? count : 0;
  if (arg->rows)
    return add_rows (arg, items, error);
  for (guint i = 0; i < count; i++)
    if (!add_leaf (arg, items[i], error))
      return FALSE;
  return TRUE;
}

void fk_arg_clear (FkArg *arg)
{
  g_free (arg->path);
  g_strfreev (arg->labels);
  g_free (arg->text);
  g_clear_pointer (&arg->nodes, g_ptr_array_unref);
  g_clear_pointer (&arg->leaves, g_ptr_array_unref);
}
