/* The back end "cpu-portable": the interpreter, on the worker threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/host.h"
#include "interpreter/interpreter.h"

static gpointer portable_open (const FkDeviceOptions *options, FkDeviceFacts *facts, GError **error)
{
  FkHostDevice *device = g_new (FkHostDevice, 1);
  fk_host_open (device, options, "", facts);
  facts->identity = g_strdup ("byte code");
  return device;
}

static GBytes *portable_compile (gpointer device, const GPtrArray *passes, GError **error)
{
  g_autoptr (GPtrArray) pieces = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GPtrArray) routines = fk_host_list_routines (passes);

  for (guint i = 0; i < routines->len; i++)
    g_ptr_array_add (pieces, fk_interpreter_compile (routines->pdata[i]));
  return fk_host_join_code (pieces);
}

static gpointer portable_load (
    gpointer device, GBytes *code, const GPtrArray *passes, GError **error)
{
  g_autoptr (GPtrArray) pieces = fk_host_split_code (code);
  g_autoptr (GPtrArray) routines = fk_host_list_routines (passes);
  FkHostModule *module = fk_host_module_new (routines, NULL, NULL);

  for (guint i = 0; i < routines->len; i++)
    fk_host_module_set_byte_code (module, i, g_bytes_ref (pieces->pdata[i]));
  fk_host_module_add_tilings (module, passes);
  return module;
}

const FkBackend fk_backend_portable = {
  .name = "cpu-portable",
  .open = portable_open,
  .close = g_free,
  .compile = portable_compile,
  .load = portable_load,
  .unload = fk_host_unload,
  .get_workspace_bytes = fk_host_get_workspace_bytes,
  .launch = fk_host_launch,
};
