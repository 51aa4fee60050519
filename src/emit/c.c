/* Puts together the source text of a module.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c.h"

#include <string.h>

#include "emit/c-grid.h"
#include "emit/c-interpreter.h"

/* A launch copies all that the kernel declares, so the values are left out where none is read. */
static void put_arguments (GString *out, const GPtrArray *passes)
{
  g_string_append_printf (out,
      "\nstruct FkArguments {\n"
      "  unsigned aligned, part;\n"
      "  struct { char *data; unsigned long long stride; } slots[%d];\n",
      FK_MAX_SLOTS);
  if (fk_passes_read_values (passes))
    g_string_append_printf (out, "  int values[%d];\n", FK_MAX_VALUES);
  g_string_append (out, "};\n");
}

/* Only those that are called, so that there is less to read and no compiler warns. */
static void prepend_helpers (GString *code, const FkHelper *helpers)
{
  guint count = 0;

  while (helpers[count].name)
    count++;
  while (count-- > 0) {
    g_autofree char *call = g_strconcat (helpers[count].name, " (", NULL);
    g_autofree char *instance = g_strconcat (helpers[count].name, "<", NULL);
    if (strstr (code->str, call) || strstr (code->str, instance))
      g_string_prepend_c (g_string_prepend (code, helpers[count].text), '\n');
  }
}

char *fk_emit_c (const GPtrArray *passes, FkDialect dialect, const char *prefix)
{
  const FkDialectInfo *info = fk_dialect_get_info (dialect);
  g_autoptr (GString) code = g_string_new (NULL);
  GString *out = g_string_new (info->preamble);

  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    g_autofree char *name = g_strdup_printf ("%s%u", prefix ? prefix : FK_KERNEL_PREFIX, i);
    if (pass->kernel == i && pass->interpreter_registers)
      fk_emit_c_interpreter (code, pass->interpreter_registers, info, name);
    else if (pass->kernel == i)
      fk_emit_c_function (code, pass, info, name);
  }
  prepend_helpers (code, info->helpers);

  put_arguments (out, passes);
  g_string_append (out, code->str);
  return g_string_free (out, FALSE);
}
