/* IR as source text for the compilers of the C family.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* A pass's function is named by a prefix and the pass's `kernel`. */
#define FK_KERNEL_PREFIX "fk_pass_"
#define FK_KERNEL_NAME FK_KERNEL_PREFIX "%u"

typedef enum {
  /* extern "C" __global__ void NAME (const FkArguments args), launched as "ir/pass.h" says. It
   * needs no header, and must be compiled with --fmad=false. */
  FK_DIALECT_CUDA,
  /* This is CUDA C with arithmetic that no compiler contracts, whatever --fmad says. */
  FK_DIALECT_NVCC,
  /* No compiler contracts this either. Outside hipRTC it includes <hip/hip_runtime.h>. */
  FK_DIALECT_HIP,
  /* void NAME (const struct FkArguments *block): C99 that needs libm alone. It runs the whole grid
   * of one frame on the calling thread, at any alignment, for a plan of either target. */
  FK_DIALECT_C,
} FkDialect;

/* The text defines `struct FkArguments`, with the members `unsigned aligned, unused`,
 * `slots[] { char *data; unsigned long long stride; }`, and `int values[]` if a pass reads any.
 * All its other names but the passes' are static or macros, and begin with fk_ or FK_.
 *
 * @prefix is a C identifier, or NULL for FK_KERNEL_PREFIX.
 * Returns: source with a function for each of @passes (FkPass) that is its own `kernel` */
char *fk_emit_c (const GPtrArray *passes, FkDialect dialect, const char *prefix);
