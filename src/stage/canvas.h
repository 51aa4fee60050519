/* A transparent layer over a picture, which the host paints anew for each frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

#define FK_CANVAS_COLOURS 256

/* Only the tiles that are painted take time and go to the device. Colours are sRGB words of
 * 0xAARRGGBB, with straight alpha. */
typedef struct FkCanvas FkCanvas;

/* Pixels are colours, or with a @palette of FK_CANVAS_COLOURS its indices. The palette must last as
 * long as the graph, and its first colour must be transparent.
 * Returns: an empty canvas of the size of @stage, which lasts as long as the graph */
FkCanvas *fk_canvas_new (const FkStage *stage, const guint32 *palette);

/* Returns: the least bounds that hold both @bounds, which may be empty, and @box */
FkRect fk_rect_join (FkRect bounds, FkRect box);

/* Empties the canvas. All painting until the next call lies in @bounds, which is inside the
 * picture and may be empty. */
void fk_canvas_clear (FkCanvas *canvas, FkRect bounds);

/* Sets the pixels of @rectangle, on a canvas with a palette. */
void fk_canvas_fill (FkCanvas *canvas, FkRect rectangle, guint8 index);

/* Blends @count colours over the row from @x and @y on, on a canvas without a palette. They lie
 * @step_bytes apart, at any address. */
void fk_canvas_blend (
    FkCanvas *canvas, guint x, guint y, guint count, const guint8 *colours, gssize step_bytes);

/* Returns: @source, which is gray, RGB or YUV and stays so, with the canvas blended over it */
FkStage *fk_stage_show_canvas (FkStage *source, FkCanvas *canvas);
