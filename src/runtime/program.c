/* Programs: the kernels of one chain, found by their shapes, and kept for a while after their use.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "backend/pool.h"
#include "plan/shapes.h"
#include "runtime/program-private.h"
#include "runtime/tiers.h"

/* Kernels that nobody holds are kept up to this number and size. */
#define MOST_IDLE_KERNELS 64
#define MOST_IDLE_BYTES (128 << 20)
/* Interpreted code has much memory of its own, and is soon outdated. */
#define LONGEST_INTERPRETED_IDLE_CALLS 8

/* It takes so many new sizes to repay waking a thread, and further threads would wait for malloc().
 */
#define DRAFTS_PER_THREAD 6
#define MOST_DRAFTING_THREADS 8

typedef struct {
  guint stream, n_shapes;
  FkShape *shapes; /* The inputs, and then the constraints. */
  FkProgram *program;
  FkTieredKernel *tiered;
  guint n_holders;

  /* These count while there is no holder. */
  GList link;
  gboolean is_interpreted; /* Such a kernel is the first in the queue, and the only such one. */
  gsize bytes;
  guint64 idle_since_call;
} Entry;

struct FkProgram {
  FkKernelOwner owner;
  FkChain *chain;
  FkTiers tiers;
  GHashTable *entries;
  GQueue idle; /* The longest unused comes first. */
  gsize idle_bytes;
  gboolean is_freed; /* It lasts only until its last kernel comes back. */
};

static guint hash_entry (gconstpointer data)
{
  const Entry *entry = data;
  guint hash = entry->stream;

  for (const FkShape *shape = entry->shapes; shape < entry->shapes + entry->n_shapes; shape++) {
    const guint numbers[] = { shape->width, shape->height, shape->window.x, shape->window.y,
      shape->window.width, shape->window.height };
    for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
      hash = hash * 40503 + numbers[i];
  }
  return hash;
}

static gboolean are_same_entries (gconstpointer first, gconstpointer second)
{
  const Entry *a = first, *b = second;
  gboolean is_same = a->stream == b->stream && a->n_shapes == b->n_shapes;

  for (guint i = 0; is_same && i < a->n_shapes; i++)
    is_same = fk_shape_is_same (&a->shapes[i], &b->shapes[i]);
  return is_same;
}

static void free_entry (gpointer data)
{
  g_autofree Entry *entry = data;

  fk_tiered_kernel_free (entry->tiered);
  g_free (entry->shapes);
}

static void leave_idle_queue (Entry *entry)
{
  g_queue_unlink (&entry->program->idle, &entry->link);
  entry->program->idle_bytes -= entry->bytes;
}

/* The latest kernel stays however large it is, for a caller that gets it anew for each frame. */
static gboolean is_oldest_unwanted (const FkProgram *program)
{
  const Entry *oldest = program->idle.head->data;

  return program->is_freed || program->idle.length > MOST_IDLE_KERNELS ||
      (program->idle_bytes > MOST_IDLE_BYTES && program->idle.length > 1) ||
      program->tiers.n_calls - oldest->idle_since_call >
      (oldest->is_interpreted ? LONGEST_INTERPRETED_IDLE_CALLS : FK_LONGEST_IDLE_CALLS);
}

static void drop_oldest (FkProgram *program)
{
  Entry *oldest = program->idle.head->data;

  leave_idle_queue (oldest);
  g_hash_table_remove (program->entries, oldest);
}

/* Frees @program too, if that is due. */
static void drop_unwanted (FkProgram *program)
{
  while (program->idle.length > 0 && is_oldest_unwanted (program))
    drop_oldest (program);
  if (!program->is_freed || g_hash_table_size (program->entries) > 0)
    return;

  g_hash_table_unref (program->entries);
  fk_tiers_clear (&program->tiers);
  fk_chain_unref (program->chain);
  g_free (program);
}

static void take_back (FkKernel *kernel)
{
  Entry *entry = kernel->owner_data;
  FkProgram *program = entry->program;
  if (--entry->n_holders > 0)
    return;

  fk_tiered_kernel_note_idle (entry->tiered);
  entry->bytes = fk_tiered_kernel_count_bytes (entry->tiered);
  entry->idle_since_call = program->tiers.n_calls;
  program->idle_bytes += entry->bytes;
  entry->is_interpreted = fk_kernel_get_tier (kernel) == FK_TIER_INTERPRETED;
  if (entry->is_interpreted && program->idle.length > 0 &&
      ((Entry *) program->idle.head->data)->is_interpreted)
    drop_oldest (program);
  (entry->is_interpreted ? g_queue_push_head_link : g_queue_push_tail_link) (
      &program->idle, &entry->link);
  drop_unwanted (program);
}

static void prepare_runs (FkKernel *const *kernels, guint count)
{
  FkProgram *program = ((Entry *) kernels[0]->owner_data)->program;

  fk_tiers_count_call (&program->tiers);
  for (guint i = 0; i < count; i++)
    fk_tiered_kernel_prepare_run (((Entry *) kernels[i]->owner_data)->tiered, count > 1);
  drop_unwanted (program);
}

static gboolean find_code (FkKernel *kernel, GError **error)
{
  return fk_tiered_kernel_find_code (((Entry *) kernel->owner_data)->tiered, error);
}

FkProgram *fk_program_new (FkChain *chain, FkDevice *device)
{
  g_return_val_if_fail (chain && device, NULL);

  FkProgram *program = g_new0 (FkProgram, 1);
  program->owner = (FkKernelOwner){ prepare_runs, find_code, take_back };
  program->chain = fk_chain_ref (chain);
  fk_tiers_init (&program->tiers, device);
  program->entries = g_hash_table_new_full (hash_entry, are_same_entries, free_entry, NULL);
  return program;
}

void fk_program_free (FkProgram *program)
{
  if (!program)
    return;

  program->is_freed = TRUE;
  drop_unwanted (program);
}

void fk_program_stay_general (FkProgram *program)
{
  program->tiers.stays_general = TRUE;
}

void fk_program_expect_lists (FkProgram *program, gboolean have_several_sizes)
{
  g_return_if_fail (program);
  program->tiers.expects_lists = program->tiers.device->gpu != NULL;
  program->tiers.expects_several_sizes = program->tiers.expects_lists && have_several_sizes;
}

void fk_program_warm_up (FkProgram *program, gboolean waits)
{
  g_return_if_fail (program);
  fk_tiers_warm_up (&program->tiers);
  /* A failure comes again, to whoever needs the interpreter. */
  if (waits && program->tiers.warm_up)
    fk_build_wait (program->tiers.warm_up, NULL);
}

static Entry *add_entry (FkProgram *program, const Entry *key, FkTieredKernel *tiered)
{
  Entry *entry = g_new (Entry, 1);
  FkKernel *kernel = fk_tiered_kernel_get (tiered);

  *entry = (Entry){ key->stream, key->n_shapes,
    g_memdup2 (key->shapes, key->n_shapes * sizeof (FkShape)), program, tiered, .link = { entry } };
  kernel->owner = &program->owner;
  kernel->owner_data = entry;
  g_hash_table_add (program->entries, entry);
  return entry;
}

/* The arguments of one call for a kernel. */
typedef struct {
  guint stream;
  const FkShape *inputs, *outputs;
  guint n_inputs, n_outputs;
  FkKernelDraft draft; /* It is empty unless it was made ahead. */
} Request;

/* Returns: the key of @request, which points to @shapes */
static Entry make_key (const Request *request, FkShape shapes[FK_MAX_INPUTS + FK_MAX_OUTPUTS])
{
  memcpy (shapes, request->inputs, request->n_inputs * sizeof *shapes);
  for (guint i = 0; i < request->n_outputs; i++)
    shapes[request->n_inputs + i] = request->outputs ? request->outputs[i] : (FkShape){ 0 };
  return (Entry){ request->stream, request->n_inputs + request->n_outputs, shapes };
}

static gboolean make_draft (const FkProgram *program, Request *request, GError **error)
{
  return request->draft.applied ||
      fk_kernel_draft_init (&request->draft, &program->tiers, program->chain, request->inputs,
          request->n_inputs, request->outputs, request->n_outputs, error);
}

static FkKernel *answer (FkProgram *program, Request *request, FkTier least, GError **error)
{
  FkShape shapes[FK_MAX_INPUTS + FK_MAX_OUTPUTS];
  const Entry key = make_key (request, shapes);
  Entry *entry = g_hash_table_lookup (program->entries, &key);

  if (entry) {
    if (!fk_tiered_kernel_raise (entry->tiered, least, error))
      return NULL;
    if (entry->n_holders == 0)
      leave_idle_queue (entry);
  } else {
    FkTieredKernel *tiered = make_draft (program, request, error)
        ? fk_tiered_kernel_new (&program->tiers, &request->draft, least, error)
        : NULL;
    if (!tiered)
      return NULL;
    entry = add_entry (program, &key, tiered);
  }
  entry->n_holders++;
  return fk_tiered_kernel_get (entry->tiered);
}

FkKernel *fk_program_get_stream_kernel (FkProgram *program, guint stream, FkTier least,
    const FkShape *inputs, guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error)
{
  g_return_val_if_fail (program && least <= FK_TIER_SPECIALISED && inputs, NULL);
  g_return_val_if_fail (n_inputs <= FK_MAX_INPUTS && n_outputs <= FK_MAX_OUTPUTS, NULL);

  Request request = { stream, inputs, outputs, n_inputs, n_outputs };
  FkKernel *kernel = answer (program, &request, least, error);
  fk_kernel_draft_clear (&request.draft);
  return kernel;
}

typedef struct {
  const FkProgram *program;
  Request **requests;
} Drafting;

/* One that fails is made again when it is answered, and then tells why. */
static void draft_part (gpointer data, guint part, guint n_parts, guint seat)
{
  const Drafting *drafting = data;
  make_draft (drafting->program, drafting->requests[part], NULL);
}

static void draft_ahead (const FkProgram *program, Request *requests, guint count)
{
  g_autofree Request **unknown = g_new (Request *, count);
  guint n_unknown = 0;

  for (guint i = 0; i < count; i++) {
    FkShape shapes[FK_MAX_INPUTS + FK_MAX_OUTPUTS];
    const Entry key = make_key (&requests[i], shapes);
    gboolean repeats = i > 0 && fk_shape_is_same (requests[i].inputs, requests[i - 1].inputs);
    if (!repeats && !g_hash_table_contains (program->entries, &key))
      unknown[n_unknown++] = &requests[i];
  }

  guint useful = MIN (n_unknown / DRAFTS_PER_THREAD, MOST_DRAFTING_THREADS);
  guint n_threads = MIN (useful, program->tiers.device->n_threads);
  if (n_threads > 1)
    fk_pool_run (draft_part, &(Drafting){ program, unknown }, n_unknown, n_threads);
}

static gboolean differ_in_size (const Request *requests, guint count)
{
  const FkShape *first = requests->inputs;

  for (guint i = 1; i < count; i++)
    if (requests[i].inputs->width != first->width || requests[i].inputs->height != first->height)
      return TRUE;
  return FALSE;
}

guint fk_program_get_kernels (FkProgram *program, FkTier least, const FkShape *inputs,
    const FkShape *outputs, guint count, FkKernel **kernels, GError **error)
{
  g_return_val_if_fail (program && least <= FK_TIER_SPECIALISED, 0);
  g_return_val_if_fail (count == 0 || (inputs && kernels), 0);

  guint n_inputs = MAX (program->chain->n_mixed, 1), n_outputs = program->chain->n_outputs;
  g_autofree Request *requests = g_new (Request, count);
  for (gsize i = 0; i < count; i++) {
    requests[i] = (Request){ 0, &inputs[i * n_inputs], outputs ? &outputs[i * n_outputs] : NULL,
      n_inputs, n_outputs };
  }
  if (count > 1)
    fk_program_expect_lists (program, differ_in_size (requests, count));
  if (count >= 2 * DRAFTS_PER_THREAD)
    draft_ahead (program, requests, count);

  guint n_given = 0;
  while (n_given < count && (kernels[n_given] = answer (program, &requests[n_given], least, error)))
    n_given++;
  for (guint i = 0; i < count; i++)
    fk_kernel_draft_clear (&requests[i].draft);
  return n_given;
}

FkKernel *fk_program_get_kernel (FkProgram *program, FkTier least, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error)
{
  return fk_program_get_stream_kernel (
      program, 0, least, inputs, n_inputs, outputs, n_outputs, error);
}

gboolean fk_program_run (FkProgram *program, FkTier least, const FkProgramItem *items, guint count,
    const FkParams *params, const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (program && (items || count == 0), FALSE);
  g_return_val_if_fail (program->chain->n_mixed <= 1 && program->chain->n_outputs == 1, FALSE);

  g_autoptr (GPtrArray) kernels = g_ptr_array_new_full (count, (GDestroyNotify) fk_kernel_free);
  g_autofree FkShape *shapes = g_new (FkShape, 2 * (gsize) count);
  g_autofree FkFrame *frames = g_new (FkFrame, 2 * (gsize) count);
  for (guint i = 0; i < count; i++) {
    shapes[i] = items[i].input_shape;
    shapes[count + i] = items[i].output_shape;
    frames[i] = items[i].input;
    frames[count + i] = items[i].output;
  }
  g_ptr_array_set_size (kernels, (gint) count);

  guint n_ready = fk_program_get_kernels (
      program, least, shapes, shapes + count, count, (FkKernel **) kernels->pdata, error);
  for (guint i = 0; params && n_ready == count && i < count; i++)
    n_ready = fk_kernel_set_params (kernels->pdata[i], params, error) ? count : i;
  if (n_ready < count) {
    if (count > 1)
      g_prefix_error (error, "item %u: ", n_ready);
    return FALSE;
  }
  return fk_kernels_run (
      (FkKernel *const *) kernels->pdata, frames, frames + count, count, options, error);
}
