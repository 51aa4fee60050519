/* Gaussian weights: numbers for a constant sigma, and a table for a live one.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/gaussian.h"

#include "ir/eval.h"
#include "ir/math.h"

#define MAX_BELL_LENGTH 80

/* Without a sigma, OpenCV's small kernels are these 256ths, from the centre outwards. */
static const gint16 small_kernels[][5] = { { 256 }, { 128, 64 }, { 96, 64, 16 }, { 72, 56, 28, 8 },
  { 60, 51, 30, 13, 4 } };

typedef struct {
  gint32 count;
  FkScalar sigma;
  gboolean has_table;
  FkTable table;
} Gaussian;

typedef struct {
  Gaussian *gaussian;
  gint32 k;
} Tap;

static float get_usual_sigma (gint32 radius)
{
  return (float) (0.3 * (radius - 1) + 0.8);
}

static FkValue get_bell (FkBuilder *b, FkValue z)
{
  return fk_ir_exp (b, fk_ir_mul (b, fk_ir_mul (b, z, z), fk_ir_float (b, -0.5)));
}

static FkValue get_height (FkBuilder *b, gint32 count, FkValue sigma, FkValue k)
{
  gint32 radius = count / 2;
  FkValue is_given = fk_ir_lt (b, fk_ir_float (b, 0), sigma);
  FkValue distance = fk_ir_abs (b, fk_ir_to_float (b, fk_ir_affine (b, k, 1, -radius)));
  FkValue width = fk_ir_select (b, is_given, sigma, fk_ir_float (b, get_usual_sigma (radius)));
  FkValue height = get_bell (b, fk_ir_div (b, distance, width));

  for (gint32 i = 0; radius < (gint32) G_N_ELEMENTS (small_kernels) && i <= radius; i++) {
    FkValue is_here = fk_ir_eq (b, distance, fk_ir_float (b, i));
    FkValue is_listed = fk_ir_both (b, is_here, fk_ir_not (b, is_given));
    height = fk_ir_select (b, is_listed, fk_ir_float (b, small_kernels[radius][i]), height);
  }
  return height;
}

static FkTable make_table (FkLowering *lowering, const Gaussian *gaussian)
{
  FkLowering inner = fk_lowering_begin_table (lowering, (guint) gaussian->count);
  FkBuilder *b = inner.b;
  FkValue sigma = fk_scalar_lower (&inner, &gaussian->sigma), zero = fk_ir_float (b, 0);
  FkLoop loop;

  fk_ir_begin_loop (b, &loop, fk_ir_int (b, gaussian->count), &zero, 1);
  loop.values[0] =
      fk_ir_add (b, loop.values[0], get_height (b, gaussian->count, sigma, loop.index));
  fk_ir_end_loop (b, &loop);
  FkValue height = get_height (b, gaussian->count, sigma, fk_ir_coord (b, FK_AXIS_X));
  return fk_table_finish (lowering->tables, b, fk_ir_div (b, height, loop.values[0]));
}

static FkValue lower_tap (FkLowering *lowering, const FkScalar *scalar)
{
  const Tap *tap = scalar->data;
  Gaussian *gaussian = tap->gaussian;

  if (!gaussian->has_table)
    gaussian->table = make_table (lowering, gaussian);
  gaussian->has_table = TRUE;
  FkValue k = fk_ir_int (lowering->b, tap->k);
  return fk_table_read (lowering->b, &gaussian->table, k, fk_ir_int (lowering->b, 0));
}

static FkIr *build_bell (void)
{
  FkBuilder *b = fk_table_begin (1, 1);
  FkValue zero = fk_ir_int (b, 0), height = get_bell (b, fk_ir_param (b, FK_IR_F32, 0));

  fk_ir_store (b, 0, zero, zero, 4, fk_ir_bool (b, TRUE), fk_ir_to_bits (b, height));
  return fk_builder_finish (b);
}

/* A chain is applied for every new size, and to build the IR for each weight would take a hundred
 * times as long as this. Returns: what get_bell() computes */
static float evaluate_bell (float z)
{
  static FkIr *bell;
  guint32 bits[MAX_BELL_LENGTH] = { 0 };

  if (g_once_init_enter (&bell))
    g_once_init_leave (&bell, build_bell ());
  g_assert (bell->length <= MAX_BELL_LENGTH);

  const FkInstruction *in = bell->code + 1;
  for (; in->op != FK_OP_STORE; in++) {
    bits[in - bell->code] = in->op == FK_OP_CONST ? (guint32) in->imm
        : in->op == FK_OP_PARAM
        ? fk_as_bits (z)
        : fk_eval (in->op, bits[in->args[0]], bits[in->args[1]], bits[in->args[2]], in->imm);
  }
  return fk_as_float (bits[in->args[FK_STORE_WORDS]]);
}

/* These are the floats that make_table() gives for the same @sigma. */
static void fold_weights (FkScalar *weights, gint32 count, float sigma)
{
  gint32 radius = count / 2;
  gboolean is_listed = !(sigma > 0) && radius < (gint32) G_N_ELEMENTS (small_kernels);
  float width = sigma > 0 ? sigma : get_usual_sigma (radius), total = 0;

  for (gint32 i = 0; i <= radius; i++) {
    weights[radius - i].value = weights[radius + i].value =
        is_listed ? (float) small_kernels[radius][i] : evaluate_bell ((float) i / width);
  }
  for (gint32 k = 0; k < count; k++)
    total += (float) weights[k].value;
  for (gint32 k = 0; k < count; k++)
    weights[k].value = (float) weights[k].value / total;
}

const FkScalar *fk_gaussian_get_weights (FkGraph *graph, gint32 count, const FkScalar *sigma)
{
  FkScalar *weights = fk_graph_alloc (graph, (gsize) count * sizeof *weights);

  if (!sigma->lower) {
    fold_weights (weights, count, (float) sigma->value);
    return weights;
  }

  Gaussian *gaussian = fk_graph_alloc (graph, sizeof *gaussian);
  Tap *taps = fk_graph_alloc (graph, (gsize) count * sizeof *taps);
  *gaussian = (Gaussian){ count, *sigma };
  for (gint32 k = 0; k < count; k++) {
    taps[k] = (Tap){ gaussian, k };
    weights[k] = (FkScalar){ .lower = lower_tap, .data = &taps[k] };
  }
  return weights;
}
