/* Lists and finds ops.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/table.h"

static const FkOp *const families[] = { fk_read_ops, fk_write_ops, fk_resize_ops, fk_layout_ops,
  fk_warp_ops, fk_lens_ops, fk_map_ops, fk_neighbourhood_ops, fk_expr_ops, fk_measure_ops,
  fk_argmax_ops, fk_arithmetic_ops, fk_channel_ops, fk_bit_ops, fk_level_ops, fk_contrast_ops,
  fk_light_ops, fk_lut_ops, fk_palette_ops, fk_composite_ops, fk_tile_ops, fk_batch_ops,
  fk_draw_ops, fk_burn_ops, fk_tap_ops };

const FkOp *fk_op_table_get (guint index)
{
  for (guint f = 0; f < G_N_ELEMENTS (families); f++)
    for (const FkOp *op = families[f]; op->description.name; op++)
      if (index-- == 0)
        return op;
  return NULL;
}

const FkOp *fk_op_table_find (const char *name)
{
  for (guint f = 0; f < G_N_ELEMENTS (families); f++)
    for (const FkOp *op = families[f]; op->description.name; op++)
      if (g_str_equal (op->description.name, name))
        return op;
  return NULL;
}

char *fk_op_table_suggest (const char *name)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  const FkOp *op;

  for (guint i = 0; (op = fk_op_table_get (i)); i++)
    g_ptr_array_add (names, (gpointer) op->description.name);
  g_ptr_array_add (names, NULL);
  return fk_suggest (name, (const char *const *) names->pdata);
}
