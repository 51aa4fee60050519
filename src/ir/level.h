/* The vector instructions that code for this processor may use.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

typedef enum {
  FK_CPU_BASELINE,
  FK_CPU_AVX2, /* This level has all of x86-64-v3. */
  FK_CPU_AVX512,
} FkCpuLevel;

/* FK_CPU_LEVEL=baseline or avx2 holds the answer down, so that tests reach every variant. */
FkCpuLevel fk_get_cpu_level (void);
