/* The header of an emitted launcher.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "export/data.h"

/* In the header, and in the launcher, this stands for the name that begins each symbol. */
#define FK_NAME_MARK "$"

/* @notation is not PTX. */
char *fk_export_print_header (const FkPlan *plan, FkNotation notation, const char *name);

/* Returns: how many numbers the header has for the live value @name */
guint fk_export_count_numbers (const FkPlan *plan, const char *name);

/* Returns: what the address and the stride of a frame's plane must be multiples of on a GPU */
guint fk_export_find_alignment (const FkPlan *plan, guint buffer, guint plane);
