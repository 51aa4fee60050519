/* The graph of stages, and the sampling that pulls IR out of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/stage.h"

#include <string.h>

#include "plan/costs.h"
#include "stage/scratch.h"

/* Each new size makes a graph and frees another, which a call of malloc() for each block would slow
 * down. AddressSanitizer needs those calls. */
#ifdef __SANITIZE_ADDRESS__
#define CHUNK_BYTES 0
#else
#define CHUNK_BYTES (16 << 10)
#endif
#define USUAL_BLOCKS 32

typedef struct FkGraphChunk {
  struct FkGraphChunk *older;
  gsize used_bytes, bytes;
  _Alignas(FK_WIDEST_ACCESS) guint8 data[];
} Chunk;

static void clear_feed (gpointer feed)
{
  g_byte_array_unref (((FkFeed *) feed)->content);
}

FkGraph *fk_graph_new (const FkSchedule *schedule)
{
  static const FkTargetCosts costs[] = {
    [FK_TARGET_CPU] = FK_CPU_COSTS, [FK_TARGET_GPU] = FK_GPU_COSTS
  };
  FkGraph *graph = g_new0 (FkGraph, 1);

  graph->schedule = *schedule;
  graph->costs = &costs[schedule->target];
  graph->stages = g_ptr_array_sized_new (USUAL_BLOCKS);
  graph->blocks = g_new (struct FkGraphBlock, USUAL_BLOCKS);
  graph->bytes = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  graph->feeds = g_ptr_array_new_with_free_func (clear_feed);
  return graph;
}

void fk_graph_free (FkGraph *graph)
{
  g_ptr_array_unref (graph->stages);
  g_ptr_array_unref (graph->feeds);
  for (Chunk *chunk; (chunk = graph->chunks); g_free (chunk))
    graph->chunks = chunk->older;
  g_free (graph->blocks);
  g_ptr_array_unref (graph->bytes);
  g_free (graph);
}

gpointer fk_graph_alloc (FkGraph *graph, gsize bytes)
{
  Chunk *chunk = graph->chunks;

  if (!chunk || chunk->used_bytes + bytes > chunk->bytes) {
    gsize room = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    chunk = g_malloc (sizeof *chunk + room);
    *chunk = (Chunk){ graph->chunks, 0, room };
    graph->chunks = chunk;
  }
  guint8 *block = chunk->data + chunk->used_bytes;
  chunk->used_bytes += (bytes + FK_WIDEST_ACCESS - 1) & -FK_WIDEST_ACCESS;

  guint count = graph->n_blocks++;
  if (count >= USUAL_BLOCKS && (count & (count - 1)) == 0)
    graph->blocks = g_renew (struct FkGraphBlock, graph->blocks, 2 * (gsize) count);
  graph->blocks[count] = (struct FkGraphBlock){ block, bytes };
  return memset (block, 0, bytes);
}

GBytes *fk_graph_keep_bytes (FkGraph *graph, GBytes *bytes)
{
  g_ptr_array_add (graph->bytes, bytes);
  return bytes;
}

gpointer fk_stage_new_root (FkGraph *graph, gsize bytes, FkSampleFunc *sample)
{
  FkStage *stage = fk_graph_alloc (graph, bytes);
  stage->graph = graph;
  stage->sample = sample;
  stage->origin = graph->origin;
  stage->work = (FkWork){
    .cost = 10, .reads = 1, .is_linear = TRUE, .period = { 1, 1 }, .pixel_bytes = 4, .slots = 1
  };
  g_ptr_array_add (graph->stages, stage);
  return stage;
}

gpointer fk_stage_new (FkStage *source, gsize bytes, FkSampleFunc *sample, guint cost)
{
  if (source->work.cost + cost > FK_PASS_BUDGET || source->work.live_values > FK_MOST_LIVE_VALUES ||
      source->work.slots > FK_MAX_READ_SLOTS)
    source = fk_stage_keep (source);

  FkStage *stage = fk_stage_new_root (source->graph, bytes, sample);
  stage->source = source;
  stage->picture = source->picture;
  stage->work = source->work;
  stage->work.cost += cost;
  return stage;
}

/* The new stages do the work of this one's op, whichever op asks for them. */
FkStage *fk_stage_ask_to_convert (FkStage *stage, const FkGrid *grid)
{
  FkSourceOp asker = stage->graph->origin;

  stage->graph->origin = stage->origin;
  FkStage *converted = stage->convert ? stage->convert (stage, grid) : NULL;
  stage->graph->origin = asker;
  /* They are built from this one's source, which lacks what the op has recorded since. */
  if (converted)
    converted->picture.mapping = stage->picture.mapping;
  return converted;
}

typedef struct {
  struct {
    gconstpointer owner; /* A stage, or the data of a live scalar. */
    FkGroup group;
    FkPoint point;
  } key;
  FkPixel pixel;
} Sample;

static guint hash_sample (gconstpointer data)
{
  const Sample *sample = data;
  guint hash = g_direct_hash (sample->key.owner) + sample->key.group;
  for (guint axis = 0; axis < FK_N_AXES; axis++)
    hash = hash * 1021 + sample->key.point.at[axis];
  return hash;
}

static gboolean equal_samples (gconstpointer left, gconstpointer right)
{
  const Sample *x = left, *y = right;
  return x->key.owner == y->key.owner && x->key.group == y->key.group &&
      memcmp (&x->key.point, &y->key.point, sizeof x->key.point) == 0;
}

GHashTable *fk_lowering_new_samples (void)
{
  return g_hash_table_new_full (hash_sample, equal_samples, g_free, NULL);
}

FkPixel fk_stage_sample (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Sample sample = { .key = { stage, group, point } };
  const Sample *known = g_hash_table_lookup (lowering->samples, &sample);
  if (known)
    return known->pixel;

  FkSourceOp reader = fk_builder_set_origin (lowering->b, stage->origin);
  FkPixel pixel = stage->sample (lowering, stage, group, point);
  fk_builder_set_origin (lowering->b, reader);
  fk_lowering_remember (lowering, stage, group, point, pixel);
  return pixel;
}

void fk_lowering_remember (
    FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point, FkPixel pixel)
{
  const Sample sample = { { stage, group, point }, pixel };
  g_hash_table_add (lowering->samples, g_memdup2 (&sample, sizeof sample));
}

void fk_stage_ask_for_cell (FkStage *stage, guint width, guint height)
{
  stage->work.cell[FK_AXIS_X] = MAX (stage->work.cell[FK_AXIS_X], width);
  stage->work.cell[FK_AXIS_Y] = MAX (stage->work.cell[FK_AXIS_Y], height);
}

guint fk_lowering_get_slot (FkLowering *lowering, guint buffer, guint plane)
{
  FkPass *pass = lowering->pass;

  for (guint i = 0; i < pass->n_slots; i++)
    if (pass->slots[i].buffer == buffer && pass->slots[i].plane == plane)
      return i;
  g_assert (pass->n_slots < FK_MAX_SLOTS);
  pass->slots[pass->n_slots] = (FkSlot){ buffer, plane };
  return pass->n_slots++;
}

FkLowering fk_lowering_begin_table (const FkLowering *lowering, guint width)
{
  FkLowering inner = *lowering;
  inner.b = fk_table_begin (width, 1);
  inner.samples = NULL;
  return inner;
}

/* A live one may be a long expression, which every sample of a cell asks for. */
FkValue fk_scalar_lower (FkLowering *lowering, const FkScalar *scalar)
{
  if (!scalar->lower)
    return fk_ir_float (lowering->b, scalar->value);
  if (!lowering->samples)
    return scalar->lower (lowering, scalar);

  Sample sample = { .key = { scalar->data } };
  const Sample *known = g_hash_table_lookup (lowering->samples, &sample);
  if (known)
    return known->pixel.v[0];
  sample.pixel.v[0] = scalar->lower (lowering, scalar);
  g_hash_table_add (lowering->samples, g_memdup2 (&sample, sizeof sample));
  return sample.pixel.v[0];
}

/* A run of maps can be thousands long, so it is walked and not recursed over. */
static FkPixel sample_map (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  g_autoptr (GPtrArray) run = g_ptr_array_new ();
  for (; stage->sample == sample_map; stage = stage->source)
    g_ptr_array_add (run, stage);

  FkPixel pixel = fk_stage_sample (lowering, stage, group, point);
  for (guint i = run->len; group == FK_GROUP_MAIN && i-- > 0;) {
    const FkMap *map = run->pdata[i];
    fk_builder_set_origin (lowering->b, map->stage.origin);
    map->func (lowering, map, &pixel, point);
  }
  return pixel;
}

FkStage *fk_stage_map (FkStage *source, FkMapFunc *func, gconstpointer data, guint cost)
{
  FkMap *map = fk_stage_new (source, sizeof *map, sample_map, cost);
  map->func = func;
  map->data = data;
  map->stage.ignores_siting = TRUE;
  map->stage.picture.yuv.is_resampled = FALSE;
  return &map->stage;
}
