/* Plain C, compiled by cc for each kernel, in the place of the interpreter.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plain-c.h"

#include <dlfcn.h>

#include "emit/c.h"
#include "host-compiler.h"
#include "runtime/device-private.h"

#define PREFIX "chosen_name_"

typedef void Function (const FkArguments *arguments);

static GBytes *plain_compile (gpointer device, const GPtrArray *passes, GError **error)
{
  g_autofree char *source = fk_emit_c (passes, FK_DIALECT_C, PREFIX);
  return compile_on_host ("cc -x c -std=c99 -pedantic -Wall -Wextra -Werror", source, error);
}

static gpointer plain_load (gpointer device, GBytes *code, const GPtrArray *passes, GError **error)
{
  gpointer module = load_on_host (g_bytes_get_data (code, NULL), g_bytes_get_size (code));
  if (!module)
    g_set_error_literal (error, FK_ERROR, FK_ERROR_DEVICE, dlerror ());
  return module;
}

static void plain_unload (gpointer module)
{
  dlclose (module);
}

static gsize plain_get_workspace_bytes (gpointer device, gpointer module)
{
  return 0;
}

static gboolean plain_launch (
    gpointer device, gpointer module, const FkLaunch *launch, GError **error)
{
  g_autofree char *name = g_strdup_printf (PREFIX "%u", launch->pass->kernel);
  Function *function = (Function *) dlsym (module, name);

  g_assert_nonnull (function);
  function (launch->arguments);
  return TRUE;
}

FkDevice *new_plain_c_device (void)
{
  static const FkBackend backend = {
    .name = PLAIN_C,
    .close = g_free,
    .compile = plain_compile,
    .load = plain_load,
    .unload = plain_unload,
    .get_workspace_bytes = plain_get_workspace_bytes,
    .launch = plain_launch,
  };
  FkDevice *device =
      fk_device_new (&(FkDeviceOptions){ .backend = "cpu-portable", .cache_dir = "" }, NULL);

  device->backend = &backend;
  device->facts.runs_exported_code = TRUE;
  return device;
}
