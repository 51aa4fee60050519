/* What a frame holds and how it lies in memory. Everything here is safe from any thread.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

G_BEGIN_DECLS

#define FK_MAX_PLANES 4
#define FK_MAX_DIMENSIONS 5
#define FK_MAX_SIDE 32768
#define FK_MAX_ITEMS 1024
#define FK_MAX_TENSOR_CHANNELS 1024
#define FK_MAX_BUFFER_BYTES (G_GUINT64_CONSTANT (4) << 30)

/**
 * FkFormat:
 *
 * A video format. Formats are static: they are never freed, and equal formats are equal pointers.
 */
typedef struct FkFormat FkFormat;

typedef enum {
  FK_MODEL_RGB,
  FK_MODEL_YUV,
  FK_MODEL_GRAY,
  FK_MODEL_BAYER, /* Can be read, not written. */
} FkModel;

/* Returns: (nullable): the format number @index, or %NULL past the last one */
FK_API const FkFormat *fk_format_get (guint index);
/* Returns: (nullable): the format with GStreamer's name @name ("NV12", "rggb12le"), in any case */
FK_API const FkFormat *fk_format_find (const char *name);
FK_API const char *fk_format_get_name (const FkFormat *format);
FK_API FkModel fk_format_get_model (const FkFormat *format);
/* Returns: the bits of the deepest component */
FK_API guint fk_format_get_depth (const FkFormat *format);
FK_API gboolean fk_format_has_alpha (const FkFormat *format);

typedef enum {
  FK_TYPE_UCHAR,
  FK_TYPE_CHAR,
  FK_TYPE_USHORT,
  FK_TYPE_SHORT,
  FK_TYPE_INT,
  FK_TYPE_HALF,
  FK_TYPE_FLOAT,
  FK_TYPE_BFLOAT,
  FK_TYPE_LONG,
} FkType;

#define FK_N_TYPES (FK_TYPE_LONG + 1)

/* Returns: the name that NumPy and tensor caps use, such as "float32" */
FK_API const char *fk_type_get_name (FkType type);
FK_API guint fk_type_get_bytes (FkType type);
/* Takes NumPy's names and the chain's ("uchar"), in any case. Returns: whether @name is one */
FK_API gboolean fk_type_find (const char *name, FkType *type);

typedef enum {
  FK_LAYOUT_VIDEO,
  FK_LAYOUT_CHW,
  FK_LAYOUT_HWC,
  FK_LAYOUT_CTHW,    /* A clip, which can be written and not read. */
  FK_LAYOUT_PATCHES, /* Square patches, which can be written and not read. */
} FkLayout;

/* The five enums below have the numbers of their GStreamer namesakes. */
typedef enum {
  FK_RANGE_UNKNOWN,
  FK_RANGE_FULL,
  FK_RANGE_LIMITED,
} FkRange;

typedef enum {
  FK_MATRIX_UNKNOWN,
  FK_MATRIX_RGB,
  FK_MATRIX_FCC,
  FK_MATRIX_BT709,
  FK_MATRIX_BT601,
  FK_MATRIX_SMPTE240M,
  FK_MATRIX_BT2020,
} FkMatrix;

typedef enum {
  FK_TRANSFER_UNKNOWN,
  FK_TRANSFER_LINEAR,
  FK_TRANSFER_GAMMA18,
  FK_TRANSFER_GAMMA20,
  FK_TRANSFER_GAMMA22,
  FK_TRANSFER_BT709,
  FK_TRANSFER_SMPTE240M,
  FK_TRANSFER_SRGB,
  FK_TRANSFER_GAMMA28,
  FK_TRANSFER_LOG100,
  FK_TRANSFER_LOG316,
  FK_TRANSFER_BT2020_12,
  FK_TRANSFER_ADOBERGB,
  FK_TRANSFER_BT2020_10,
  FK_TRANSFER_PQ,
  FK_TRANSFER_HLG,
  FK_TRANSFER_BT601,
} FkTransfer;

typedef enum {
  FK_PRIMARIES_UNKNOWN,
  FK_PRIMARIES_BT709,
  FK_PRIMARIES_BT470M,
  FK_PRIMARIES_BT470BG,
  FK_PRIMARIES_SMPTE170M,
  FK_PRIMARIES_SMPTE240M,
  FK_PRIMARIES_FILM,
  FK_PRIMARIES_BT2020,
  FK_PRIMARIES_ADOBERGB,
  FK_PRIMARIES_SMPTEST428,
  FK_PRIMARIES_SMPTERP431,
  FK_PRIMARIES_SMPTEEG432,
  FK_PRIMARIES_EBU3213,
} FkPrimaries;

typedef enum {
  FK_CHROMA_SITE_UNKNOWN = 0,
  FK_CHROMA_SITE_JPEG = 1,
  FK_CHROMA_SITE_H_COSITED = 2, /* "mpeg2" */
  FK_CHROMA_SITE_V_COSITED = 4,
  FK_CHROMA_SITE_ALT_LINE = 8,
} FkChromaSite;

typedef struct {
  FkRange range;
  FkMatrix matrix;
  FkTransfer transfer;
  FkPrimaries primaries;
} FkColorimetry;

/* What must be done to a picture to show it upright, as in GStreamer's image-orientation tag: it is
 * mirrored left to right if the name says so, and then turned clockwise. */
typedef enum {
  FK_ORIENTATION_ROTATE_0,
  FK_ORIENTATION_ROTATE_90,
  FK_ORIENTATION_ROTATE_180,
  FK_ORIENTATION_ROTATE_270,
  FK_ORIENTATION_FLIP_ROTATE_0,
  FK_ORIENTATION_FLIP_ROTATE_90,
  FK_ORIENTATION_FLIP_ROTATE_180,
  FK_ORIENTATION_FLIP_ROTATE_270,
} FkOrientation;

/* Returns: (nullable): the tag's value, such as "rotate-90"; %NULL past the last orientation */
FK_API const char *fk_orientation_get_name (FkOrientation orientation);
/* Takes the tag's values, in any case. Returns: whether @name is one */
FK_API gboolean fk_orientation_find (const char *name, FkOrientation *orientation);

typedef struct {
  guint x, y, width, height;
} FkRect;

/**
 * FkShape:
 * @window: in an input, the part that is the picture; all zero for the whole of it
 * @par_n: with @par_d, the pixel aspect ratio; zero stands for 1/1
 * @channels: of a tensor. In video that goes in, 1 or 3 has it read as gray or as colour, unless
 *   the chain's `read` names a number; zero leaves that to the format.
 * @peak_nits: the brightest light of HDR video, or zero
 * @bottom_first: of @interlaced video, that the odd rows are the earlier field
 * @one_field: of @interlaced video, that memory holds only the rows of that field, which are half
 * of
 *   @height rounded up. Sizes and positions are those of the whole frame. A result that is still
 *   interlaced is one field too, and its @bottom_first says which.
 * @patches: of each item of %FK_LAYOUT_PATCHES. Each has @patch_values numbers, and @width and
 *   @height are those of the picture that they were cut from.
 * @orientation: of video or a tensor. The sizes, the window and regions are those of the stored
 *   picture. In a result, it is what is left to do: a picture that was turned upright has none.
 * @has_geometry: of an input of a mix, that fk_kernel_set_geometry() will tell where it belongs in
 *   the first input. It is then moved there, if its size after its chain is not the first's.
 *
 * All that a kernel is compiled for. Start from zero bytes and set what is known. Unknown colour
 * tags of YUV mean limited range, and BT.601 with jpeg siting up to 576 lines, else BT.709 with
 * mpeg2 siting. RGB and gray are full range unless they say otherwise.
 */
typedef struct {
  FkLayout layout;
  guint width, height;

  /* Video only. */
  const FkFormat *format;
  FkColorimetry colorimetry;
  FkChromaSite chroma_site;
  FkRect window;
  guint par_n, par_d;
  gboolean interlaced;
  guint peak_nits;

  /* Tensors only. */
  FkType type;
  guint channels, items;
  guint frames; /* Of a clip, or of each patch; else zero. */

  FkOrientation orientation;
  gboolean bottom_first, one_field;
  guint patches, patch_values;
  gboolean has_geometry;
  guint reserved[1];
} FkShape;

/**
 * FkPlaneSize:
 *
 * A tensor is one plane, whose rows are those of each channel of each item for chw, and those of
 * each item for hwc. A clip has those of each frame of each channel. Patches have a row each.
 */
typedef struct {
  gsize row_bytes; /* Without padding. */
  gsize rows;
} FkPlaneSize;

/* Fills @planes for a valid @shape. Returns: the number of planes */
FK_API guint fk_shape_get_planes (const FkShape *shape, FkPlaneSize planes[FK_MAX_PLANES]);
/* Fills @dimensions for a tensor, outermost first: N, C, H, W for chw; N, H, W, C for hwc; N, C, T,
 * H, W for a clip; and N, patches, values for patches. Returns: how many there are */
FK_API guint fk_shape_get_dimensions (const FkShape *shape, guint dimensions[FK_MAX_DIMENSIONS]);
/* Returns: the bytes of a frame of @shape without any padding */
FK_API gsize fk_shape_get_bytes (const FkShape *shape);

/**
 * fk_shape_parse:
 * @text: video as "NV12:1920x1080", then any of ",colorimetry=bt709", ",chroma-site=mpeg2",
 *   ",par=4/3", ",peak=1000", ",interlaced", ",bottom-first" and ",one-field"; or a tensor as
 * "chw:224x224", then any of a type
 *   (",half", ",uchar4"), ",channels=21" and ",items=8". A tensor is one item of 3 floats unless it
 *   says otherwise. Either takes ",orientation=rotate-90". A constraint may leave out the format or
 * the size: "RGBA", "640x360".
 * @error: %FK_ERROR_SHAPE
 *
 * Returns: %FALSE, with @error set and @shape untouched, on failure
 */
FK_API gboolean fk_shape_parse (const char *text, FkShape *shape, GError **error);
/* Returns: (transfer full): text that fk_shape_parse() reads back. It leaves out the window. */
FK_API char *fk_shape_print (const FkShape *shape);

/* Inverts a matrix of 3x3 numbers such as `to_source`, row by row. @inverse may be @matrix.
 * Returns: whether there is an inverse; if not, @inverse is left as it was */
FK_API gboolean fk_matrix_invert (const double matrix[9], double inverse[9]);

G_END_DECLS
