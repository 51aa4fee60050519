/* Takes the terms that follow the clock out of expressions, and works them out for each run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/clock.h"

#include <math.h>
#include <string.h>

#include "chain/print.h"
#include "ir/eval.h"
#include "ops/expression.h"
#include "ops/live.h"
#include "stage/sizes.h"

#define WORD_PREFIX "value"

typedef enum {
  VARIES_NEVER,
  VARIES_WITH_LIVES,
  VARIES_WITH_CLOCK,
  VARIES_WITH_PIXEL,
} Variation;

typedef struct {
  FkContext *context;
  const FkChannelScope *scope;
} Extraction;

/* Where an expression repeats, a term may lose whole periods before it is rounded to a float. */
typedef struct {
  double length;      /* This is zero where nothing is known to repeat. */
  gboolean is_smooth; /* The expression has no step, so an inexact period does no harm. */
} Period;

static gboolean is_named (const FkNode *node, const char *name)
{
  return g_str_equal (node->text, name);
}

static Variation find_variation (const FkNode *node)
{
  static const char *const constants[] = { "pi", "c", "w", "h", NULL };
  Variation most = VARIES_NEVER;

  if (node->kind == FK_NODE_LIVE)
    return VARIES_WITH_LIVES;
  if (node->kind == FK_NODE_WORD && !g_strv_contains (constants, node->text))
    return is_named (node, "t") || is_named (node, "n") ? VARIES_WITH_CLOCK : VARIES_WITH_PIXEL;
  if (node->kind == FK_NODE_CALL && fk_function_reads_pixels (node->text))
    return VARIES_WITH_PIXEL;
  for (guint i = node->n_children; most != VARIES_WITH_PIXEL && i-- > 0;) {
    Variation variation = find_variation (node->children[i]);
    most = MAX (most, variation);
  }
  return most;
}

/* Returns: a node like @model, whose children are still to be set */
static FkNode *new_node (const Extraction *self, FkNode model)
{
  FkNode *node =
      fk_graph_alloc (self->context->graph, sizeof *node + model.n_children * sizeof (FkNode *));
  *node = model;
  node->children = (FkNode **) (node + 1);
  return node;
}

static FkNode *new_number (const Extraction *self, FkNodeKind kind, double number)
{
  return new_node (self, (FkNode){ kind, .number = number, .depth = 1 });
}

static char *keep_text (const Extraction *self, const char *text)
{
  gsize bytes = strlen (text) + 1;
  return memcpy (fk_graph_alloc (self->context->graph, bytes), text, bytes);
}

/* @node does not vary with the pixel. */
static FkNode *make_formula (const Extraction *self, const FkNode *node)
{
  const FkChannelScope *scope = self->scope;
  FkNode *formula = new_node (self, *node);

  if (node->kind == FK_NODE_LIVE) {
    g_autofree char *name = g_strdup_printf (WORD_PREFIX "%u",
        fk_lives_find_word (
            self->context->controls.lives, node->text, scope->live_width, scope->channel));
    formula->text = keep_text (self, name);
  } else if (node->kind == FK_NODE_WORD && find_variation (node) == VARIES_WITH_CLOCK) {
    formula->kind = FK_NODE_LIVE;
  } else if (node->kind == FK_NODE_WORD) {
    formula->kind = FK_NODE_NUMBER;
    formula->number = is_named (node, "pi") ? G_PI
        : is_named (node, "c")              ? (double) scope->channel
                                            : scope->size[is_named (node, "h")];
  }
  for (guint i = 0; i < node->n_children; i++)
    formula->children[i] = make_formula (self, node->children[i]);
  return formula;
}

/* Returns: the value of @node if that is constant, and else NaN */
static double find_constant (const Extraction *self, const FkNode *node)
{
  return find_variation (node) == VARIES_NEVER
      ? fk_node_compute (make_formula (self, node), NULL, NULL)
      : NAN;
}

/* Terms take the words from the last one down, and equal ones share theirs. Past the limit the
 * chain is refused, so no more need be noted. */
static guint add_term (const Extraction *self, const FkNode *formula)
{
  FkControls *controls = &self->context->controls;
  g_autoptr (GString) text = g_string_new (NULL);
  guint i = 0;

  if (formula->kind == FK_NODE_LIVE)
    return fk_clock_find_word (formula->text);
  if (!controls->clock_terms)
    controls->clock_terms =
        fk_graph_alloc (self->context->graph, FK_MAX_VALUES * sizeof (FkClockTerm));

  fk_node_print (formula, text);
  while (i < controls->n_clock_terms && !g_str_equal (controls->clock_terms[i].text, text->str))
    i++;
  if (i == controls->n_clock_terms && i < FK_MAX_VALUES) {
    controls->clock_terms[controls->n_clock_terms++] =
        (FkClockTerm){ FK_MAX_VALUES - 1 - i, formula, keep_text (self, text->str) };
  }
  return FK_MAX_VALUES - 1 - MIN (i, FK_MAX_VALUES - 1);
}

static FkNode *make_term (const Extraction *self, const FkNode *node, Period period)
{
  FkNode *formula = make_formula (self, node);

  if (isnormal (period.length) && formula->depth < FK_MAX_NODE_DEPTH) {
    FkNode *rest = new_node (
        self, (FkNode){ FK_NODE_CALL, .text = "%", .n_children = 2, .depth = formula->depth + 1 });
    rest->children[0] = formula;
    rest->children[1] = new_number (self, FK_NODE_NUMBER, fabs (period.length));
    formula = rest;
  }

  guint word = add_term (self, formula);
  fk_graph_note_choice (self->context->graph, word);
  return new_number (self, FK_NODE_LAUNCH_WORD, word);
}

/* Returns: the period of operand number @index of @call, whose own result has @period */
static Period find_period (const Extraction *self, const FkNode *call, guint index, Period period)
{
  if (is_named (call, "sin") || is_named (call, "cos"))
    return (Period){ 2 * G_PI, TRUE };
  if (is_named (call, "%") && index == 0)
    return (Period){ find_constant (self, call->children[1]), FALSE };
  if (is_named (call, "+") || is_named (call, "-") || is_named (call, "neg"))
    return period;
  if (period.is_smooth && is_named (call, "*"))
    return (Period){ period.length / find_constant (self, call->children[1 - index]), TRUE };
  if (period.is_smooth && is_named (call, "/") && index == 0)
    return (Period){ period.length * find_constant (self, call->children[1]), TRUE };
  return (Period){ 0 };
}

static FkNode *extract (const Extraction *self, const FkNode *node, Period period)
{
  Variation variation = find_variation (node);

  if (variation == VARIES_NEVER) {
    gboolean has_size = fk_expression_count (node, "w") + fk_expression_count (node, "h") > 0;
    return new_number (
        self, has_size ? FK_NODE_SIZE_TERM : FK_NODE_NUMBER, find_constant (self, node));
  }
  if (variation == VARIES_WITH_CLOCK)
    return make_term (self, node, period);

  FkNode *copy = new_node (self, *node);
  for (guint i = 0; i < node->n_children; i++)
    copy->children[i] = extract (self, node->children[i], find_period (self, node, i, period));
  return copy;
}

const FkNode *fk_clock_extract (FkContext *context, const FkNode *node, const FkChannelScope *scope)
{
  return extract (&(Extraction){ context, scope }, node, (Period){ 0 });
}

guint fk_clock_find_word (const char *name)
{
  guint64 word;

  if (g_str_equal (name, "n") || g_str_equal (name, "t"))
    return *name == 'n' ? FK_WORD_FRAME_NUMBER : FK_WORD_TIME;
  gboolean is_known = g_str_has_prefix (name, WORD_PREFIX) &&
      g_ascii_string_to_unsigned (
          name + strlen (WORD_PREFIX), 10, FK_WORD_TIME + 1, FK_MAX_VALUES - 1, &word, NULL);
  return is_known ? (guint) word : FK_MAX_VALUES;
}

static gboolean has_known_variables (const FkNode *node)
{
  for (guint i = 0; i < node->n_children; i++)
    if (!has_known_variables (node->children[i]))
      return FALSE;
  return node->kind != FK_NODE_LIVE || fk_clock_find_word (node->text) < FK_MAX_VALUES;
}

gboolean fk_clock_check_formula (const FkNode *formula)
{
  return fk_expression_check (formula, NULL, NULL) && has_known_variables (formula);
}

typedef struct {
  double frame_number, time_seconds;
  const guint32 *words;
} Variables;

static double get_variable (const char *name, gconstpointer data)
{
  const Variables *variables = data;
  guint word = fk_clock_find_word (name);

  if (word == FK_WORD_FRAME_NUMBER)
    return variables->frame_number;
  return word == FK_WORD_TIME ? variables->time_seconds : fk_as_float (variables->words[word]);
}

void fk_clock_fill (
    const FkClockTerm *terms, guint count, const FkRunOptions *options, guint32 *words)
{
  const Variables variables = { options ? (double) options->frame_number : 0,
    options ? options->time_seconds : 0, words };

  words[FK_WORD_FRAME_NUMBER] = fk_as_bits (options ? (float) options->frame_number : 0);
  words[FK_WORD_TIME] = fk_as_bits ((float) variables.time_seconds);
  for (guint i = 0; i < count; i++) {
    words[terms[i].word] =
        fk_as_bits ((float) fk_node_compute (terms[i].formula, get_variable, &variables));
  }
}
