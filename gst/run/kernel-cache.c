/* Gets kernels from the programs of their chains, and keeps their live values up to date.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/kernel-cache.h"

#include <string.h>

#include "caps/parse.h"
#include "meta/view.h"

void fk_cached_kernel_reset (FkCachedKernel *cached)
{
  fk_kernel_reset (cached->kernel);
  fk_frame_log_clear (&cached->log);
}

static void clear_program (gpointer program)
{
  fk_program_free (*(FkProgram **) program);
}

static void unref_program (FkProgram **program)
{
  g_rc_box_release_full ((gpointer) program, clear_program);
}

static void free_kernel (gpointer data)
{
  g_autofree FkCachedKernel *cached = data;
  fk_kernel_free (cached->kernel);
  g_clear_pointer (&cached->program, unref_program);
  fk_frame_log_clear (&cached->log);
  fk_params_free (cached->params);
  fk_chain_unref (cached->key.given);
  fk_chain_unref (cached->key.compiled);
  fk_shared_device_unref (cached->key.device);
}

FkKernelCache *fk_kernel_cache_new (void)
{
  return g_ptr_array_new_with_free_func (free_kernel);
}

/* Returns: whether the two run the same chains on the same pads. Each setup makes its compiled
 * chain anew, so that one is compared by its parts. */
static gboolean have_same_sources (const FkKernelKey *a, const FkKernelKey *b)
{
  gboolean is_same = a->device == b->device && a->given == b->given && a->n_inputs == b->n_inputs &&
      a->n_missing == b->n_missing;
  for (guint i = 0; is_same && i < a->n_inputs; i++) {
    guint numbers[2] = { 0 };
    const FkChain *first = fk_chain_get_mixed_input (a->compiled, i, &numbers[0]);
    const FkChain *second = fk_chain_get_mixed_input (b->compiled, i, &numbers[1]);
    is_same = numbers[0] == numbers[1] && (first == second || i >= a->n_inputs - a->n_missing);
  }
  return is_same;
}

static gboolean have_same_chain (const FkKernelKey *a, const FkKernelKey *b)
{
  guint n_outputs = fk_chain_count_outputs (a->compiled);
  gboolean is_same = have_same_sources (a, b) && n_outputs == fk_chain_count_outputs (b->compiled);
  for (guint i = 1; is_same && i < n_outputs; i++)
    is_same =
        !strcmp (fk_chain_get_tap_name (a->compiled, i), fk_chain_get_tap_name (b->compiled, i));
  return is_same;
}

static gboolean have_same_shapes (const FkKernelKey *a, const FkKernelKey *b)
{
  gboolean is_same = TRUE;
  for (guint i = 0; is_same && i < a->n_inputs; i++)
    is_same = fk_shape_equal (&a->inputs[i], &b->inputs[i]);
  for (guint i = 0; is_same && i < fk_chain_count_outputs (a->compiled); i++)
    is_same = fk_shape_equal (&a->outputs[i], &b->outputs[i]);
  return is_same;
}

/* Returns: the shape of the picture alone, wherever it lies and whether or not it is interlaced */
static FkShape get_picture_shape (FkShape shape)
{
  FkRect picture = fk_shape_get_picture (&shape);
  shape.width = picture.width;
  shape.height = picture.height;
  shape.window = (FkRect){ 0 };
  shape.interlaced = FALSE;
  return shape;
}

gboolean fk_kernel_cache_continue_history (
    FkKernelCache *cache, FkCachedKernel *cached, gconstpointer from)
{
  guint index;
  if (!cached->key.owner || !g_ptr_array_find (cache, from, &index))
    return FALSE;
  FkCachedKernel *old = cache->pdata[index];
  gboolean is_same =
      cached->key.owner == old->key.owner && have_same_sources (&cached->key, &old->key);
  for (guint i = 0; is_same && i < old->key.n_inputs; i++) {
    FkShape now = get_picture_shape (cached->key.inputs[i]);
    FkShape before = get_picture_shape (old->key.inputs[i]);
    is_same = fk_shape_equal (&now, &before);
  }
  if (!is_same || !fk_kernel_take_history (cached->kernel, old->kernel))
    return FALSE;
  fk_frame_log_clear (&cached->log);
  cached->log = old->log;
  old->log = (FkFrameLog){ 0 };
  return TRUE;
}

/* Gives @cached its kernel. @program, if there is one yet, is that of its chain. */
static gboolean find_kernel (
    FkCachedKernel *cached, FkProgram **program, FkTier least, GError **error)
{
  const FkKernelKey *key = &cached->key;
  FkDevice *device = key->device->device;
  guint n_outputs = fk_chain_count_outputs (key->compiled);
  if (key->device->kernel_file) {
    cached->kernel = fk_kernel_new_from_file (key->device->kernel_file, key->compiled, device,
        key->inputs, key->n_inputs, key->outputs, n_outputs, error);
    return cached->kernel != NULL;
  }

  cached->program = program ? g_rc_box_acquire (program)
                            : g_rc_box_dup (sizeof (FkProgram *),
                                  &(FkProgram *){ fk_program_new (key->compiled, device) });
  if (key->is_listed)
    fk_program_expect_lists (*cached->program, key->has_unlike_pads);
  cached->kernel = fk_program_get_stream_kernel (*cached->program, key->owner, least, key->inputs,
      key->n_inputs, key->outputs, n_outputs, error);
  if (!cached->kernel) {
    unref_program (cached->program);
    return FALSE;
  }
  /* The program may have kept the kernel from an earlier use. */
  fk_kernel_reset (cached->kernel);
  fk_program_warm_up (*cached->program, FALSE);
  return TRUE;
}

/* A file's kernel that was made with open outputs also serves a key that asks for its frames. */
static gboolean is_file_for (const FkCachedKernel *cached, const FkKernelKey *key)
{
  guint n_outputs = fk_chain_count_outputs (key->compiled);
  FkResult results[FK_MAX_OUTPUTS];
  gboolean is_same = cached->key.is_open;
  for (guint i = 0; is_same && i < key->n_inputs; i++)
    is_same = fk_shape_equal (&cached->key.inputs[i], &key->inputs[i]);
  is_same = is_same &&
      fk_chain_query (
          key->compiled, key->inputs, key->n_inputs, key->outputs, results, n_outputs, NULL);
  for (guint i = 0; is_same && i < n_outputs; i++)
    is_same = fk_shape_equal (&results[i].shape, &fk_kernel_get_result (cached->kernel, i)->shape);
  return is_same;
}

FkCachedKernel *fk_kernel_cache_get (
    FkKernelCache *cache, const FkKernelKey *key, FkTier least, GError **error)
{
  FkProgram **program = NULL;
  for (guint i = 0; i < cache->len; i++) {
    FkCachedKernel *other = cache->pdata[i];
    if (!have_same_chain (&other->key, key))
      continue;
    if (other->key.owner == key->owner &&
        (have_same_shapes (&other->key, key) || is_file_for (other, key)))
      return other;
    program = other->program;
  }
  FkCachedKernel cached = { *key };
  if (!find_kernel (&cached, program, least, error))
    return NULL;
  fk_shared_device_ref (key->device);
  fk_chain_ref (key->given);
  fk_chain_ref (key->compiled);
  g_ptr_array_add (cache, g_memdup2 (&cached, sizeof cached));
  return cache->pdata[cache->len - 1];
}

void fk_kernel_cache_sweep (FkKernelCache *cache, FkStreamSync *sync)
{
  for (guint i = cache->len; i-- > 0;) {
    FkCachedKernel *cached = cache->pdata[i];
    if (cached->is_in_use) {
      cached->is_in_use = FALSE;
    } else {
      /* The library itself keeps track of the work of the other tiers. */
      if (fk_kernel_get_tier (cached->kernel) == FK_TIER_SPECIALISED)
        fk_stream_sync_finish (sync);
      g_ptr_array_remove_index (cache, i);
    }
  }
}

/* New values make a kernel fill its tables again, so those that change nothing are kept from it. */
static gboolean changes_values (const FkCachedKernel *cached, const FkParams *params)
{
  for (const char *const *name = fk_chain_get_live_names (cached->key.compiled); *name; name++) {
    double before[4], after[4];
    guint count = fk_params_get (params, *name, after);
    if (!cached->params || fk_params_get (cached->params, *name, before) != count ||
        memcmp (before, after, count * sizeof *after) != 0)
      return TRUE;
  }
  return FALSE;
}

gboolean fk_kernel_cache_set_params (FkKernelCache *cache, const FkParams *params, GError **error)
{
  for (guint i = 0; i < cache->len; i++) {
    FkCachedKernel *cached = cache->pdata[i];
    if (!changes_values (cached, params))
      continue;
    if (!fk_kernel_set_params (cached->kernel, params, error))
      return FALSE;
    fk_params_free (cached->params);
    cached->params = fk_params_copy (params);
  }
  return TRUE;
}
