/* The values of the image-orientation tag, and what each does to positions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/orientation.h"

#include <math.h>
#include <string.h>

static const struct {
  const char *name;
  FkTurn turn;
} orientations[] = {
  [FK_ORIENTATION_ROTATE_0] = { "rotate-0", { FALSE, { FALSE, FALSE } } },
  [FK_ORIENTATION_ROTATE_90] = { "rotate-90", { TRUE, { TRUE, FALSE } } },
  [FK_ORIENTATION_ROTATE_180] = { "rotate-180", { FALSE, { TRUE, TRUE } } },
  [FK_ORIENTATION_ROTATE_270] = { "rotate-270", { TRUE, { FALSE, TRUE } } },
  [FK_ORIENTATION_FLIP_ROTATE_0] = { "flip-rotate-0", { FALSE, { TRUE, FALSE } } },
  [FK_ORIENTATION_FLIP_ROTATE_90] = { "flip-rotate-90", { TRUE, { TRUE, TRUE } } },
  [FK_ORIENTATION_FLIP_ROTATE_180] = { "flip-rotate-180", { FALSE, { FALSE, TRUE } } },
  [FK_ORIENTATION_FLIP_ROTATE_270] = { "flip-rotate-270", { TRUE, { FALSE, FALSE } } },
};

const char *fk_orientation_get_name (FkOrientation orientation)
{
  return (guint) orientation < G_N_ELEMENTS (orientations) ? orientations[orientation].name : NULL;
}

gboolean fk_orientation_find (const char *name, FkOrientation *orientation)
{
  g_return_val_if_fail (name && orientation, FALSE);

  for (FkOrientation i = 0; i < G_N_ELEMENTS (orientations); i++) {
    if (g_ascii_strcasecmp (name, orientations[i].name) == 0) {
      *orientation = i;
      return TRUE;
    }
  }
  return FALSE;
}

FkTurn fk_orientation_get_turn (FkOrientation orientation)
{
  return orientations[orientation].turn;
}

static FkOrientation find_turn (FkTurn turn)
{
  FkOrientation i = 0;
  while (memcmp (&orientations[i].turn, &turn, sizeof turn) != 0)
    i++;
  return i;
}

FkOrientation fk_orientation_invert (FkOrientation orientation)
{
  FkTurn turn = orientations[orientation].turn;
  return find_turn (
      (FkTurn){ turn.transposes, { turn.flips[turn.transposes], turn.flips[!turn.transposes] } });
}

FkOrientation fk_orientation_of_matrix (const double to_source[9])
{
  const double *m = to_source;
  FkTurn turn = { fabs (m[1] * m[3]) > fabs (m[0] * m[4]) };

  for (gint axis = 0; axis < 2; axis++)
    turn.flips[axis] = m[3 * (axis ^ turn.transposes) + axis] * m[8] < 0;
  return find_turn (turn);
}

void fk_orientation_get_matrix (
    FkOrientation orientation, const gint32 stored_size[2], double to_stored[9])
{
  FkTurn turn = orientations[orientation].turn;

  memcpy (to_stored, (const double[9]){ [8] = 1 }, 9 * sizeof *to_stored);
  for (gint axis = 0; axis < 2; axis++) {
    gint stored_axis = axis ^ turn.transposes;
    to_stored[3 * stored_axis + axis] = turn.flips[axis] ? -1 : 1;
    to_stored[3 * stored_axis + 2] = turn.flips[axis] ? stored_size[stored_axis] : 0;
  }
}

FkRect fk_orientation_move_rect (
    FkOrientation orientation, const gint32 stored_size[2], FkRect stored)
{
  FkTurn turn = orientations[orientation].turn;
  FkRect rect =
      turn.transposes ? (FkRect){ stored.y, stored.x, stored.height, stored.width } : stored;

  if (turn.flips[0])
    rect.x = (guint) stored_size[turn.transposes] - rect.x - rect.width;
  if (turn.flips[1])
    rect.y = (guint) stored_size[!turn.transposes] - rect.y - rect.height;
  return rect;
}
