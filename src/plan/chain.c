/* Chains: made from text, from a file or from other chains.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/chain.h"

#include <stdlib.h>
#include <string.h>

#include "chain/message.h"
#include "file/file.h"
#include "ops/live.h"
#include "ops/mix.h"

static int compare_names (const void *x, const void *y)
{
  return strcmp (*(const char *const *) x, *(const char *const *) y);
}

static void find_live_names (const FkChain *chain, GHashTable *names)
{
  for (guint i = 0; i < chain->n_mixed; i++)
    find_live_names (chain->inputs[i], names);
  for (guint o = 0; o < chain->n_outputs; o++) {
    for (guint i = 0; i < chain->outputs[o]->calls->len; i++) {
      const FkCall *call = fk_branch_get_call (chain->outputs[o], i);
      for (const FkArg *arg = call->args; arg && arg < call->args + call->n_args; arg++)
        for (guint k = 0; arg->nodes && k < arg->nodes->len; k++)
          fk_node_find_lives (arg->nodes->pdata[k], names);
    }
  }
}

/* Returns: a chain like @model, with references of its own */
static FkChain *complete (FkChain *model)
{
  FkChain *chain = g_atomic_rc_box_dup (sizeof *model, model);
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);
  guint count;

  g_ptr_array_ref (chain->branches);
  for (guint i = 0; i < chain->n_mixed; i++)
    fk_chain_ref (chain->inputs[i]);
  find_live_names (chain, names);
  chain->live_names = (const char **) g_hash_table_get_keys_as_array (names, &count);
  qsort (chain->live_names, count, sizeof *chain->live_names, compare_names);
  return chain;
}

static FkChain *parse (const char *text, gssize length, const char *folder,
    const FkChain *const *lenders, GError **error)
{
  g_autoptr (GPtrArray) branches = fk_bind (text, length, folder, lenders, error);
  if (!branches) {
    fk_error_escape (error);
    return NULL;
  }

  FkChain model = { .branches = branches, .n_outputs = branches->len };
  for (guint i = 0; i < branches->len; i++)
    model.outputs[i] = branches->pdata[i];
  return complete (&model);
}

FkChain *fk_chain_new (const char *text, GError **error)
{
  return parse (text, -1, NULL, NULL, error);
}

FkChain *fk_chain_new_borrowing (const char *text, const FkChain *const *lenders, GError **error)
{
  return parse (text, -1, NULL, lenders, error);
}

static gboolean has_written_ops (const FkChain *chain)
{
  const FkBranch *branch = chain->outputs[0];
  return fk_branch_get_call (branch, 0)->number > 0 || fk_branch_get_call (branch, 1)->number > 0;
}

FkChain *fk_chain_new_from_file (const char *path, GError **error)
{
  g_return_val_if_fail (path != NULL, NULL);

  g_autoptr (FkFile) file = fk_file_open (path, error);
  g_autoptr (GString) text = g_string_new (NULL);
  if (!file)
    return NULL;

  /* Even as UTF-16, this is enough for the parser to refuse a file that has no end. */
  fk_file_read_text (file, 2 * FK_MAX_CHAIN_BYTES + 16, text);
  if (file->failure) {
    fk_file_fail (file, error, FK_ERROR_FILE, "it cannot be read");
    return NULL;
  }
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (FkChain) chain = parse (text->str, (gssize) text->len, folder, NULL, error);
  if (!chain) {
    g_prefix_error (error, "%s: ", path);
    fk_error_escape (error);
    return NULL;
  }
  /* A file that a failed save has emptied would let every frame through unchanged. */
  if (!has_written_ops (chain)) {
    fk_file_fail (file, error, FK_ERROR_FILE,
        "it is empty, or has only comments; write a chain in it, or \"read\" for one that changes "
        "nothing");
    return NULL;
  }
  return g_steal_pointer (&chain);
}

static gboolean check_mixed_input (
    const FkChain *chain, const char *prefix, guint number, GError **error)
{
  const FkBranch *branch = chain->outputs[0];
  const FkCall *write = fk_branch_get_call (branch, branch->calls->len - 1);

  if (!fk_call_has_arguments (write) && chain->branches->len == 1 && chain->n_mixed == 0 &&
      !branch->traits.uses_regions && !branch->traits.burns_overlays &&
      branch->traits.batching == FK_BATCHING_NONE)
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "the chain of %s%u writes, taps, takes regions or overlays, or makes a batch; move that to "
      "the chain of the mix",
      prefix, number);
}

gboolean fk_chain_can_mix (const FkChain *chain)
{
  g_return_val_if_fail (chain, FALSE);
  return fk_branch_get_call (chain->outputs[0], 0)->number == 0 &&
      fk_call_is (fk_branch_get_call (chain->outputs[0], 1), "expr");
}

FkChain *fk_chain_new_mix (FkChain *chain, FkChain *const *inputs, const guint *numbers,
    guint n_inputs, const char *prefix, GError **error)
{
  g_return_val_if_fail (chain && inputs && numbers && n_inputs > 0 && chain->n_mixed == 0, NULL);

  const FkCall *first = fk_branch_get_call (chain->outputs[0], 1);
  prefix = g_intern_string (prefix ? prefix : "in");
  if (n_inputs > FK_MAX_INPUTS) {
    return fk_fail_null (error, FK_ERROR_LIMIT,
        "%u inputs are past the limit of %d for a mix; mix them in two steps", n_inputs,
        FK_MAX_INPUTS);
  }
  if (!fk_chain_can_mix (chain))
    return fk_refuse (
        error, "the chain of a mix must start with \"expr\"; write one such as expr:(in0+in1)/2");
  if (!fk_mix_check_names (first, numbers, n_inputs, prefix, error)) {
    g_autofree char *place = fk_call_describe (first);
    g_prefix_error (error, "%s: ", place);
    return NULL;
  }

  FkChain model = *chain;
  model.input_prefix = prefix;
  for (model.n_mixed = 0; model.n_mixed < n_inputs; model.n_mixed++) {
    if (!check_mixed_input (inputs[model.n_mixed], prefix, numbers[model.n_mixed], error))
      return NULL;
    model.inputs[model.n_mixed] = inputs[model.n_mixed];
    model.input_numbers[model.n_mixed] = numbers[model.n_mixed];
  }
  return complete (&model);
}

FkChain *fk_chain_new_elementwise (FkCall *call, guint n_inputs, FkType type)
{
  g_autofree char *write = g_strconcat ("write:hwc,", fk_type_get_name (type), NULL);
  g_autoptr (GPtrArray) branches = fk_bind (write, -1, NULL, NULL, NULL);
  g_autoptr (FkChain) reader = fk_chain_new (NULL, NULL);
  FkChain model = { branches, { branches->pdata[0] }, 1, .input_prefix = "in", .n_mixed = n_inputs,
    .is_elementwise = TRUE };

  g_ptr_array_insert (model.outputs[0]->calls, 1, call);
  for (guint i = 0; i < n_inputs; i++) {
    model.inputs[i] = reader;
    model.input_numbers[i] = i;
  }
  return complete (&model);
}

FkChain *fk_chain_copy_as_layer (const FkChain *chain)
{
  FkChain model = *chain;

  model.is_layer = TRUE;
  return complete (&model);
}

FkChain *fk_chain_new_over (FkChain *layer, FkCall *over)
{
  g_autoptr (GPtrArray) branches = fk_bind (NULL, -1, NULL, NULL, NULL);
  g_autoptr (FkChain) reader = fk_chain_new (NULL, NULL);
  FkChain model = { branches, { branches->pdata[0] }, 1, { reader, layer }, { 0, 1 }, "in", 2,
    .is_layer = TRUE, .is_over = TRUE };
  FkCall *write = model.outputs[0]->calls->pdata[1];

  over->previous = over->earlier = write->previous;
  write->previous = write->earlier = over;
  g_ptr_array_insert (model.outputs[0]->calls, 1, over);
  return complete (&model);
}

FkChain *fk_chain_get_mixed_input (const FkChain *chain, guint input, guint *number)
{
  if (input >= chain->n_mixed)
    return NULL;
  if (number)
    *number = chain->input_numbers[input];
  return chain->inputs[input];
}

FkChain *fk_chain_keep_taps (FkChain *chain, const char *const *names)
{
  FkChain model = *chain;

  model.n_outputs = 1;
  for (guint i = 1; i < chain->n_outputs; i++)
    if (names && g_strv_contains (names, fk_chain_get_tap_name (chain, i)))
      model.outputs[model.n_outputs++] = chain->outputs[i];
  return complete (&model);
}

FkChain *fk_chain_ref (FkChain *chain)
{
  return g_atomic_rc_box_acquire (chain);
}

static void clear_chain (gpointer data)
{
  FkChain *chain = data;

  for (guint i = 0; i < chain->n_mixed; i++)
    fk_chain_unref (chain->inputs[i]);
  g_ptr_array_unref (chain->branches);
  g_free (chain->live_names);
}

void fk_chain_unref (FkChain *chain)
{
  g_atomic_rc_box_release_full (chain, clear_chain);
}

guint fk_chain_count_outputs (const FkChain *chain)
{
  return chain->n_outputs;
}

const char *fk_chain_get_tap_name (const FkChain *chain, guint output)
{
  g_return_val_if_fail (output < chain->n_outputs, NULL);
  return output > 0 ? fk_call_get (chain->outputs[output]->tap, "name")->text : NULL;
}

FkLayout fk_chain_get_input_layout (const FkChain *chain, guint input)
{
  g_return_val_if_fail (input < MAX (chain->n_mixed, 1), FK_LAYOUT_VIDEO);

  const FkChain *reader = chain->n_mixed ? chain->inputs[input] : chain;
  const FkArg *layout = fk_call_get (fk_branch_get_call (reader->outputs[0], 0), "layout");
  return layout->is_given ? FK_LAYOUT_CHW + (FkLayout) layout->integer : FK_LAYOUT_VIDEO;
}

const FkTraits *fk_chain_get_traits (const FkChain *chain, guint output)
{
  g_return_val_if_fail (output < chain->n_outputs, NULL);
  return &chain->outputs[output]->traits;
}

const char *const *fk_chain_get_live_names (const FkChain *chain)
{
  return chain->live_names;
}

static void add_files (const FkChain *chain, GStrvBuilder *paths)
{
  for (guint i = 0; i < chain->n_mixed; i++)
    add_files (chain->inputs[i], paths);
  for (guint b = 0; b < chain->branches->len; b++) {
    const FkBranch *branch = chain->branches->pdata[b];
    for (guint i = 0; i < branch->calls->len; i++) {
      const FkCall *call = fk_branch_get_call (branch, i);
      for (guint k = 0; k < call->n_args; k++)
        if (call->args[k].path)
          g_strv_builder_add (paths, call->args[k].path);
    }
  }
}

char **fk_chain_list_files (const FkChain *chain)
{
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();
  add_files (chain, paths);
  return g_strv_builder_end (paths);
}

gboolean fk_chain_check_params (const FkChain *chain, const FkParams *params, GError **error)
{
  for (const char **name = chain->live_names; *name; name++)
    if (!fk_params_require (params, *name, error))
      return FALSE;
  return TRUE;
}
