/* Fits tables of polynomials to functions, and reads them. The interpreter does the fitting.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/curve.h"

#include <math.h>

#define MANTISSA_BITS 23
#define TWO_BITS 0x40000000
#define DEGREE 3

/* A fit is checked at this many places in each segment, and at as many evenly spaced ones in all.
 */
#define CHECKS_PER_SEGMENT 16
#define EVEN_CHECKS (255 * 16 + 1)

typedef struct {
  const FkCurve *curve;
  FkCurveFunc *func;
  gconstpointer data;
} Fit;

/* A number is first turned into a place, which runs from 2 through the curve's octaves. Its bits
 * are then the segment's number, followed by the position in the segment. */
static double get_scale (const FkCurve *curve)
{
  return (ldexp (2 - 0x1p-20, 1 << curve->octave_bits) - 2) / curve->top;
}

static gboolean has_row_for_each_term (const FkCurve *curve)
{
  return curve->target == FK_TARGET_GPU && curve->segment_bits <= 5;
}

static guint count_position_bits (const FkCurve *curve)
{
  return MANTISSA_BITS - (curve->segment_bits - curve->octave_bits);
}

/* Returns: the place at which segment number @index starts */
static FkValue get_first_place (FkBuilder *b, const FkCurve *curve, FkValue index)
{
  return fk_ir_from_bits (b, fk_ir_affine (b, index, 1 << count_position_bits (curve), TWO_BITS));
}

/* Returns: the number that has that place */
static FkValue get_start (FkBuilder *b, const FkCurve *curve, FkValue index)
{
  FkValue above = fk_ir_sub (b, get_first_place (b, curve, index), fk_ir_float (b, 2));
  return fk_ir_mul (b, above, fk_ir_float (b, 1 / get_scale (curve)));
}

FkValue fk_curve_covers (FkBuilder *b, const FkCurve *curve, FkValue x)
{
  return fk_ir_both (
      b, fk_ir_le (b, fk_ir_float (b, 0), x), fk_ir_le (b, x, fk_ir_float (b, curve->top)));
}

/* @start has the bits of the segment's first place. A shift needs no mask if the curve covers it.
 */
static FkValue find_segment (FkBuilder *b, const FkCurve *curve, FkValue start)
{
  const FkFacts range = *fk_builder_get_facts (b, start);
  guint shift = count_position_bits (curve);

  if (range.low < TWO_BITS || range.high >= TWO_BITS + (1 << (shift + curve->segment_bits)))
    return fk_ir_field (b, start, shift, curve->segment_bits);
  return fk_ir_affine (
      b, fk_ir_shr (b, start, fk_ir_int (b, (gint32) shift)), 1, -(TWO_BITS >> shift));
}

FkValue fk_curve_read_table (FkBuilder *b, const FkTable *terms, const FkCurve *curve,
    const FkCurveProduct *products, guint count)
{
  gboolean has_rows = has_row_for_each_term (curve);
  FkValue scale = fk_ir_float (b, get_scale (curve)), place = fk_ir_float (b, 2);

  for (guint i = 0; i < count; i++)
    place = fk_ir_fma (b, products[i].x, fk_ir_mul (b, products[i].weight, scale), place);
  FkValue start =
      fk_ir_and (b, fk_ir_to_bits (b, place), fk_ir_int (b, -(1 << count_position_bits (curve))));
  FkValue segment = find_segment (b, curve, start);

  FkPolynomial p = { DEGREE };
  for (guint i = 0; i <= p.degree; i++) {
    FkValue term = fk_ir_int (b, (gint32) i);
    p.terms[i] = fk_table_read (b, terms, has_rows ? segment : term, has_rows ? term : segment);
  }
  return fk_polynomial_evaluate (b, p, fk_ir_sub (b, place, fk_ir_from_bits (b, start)));
}

FkValue fk_curve_read (FkBuilder *b, FkTables *tables, const FkCurve *curve, FkValue x)
{
  FkTable terms = fk_tables_add_data (tables, curve->terms, FK_IR_F32, sizeof (float),
      has_row_for_each_term (curve) ? 1 << curve->segment_bits : DEGREE + 1);
  return fk_curve_read_table (b, &terms, curve, &(FkCurveProduct){ x, fk_ir_float (b, 1) }, 1);
}

FkTable fk_curve_tabulate (
    const FkCurve *curve, FkTables *tables, FkCurveFunc *func, gconstpointer data)
{
  gboolean has_rows = has_row_for_each_term (curve);
  guint segments = 1 << curve->segment_bits;
  FkBuilder *b =
      has_rows ? fk_table_begin (segments, DEGREE + 1) : fk_table_begin (DEGREE + 1, segments);
  FkValue segment = fk_ir_coord (b, has_rows ? FK_AXIS_X : FK_AXIS_Y);
  FkValue term = fk_ir_coord (b, has_rows ? FK_AXIS_Y : FK_AXIS_X);

  FkValue start = get_start (b, curve, segment);
  FkValue width = fk_ir_sub (b, get_start (b, curve, fk_ir_affine (b, segment, 1, 1)), start);
  FkPolynomial p = fk_polynomial_fit (
      b, func, data, fk_ir_fma (b, width, fk_ir_float (b, 0.5), start), width, DEGREE);
  /* The terms become those in the distance from the first place. */
  FkValue places = fk_ir_sub (b, get_first_place (b, curve, fk_ir_affine (b, segment, 1, 1)),
      get_first_place (b, curve, segment));
  FkValue entry = fk_ir_float (b, 0), unit = fk_ir_float (b, 1);
  p = fk_polynomial_shift (b, p, 0.5);
  for (guint i = 0; i <= p.degree; i++) {
    entry = fk_ir_select (
        b, fk_ir_ieq (b, term, fk_ir_int (b, (gint32) i)), fk_ir_div (b, p.terms[i], unit), entry);
    unit = fk_ir_mul (b, unit, places);
  }
  return fk_table_finish (tables, b, entry);
}

void fk_curve_fill (FkCurve *curve, FkCurveFunc *func, gconstpointer data)
{
  g_autoptr (FkTables) tables = fk_tables_new ();

  fk_curve_tabulate (curve, tables, func, data);
  curve->terms = fk_tables_steal_content (tables);
}

/* Frees @b. Returns: whether the curve is within @tolerance for all the @count values of @x */
static gboolean check_places (
    const Fit *fit, FkBuilder *b, FkValue x, guint count, double tolerance)
{
  g_autoptr (FkTables) tables = fk_tables_new ();
  FkValue error =
      fk_ir_sub (b, fk_curve_read (b, tables, fit->curve, x), fit->func (b, x, fit->data));
  FkTable table = fk_table_finish (tables, b, fk_ir_abs (b, error));
  g_autoptr (GBytes) content = fk_tables_steal_content (tables);
  const float *errors = g_bytes_get_data (content, NULL);

  for (guint i = 0; i < count; i++)
    if (!(errors[table.offset_bytes / sizeof (float) + i] <= tolerance))
      return FALSE;
  return TRUE;
}

static gboolean check_segments (const Fit *fit, double tolerance)
{
  guint count = CHECKS_PER_SEGMENT << fit->curve->segment_bits;
  FkBuilder *b = fk_table_begin (count, 1);
  FkValue index = fk_ir_coord (b, FK_AXIS_X);
  FkValue segment = fk_ir_floor_div (b, index, CHECKS_PER_SEGMENT);
  FkValue start = get_start (b, fit->curve, segment);
  FkValue width = fk_ir_sub (b, get_start (b, fit->curve, fk_ir_affine (b, segment, 1, 1)), start);
  FkValue share = fk_ir_mul (b, fk_ir_to_float (b, fk_ir_floor_mod (b, index, CHECKS_PER_SEGMENT)),
      fk_ir_float (b, 0.999 / (CHECKS_PER_SEGMENT - 1)));

  return check_places (fit, b, fk_ir_fma (b, width, share, start), count, tolerance);
}

/* These places include every level of 8 bits, where a function is likeliest to have an exception.
 */
static gboolean check_evenly (const Fit *fit, double tolerance)
{
  FkBuilder *b = fk_table_begin (EVEN_CHECKS, 1);
  FkValue x = fk_ir_scale (
      b, fk_ir_to_float (b, fk_ir_coord (b, FK_AXIS_X)), fit->curve->top / (EVEN_CHECKS - 1));

  return check_places (
      fit, b, fk_ir_min (b, x, fk_ir_float (b, fit->curve->top)), EVEN_CHECKS, tolerance);
}

gboolean fk_curve_fit (FkCurve *curve, FkCurveFunc *func, gconstpointer data, double top,
    double tolerance, FkTarget target)
{
  /* Octave bits and segment bits, from the cheapest on. One octave suits a smooth curve, eight a
   * logarithm, and 32 a root. Up to 32 segments fit a CPU's registers and a GPU's cache line. */
  static const guint8 forms[][2] = { { 0, 5 }, { 3, 5 }, { 5, 5 }, { 5, 6 }, { 0, 8 }, { 3, 8 },
    { 5, 9 } };
  const Fit fit = { curve, func, data };

  for (guint i = 0; i < G_N_ELEMENTS (forms); i++) {
    *curve = (FkCurve){ top, forms[i][0], forms[i][1], target };
    fk_curve_fill (curve, func, data);
    if (check_segments (&fit, tolerance) && check_evenly (&fit, tolerance))
      return TRUE;
    g_clear_pointer (&curve->terms, g_bytes_unref);
  }
  return FALSE;
}
