/* Finds sizes, lanes, quads and edge blocks, for passes with tiles or without.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/grid-mapper.h"

#include "ir/integers.h"

FkGridValue fk_mapper_affine (FkMapper *m, FkGridValue x, gint64 scale, FkGridValue offset)
{
  return DO (ADD, DO (MUL, x, number (scale)), offset);
}

static FkDivision divide (FkMapper *m, FkGridValue x, FkGridValue divisor)
{
  FkGridValue quotient = DO (DIV, x, divisor);
  return (FkDivision){ quotient, DO (SUB, x, DO (MUL, quotient, divisor)) };
}

FkDivision fk_mapper_divide_by (FkMapper *m, FkGridValue x, guint divisor, guint limit)
{
  gboolean is_power = (divisor & (divisor - 1)) == 0;
  if (divisor == 1 || (!is_power && (guint64) limit * divisor > G_MAXUINT32))
    return divide (m, x, number (divisor));

  FkGridValue quotient = is_power ? DO (SHR, x, number (__builtin_ctz (divisor)))
                                  : DO (MUL_HIGH, x, number (G_MAXUINT32 / divisor + 1));
  return (FkDivision){ quotient, DO (SUB, x, DO (MUL, quotient, number (divisor))) };
}

FkGridValue fk_mapper_get_size (FkMapper *m, gsize offset, gint64 constant)
{
  return m->pass->is_general
      ? DO (READ_RECORD, number ((gint64) (m->pass->grid_offset_bytes + offset)))
      : number (constant);
}

FkDivision fk_mapper_divide_by_size (
    FkMapper *m, FkGridValue x, gsize offset, guint divisor, guint limit)
{
  if (!m->pass->is_general)
    return fk_mapper_divide_by (m, x, divisor, limit);

  FkGridValue inverse = fk_mapper_get_size (m, offset + G_STRUCT_OFFSET (FkDivisor, inverse), 0);
  FkGridValue quotient = DO (MUL_HIGH, DO (ADD, x, x), inverse);
  return (
      FkDivision){ quotient, DO (SUB, x, DO (MUL, quotient, fk_mapper_get_size (m, offset, 0))) };
}

FkGridSizes fk_mapper_get_sizes (FkMapper *m, guint phase, const FkPass *pass)
{
  FkGridSizes sizes;

  sizes.sides[FK_AXIS_X] = fk_mapper_get_size (m, IN_PHASE (phase, width), pass->width);
  sizes.sides[FK_AXIS_Y] = fk_mapper_get_size (m, IN_PHASE (phase, height), pass->height);
  sizes.first_cell_x = fk_mapper_get_size (m, IN_PHASE (phase, first_cell_x), pass->first_cell_x);
  sizes.end_cell_x = fk_mapper_get_size (m, IN_PHASE (phase, end_cell_x), pass->end_cell_x);
  sizes.end_cell_y = fk_mapper_get_size (m, IN_PHASE (phase, end_cell_y), pass->end_cell_y);
  return sizes;
}

void fk_mapper_comment (FkMapper *m, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *text = g_strdup_vprintf (format, args);
  va_end (args);
  NAMED (COMMENT, text, number (0));
}

void fk_mapper_set_position (FkMapper *m, FkGridValue x, FkGridValue y)
{
  NAMED (SET, "x", x);
  NAMED (SET, "y", y);
}

FkWarpStores fk_mapper_survey_stores (const FkMapper *m)
{
  gboolean has_them =
      fk_pass_has_quads (m->pass) ? m->syntax->has_guarded_warp_stores : m->syntax->has_warp_stores;

  /* Lanes that go on to their next cell would not wait for the others. */
  return has_them && m->pass->persistent_blocks == 0 ? fk_warp_stores_survey (m->pass)
                                                     : (FkWarpStores){ 0 };
}

void fk_mapper_name_segment (FkMapper *m, FkGridValue thread, guint n_lanes, guint lane_rows,
    FkGridValue x, const FkGridValue *end)
{
  FkDivision row = fk_mapper_divide_by (m, thread, lane_rows, G_MAXUINT16);
  FkGridValue lane = DO (AND, row.quotient, number (n_lanes - 1));
  FkGridValue first = DO (AND, thread, number (-(gint64) n_lanes * lane_rows));

  NAMED (NAME, "lane", lane);
  NAMED (NAME, "segment", fk_mapper_affine (m, row.rest, n_lanes, first));
  NAMED (NAME, "lanes",
      end ? DO (MIN, DO (SUB, *end, DO (SUB, x, lane)), number (n_lanes)) : number (n_lanes));
}

FkGridValue fk_mapper_count_edge_blocks (FkMapper *m, const FkEdgeFrame *f)
{
  FkGridValue all = DO (MUL, f->width, f->height);
  return DO (SUB, all, DO (MUL, f->covered_width, f->covered_height));
}

void fk_mapper_find_edge_block (FkMapper *m, const FkEdgeFrame *f, FkGridValue i)
{
  FkGridValue strip = DO (SUB, f->width, f->covered_width),
              beside = DO (MUL, strip, f->covered_height);
  FkGridValue index = DO (CHOOSE, i, beside, i, DO (SUB, i, beside));
  FkDivision at = divide (m, index, DO (CHOOSE, i, beside, strip, f->width));
  FkGridValue after = DO (ADD, f->covered_left, f->covered_width);
  FkGridValue x = DO (ADD, DO (CHOOSE, i, beside, after, f->left), at.rest);
  FkGridValue y = DO (CHOOSE, i, beside, f->top, DO (ADD, f->top, f->covered_height));
  FkGridValue right = DO (ADD, f->left, f->width), wrapped = DO (SUB, x, f->width);

  x = DO (CHOOSE, x, right, x, wrapped);
  fk_mapper_set_position (m, x, DO (ADD, y, at.quotient));
}

void fk_mapper_map_quads (FkMapper *m, const FkGridBody *body, FkGridValue i, guint width,
    const FkGridRange cells[2], guint n_lanes)
{
  const guint quad[] = { fk_pass_get_quad (body->pass, FK_AXIS_X),
    fk_pass_get_quad (body->pass, FK_AXIS_Y) };
  FkDivision lane = fk_mapper_divide_by (m, i, FK_QUAD_LANES, G_MAXUINT16);
  FkDivision at = fk_mapper_divide_by (
      m, lane.quotient, (guint) fk_ceil_div (width, quad[FK_AXIS_X]), G_MAXUINT16);
  FkGridValue position[] = { at.rest, at.quotient }, has_cell = number (1);

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkGridValue first = fk_mapper_affine (m, position[axis], quad[axis], cells[axis].first);
    has_cell = DO (CHOOSE, first, cells[axis].end, has_cell, number (0));
    first = DO (MIN, first, DO (SUB, cells[axis].end, number (quad[axis])));
    position[axis] = quad[axis] > 1 ? DO (ADD, first, lane.rest) : first;
  }
  NAMED (SET, "has_cell", has_cell);
  fk_mapper_set_position (m, position[FK_AXIS_X], position[FK_AXIS_Y]);
  if (n_lanes > 0) {
    fk_mapper_name_segment (m, fk_mapper_affine (m, thread_y, m->pass->threads_x, thread_x),
        n_lanes, 1, position[FK_AXIS_X], &cells[FK_AXIS_X].end);
  }
  fk_grid_code_add_body (m->code, body);
}
