/* Runs passes that are built by hand, straight on a back end.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "harness.h"

#include "ir/optimise.h"
#include "runtime/device-private.h"

FkBuilder *begin_row (guint width)
{
  return fk_builder_new ((FkSpan[FK_N_AXES]){ { 0, (gint32) width - 1 } });
}

static FkValue get_column (FkBuilder *b)
{
  return fk_ir_affine (b, fk_ir_coord (b, FK_AXIS_X), 4, 0);
}

FkValue load_word (FkBuilder *b, guint row, FkIrType type)
{
  FkValue word = fk_ir_load (b, SLOT_IN, fk_ir_int (b, (gint32) row), get_column (b), 4);

  if (type == FK_IR_BOOL)
    return fk_ir_ilt (b, word, fk_ir_int (b, 0));
  return type == FK_IR_F32 ? fk_ir_from_bits (b, word) : word;
}

FkValue as_word (FkBuilder *b, FkValue value)
{
  FkIrType type = fk_builder_get (b, value)->type;

  if (type == FK_IR_BOOL)
    return fk_ir_select (b, value, fk_ir_int (b, 1), fk_ir_int (b, 0));
  return type == FK_IR_F32 ? fk_ir_to_bits (b, value) : value;
}

void store_word (FkBuilder *b, guint row, FkValue value)
{
  fk_ir_store (b, SLOT_OUT, fk_ir_int (b, (gint32) row), get_column (b), 4, fk_ir_bool (b, TRUE),
      as_word (b, value));
}

FkPass *make_pass (const FkIr *ir)
{
  const FkPass pass = { .width = ir->spans[FK_AXIS_X].last + 1,
    .height = 1,
    .items = 1,
    .edge = { .ir = fk_ir_place (ir) },
    .cell_width = 1,
    .cell_height = 1,
    .threads_x = 64,
    .threads_y = 1,
    .n_slots = N_SLOTS };

  return g_memdup2 (&pass, sizeof pass);
}

FkPass *finish_row (FkBuilder *b)
{
  g_autoptr (FkIr) ir = fk_builder_finish (b);
  return make_pass (ir);
}

static void launch (FkDevice *device, gpointer module, FkLaunch *launch, GError **error)
{
  const FkBackend *backend = device->backend;

  if (!backend->gpu) {
    gsize bytes = backend->get_workspace_bytes (device->handle, module);
    launch->workspace = fk_device_alloc (device, FK_MEMORY_HOST, MAX (bytes, 1), NULL);
    backend->launch (device->handle, module, launch, error);
    fk_device_free (device, FK_MEMORY_HOST, launch->workspace);
  } else if (fk_gpu_enter (device->gpu, error)) {
    if (backend->launch (device->handle, module, launch, error))
      fk_gpu_wait_stream (device->gpu, NULL, error);
    fk_gpu_leave (device->gpu);
  }
}

void run_pass (FkDevice *device, FkPass *pass, const Rows slots[N_SLOTS], const guint32 values[2])
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) passes = g_ptr_array_new ();
  FkArguments arguments = { .aligned = TRUE };
  gpointer copies[N_SLOTS] = { NULL };

  g_ptr_array_add (passes, pass);
  g_autoptr (GBytes) code = device->backend->compile (device->handle, passes, &error);
  g_assert_no_error (error);
  gpointer module = device->backend->load (device->handle, code, passes, &error);
  g_assert_no_error (error);

  for (guint i = 0; i < N_SLOTS; i++) {
    gsize bytes = slots[i].row_bytes * slots[i].rows;
    if (bytes > 0)
      copies[i] = send_to_device (device, FK_MEMORY_DEVICE, slots[i].data, bytes);
    arguments.slots[i].address = (guintptr) copies[i];
    arguments.slots[i].stride_bytes = slots[i].row_bytes;
  }
  if (values)
    memcpy (arguments.values, values, 2 * sizeof *values);
  launch (device, module, &(FkLaunch){ .pass = pass, .arguments = &arguments }, &error);
  g_assert_no_error (error);

  for (guint i = 0; i < N_SLOTS; i++) {
    if (copies[i])
      fetch_from_device (device, FK_MEMORY_DEVICE, copies[i], i == SLOT_IN ? NULL : slots[i].data,
          slots[i].row_bytes * slots[i].rows);
  }
  device->backend->unload (module);
}
