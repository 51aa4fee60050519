/* The processors that LLVM IR is made for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "emit/llvm.h"
#include "ir/level.h"

#define X86 "x86_64-unknown-linux-gnu"
#define NEON (FK_CPU_AVX512 + 1)

static const struct {
  const char *alias;
  FkLlvmTarget target;
} rows[] = {
  [FK_CPU_BASELINE] = { "baseline", { "x86-64", X86, "x86-64", "+sse2", 4, 'x' } },
  [FK_CPU_AVX2] = { "avx2", { "x86-64-v3", X86, "x86-64-v3", "+avx2", 8, 'x', TRUE } },
  [FK_CPU_AVX512] = { "avx512", { "x86-64-v4", X86, "x86-64-v4", "+avx512bw", 16, 'v', TRUE } },
  [NEON] = { "neon", { "aarch64", "aarch64-unknown-linux-gnu", "generic", "+neon", 4, 'w' } },
};

static const FkLlvmTarget *find_native (GError **error)
{
#if defined(__x86_64__)
  return &rows[fk_get_cpu_level ()].target;
#elif defined(__aarch64__)
  return &rows[NEON].target;
#else
  g_set_error (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
      "LLVM IR is made for x86-64 and AArch64, and this processor is neither");
  return NULL;
#endif
}

const FkLlvmTarget *fk_llvm_target_find (const char *name, GError **error)
{
  if (!name || g_str_equal (name, "native"))
    return find_native (error);

  g_autoptr (GString) names = g_string_new ("native");
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    if (g_str_equal (name, rows[i].target.name) || g_str_equal (name, rows[i].alias))
      return &rows[i].target;
    g_string_append_printf (names, ", %s", rows[i].target.name);
  }
  g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT, "unknown processor \"%s\"; choose one of %s",
      name, names->str);
  return NULL;
}

FkLookup fk_llvm_target_get_lookup (const FkLlvmTarget *target)
{
  if (target->lanes == 16)
    return strstr (target->features, "+avx512vbmi") ? FK_LOOKUP_VBMI : FK_LOOKUP_NONE;
  if (target->has_avx2)
    return FK_LOOKUP_AVX2;
  return g_str_has_prefix (target->triple, "aarch64") ? FK_LOOKUP_NEON : FK_LOOKUP_NONE;
}
