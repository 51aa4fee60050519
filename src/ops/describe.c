/* What the public API tells of the op table.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/message.h"
#include "ops/table.h"

const FkOpDescription *fk_op_get (guint index)
{
  const FkOp *op = fk_op_table_get (index);
  return op ? &op->description : NULL;
}

const FkOpDescription *fk_op_find (const char *name, GError **error)
{
  g_return_val_if_fail (name, NULL);

  g_autofree char *valid = fk_message_escape (name, FALSE);
  g_autofree char *lower = g_ascii_strdown (valid, -1);
  const FkOp *op = fk_op_table_find (lower);
  if (op)
    return &op->description;
  g_autofree char *remedy = fk_op_table_suggest (lower);
  g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT, "unknown op \"%.64s\"; %s", lower, remedy);
  fk_error_escape (error);
  return NULL;
}

static const char *get_form (const FkParam *param)
{
  static const char *const forms[] = { [FK_PARAM_NUMBER] = "number",
    [FK_PARAM_NUMBERS] = "number or list",
    [FK_PARAM_EXPRESSIONS] = "1 to 4 expressions",
    [FK_PARAM_CONSTANT] = "number",
    [FK_PARAM_INTEGER] = "whole number",
    [FK_PARAM_SIZE] = "WxH",
    [FK_PARAM_BOOLEAN] = "true or false",
    [FK_PARAM_CHOICE] = "choice",
    [FK_PARAM_TYPE] = "type, such as uchar or float4",
    [FK_PARAM_WORD] = "word",
    [FK_PARAM_FILE] = "'FILE'" };

  if (param->form)
    return param->form;
  if (param->flags & FK_PARAM_ODD)
    return "odd N or WxH, up to " G_STRINGIFY (FK_MAX_NEIGHBOURHOOD);
  if (param->flags & FK_PARAM_OR_AUTO)
    return "number or auto";
  if (param->flags & FK_PARAM_LABELS)
    return "label or list of labels";
  if (param->flags & FK_PARAM_COLOURS)
    return "list of (r,g,b) or (r,g,b,a)";
  return param->flags & FK_PARAM_OR_FILE ? "number, list or 'FILE'" : forms[param->kind];
}

gboolean fk_op_get_parameter (const FkOpDescription *op, guint index, FkOpParameter *parameter)
{
  g_return_val_if_fail (op && parameter, FALSE);

  const FkParam *param = ((const FkOp *) op)->params;
  for (; param && param->name && index > 0; index--)
    param++;
  if (!param || !param->name)
    return FALSE;

  gboolean has_usual = param->choices && !(param->flags & (FK_PARAM_REQUIRED | FK_PARAM_OPTIONAL));
  *parameter = (FkOpParameter){ .name = param->name,
    .form = get_form (param),
    .choices = param->choices,
    .fallback = has_usual && !param->fallback ? param->choices[0] : param->fallback,
    .least = param->least,
    .most = param->most,
    .is_required = (param->flags & FK_PARAM_REQUIRED) != 0,
    .needs_name = (param->flags & FK_PARAM_NAMED) != 0,
    .can_be_live = param->kind <= FK_PARAM_EXPRESSIONS && !(param->flags & FK_PARAM_FIXED) };
  return TRUE;
}
