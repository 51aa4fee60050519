/* Builds lazy expressions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "array/array-private.h"
#include "ir/eval.h"

static guint32 get_constant_bits (const FkArray *array)
{
  return fk_as_bits ((float) array->term.constant);
}

static guint hash_expression (gconstpointer data)
{
  const FkArray *array = data;
  guint hash = get_constant_bits (array) + (array->term.name ? g_str_hash (array->term.name) : 0);

  for (guint i = 0; i < G_N_ELEMENTS (array->operands) && array->operands[i]; i++)
    hash = hash * 8191 + array->operands[i]->number;
  return hash;
}

static gboolean is_same_expression (gconstpointer first, gconstpointer second)
{
  const FkArray *x = first, *y = second;

  return x->term.kind == y->term.kind && x->term.type == y->term.type &&
      g_strcmp0 (x->term.name, y->term.name) == 0 &&
      get_constant_bits (x) == get_constant_bits (y) &&
      memcmp ((gconstpointer) x->operands, (gconstpointer) y->operands, sizeof x->operands) == 0;
}

FkLazy *fk_lazy_new (FkDevice *device)
{
  g_return_val_if_fail (device, NULL);

  FkLazy *lazy = g_new (FkLazy, 1);
  *lazy = (FkLazy){ .device = fk_device_ref (device),
    .arrays = g_ptr_array_new_with_free_func (g_free),
    .expressions = g_hash_table_new (hash_expression, is_same_expression),
    .evaluations = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_evaluation_free),
    .scalars = fk_params_new (),
    .scalars_version = 1 };
  return lazy;
}

void fk_lazy_free (FkLazy *lazy)
{
  if (!lazy)
    return;
  g_ptr_array_unref (lazy->evaluations);
  g_hash_table_unref (lazy->expressions);
  g_ptr_array_unref (lazy->arrays);
  fk_params_free (lazy->scalars);
  fk_device_unref (lazy->device);
  g_free (lazy);
}

static FkArray *add_array (const FkArray *model)
{
  FkArray *array = g_memdup2 (model, sizeof *model);

  array->number = model->lazy->arrays->len;
  g_ptr_array_add (model->lazy->arrays, array);
  return array;
}

static FkArray *find_or_add (const FkArray *model)
{
  FkArray *array = g_hash_table_lookup (model->lazy->expressions, model);

  if (!array) {
    array = add_array (model);
    g_hash_table_add (model->lazy->expressions, array);
  }
  return array;
}

FkArray *fk_lazy_wrap (FkLazy *lazy, FkType type, FkMemory memory, gpointer data, gsize length)
{
  g_return_val_if_fail (lazy && (guint) type < FK_N_TYPES, NULL);
  return add_array (&(FkArray){ lazy, .term = { FK_TERM_INPUT, .type = type }, .memory = memory,
      .data = data, .length = length });
}

FkArray *fk_lazy_scalar (FkLazy *lazy, double value)
{
  g_return_val_if_fail (lazy, NULL);

  FkArray *scalar = add_array (&(FkArray){ lazy, .term = { FK_TERM_LIVE } });
  g_snprintf (scalar->name, sizeof scalar->name, "s%u", scalar->number);
  scalar->term.name = scalar->name;
  fk_array_set_scalar (scalar, value);
  return scalar;
}

FkArray *fk_lazy_constant (FkLazy *lazy, double value)
{
  g_return_val_if_fail (lazy, NULL);
  return find_or_add (&(FkArray){ lazy, .term = { FK_TERM_CONSTANT, .constant = value } });
}

void fk_array_set_data (FkArray *array, FkMemory memory, gpointer data)
{
  g_return_if_fail (array && array->term.kind == FK_TERM_INPUT);

  array->memory = memory;
  array->data = data;
}

void fk_array_set_scalar (FkArray *scalar, double value)
{
  g_return_if_fail (scalar && scalar->term.kind == FK_TERM_LIVE);

  scalar->term.constant = value;
  fk_params_set (scalar->lazy->scalars, scalar->name, &value, 1);
  scalar->lazy->scalars_version++;
}

FkArray *fk_array_cast (FkArray *x, FkType type)
{
  g_return_val_if_fail (x && (guint) type < FK_N_TYPES, NULL);
  return find_or_add (
      &(FkArray){ x->lazy, .term = { FK_TERM_CAST, .type = type }, .operands = { x } });
}

static FkArray *call (const char *function, guint count, FkArray *x, FkArray *y, FkArray *z)
{
  FkArray model = { .term = { FK_TERM_FUNCTION, function }, .operands = { x, y, z } };

  for (guint i = 0; i < count; i++)
    g_return_val_if_fail (model.operands[i] && model.operands[i]->lazy == x->lazy, NULL);
  model.lazy = x->lazy;
  return find_or_add (&model);
}

#define FK_UNARY(name, function)              \
  FkArray *fk_array_##name (FkArray *x)       \
  {                                           \
    return call (function, 1, x, NULL, NULL); \
  }
#define FK_BINARY(name, function)                   \
  FkArray *fk_array_##name (FkArray *x, FkArray *y) \
  {                                                 \
    return call (function, 2, x, y, NULL);          \
  }

FK_UNARY (neg, "neg")
FK_UNARY (abs, "abs")
FK_UNARY (floor, "floor")
FK_UNARY (ceil, "ceil")
FK_UNARY (round, "round")
FK_UNARY (sqrt, "sqrt")
FK_UNARY (exp, "exp")
FK_UNARY (log, "log")
FK_UNARY (sin, "sin")
FK_UNARY (cos, "cos")
FK_BINARY (add, "+")
FK_BINARY (sub, "-")
FK_BINARY (mul, "*")
FK_BINARY (div, "/")
FK_BINARY (mod, "%")
FK_BINARY (pow, "pow")
FK_BINARY (min, "min")
FK_BINARY (max, "max")
FK_BINARY (hypot, "hypot")
FK_BINARY (less, "<")
FK_BINARY (less_equal, "<=")
FK_BINARY (greater, ">")
FK_BINARY (greater_equal, ">=")
FK_BINARY (equal, "==")
FK_BINARY (not_equal, "!=")

FkArray *fk_array_atan2 (FkArray *y, FkArray *x)
{
  return call ("atan2", 2, y, x, NULL);
}

FkArray *fk_array_where (FkArray *condition, FkArray *x, FkArray *y)
{
  return call ("?:", 3, condition, x, y);
}

FkArray *fk_array_clamp (FkArray *x, FkArray *low, FkArray *high)
{
  return call ("clamp", 3, x, low, high);
}

FkArray *fk_array_mix (FkArray *x, FkArray *y, FkArray *share)
{
  return call ("mix", 3, x, y, share);
}
