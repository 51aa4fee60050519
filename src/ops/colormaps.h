/* The published colour maps.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#define FK_COLORMAP_COLOURS 256

/* Ended by NULL. */
extern const char *const fk_colormap_names[];
/* In the order of the names: the red, green and blue bytes of each colour, in Base64. */
extern const char *const fk_colormaps[];
