/* Sorts the statistics of expressions into as few reductions as their nesting allows.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/statistics.h"

#include "chain/message.h"
#include "ops/expression.h"
#include "ops/mix.h"
#include "stage/sizes.h"

#define MAX_REDUCTIONS 4

/* A statistic's word is this, and then a letter each for its reduction, its term and its kind. No
 * user can write one. */
#define WORD_MARK '#'
#define WORD_BYTES 5

static const char *const names[FK_N_STATISTICS] = { "mean", "std", "minimum", "maximum", "sum" };

typedef struct {
  const FkStatistics *all;
  guint depth; /* So many reductions must run one after another before this one can. */
  const FkNode *nodes[FK_MAX_TERMS];
  guint channels[FK_MAX_TERMS];
  FkReduction reduction;
  FkWordGrid *results;
} Group;

struct FkStatistics {
  FkGraph *graph;
  Group groups[MAX_REDUCTIONS];
  guint n_groups;
  FkOperandFunc *lower;
  gconstpointer data;
};

static gboolean depends_on_channel (const FkNode *node)
{
  static const char *const words[] = { "v", "prev", "last", NULL };
  guint number;
  char letter;

  if (node->kind == FK_NODE_WORD) {
    return g_strv_contains (words, node->text) ||
        (fk_mix_parse_name (node->text, &number, &letter) && !letter);
  }
  if (node->kind == FK_NODE_LIVE ||
      (node->kind == FK_NODE_CALL && fk_function_reads_pixels (node->text)))
    return TRUE;
  for (guint i = 0; i < node->n_children; i++)
    if (depends_on_channel (node->children[i]))
      return TRUE;
  return FALSE;
}

static gboolean are_equal (const FkNode *x, const FkNode *y)
{
  gboolean is_equal = x->kind == y->kind && x->n_children == y->n_children &&
      x->number == y->number && g_strcmp0 (x->text, y->text) == 0;

  for (guint i = 0; is_equal && i < x->n_children; i++)
    is_equal = are_equal (x->children[i], y->children[i]);
  return is_equal;
}

/* Returns: (nullable): the group that has @node as its term number *@term, unless none has room */
static Group *add_term (
    FkStatistics *self, const FkNode *node, guint channel, guint depth, guint *term)
{
  Group *group = self->groups;

  channel = depends_on_channel (node) ? channel : 0;
  for (; group < self->groups + self->n_groups; group++) {
    for (*term = 0; group->depth == depth && *term < group->reduction.n_terms; (*term)++)
      if (group->channels[*term] == channel && are_equal (group->nodes[*term], node))
        return group;
    if (group->depth == depth && group->reduction.n_terms < FK_MAX_TERMS)
      break;
  }
  if (group == self->groups + MAX_REDUCTIONS)
    return NULL;

  self->n_groups = MAX (self->n_groups, (guint) (group - self->groups) + 1);
  *term = group->reduction.n_terms++;
  group->all = self;
  group->depth = depth;
  group->nodes[*term] = node;
  group->channels[*term] = channel;
  return group;
}

/* Raises @depth to the number of reductions in a row that @node needs.
 * Returns: FALSE past the limit */
static gboolean extract (FkStatistics *self, FkNode *node, guint channel, guint *depth)
{
  FkStatistic statistic = 0;
  guint inner = 0, term;

  for (guint i = 0; i < node->n_children; i++)
    if (!extract (self, node->children[i], channel, &inner))
      return FALSE;
  while (node->kind == FK_NODE_CALL && statistic < FK_N_STATISTICS &&
      !g_str_equal (node->text, names[statistic]))
    statistic++;
  *depth = MAX (*depth, inner);
  if (node->kind != FK_NODE_CALL || statistic == FK_N_STATISTICS)
    return TRUE;

  Group *group = add_term (self, node->children[0], channel, inner, &term);
  if (!group)
    return FALSE;
  /* Operands with w or h in them may be equal at one size, and differ at another. */
  fk_graph_note_choice (self->graph, (group - self->groups) * FK_MAX_TERMS + term);
  group->reduction.wanted[term] |= 1 << statistic;
  *node = (FkNode){ FK_NODE_WORD, .text = fk_graph_alloc (self->graph, WORD_BYTES), .depth = 1 };
  g_snprintf (node->text, WORD_BYTES, "%c%c%c%c", WORD_MARK, 'a' + (int) (group - self->groups),
      'a' + (int) term, 'a' + (int) statistic);
  *depth = MAX (*depth, inner + 1);
  return TRUE;
}

FkStatistics *fk_statistics_extract (
    FkGraph *graph, const FkNode *const *nodes, guint channels, GError **error)
{
  FkStatistics *self = fk_graph_alloc (graph, sizeof *self);

  self->graph = graph;
  for (guint c = 0, depth = 0; c < channels; c++) {
    if (!extract (self, (FkNode *) nodes[c], c, &depth)) {
      return fk_fail_null (error, FK_ERROR_LIMIT,
          "its statistics are past the limit of %d passes over the picture, where each level of "
          "nesting takes one, as do every %d operands, counting each channel; split it into "
          "several ops",
          MAX_REDUCTIONS, FK_MAX_TERMS);
    }
  }
  return self;
}

guint fk_statistics_count_reductions (const FkStatistics *statistics)
{
  return statistics->n_groups;
}

static void lower_terms (FkLowering *lowering, gconstpointer data, FkPoint point, FkValue *terms)
{
  const Group *group = data;

  for (guint i = 0; i < group->reduction.n_terms; i++)
    terms[i] =
        group->all->lower (lowering, group->all->data, group->nodes[i], group->channels[i], point);
}

void fk_statistics_reduce (FkStatistics *statistics, const FkReduction *model, FkOperandFunc *lower)
{
  statistics->lower = lower;
  statistics->data = model->data;
  for (guint depth = 0; depth < statistics->n_groups; depth++) {
    for (Group *group = statistics->groups; group < statistics->groups + statistics->n_groups;
         group++) {
      FkReduction *reduction = &group->reduction;
      if (group->depth != depth)
        continue;
      reduction->domain = model->domain;
      reduction->items = model->items;
      reduction->slots = model->slots;
      reduction->cost = model->cost;
      for (guint i = 0; i < reduction->n_terms; i++)
        reduction->cost += fk_expression_get_cost (group->nodes[i]);
      reduction->lower = lower_terms;
      reduction->data = group;
      group->results = fk_reduce (reduction);
    }
  }
}

FkValue fk_statistics_read (
    FkLowering *lowering, const FkStatistics *statistics, const char *name, FkValue item)
{
  if (name[0] != WORD_MARK)
    return 0;
  return fk_reduction_read (lowering, statistics->groups[name[1] - 'a'].results,
      (guint) (name[2] - 'a'), (FkStatistic) (name[3] - 'a'), item);
}
