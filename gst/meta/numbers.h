/* Lists of numbers in the fields of a structure.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* Appends to @numbers, an array of doubles, what the field @name holds: numbers of any type, alone
 * or in arrays or lists, which may be nested. Returns: how many they are */
guint fk_structure_append_numbers (const GstStructure *fields, const char *name, GArray *numbers);

/* Sets the field @name to an array of doubles. */
void fk_structure_set_numbers (
    GstStructure *fields, const char *name, const double *numbers, gsize count);
