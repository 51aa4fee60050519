/* Binds a chain's syntax to the op table.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/chain.h"

#include <stdlib.h>
#include <string.h>

#include "file/file.h"
#include "ops/live.h"
#include "ops/table.h"

static gboolean is_op (const FkOp *op, const char *name)
{
  return g_str_equal (op->description.name, name);
}

static const FkOp *find_op (const FkSyntaxOp *syntax, GError **error)
{
  const FkOp *op = fk_op_table_find (syntax->name);
  if (op)
    return op;

  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  for (guint i = 0; fk_op_get (i); i++)
    g_ptr_array_add (names, (gpointer) fk_op_get (i)->name);
  g_ptr_array_add (names, NULL);
  g_autofree char *place = fk_position_describe (syntax->position);
  g_autofree char *remedy = fk_suggest (syntax->name, (const char *const *) names->pdata);
  return fk_refuse (error, "unknown op \"%s\" at %s; %s", syntax->name, place, remedy);
}

/* A `check` sets is_identity if its own op is one. */
static gboolean check_call (FkChain *chain, FkCall *call, GError **error)
{
  gboolean was_identity = chain->traits.is_identity;

  chain->traits.is_identity = FALSE;
  if (call->op->check && !call->op->check (call, &chain->traits, error))
    return FALSE;
  chain->traits.is_identity &= was_identity;

  GError *failure = NULL;
  if (call->op->load)
    call->data = call->op->load (call, &failure);
  if (failure)
    g_propagate_error (error, failure);
  return failure == NULL;
}

static gboolean check_order (const FkChain *chain, const FkOp *op, gboolean is_last, GError **error)
{
  if (is_op (op, "read") && chain->calls->len > 0)
    fk_refuse (
        error, "it can only be the first op; move it there, or use \"cvt\" to change the type");
  else if (is_op (op, "write") && !is_last)
    fk_refuse (error, "it can only be the last op; move it there");
  else
    return TRUE;
  return FALSE;
}

/* @syntax is NULL, and @number zero, for an op that the text leaves out. */
static gboolean append_call (FkChain *chain, const FkOp *op, const FkSyntaxOp *syntax, guint number,
    gboolean is_last, GError **error)
{
  FkCall place = { .op = op, .number = number };
  if (syntax)
    place.position = syntax->position;

  FkCall *call = check_order (chain, op, is_last, error)
      ? fk_call_new (op, syntax, chain->folder, error)
      : NULL;
  if (call) {
    call->number = place.number;
    call->position = place.position;
    call->previous = chain->calls->len > 0 ? chain->calls->pdata[chain->calls->len - 1] : NULL;
    g_ptr_array_add (chain->calls, call);
  }
  if (call && check_call (chain, call, error))
    return TRUE;

  g_autofree char *prefix = fk_call_describe (&place);
  g_prefix_error (error, "%s: ", prefix);
  return FALSE;
}

static gboolean imply (FkChain *chain, const char *name, GError **error)
{
  return append_call (chain, fk_op_table_find (name), NULL, 0, TRUE, error);
}

static int compare_names (const void *x, const void *y)
{
  return strcmp (*(const char *const *) x, *(const char *const *) y);
}

static void list_live_names (FkChain *chain)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);
  guint count;

  for (guint i = 0; i < chain->calls->len; i++) {
    const FkCall *call = chain->calls->pdata[i];
    for (const FkArg *arg = call->args; arg && arg < call->args + call->n_args; arg++)
      for (guint k = 0; arg->nodes && k < arg->nodes->len; k++)
        fk_node_find_lives (arg->nodes->pdata[k], names);
  }
  chain->live_names = (const char **) g_hash_table_get_keys_as_array (names, &count);
  qsort (chain->live_names, count, sizeof *chain->live_names, compare_names);
}

static FkChain *bind (const char *text, gssize length, const char *folder, GError **error)
{
  g_autoptr (FkSyntax) syntax = fk_syntax_parse (text, length, error);
  if (!syntax)
    return NULL;

  g_autoptr (FkChain) chain = g_atomic_rc_box_new0 (FkChain);
  guint count = syntax->n_ops;
  chain->calls = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_call_free);
  chain->traits.is_identity = TRUE;
  chain->folder = g_strdup (folder);

  if ((count == 0 || !g_str_equal (syntax->ops[0].name, "read")) && !imply (chain, "read", error))
    return NULL;
  for (guint i = 0; i < count; i++) {
    const FkOp *op = find_op (&syntax->ops[i], error);
    if (!op || !append_call (chain, op, &syntax->ops[i], i + 1, i + 1 == count, error))
      return NULL;
  }
  if ((count == 0 || !g_str_equal (syntax->ops[count - 1].name, "write")) &&
      !imply (chain, "write", error))
    return NULL;
  list_live_names (chain);
  return g_steal_pointer (&chain);
}

FkChain *fk_chain_new (const char *text, GError **error)
{
  return bind (text ? text : "", -1, NULL, error);
}

FkChain *fk_chain_new_from_file (const char *path, GError **error)
{
  g_return_val_if_fail (path != NULL, NULL);

  /* One byte past the limit is enough for the parser to refuse a file that has no end. */
  g_autoptr (GBytes) content = fk_file_read (path, FK_MAX_CHAIN_BYTES + 1, error);
  if (!content)
    return NULL;

  gsize length;
  const char *text = g_bytes_get_data (content, &length);
  g_autofree char *folder = g_path_get_dirname (path);
  FkChain *chain = bind (text ? text : "", (gssize) length, folder, error);
  if (!chain)
    g_prefix_error (error, "%s: ", path);
  return chain;
}

FkChain *fk_chain_ref (FkChain *chain)
{
  return g_atomic_rc_box_acquire (chain);
}

static void clear_chain (gpointer data)
{
  FkChain *chain = data;
  g_ptr_array_unref (chain->calls);
  g_free (chain->live_names);
  g_free (chain->folder);
}

void fk_chain_unref (FkChain *chain)
{
  g_atomic_rc_box_release_full (chain, clear_chain);
}

FkLayout fk_chain_get_input_layout (const FkChain *chain, guint input)
{
  g_return_val_if_fail (input == 0, FK_LAYOUT_VIDEO);

  const FkArg *layout = fk_call_get (chain->calls->pdata[0], "layout");
  return layout->is_given ? FK_LAYOUT_CHW + (FkLayout) layout->integer : FK_LAYOUT_VIDEO;
}

const FkTraits *fk_chain_get_traits (const FkChain *chain, guint output)
{
  g_return_val_if_fail (output == 0, NULL);
  return &chain->traits;
}

const char *const *fk_chain_get_live_names (const FkChain *chain)
{
  return chain->live_names;
}

gboolean fk_chain_check_params (const FkChain *chain, const FkParams *params, GError **error)
{
  for (const char **name = chain->live_names; *name; name++)
    if (!fk_params_require (params, *name, error))
      return FALSE;
  return TRUE;
}
