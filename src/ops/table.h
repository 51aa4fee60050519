/* The op table. Each family's file has its rows, ended by one without a name.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

extern const FkOp fk_read_ops[], fk_write_ops[], fk_arithmetic_ops[], fk_channel_ops[],
    fk_resize_ops[], fk_layout_ops[], fk_warp_ops[], fk_lens_ops[], fk_map_ops[],
    fk_neighbourhood_ops[], fk_expr_ops[], fk_argmax_ops[], fk_tile_ops[], fk_batch_ops[],
    fk_draw_ops[], fk_burn_ops[], fk_tap_ops[], fk_bit_ops[], fk_level_ops[], fk_contrast_ops[],
    fk_measure_ops[], fk_light_ops[], fk_lut_ops[], fk_palette_ops[], fk_composite_ops[];

/* Returns: op number @index, or NULL past the last */
const FkOp *fk_op_table_get (guint index);
/* @name is in lower case. Returns: the op, or NULL */
const FkOp *fk_op_table_find (const char *name);
/* Returns: the remedy for the unknown op @name */
char *fk_op_table_suggest (const char *name);
