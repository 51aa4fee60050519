/* Lazy arrays, against C's arithmetic.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "library.h"

#define GUARD 12345.f

static void evaluate (FkArray *array, FkArray *destination)
{
  g_autoptr (GError) error = NULL;
  fk_array_evaluate (array, destination, NULL, &error);
  g_assert_no_error (error);
}

static FkArray *wrap_floats (FkLazy *lazy, float *values, gsize length)
{
  return fk_lazy_wrap (lazy, FK_TYPE_FLOAT, FK_MEMORY_HOST, values, length);
}

/* B = (A - C) * B, on elements @skip to @skip + @length of blocks that have one more.
 * Returns: the launches */
static guint64 check_mixed_types (FkDevice *device, FkMemory memory, gsize length, gsize skip)
{
  gsize count = skip + length + 1;
  g_autofree guint8 *a = g_new (guint8, count);
  g_autofree float *b = g_new (float, count), *got = g_new (float, count);
  g_autofree gint16 *c = g_new (gint16, count);
  for (gsize i = 0; i < count; i++) {
    a[i] = (guint8) (i * 7 + i / 256);
    b[i] = (float) (i % 101) / 3 + 1;
    c[i] = (gint16) ((gint) (i % 9973) - 5000);
  }

  guint8 *far_a = send_to_device (device, memory, a, count);
  float *far_b = send_to_device (device, memory, b, count * sizeof *b);
  gint16 *far_c = send_to_device (device, memory, c, count * sizeof *c);
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);
  guint64 before = get_stats (device).launches;
  FkArray *A = fk_lazy_wrap (lazy, FK_TYPE_UCHAR, memory, far_a + skip, length);
  FkArray *B = fk_lazy_wrap (lazy, FK_TYPE_FLOAT, memory, far_b + skip, length);
  FkArray *C = fk_lazy_wrap (lazy, FK_TYPE_SHORT, memory, far_c + skip, length);
  FkArray *product = fk_array_mul (fk_array_sub (A, C), B);

  g_assert_cmpuint (get_stats (device).launches, ==, before);
  evaluate (product, B);
  fetch_from_device (device, memory, far_b, got, count * sizeof *got);
  fetch_from_device (device, memory, far_a, NULL, 0);
  fetch_from_device (device, memory, far_c, NULL, 0);
  for (gsize i = 0; i < count; i++) {
    float wanted = i >= skip && i < skip + length ? (float) (a[i] - c[i]) * b[i] : b[i];
    if (got[i] != wanted)
      g_error ("length %zu, skip %zu, memory %d: element %zu is %g, not %g", length, skip, memory,
          i, got[i], wanted);
  }
  return get_stats (device).launches - before;
}

static void test_lengths (FkDevice *device, gconstpointer unused)
{
  static const gsize lengths[] = { 0, 1, 7, 32768, 32771, 3 * 17 * 1024, 1000003 };

  for (guint i = 0; i < G_N_ELEMENTS (lengths); i++)
    for (FkMemory memory = FK_MEMORY_HOST; memory <= FK_MEMORY_DEVICE; memory++)
      for (gsize skip = 0; skip <= (memory == FK_MEMORY_DEVICE); skip++)
        g_assert_cmpuint (check_mixed_types (device, memory, lengths[i], skip), ==, lengths[i] > 0);

  /* The CPU's threads need rows, and what is left over takes a second launch. */
  g_assert_cmpuint (
      check_mixed_types (device, FK_MEMORY_DEVICE, 2000003, 0), <=, is_gpu (device) ? 1 : 2);
}

static void test_scalars (FkDevice *device, gconstpointer unused)
{
  float first[] = { 1, 2, 3 }, second[] = { 10, 20, 30 };
  float y[] = { 100, 100, 100 };
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);
  FkArray *a = fk_lazy_scalar (lazy, 2), *X = wrap_floats (lazy, first, 3),
          *Y = wrap_floats (lazy, y, 3);

  evaluate (fk_array_add (fk_array_mul (a, X), Y), Y);
  FkStats before = get_stats (device);
  fk_array_set_scalar (a, -0.5);
  fk_array_set_data (X, FK_MEMORY_HOST, second);
  evaluate (fk_array_add (fk_array_mul (a, X), Y), Y);
  FkStats after = get_stats (device);

  g_assert_cmpmem (y, sizeof y, ((float[]){ 97, 94, 91 }), sizeof y);
  g_assert_cmpuint (after.compiles + after.cache_hits, ==, before.compiles + before.cache_hits);
  g_assert_cmpuint (after.allocations, ==, before.allocations);

  evaluate (a, Y);
  g_assert_cmpmem (y, sizeof y, ((float[]){ -0.5f, -0.5f, -0.5f }), sizeof y);
}

static void test_functions (FkDevice *device, gconstpointer unused)
{
  float x = 2.5f, y = -0.75f, z = 3;
  float got;
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);
  FkArray *X = wrap_floats (lazy, &x, 1), *Y = wrap_floats (lazy, &y, 1),
          *Z = wrap_floats (lazy, &z, 1);
  const struct {
    FkArray *array;
    double wanted;
  } rows[] = { { fk_array_div (X, Y), 2.5 / -0.75 }, { fk_array_mod (X, Y), -0.5 },
    { fk_array_pow (X, Y), powf (x, y) }, { fk_array_min (X, Y), y }, { fk_array_max (Y, Z), z },
    { fk_array_hypot (X, Y), hypotf (x, y) }, { fk_array_atan2 (Y, X), atan2f (y, x) },
    { fk_array_neg (X), -x }, { fk_array_abs (Y), -y }, { fk_array_floor (Y), -1 },
    { fk_array_ceil (X), 3 }, { fk_array_round (X), 2 }, { fk_array_sqrt (X), sqrtf (x) },
    { fk_array_exp (X), expf (x) }, { fk_array_log (X), logf (x) }, { fk_array_sin (X), sinf (x) },
    { fk_array_cos (X), cosf (x) }, { fk_array_cast (Y, FK_TYPE_CHAR), -1 },
    { fk_array_cast (Y, FK_TYPE_UCHAR), 0 }, { fk_array_less (Y, X), 1 },
    { fk_array_less (X, X), 0 }, { fk_array_less_equal (X, X), 1 },
    { fk_array_less_equal (X, Y), 0 }, { fk_array_greater (X, Y), 1 },
    { fk_array_greater (X, X), 0 }, { fk_array_greater_equal (X, X), 1 },
    { fk_array_greater_equal (Y, X), 0 }, { fk_array_equal (X, Y), 0 },
    { fk_array_not_equal (X, Y), 1 }, { fk_array_where (X, Y, Z), y },
    { fk_array_clamp (Z, Y, X), x }, { fk_array_mix (X, Y, Z), x + (y - x) * z },
    { fk_array_min (X, fk_lazy_constant (lazy, INFINITY)), x } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    evaluate (rows[i].array, wrap_floats (lazy, &got, 1));
    if (!G_APPROX_VALUE (got, rows[i].wanted, 1e-5))
      g_error ("row %u gives %g, not %g", i, got, rows[i].wanted);
  }
}

static void test_remainders (FkDevice *device, gconstpointer unused)
{
  float x[4096], y[G_N_ELEMENTS (x)], got[G_N_ELEMENTS (x)];
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);

  for (guint i = 0; i < G_N_ELEMENTS (x); i++) {
    y[i] = (float) (i % 2 ? g_test_rand_double_range (1, 1000) : 1 + i % 255) * (i & 2 ? 1 : -1);
    x[i] = (float) ldexp (g_test_rand_double_range (-1, 1), g_test_rand_int_range (-10, 46));
  }
  evaluate (fk_array_mod (
                wrap_floats (lazy, x, G_N_ELEMENTS (x)), wrap_floats (lazy, y, G_N_ELEMENTS (x))),
      wrap_floats (lazy, got, G_N_ELEMENTS (x)));
  for (guint i = 0; i < G_N_ELEMENTS (x); i++) {
    float rest = fmodf (x[i], y[i]);
    g_assert_cmpfloat (got[i], ==, rest * y[i] < 0 ? rest + y[i] : rest);
  }
}

static void test_destination_types (FkDevice *device, gconstpointer unused)
{
  gint32 values[] = { -70000, 1, 3, 70000 };
  guint8 bytes[4];
  gint16 shorts[4];
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);
  FkArray *half = fk_array_div (
      fk_lazy_wrap (lazy, FK_TYPE_INT, FK_MEMORY_HOST, values, 4), fk_lazy_constant (lazy, 2));

  evaluate (half, fk_lazy_wrap (lazy, FK_TYPE_UCHAR, FK_MEMORY_HOST, bytes, 4));
  evaluate (half, fk_lazy_wrap (lazy, FK_TYPE_SHORT, FK_MEMORY_HOST, shorts, 4));
  g_assert_cmpmem (bytes, sizeof bytes, ((guint8[]){ 0, 0, 2, 255 }), sizeof bytes);
  g_assert_cmpmem (shorts, sizeof shorts, ((gint16[]){ -32768, 0, 2, 32767 }), sizeof shorts);
}

/* As a tree, this would have 2^200 terms. */
static void test_shared_terms (FkDevice *device, gconstpointer unused)
{
  float values[] = { 0.1f, 0.7f }, got[2];
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);
  FkArray *x = wrap_floats (lazy, values, 2), *c = fk_lazy_constant (lazy, 1.75);

  for (guint i = 0; i < 200; i++)
    x = fk_array_sub (fk_array_mul (x, x), c);
  evaluate (x, wrap_floats (lazy, got, 2));
  for (guint i = 0; i < 400; i++)
    values[i % 2] = values[i % 2] * values[i % 2] - 1.75f;
  g_assert_cmpmem (got, sizeof got, values, sizeof values);
}

static void test_most_operands (FkDevice *device, gconstpointer unused)
{
  float values[FK_MAX_INPUTS], got;
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);
  FkArray *sum = fk_lazy_constant (lazy, 0), *result = wrap_floats (lazy, &got, 1);
  GError *error = NULL;

  for (guint i = 0; i < FK_MAX_INPUTS; i++) {
    values[i] = (float) (1 << i);
    sum = fk_array_add (sum, wrap_floats (lazy, &values[i], 1));
  }
  for (guint i = 0; i < FK_MAX_SCALARS; i++)
    sum = fk_array_add (sum, fk_lazy_scalar (lazy, i));
  evaluate (sum, result);
  g_assert_cmpfloat (got, ==, 65535 + 63 * 32);

  g_assert_false (fk_array_evaluate (fk_array_add (sum, result), result, NULL, &error));
  take_error (&error, FK_ERROR_LIMIT, "17 arrays");
  g_assert_false (fk_array_compile (fk_array_add (sum, fk_lazy_scalar (lazy, 1)), result, &error));
  take_error (&error, FK_ERROR_LIMIT, "65 scalars");
  for (guint i = 0; i < FK_MAX_OPS; i++)
    sum = fk_array_neg (sum);
  g_assert_false (fk_array_compile (sum, result, &error));
  take_error (&error, FK_ERROR_LIMIT, "terms");
}

static void test_faults (void)
{
  float values[] = { GUARD, GUARD, GUARD };
  g_autoptr (FkLazy) lazy = fk_lazy_new (get_portable_device ());
  FkArray *pair = wrap_floats (lazy, values, 2);
  const struct {
    FkArray *array;
    FkError code;
    const char *words;
  } rows[] = {
    { wrap_floats (lazy, values, 3), FK_ERROR_SHAPE, "has 3 elements, and the destination 2" },
    { wrap_floats (lazy, values + 1, 2), FK_ERROR_SHAPE, "overlaps" },
    { fk_lazy_wrap (lazy, FK_TYPE_SHORT, FK_MEMORY_HOST, values, 2), FK_ERROR_SHAPE, "overlaps" },
    { wrap_floats (lazy, NULL, 2), FK_ERROR_SHAPE, "no address" },
    { fk_lazy_scalar (lazy, 1e39), FK_ERROR_ARGUMENT, "not a finite float" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    GError *error = NULL;
    g_assert_false (fk_array_evaluate (fk_array_neg (rows[i].array), pair, NULL, &error));
    take_error (&error, rows[i].code, rows[i].words);
    g_assert_cmpfloat (values[0], ==, GUARD);
  }
}

/* Vectors and cells leave other remainders at each length, and none may be computed twice. */
static void test_in_place (FkDevice *device, gconstpointer unused)
{
  static const gsize lengths[] = { 5, 19, 67, 135, 1031, 500009 };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (lengths); i++) {
    FkType type = i % 2 ? FK_TYPE_SHORT : FK_TYPE_UCHAR;
    gsize length = lengths[i / 2], size = fk_type_get_bytes (type);
    g_autofree guint8 *bytes = g_malloc0 (length * size);
    gpointer far = send_to_device (device, FK_MEMORY_DEVICE, bytes, length * size);
    g_autoptr (FkLazy) lazy = fk_lazy_new (device);
    FkArray *x = fk_lazy_wrap (lazy, type, FK_MEMORY_DEVICE, far, length);

    evaluate (fk_array_add (x, fk_lazy_scalar (lazy, 1)), x);
    fetch_from_device (device, FK_MEMORY_DEVICE, far, bytes, length * size);
    for (gsize k = 0; k < length; k++)
      if (bytes[k * size] != 1)
        g_error ("%s, length %zu: element %zu is %d", fk_type_get_name (type), length, k,
            bytes[k * size]);
  }
}

void add_array_tests (void)
{
  add_device_test ("/array/any-length-and-memory-in-one-launch", test_lengths, NULL);
  add_device_test ("/array/in-place-computes-each-element-once", test_in_place, NULL);
  add_device_test ("/array/new-scalars-and-data-compile-nothing", test_scalars, NULL);
  add_device_test ("/array/each-function", test_functions, NULL);
  add_device_test ("/array/remainders-of-large-numbers-are-exact", test_remainders, NULL);
  add_device_test ("/array/results-round-and-saturate", test_destination_types, NULL);
  add_device_test ("/array/shared-terms-are-computed-once", test_shared_terms, NULL);
  add_device_test ("/array/limits", test_most_operands, NULL);
  g_test_add_func ("/array/faults-are-errors", test_faults);
}
