/* Compiles and runs lazy expressions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "array/array-private.h"
#include "plan/chain.h"
#include "runtime/device-private.h"

/* The IR counts a row's bytes in 31 bits. */
#define MAX_PIECE_LENGTH (1 << 28)
/* The CPU's threads share out rows, so a longer one would leave them idle. */
#define MAX_CPU_ROW_LENGTH (1 << 20)
/* Rows of such a length keep their alignment, and fill a GPU's thread blocks. */
#define ROW_GRAIN 512

/* One launch: the elements from @first on, as a picture. */
typedef struct {
  gsize first;
  FkKernel *kernel;
} Piece;

struct FkEvaluation {
  FkEvaluation *next;
  FkType type;
  gsize length;
  GPtrArray *inputs, *scalars; /* FkArray */
  GArray *pieces;
  guint64 scalars_version; /* The kernels have the scalars of this version. */
};

void fk_evaluation_free (FkEvaluation *evaluation)
{
  for (guint i = 0; i < evaluation->pieces->len; i++)
    fk_kernel_free (g_array_index (evaluation->pieces, Piece, i).kernel);
  g_array_unref (evaluation->pieces);
  g_ptr_array_unref (evaluation->inputs);
  g_ptr_array_unref (evaluation->scalars);
  g_free (evaluation);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkEvaluation, fk_evaluation_free)

/* Returns: the terms that @root needs, in the order that they were made. Notes their inputs and
 * scalars. */
static GArray *list_terms (const FkArray *root, FkEvaluation *evaluation)
{
  FkArray *const *arrays = (FkArray *const *) root->lazy->arrays->pdata;
  g_autofree gboolean *is_needed = g_new0 (gboolean, root->number + 1);
  g_autofree guint *places = g_new0 (guint, root->number + 1);
  GArray *terms = g_array_new (FALSE, FALSE, sizeof (FkFormulaTerm));

  is_needed[root->number] = TRUE;
  for (guint i = root->number + 1; i-- > 0;)
    for (guint k = 0; is_needed[i] && k < 3 && arrays[i]->operands[k]; k++)
      is_needed[arrays[i]->operands[k]->number] = TRUE;

  for (guint i = 0; i <= root->number; i++) {
    if (!is_needed[i])
      continue;
    FkFormulaTerm term = arrays[i]->term;
    term.input = evaluation->inputs->len;
    for (guint k = 0; k < 3 && arrays[i]->operands[k]; k++)
      term.operands[k] = places[arrays[i]->operands[k]->number];
    if (term.kind == FK_TERM_INPUT || term.kind == FK_TERM_LIVE)
      g_ptr_array_add (
          term.kind == FK_TERM_INPUT ? evaluation->inputs : evaluation->scalars, arrays[i]);
    places[i] = terms->len;
    g_array_append_val (terms, term);
  }
  return terms;
}

static gboolean check_count (guint count, guint most, const char *what, GError **error)
{
  return count <= most ||
      fk_fail (error, FK_ERROR_LIMIT,
          "the expression has %u %s, past the limit of %u; evaluate a part of it first", count,
          what, most);
}

static gboolean check_operands (const FkEvaluation *evaluation, guint n_terms, GError **error)
{
  for (guint i = 0; i < evaluation->inputs->len; i++) {
    const FkArray *input = evaluation->inputs->pdata[i];
    if (input->length != evaluation->length) {
      return fk_fail (error, FK_ERROR_SHAPE,
          "an operand has %zu elements, and the destination %zu; give all the same length",
          input->length, evaluation->length);
    }
  }
  return check_count (evaluation->inputs->len, FK_MAX_INPUTS, "arrays", error) &&
      check_count (evaluation->scalars->len, FK_MAX_SCALARS, "scalars", error) &&
      check_count (n_terms, FK_MAX_OPS, "terms", error);
}

/* Returns: a picture of as many of the next @length elements as one launch can take */
static FkShape choose_piece (const FkDevice *device, gsize length)
{
  guint count = (guint) MIN (length, MAX_PIECE_LENGTH), width = FK_MAX_SIDE;

  while (width > 0 && (count % width != 0 || count / width > FK_MAX_SIDE))
    width -= ROW_GRAIN;
  if (width == 0) {
    gboolean needs_rows =
        !device->backend->gpu && device->n_threads > 1 && count > MAX_CPU_ROW_LENGTH;
    width = needs_rows ? FK_MAX_SIDE : count;
  }
  return (FkShape){ FK_LAYOUT_HWC, width, count / width, .channels = 1, .items = 1 };
}

/* A mix takes its size from an input, so for numbers alone the destination stands in as one. */
static const FkArray *get_input (
    const FkEvaluation *evaluation, guint index, const FkArray *destination)
{
  return index < evaluation->inputs->len ? evaluation->inputs->pdata[index] : destination;
}

static gboolean add_pieces (
    FkEvaluation *evaluation, const FkArray *destination, GArray *terms, GError **error)
{
  FkDevice *device = destination->lazy->device;
  guint n_inputs = MAX (evaluation->inputs->len, 1);
  g_autoptr (FkChain) chain =
      fk_chain_new_elementwise (fk_formula_new_call (terms), n_inputs, evaluation->type);

  for (gsize first = 0; first < evaluation->length;) {
    FkShape shape = choose_piece (device, evaluation->length - first), inputs[FK_MAX_INPUTS];
    for (guint i = 0; i < n_inputs; i++) {
      inputs[i] = shape;
      inputs[i].type = get_input (evaluation, i, destination)->term.type;
    }
    const Piece piece = { first, fk_kernel_new (chain, device, inputs, n_inputs, NULL, 1, error) };
    if (!piece.kernel)
      return FALSE;
    g_array_append_val (evaluation->pieces, piece);
    first += (gsize) shape.width * shape.height;
  }
  return TRUE;
}

static FkEvaluation *get_evaluation (FkArray *array, FkArray *destination, GError **error)
{
  g_return_val_if_fail (array && destination && array->lazy == destination->lazy, NULL);
  g_return_val_if_fail (destination->term.kind == FK_TERM_INPUT, NULL);

  for (FkEvaluation *known = array->evaluations; known; known = known->next)
    if (known->type == destination->term.type && known->length == destination->length)
      return known;

  g_autoptr (FkEvaluation) evaluation = g_new (FkEvaluation, 1);
  *evaluation = (FkEvaluation){ array->evaluations, destination->term.type, destination->length,
    g_ptr_array_new (), g_ptr_array_new (), g_array_new (FALSE, FALSE, sizeof (Piece)) };
  g_autoptr (GArray) terms = list_terms (array, evaluation);
  if (!check_operands (evaluation, terms->len, error) ||
      !add_pieces (evaluation, destination, terms, error))
    return NULL;

  array->evaluations = g_steal_pointer (&evaluation);
  g_ptr_array_add (array->lazy->evaluations, array->evaluations);
  return array->evaluations;
}

gboolean fk_array_compile (FkArray *array, FkArray *destination, GError **error)
{
  return get_evaluation (array, destination, error) != NULL;
}

static gboolean update_scalars (FkEvaluation *evaluation, const FkLazy *lazy, GError **error)
{
  if (evaluation->scalars_version == lazy->scalars_version)
    return TRUE;

  for (guint i = 0; i < evaluation->scalars->len; i++) {
    double value = ((const FkArray *) evaluation->scalars->pdata[i])->term.constant;
    if (!isfinite ((float) value)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "the scalar %g is not a finite float; use fk_lazy_constant() for it", value);
    }
  }
  for (guint i = 0; i < evaluation->pieces->len; i++)
    if (!fk_kernel_set_params (
            g_array_index (evaluation->pieces, Piece, i).kernel, lazy->scalars, error))
      return FALSE;
  evaluation->scalars_version = lazy->scalars_version;
  return TRUE;
}

static FkFrame locate (const FkArray *array, gsize first)
{
  return (FkFrame){ array->memory, { array->data + first * fk_type_get_bytes (array->term.type) } };
}

/* The pass works in place, so memory may be shared exactly. */
static gboolean check_memory (const FkArray *input, const FkArray *destination, GError **error)
{
  gboolean has_addresses = input->data && destination->data;

  if (has_addresses) {
    guintptr from = (guintptr) input->data, to = (guintptr) destination->data;
    guintptr from_end = (guintptr) locate (input, input->length).data[0];
    guintptr to_end = (guintptr) locate (destination, destination->length).data[0];
    if (from >= to_end || to >= from_end || (from == to && from_end == to_end))
      return TRUE;
  }
  return fk_fail (error, FK_ERROR_SHAPE, "%s",
      has_addresses ? "the destination overlaps an operand in part; give it memory of its own"
                    : "an array has no address; give one with fk_array_set_data()");
}

gboolean fk_array_evaluate (
    FkArray *array, FkArray *destination, const FkRunOptions *options, GError **error)
{
  FkEvaluation *evaluation = get_evaluation (array, destination, error);
  if (!evaluation || !update_scalars (evaluation, array->lazy, error))
    return FALSE;

  for (guint i = 0; i < evaluation->pieces->len; i++) {
    const Piece *piece = &g_array_index (evaluation->pieces, Piece, i);
    FkFrame inputs[FK_MAX_INPUTS];

    for (guint k = 0; k < MAX (evaluation->inputs->len, 1); k++) {
      const FkArray *input = get_input (evaluation, k, destination);
      if (!check_memory (input, destination, error))
        return FALSE;
      inputs[k] = locate (input, piece->first);
    }
    const FkFrame output = locate (destination, piece->first);
    if (!fk_kernel_run (piece->kernel, inputs, &output, options, error))
      return FALSE;
  }
  return TRUE;
}
