/* Matches the arguments of an op with its parameters.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/call.h"

#include "ops/value.h"

char *fk_call_describe (const FkCall *call)
{
  if (call->number == 0)
    return g_strdup_printf ("the implied \"%s\"", call->op->description.name);
  g_autofree char *place = fk_position_describe (call->position);
  return g_strdup_printf ("op %u \"%s\" at %s", call->number, call->op->description.name, place);
}

const FkArg *fk_call_get (const FkCall *call, const char *name)
{
  for (guint i = 0; i < call->n_args; i++)
    if (*call->args[i].param->name == *name && g_str_equal (call->args[i].param->name, name))
      return &call->args[i];
  g_assert_not_reached ();
}

gboolean fk_call_has_arguments (const FkCall *call)
{
  for (guint i = 0; i < call->n_args; i++)
    if (call->args[i].is_given)
      return TRUE;
  return FALSE;
}

gboolean fk_call_leads_to (const FkCall *call, const char *name)
{
  for (const FkCall *later = call->later; later; later = later->later) {
    for (const FkCall *on = fk_call_is (later, name) ? later : NULL; on; on = on->previous)
      if (on == call)
        return TRUE;
  }
  return FALSE;
}

void fk_call_free (FkCall *call)
{
  for (guint i = 0; i < call->n_args; i++)
    fk_arg_clear (&call->args[i]);
  if (call->data)
    call->op->unload (call->data);
  g_free (call->args);
  g_free (call);
}

static FkArg *find_named (FkCall *call, const char *key, GError **error)
{
  g_autofree const char **names = g_new0 (const char *, call->n_args + 1);

  for (guint i = 0; i < call->n_args; i++) {
    names[i] = call->args[i].param->name;
    if (!g_str_equal (names[i], key))
      continue;
    if (call->args[i].is_given)
      return fk_refuse (error, "\"%s\" is given twice; remove one", key);
    return &call->args[i];
  }
  g_autofree char *remedy = fk_suggest (key, names);
  return fk_refuse (error, "unknown argument \"%s\"; %s", key, remedy);
}

static gboolean is_wordy (const FkParam *param)
{
  return param->kind == FK_PARAM_CHOICE || param->kind == FK_PARAM_TYPE;
}

/* Where no parameter suits, the one that was most likely meant gets to say what it wants. */
static FkArg *find_positional (FkCall *call, const FkSyntaxArg *syntax, FkArg *last, GError **error)
{
  gboolean is_word = g_ascii_isalpha (syntax->text[0]);
  FkArg *likely = NULL;

  if (last && (last->param->flags & FK_PARAM_REST) && fk_param_suits (last->param, syntax))
    return last;
  for (FkArg *arg = call->args; arg < call->args + call->n_args; arg++) {
    if (arg->is_given || (arg->param->flags & FK_PARAM_NAMED))
      continue;
    if (fk_param_suits (arg->param, syntax))
      return arg;
    if (!likely ||
        (is_word && is_wordy (arg->param) && !is_wordy (likely->param) &&
            !(likely->param->flags & FK_PARAM_REQUIRED)))
      likely = arg;
  }
  if (likely)
    return likely;

  g_autoptr (GString) names = g_string_new (NULL);
  for (guint i = 0; i < call->n_args; i++)
    g_string_append_printf (names, "%s%s=", i ? ", " : "", call->args[i].param->name);
  return fk_refuse (error, "%s is one argument too many; remove it, or name it: the op takes %s",
      syntax->text, names->str);
}

static gboolean read_given (FkCall *call, const FkSyntaxOp *syntax, GError **error)
{
  if (syntax->n_args > 0 && call->n_args == 0)
    return fk_fail (error, FK_ERROR_ARGUMENT, "it takes no arguments; write only its name");

  /* Named ones go first, so that no positional one takes their place. */
  for (guint round = 0; round < 2; round++) {
    FkArg *arg = NULL;
    for (const FkSyntaxArg *given = syntax->args; given < syntax->args + syntax->n_args; given++) {
      if ((given->key == NULL) != round)
        continue;
      arg = given->key ? find_named (call, given->key, error)
                       : find_positional (call, given, arg, error);
      if (!arg || !fk_arg_read (arg, given, error))
        return FALSE;
      arg->is_given = TRUE;
      arg->is_positional = given->key == NULL;
    }
  }
  return TRUE;
}

static gboolean complete (FkArg *arg, const char *folder, GError **error)
{
  const FkParam *param = arg->param;

  if (!arg->is_given && (param->flags & FK_PARAM_REQUIRED)) {
    g_autofree char *form = fk_param_describe (param);
    return fk_fail (error, FK_ERROR_ARGUMENT, "\"%s\" is missing; give %s", param->name, form);
  }
  if (!arg->is_given && param->fallback) {
    const FkSyntaxArg fallback = { .text = (char *) param->fallback };
    if (!fk_arg_read (arg, &fallback, error))
      return FALSE;
  }
  if (arg->path && folder && !g_path_is_absolute (arg->path)) {
    g_autofree char *relative = arg->path;
    arg->path = g_build_filename (folder, relative, NULL);
  }
  return fk_arg_finish (arg, error);
}

FkCall *fk_call_new (const FkOp *op, const FkSyntaxOp *syntax, const char *folder, GError **error)
{
  g_autoptr (FkCall) call = g_new0 (FkCall, 1);

  call->op = op;
  while (op->params && op->params[call->n_args].name)
    call->n_args++;
  /* C allows no arithmetic on NULL, so even an op without parameters gets an array. */
  call->args = g_new0 (FkArg, MAX (call->n_args, 1));
  for (guint i = 0; i < call->n_args; i++)
    call->args[i].param = &op->params[i];

  if (syntax && syntax->n_args > 0 && !read_given (call, syntax, error))
    return NULL;
  for (guint i = 0; i < call->n_args; i++)
    if (!complete (&call->args[i], folder, error))
      return NULL;
  return g_steal_pointer (&call);
}
