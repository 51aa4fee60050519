/* Runs one pass through the back end "cpu-portable", on the calling thread.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "host-pass.h"

#include <string.h>

#include "backend/host.h"
#include "ir/tables.h"

static FkHostDevice device = { .n_threads = 1 };

HostPass *host_pass_new (const FkPass *pass)
{
  HostPass *self = g_new0 (HostPass, 1);
  g_autoptr (GPtrArray) passes = g_ptr_array_new ();

  self->pass = *pass;
  if (pass->tiling) {
    self->tiling = *pass->tiling;
    self->pass.tiling = &self->tiling;
  }
  g_ptr_array_add (passes, &self->pass);
  g_autoptr (GBytes) code = fk_backend_portable.compile (&device, passes, NULL);
  self->module = fk_backend_portable.load (&device, code, passes, NULL);
  return self;
}

void host_pass_free (HostPass *self)
{
  fk_host_unload (self->module);
  g_free (self);
}

void host_pass_run (const HostPass *self, const FkArguments *arguments, guint frames)
{
  gsize n_slots = self->pass.n_slots;
  FkArguments one = *arguments;
  const guint8 *record = GSIZE_TO_POINTER (arguments->slots[FK_SLOT_RECORD].address);
  const FkLaunch launch = { &self->pass, 0, &one, .records = &record,
    .workspace = g_aligned_alloc (1, fk_host_get_workspace_bytes (&device, self->module), 64) };

  for (guint z = 0; z < frames; z++) {
    memcpy (one.slots, &arguments->slots[z * n_slots], n_slots * sizeof *one.slots);
    fk_host_launch (&device, self->module, &launch, NULL);
  }
  g_aligned_free (launch.workspace);
}
