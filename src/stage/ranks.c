/* Radix selection. Each round counts the next byte of the keys that begin as the wanted one does,
 * and finds the wanted one's byte in that histogram.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/ranks.h"

#include "stage/histogram.h"
#include "stage/sizes.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
G_STATIC_ASSERT (DIGITS == FK_GROUPED_BINS * FK_GROUPED_BINS);

/* What a round leaves for each rank, which is its x, of each channel, which is its y. */
enum {
  WORD_PREFIX, /* These digits of the key are known. */
  WORD_RANK,   /* The key has this rank among those that begin so. */
  N_WORDS,
};

typedef struct Round {
  const FkRanking *ranking;
  const struct Round *previous;
  guint shift; /* The round's digit starts at this bit of a key. */
  FkWordGrid *counts, *totals, *found;
} Round;

typedef struct {
  FkWordGrid grid;
  const Round *round;
} Search;

struct FkRanks {
  FkRanking ranking;
  Round rounds[32 / DIGIT_BITS];
  guint n_rounds;
};

FkValue fk_stage_count_pixels (FkLowering *lowering, const FkStage *stage)
{
  FkValue width = fk_stage_count_samples (lowering, stage, FK_GROUP_MAIN, FK_AXIS_X);
  return fk_ir_imul (
      lowering->b, width, fk_stage_count_samples (lowering, stage, FK_GROUP_MAIN, FK_AXIS_Y));
}

/* Returns: @bits with all flipped if @sign is negative, and else only the highest */
static FkValue flip (FkBuilder *b, FkValue bits, FkValue sign)
{
  FkValue mask = fk_ir_sar (b, sign, fk_ir_int (b, 31));
  return fk_ir_xor (b, bits, fk_ir_or (b, mask, fk_ir_int (b, G_MININT32)));
}

/* Returns: an unsigned number that is in the order of the samples */
static FkValue find_key (FkBuilder *b, const FkRanking *ranking, FkValue sample)
{
  if (ranking->levels.bits > 0)
    return fk_levels_find (b, ranking->levels, sample);

  FkValue is_number = fk_ir_eq (b, sample, sample);
  FkValue bits = fk_ir_to_bits (b, fk_ir_select (b, is_number, sample, fk_ir_float (b, 0)));
  return flip (b, bits, bits);
}

static guint count_histograms (const Round *round)
{
  return round->previous ? round->ranking->n_ranks : 1;
}

/* Ranks with equal prefixes share the histogram of the first. @channel has the y and the item.
 * Returns: the histogram for keys that begin with @prefix, and whether there is one */
static FkVote find_histogram (
    FkLowering *lowering, const Round *round, FkPoint channel, FkValue prefix)
{
  FkBuilder *b = lowering->b;
  FkVote found = { fk_ir_int (b, 0), fk_ir_bool (b, !round->previous) };

  for (gint32 i = (gint32) round->ranking->n_ranks; round->previous && i-- > 0;) {
    channel.at[FK_AXIS_X] = fk_ir_int (b, i);
    FkValue wanted = fk_word_grid_read (lowering, round->previous->found, channel, WORD_PREFIX);
    FkValue is_equal = fk_ir_ieq (b, prefix, wanted);
    found.bin = fk_ir_select (b, is_equal, fk_ir_int (b, i), found.bin);
    found.condition = fk_ir_either (b, is_equal, found.condition);
  }
  found.bin = fk_ir_iadd (
      b, fk_ir_affine (b, channel.at[FK_AXIS_Y], (gint32) count_histograms (round), 0), found.bin);
  return found;
}

static void vote (FkLowering *lowering, gconstpointer data, FkPoint point, FkVote votes[4])
{
  const Round *round = data;
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, round->ranking->source, FK_GROUP_MAIN, point);

  for (guint c = 0; c < round->ranking->channels; c++) {
    FkValue key = find_key (b, round->ranking, pixel.v[c]);
    FkValue prefix = fk_ir_shr (b, key, fk_ir_int (b, (gint32) (round->shift + DIGIT_BITS)));
    point.at[FK_AXIS_Y] = fk_ir_int (b, (gint32) c);
    votes[c] = find_histogram (lowering, round, point, prefix);
    FkValue first = fk_ir_affine (b, votes[c].bin, DIGITS, 0);
    votes[c].bin = fk_ir_iadd (b, first, fk_ir_field (b, key, round->shift, DIGIT_BITS));
  }
}

static FkValue choose_rank (FkLowering *lowering, const FkRanking *ranking, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue n_pixels = fk_stage_count_pixels (lowering, ranking->source), rank = fk_ir_int (b, 0);
  FkValue own = fk_ir_iadd (
      b, fk_ir_affine (b, point.at[FK_AXIS_Y], (gint32) ranking->n_ranks, 0), point.at[FK_AXIS_X]);

  for (guint i = 0; i < ranking->channels * ranking->n_ranks; i++) {
    FkValue one = ranking->rank (
        lowering, ranking->data, i / ranking->n_ranks, i % ranking->n_ranks, n_pixels);
    rank = fk_ir_select (b, fk_ir_ieq (b, own, fk_ir_int (b, (gint32) i)), one, rank);
  }
  return fk_ir_confine (b, rank, n_pixels);
}

/* Takes the @counts that lie wholly below *@rank away from it. Returns: how many those are */
static FkValue skip_counts (FkBuilder *b, const FkValue counts[FK_GROUPED_BINS], FkValue *rank)
{
  FkValue sum = fk_ir_int (b, 0), skipped = sum, index = sum;

  for (gint32 i = 1; i < FK_GROUPED_BINS; i++) {
    sum = fk_ir_iadd (b, sum, counts[i - 1]);
    FkValue is_reached = fk_ir_ilt (b, *rank, sum);
    skipped = fk_ir_select (b, is_reached, skipped, sum);
    index = fk_ir_select (b, is_reached, index, fk_ir_int (b, i));
  }
  *rank = fk_ir_isub (b, *rank, skipped);
  return index;
}

static void search (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  const Round *round = ((const Search *) grid)->round;
  FkBuilder *b = lowering->b;
  FkValue counts[FK_GROUPED_BINS], zero = fk_ir_int (b, 0);
  FkPoint at = { { zero, zero, point.at[FK_AXIS_ITEM] } };

  for (guint i = 0; i < N_WORDS; i++)
    words[i] =
        round->previous ? fk_word_grid_read (lowering, round->previous->found, point, i) : zero;
  if (!round->previous)
    words[WORD_RANK] = choose_rank (lowering, round->ranking, point);

  FkValue histogram = find_histogram (lowering, round, point, words[WORD_PREFIX]).bin;
  for (gint32 i = 0; i < FK_GROUPED_BINS; i++) {
    at.at[FK_AXIS_X] = fk_ir_affine (b, histogram, FK_GROUPED_BINS, i);
    counts[i] = fk_word_grid_read (lowering, round->totals, at, FK_TOTAL_COUNT);
  }
  FkValue group = skip_counts (b, counts, &words[WORD_RANK]);
  at.at[FK_AXIS_X] = fk_ir_iadd (b, fk_ir_affine (b, histogram, FK_GROUPED_BINS, 0), group);
  for (guint i = 0; i < FK_GROUPED_BINS; i++)
    counts[i] = fk_word_grid_read (lowering, round->counts, at, i);
  FkValue digit = fk_ir_iadd (
      b, fk_ir_affine (b, group, FK_GROUPED_BINS, 0), skip_counts (b, counts, &words[WORD_RANK]));
  words[WORD_PREFIX] = fk_ir_deposit (b, digit, words[WORD_PREFIX], DIGIT_BITS);
}

static void add_round (Round *round)
{
  const FkRanking *ranking = round->ranking;
  const FkPicture *picture = &ranking->source->picture;
  const FkHistogram histogram = { ranking->source, ranking->channels * (8 + 3 * ranking->n_ranks),
    vote, round, ranking->channels,
    (gint32) (ranking->channels * count_histograms (round) * DIGITS), { 1, 1 },
    { picture->size[FK_AXIS_X], picture->size[FK_AXIS_Y] } };
  const gint32 size[] = { (gint32) ranking->n_ranks, (gint32) ranking->channels, picture->items };

  round->counts = fk_histogram_count (&histogram);
  round->totals = fk_histogram_add_up (round->counts, NULL);
  Search *found = fk_word_grid_new (ranking->source->graph, sizeof *found, search, size, N_WORDS);
  found->round = round;
  found->grid.is_whole = TRUE;
  found->grid.stage.work.cost = 12 * FK_GROUPED_BINS;
  round->found = &found->grid;
}

const FkRanks *fk_ranks_find (const FkRanking *ranking)
{
  FkRanks *self = fk_graph_alloc (ranking->source->graph, sizeof *self);

  self->ranking = *ranking;
  self->n_rounds = ((ranking->levels.bits ?: 32) + DIGIT_BITS - 1) / DIGIT_BITS;
  for (guint i = 0; i < self->n_rounds; i++) {
    self->rounds[i] = (Round){ &self->ranking, i > 0 ? &self->rounds[i - 1] : NULL,
      (self->n_rounds - 1 - i) * DIGIT_BITS };
    add_round (&self->rounds[i]);
  }
  return self;
}

FkValue fk_ranks_read (
    FkLowering *lowering, const FkRanks *ranks, guint c, guint index, FkValue item)
{
  FkBuilder *b = lowering->b;
  FkValue x = fk_ir_int (b, (gint32) index);
  const FkPoint point = { { x, fk_ir_int (b, (gint32) c), item } };
  FkValue key =
      fk_word_grid_read (lowering, ranks->rounds[ranks->n_rounds - 1].found, point, WORD_PREFIX);

  if (ranks->ranking.levels.bits > 0)
    return fk_ir_to_float (b, fk_ir_field (b, key, 0, ranks->ranking.levels.bits));
  return fk_ir_from_bits (b, flip (b, key, fk_ir_xor (b, key, fk_ir_int (b, -1))));
}
