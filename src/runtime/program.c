/* Programs: the kernels of one chain, found by their shapes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/program.h>
#include <string.h>

#include "runtime/kernel-private.h"

/* The program holds so many kernels besides those that others hold. */
#define MOST_IDLE_KERNELS 64

typedef struct {
  GList link; /* In the program's queue. */
  FkKernel *kernel;
  guint n_shapes;
  FkShape *shapes; /* The inputs, and then the constraints. */
} Entry;

struct FkProgram {
  FkChain *chain;
  FkDevice *device;
  GHashTable *entries;
  GQueue by_use; /* The entry that was asked for last comes last. */
};

const char *fk_tier_get_name (FkTier tier)
{
  static const char *const names[] = { "interpreted", "general", "specialised" };

  g_return_val_if_fail (tier < G_N_ELEMENTS (names), NULL);
  return names[tier];
}

static guint hash_entry (gconstpointer data)
{
  const Entry *entry = data;
  guint hash = 0;

  for (const FkShape *shape = entry->shapes; shape < entry->shapes + entry->n_shapes; shape++) {
    const guint numbers[] = { shape->width, shape->height, shape->window.x, shape->window.y,
      shape->window.width, shape->window.height };
    for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
      hash = hash * 40503 + numbers[i];
  }
  return hash;
}

/* The only padding in a shape comes before its format. */
static gboolean are_same_shapes (const FkShape *a, const FkShape *b)
{
  return a->layout == b->layout && a->width == b->width && a->height == b->height &&
      memcmp (&a->format, &b->format, sizeof *a - offsetof (FkShape, format)) == 0;
}

static gboolean are_same_entries (gconstpointer first, gconstpointer second)
{
  const Entry *a = first, *b = second;
  gboolean is_same = a->n_shapes == b->n_shapes;

  for (guint i = 0; is_same && i < a->n_shapes; i++)
    is_same = are_same_shapes (&a->shapes[i], &b->shapes[i]);
  return is_same;
}

static void free_entry (gpointer data)
{
  g_autofree Entry *entry = data;
  fk_kernel_free (entry->kernel);
  g_free (entry->shapes);
}

FkProgram *fk_program_new (FkChain *chain, FkDevice *device)
{
  g_return_val_if_fail (chain && device, NULL);

  FkProgram *program = g_new0 (FkProgram, 1);
  program->chain = fk_chain_ref (chain);
  program->device = fk_device_ref (device);
  program->entries = g_hash_table_new_full (hash_entry, are_same_entries, free_entry, NULL);
  return program;
}

void fk_program_free (FkProgram *program)
{
  if (!program)
    return;

  g_hash_table_unref (program->entries);
  fk_chain_unref (program->chain);
  fk_device_unref (program->device);
  g_free (program);
}

/* Drops the longest unused kernel that nobody holds. One that is held goes to the back. */
static void make_room (FkProgram *program)
{
  for (guint tries = 0; tries < 2 && program->by_use.length >= MOST_IDLE_KERNELS; tries++) {
    Entry *oldest = g_queue_pop_head_link (&program->by_use)->data;
    if (oldest->kernel->n_holders > 1)
      g_queue_push_tail_link (&program->by_use, &oldest->link);
    else
      g_hash_table_remove (program->entries, oldest);
  }
}

FkKernel *fk_program_get_kernel (FkProgram *program, FkTier least, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error)
{
  g_return_val_if_fail (program && inputs, NULL);
  g_return_val_if_fail (n_inputs <= FK_MAX_INPUTS && n_outputs <= FK_MAX_OUTPUTS, NULL);

  FkShape shapes[FK_MAX_INPUTS + FK_MAX_OUTPUTS];
  const Entry wanted = { .n_shapes = n_inputs + n_outputs, .shapes = shapes };
  memcpy (shapes, inputs, n_inputs * sizeof *inputs);
  for (guint i = 0; i < n_outputs; i++)
    shapes[n_inputs + i] = outputs ? outputs[i] : (FkShape){ 0 };

  Entry *entry = g_hash_table_lookup (program->entries, &wanted);
  if (entry) {
    g_queue_unlink (&program->by_use, &entry->link);
  } else {
    FkKernel *kernel = fk_kernel_new (
        program->chain, program->device, inputs, n_inputs, outputs, n_outputs, error);
    if (!kernel)
      return NULL;
    make_room (program);
    entry = g_new (Entry, 1);
    *entry = (Entry){ { entry }, kernel, wanted.n_shapes,
      g_memdup2 (shapes, wanted.n_shapes * sizeof *shapes) };
    g_hash_table_add (program->entries, entry);
  }
  g_queue_push_tail_link (&program->by_use, &entry->link);
  entry->kernel->n_holders++;
  return entry->kernel;
}

gboolean fk_kernels_run (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (count == 0 || (kernels && inputs && outputs), FALSE);

  for (guint i = 0; i < count; i++) {
    if (!fk_kernel_run (kernels[i], inputs, outputs, options, error))
      return FALSE;
    inputs += kernels[i]->applied->n_inputs;
    outputs += kernels[i]->applied->n_outputs;
  }
  return TRUE;
}

gboolean fk_program_run (FkProgram *program, FkTier least, const FkProgramItem *items, guint count,
    const FkParams *params, const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (program && (items || count == 0), FALSE);

  g_autoptr (GPtrArray) kernels = g_ptr_array_new_full (count, (GDestroyNotify) fk_kernel_free);
  g_autofree FkFrame *frames = g_new (FkFrame, 2 * (gsize) count);
  for (guint i = 0; i < count; i++) {
    const FkProgramItem *item = &items[i];
    FkKernel *kernel = fk_program_get_kernel (
        program, least, &item->input_shape, 1, &item->output_shape, 1, error);
    g_ptr_array_add (kernels, kernel);
    if (!kernel || (params && !fk_kernel_set_params (kernel, params, error))) {
      if (count > 1)
        g_prefix_error (error, "item %u: ", i);
      return FALSE;
    }
    frames[i] = item->input;
    frames[count + i] = item->output;
  }
  return fk_kernels_run (
      (FkKernel *const *) kernels->pdata, frames, frames + count, count, options, error);
}
