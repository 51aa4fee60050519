/* Lazy expressions over arrays: calls build one, and an evaluation runs it as one kernel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

G_BEGIN_DECLS

#define FK_MAX_SCALARS 64

/**
 * FkLazy:
 *
 * Owns arrays, and the kernels that evaluate them. All last until it is freed, so calls can be
 * nested. One thread at a time may use it and its arrays; different ones work side by side, and
 * share compiled code.
 */
typedef struct FkLazy FkLazy;

/**
 * FkArray:
 *
 * The caller's memory, one number that stands for every element, or an expression over arrays of
 * one #FkLazy. Building never fails and computes nothing: fk_array_evaluate() reports what is
 * wrong. The same call on the same operands returns the same array.
 *
 * Arithmetic is float32 as in a chain's `expr`, whatever the types, and gives the same bytes on
 * every back end. So an int32 beyond 2^24 is rounded.
 */
typedef struct FkArray FkArray;

/* Takes its own reference to @device. Returns: (transfer full): an owner without arrays */
FK_API FkLazy *fk_lazy_new (FkDevice *device);
/* Frees its arrays, and its kernels as fk_kernel_free() does. */
FK_API void fk_lazy_free (FkLazy *lazy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkLazy, fk_lazy_free)

/* Returns: (transfer none): the @length elements at @data, which stay the caller's. Only an
 * evaluation reads them, or writes them if they are its destination. */
FK_API FkArray *fk_lazy_wrap (
    FkLazy *lazy, FkType type, FkMemory memory, gpointer data, gsize length);
/* Returns: (transfer none): a finite number that can be changed without compiling */
FK_API FkArray *fk_lazy_scalar (FkLazy *lazy, double value);
/* Returns: (transfer none): a number that is compiled into the kernel */
FK_API FkArray *fk_lazy_constant (FkLazy *lazy, double value);

/* These change what fk_lazy_wrap() and fk_lazy_scalar() were given, for later evaluations. */
FK_API void fk_array_set_data (FkArray *array, FkMemory memory, gpointer data);
FK_API void fk_array_set_scalar (FkArray *scalar, double value);

/* All of these work element by element, and return: (transfer none): the result */
FK_API FkArray *fk_array_add (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_sub (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_mul (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_div (FkArray *x, FkArray *y);
/* The result has the sign of @y. */
FK_API FkArray *fk_array_mod (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_pow (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_min (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_max (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_hypot (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_atan2 (FkArray *y, FkArray *x);

FK_API FkArray *fk_array_neg (FkArray *x);
FK_API FkArray *fk_array_abs (FkArray *x);
FK_API FkArray *fk_array_floor (FkArray *x);
FK_API FkArray *fk_array_ceil (FkArray *x);
/* Ties go to even. */
FK_API FkArray *fk_array_round (FkArray *x);
FK_API FkArray *fk_array_sqrt (FkArray *x);
FK_API FkArray *fk_array_exp (FkArray *x);
FK_API FkArray *fk_array_log (FkArray *x);
FK_API FkArray *fk_array_sin (FkArray *x);
FK_API FkArray *fk_array_cos (FkArray *x);
/* Rounds and saturates, as storing @type would. */
FK_API FkArray *fk_array_cast (FkArray *x, FkType type);

/* A comparison gives 1 or 0. */
FK_API FkArray *fk_array_less (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_less_equal (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_greater (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_greater_equal (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_equal (FkArray *x, FkArray *y);
FK_API FkArray *fk_array_not_equal (FkArray *x, FkArray *y);

/* @x where @condition is not zero, else @y. */
FK_API FkArray *fk_array_where (FkArray *condition, FkArray *x, FkArray *y);
FK_API FkArray *fk_array_clamp (FkArray *x, FkArray *low, FkArray *high);
/* x + (y - x) * share. */
FK_API FkArray *fk_array_mix (FkArray *x, FkArray *y, FkArray *share);

/**
 * fk_array_evaluate:
 * @destination: from fk_lazy_wrap(). It may be the very memory of an operand whose elements have
 *   the same size, but must not otherwise overlap one.
 * @options: (nullable): for its stream
 * @error: %FK_ERROR_SHAPE if lengths differ, an address is %NULL or memory overlaps;
 *   %FK_ERROR_ARGUMENT if a scalar is not finite; %FK_ERROR_LIMIT past %FK_MAX_INPUTS wrapped
 *   arrays, %FK_MAX_SCALARS scalars or %FK_MAX_OPS terms; %FK_ERROR_COMPILE; %FK_ERROR_DEVICE
 *
 * Computes @array and stores it, rounded and saturated. The first evaluation for a type and a
 * length compiles; later ones cost what fk_kernel_run() does, and wait and allocate as it does.
 * That is one launch, but more past 2^28 elements, and two on several threads of the CPU past 2^20
 * unless the length is a multiple of 512.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_array_evaluate (
    FkArray *array, FkArray *destination, const FkRunOptions *options, GError **error);

/* Compiles what that evaluation needs, and runs nothing: call it before capturing a graph. */
FK_API gboolean fk_array_compile (FkArray *array, FkArray *destination, GError **error);

G_END_DECLS
