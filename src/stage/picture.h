/* All that is known of a stage's pixels before any is computed.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/grid.h"

#define FK_ALPHA 3 /* Alpha has this place in a pixel, whether or not it counts as a channel. */

typedef enum {
  FK_SPACE_CHANNELS, /* Samples are gray, RGB or whatever the ops have made of them. */
  FK_SPACE_YUV,      /* Samples are the format's codes, less those of black and neutral chroma. */
  FK_SPACE_MOSAIC,   /* There is one channel, behind a Bayer pattern. */
} FkSpace;

/* The channels of a group share a grid, and are sampled together. */
typedef enum {
  FK_GROUP_MAIN,
  FK_GROUP_CHROMA, /* This group has U and V, and exists only in YUV. */
  FK_N_GROUPS,
} FkGroup;

/* What the conversion to RGB rounds to, in fixed point. That is within 0.04 of a level. */
typedef enum {
  FK_RGB_UNROUNDED,
  FK_RGB_TO_64THS,
  FK_RGB_TO_BYTES,
} FkRgbRounding;

/* How a picture's chroma is sampled and coded while it is still YUV. */
typedef struct {
  FkGrid chroma;
  double luma_span, chroma_span;
  gboolean repeats_chroma;
  gboolean rounds_to_half;
  FkRgbRounding rgb_rounding;
  gboolean is_resampled;    /* A resize yields the chroma, and can do so on any grid. */
  gboolean has_live_origin; /* A live crop may start anywhere in a block of chroma. */
} FkYuvCoding;

/* What is known of the fields of video that is, or was, interlaced. */
typedef struct {
  gboolean bottom_first; /* The odd rows are the earlier field. */
  gboolean is_single;    /* Only that field is there. Its rows stand in for the other's too. */
  gboolean are_lost;     /* The picture was deinterlaced though no op asked for it. */
} FkFields;

/* The two ways in which an SDR signal stands for light. */
typedef enum {
  FK_LIGHT_UNKNOWN,
  FK_LIGHT_OF_CURVE,   /* It follows its standard's curve, which for video is the camera's. */
  FK_LIGHT_OF_DISPLAY, /* It follows a display's gamma. */
} FkLightKind;

/* What the ops so far have done to a picture's numbers. */
typedef struct {
  double gain; /* This is the product of the ops' constant factors. */
  gboolean changes_colours;
  gboolean has_void_colours;   /* Weighing by alpha has made the transparent pixels black. */
  gboolean keeps_headroom;     /* Limited RGB or gray is read and written beyond black and white. */
  gboolean has_unpacked_input; /* The input is video other than RGB in one plane. */
  gboolean is_tone_mapped;     /* The numbers were HDR, and are SDR now. */
  FkLightKind light;           /* In linear or HDR, this is how they will become SDR again. */
  struct FkLineage *lineage;   /* This records the last of those ops: see ops/lineage.h. */
} FkValueChanges;

/* Where a picture's positions lie in the input, after the ops so far. */
typedef struct {
  double to_source[9];  /* In a batch of rectangles, this leads only as far as the item. */
  double from_batch[9]; /* This leads from the picture that a batch is cut from to the input. */
  gboolean turns;       /* An op has flipped, transposed or rotated the picture. */
  gboolean is_projective;
  gboolean moves_live;  /* The matrices depend on live values. */
  FkOrientation obeyed; /* The read has turned the picture upright from this. */
  gboolean is_padded;   /* Only this box, where the matrix leads, is no padding. */
  double content[4];
  const struct FkLensStep *last_lens; /* The matrices leave the lenses out: see mapping.h. */
} FkSourceMapping;

typedef struct {
  gint32 size[2];
  gint32 items;
  /* This is more than 1 for a tensor of over four channels. Each is then an item of one channel,
   * and those of one tensor follow each other. */
  gint32 layers;
  guint channels; /* In YUV, this counts the channels that it will have in RGB. */
  FkSpace space;
  double white;
  /* This says which of 'r', 'g', 'b' and 'a' each channel stems from, or is zero for none. */
  char colours[4];

  gboolean has_alpha; /* Pixels have a value at FK_ALPHA. */
  gboolean made_alpha;
  double alpha_white; /* An alpha that is carried along is opaque at this value. */

  FkColorimetry colorimetry;
  FkChromaSite chroma_site;
  guint peak_nits;
  gboolean interlaced;
  FkFields fields;
  gint64 par_n, par_d;
  gboolean is_anamorphic; /* The input's pixels are not square. */

  gboolean is_batch;
  gboolean has_valid_count; /* Only the first items count, and each run says how many. */

  FkYuvCoding yuv; /* This is set only in FK_SPACE_YUV. */
  gint32 red[2];   /* In FK_SPACE_MOSAIC, this is the position of the first red pixel. */

  FkValueChanges values;
  FkSourceMapping mapping;
} FkPicture;

FkGrid fk_picture_get_grid (const FkPicture *picture, FkGroup group);
/* Returns: a bit for each place that the pixels of @group fill */
guint fk_picture_get_mask (const FkPicture *picture, FkGroup group);
/* Records a geometric op, by the matrix from a position after it to one before it. One that moves
 * whole rows may hand them to the other field. */
void fk_picture_move (FkPicture *picture, const double to_previous[9]);
/* Records that the picture, which had @size, is about to be padded. */
void fk_picture_note_padding (FkPicture *picture, const gint32 size[2]);
/* Fills @used with the size of what is no padding. In a batch, @content may be the left, top, right
 * and bottom of that in an item as it was made. */
void fk_picture_get_used (const FkPicture *picture, const double *content, guint used[2]);
/* Records that the picture is now @items rectangles of what it was. */
void fk_picture_start_batch (FkPicture *picture, gint32 items);
/* Fills @to_source for the item whose positions @to_frame takes to the picture that it is a
 * rectangle of. */
void fk_picture_locate (const FkPicture *picture, const double to_frame[9], double to_source[9]);
/* Multiplies the pixel aspect ratio. */
void fk_picture_stretch (FkPicture *picture, gint64 numerator, gint64 denominator);

/* Fills @inner with the size that @in has in a letterbox of @box, by Ultralytics' rule */
void fk_letterbox_fit (const double in[2], const gint32 box[2], gboolean may_grow, gint32 inner[2]);

/* Returns: the width of @pixels of @picture, in units of their height where the input said that its
 * pixels are not square */
double fk_picture_get_shown_width (const FkPicture *picture, double pixels);
