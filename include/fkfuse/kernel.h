/* Kernels: a chain, compiled for one device and one set of shapes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>
#include <fkfuse/device.h>
#include <fkfuse/params.h>

G_BEGIN_DECLS

/**
 * FkKernel:
 *
 * One thread at a time may use a kernel. For more, make one for each: they share their code.
 */
typedef struct FkKernel FkKernel;

/**
 * fk_kernel_new:
 * @chain: (transfer none): may be freed as soon as this returns
 * @device: (transfer none): the kernel takes its own reference
 * @outputs: (nullable): as the constraints of fk_chain_query()
 * @error: those of fk_chain_query(); %FK_ERROR_COMPILE; %FK_ERROR_DEVICE
 *
 * Safe from any thread. Blocks while compiling on a cache miss; two threads that want the same
 * code compile it once.
 *
 * Returns: (transfer full) (nullable): the kernel, or %NULL with @error set
 */
FK_API FkKernel *fk_kernel_new (const FkChain *chain, FkDevice *device, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error);

/**
 * fk_kernel_new_from_file:
 * @path: CUDA C, PTX, a cubin or a fatbin, known by content; see fk_chain_emit()
 * @chain: (transfer none): gives the geometry and the live names
 * @outputs: (nullable): constraints; the file's own frames fill what they leave open
 * @error: those of fk_kernel_new(); %FK_ERROR_UNAVAILABLE unless @device is an NVIDIA GPU, or if
 *   CUDA C finds no NVRTC; %FK_ERROR_FILE, with the driver's log, if the file is cut short, or for
 *   another GPU or an unknown version; %FK_ERROR_SHAPE if it is for other frames;
 *   %FK_ERROR_ARGUMENT if @chain takes several passes, or has `history`, state, measures, regions,
 *   overlays or live `crops`
 *
 * As fk_kernel_new(), but the file's code runs in place of the chain's. Each call reads the file
 * anew, and counts as a compile. The file is trusted code: it can reach all the context's memory.
 *
 * Returns: (transfer full) (nullable): the kernel, or %NULL with @error set
 */
FK_API FkKernel *fk_kernel_new_from_file (const char *path, const FkChain *chain, FkDevice *device,
    const FkShape *inputs, guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error);

/* Waits for the kernel's queued work, then frees it. That may be a wait for the whole context, as
 * after a run of one pass on a stream of the caller's, which leaves no event behind. */
FK_API void fk_kernel_free (FkKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkKernel, fk_kernel_free)

/**
 * fk_kernel_set_params:
 * @params: (transfer none): may hold names that the chain does not use
 * @error: %FK_ERROR_ARGUMENT if a live name has no value, or one that does not fit
 *
 * Gives the chain's live names their values, from the next run on. A kernel with live names does
 * not run before that. It never compiles, and work that is already queued keeps its values. Not at
 * the same time as a run.
 *
 * Returns: %FALSE, with @error set and nothing changed, on failure
 */
FK_API gboolean fk_kernel_set_params (FkKernel *kernel, const FkParams *params, GError **error);

/* Returns: (transfer none): what the kernel writes to output number @output. Where live values move
 * pixels, fk_kernel_set_params() updates its to_source. */
FK_API const FkResult *fk_kernel_get_result (const FkKernel *kernel, guint output);
/* Returns: how many passes one run makes */
FK_API guint fk_kernel_get_n_passes (const FkKernel *kernel);
/* Returns: (transfer none): messages, ended by %NULL, on what is allowed but likely slow */
FK_API const char *const *fk_kernel_get_warnings (const FkKernel *kernel);

/**
 * FkRegionDetail:
 * @points: (nullable): x and y of each key point. A point that was not found is NaN.
 * @angle_degrees: turns the region's box clockwise about its centre
 * @corners: (nullable): x and y of the four corners of a quadrilateral, which stands in place of
 *   the box. They become an item's top left, top right, bottom right and bottom left.
 * @to_source: (nullable): a 3x3 matrix, row by row, from a position in an item of `rois` to one in
 *   the picture. That op then goes by nothing else.
 *
 * What a region has beside its box, in the same coordinates. Start from zero bytes.
 */
typedef struct {
  const double *points;
  guint n_points;
  double angle_degrees;
  const double *corners;
  const double *to_source;
  gpointer reserved[4];
} FkRegionDetail;

/* In the coordinates of the input's picture as it is stored, whose origin is the corner of the
 * first pixel. It may be empty, or lie partly or wholly outside. Start from zero bytes. */
typedef struct {
  gint64 x, y, width, height;
  const char *label;            /* May be %NULL. */
  const FkRegionDetail *detail; /* May be %NULL. */
  gpointer reserved[2];
} FkRegion;

/* Fills @corners with x and y of the four corners of @region: those that it has, or those of its
 * box as its angle turns them. Their order is that of #FkRegionDetail. */
FK_API void fk_region_get_corners (const FkRegion *region, double corners[8]);

/**
 * fk_kernel_set_regions:
 * @regions: (transfer none): those of the next frame, any number of them
 *
 * The chain's `rois`, `redact` and `draw` pick theirs by label, clip them, and skip those of which
 * nothing is left. A live `expand=` counts as it is at this call. It never compiles. Not at the
 * same time as a run.
 *
 * Returns: how many runs the frame takes, at least 1: `rois` gives one batch in each, and each run
 *   goes on where the last one stopped. Only the first writes the outputs that are not batches.
 */
FK_API guint fk_kernel_set_regions (FkKernel *kernel, const FkRegion *regions, guint n_regions);

/**
 * fk_kernel_check_regions:
 * @error: %FK_ERROR_ARGUMENT, for the first such region
 *
 * Returns: %FALSE if `rois` skipped one of the present regions because it cannot be made into an
 *   item: it lacks the key points that `align` needs, or its corners or its matrix are degenerate
 */
FK_API gboolean fk_kernel_check_regions (const FkKernel *kernel, GError **error);

/**
 * FkOverlay:
 * @x: with @y, its top left corner, in the coordinates of regions. It may reach outside.
 * @pixels: sRGB words of 0xAARRGGBB in system memory, whose alpha is not premultiplied
 * @stride_bytes: from a row to the next; zero for rows without padding
 * @serial: zero, or a number that changes whenever the pixels do. Overlays that have the same
 *   numbers and places as the last ones are then neither read nor uploaded again.
 *
 * Start from zero bytes.
 */
typedef struct {
  gint x, y;
  guint width, height;
  gconstpointer pixels;
  gsize stride_bytes;
  guint64 serial;
  gpointer reserved[3];
} FkOverlay;

/**
 * fk_kernel_set_overlays:
 * @overlays: (transfer none): those of the next frames, from the bottom to the top
 *
 * Gives the chain's `burn` what it blends. It never compiles. Not at the same time as a run.
 */
FK_API void fk_kernel_set_overlays (FkKernel *kernel, const FkOverlay *overlays, guint n_overlays);

/**
 * FkInputGeometry:
 * @to_source: that of the #FkItem which the model saw
 * @width: with @height, the size of that item; zero if it is the input's own
 * @source_width: with @source_height, the size of the frame that the item was made from; zero if it
 *   is that of the mix's first input
 *
 * Where a model's result, such as a mask, belongs in its frame. Start from zero bytes.
 */
typedef struct {
  double to_source[9];
  guint width, height;
  guint source_width, source_height;
  gpointer reserved[3];
} FkInputGeometry;

/* Gives input number @input of a mix, whose shape has `has_geometry`, its place from the next run
 * on. Until then it is all zeros. It never compiles. Not at the same time as a run. */
FK_API void fk_kernel_set_geometry (FkKernel *kernel, guint input, const FkInputGeometry *geometry);

/**
 * fk_kernel_map_region:
 * @box: (out): the rectangle around the region in output number @output, clipped to that
 *
 * Follows @region through all geometry, lenses included, as the present live values have it. Copies
 * that a border reflects, wraps or repeats do not count.
 *
 * Returns: %FALSE if nothing is left of it, or the items of `rois`, `crops` or `tiles` are the
 * output
 */
FK_API gboolean fk_kernel_map_region (
    const FkKernel *kernel, guint output, const FkRegion *region, FkRect *box);

/**
 * FkPointMap:
 *
 * Does what `to_source` does, and also through lenses. It never changes, so it is safe from any
 * thread, and it may outlive its kernel.
 */
typedef struct FkPointMap FkPointMap;

/* Returns: (transfer full) (nullable): the map of output number @output for the present live
 * values, to be freed with g_free(); %NULL for the items of `rois`, `crops` or `tiles` */
FK_API FkPointMap *fk_kernel_copy_point_map (const FkKernel *kernel, guint output);
/* Replaces a position in the output by the one in the input. Returns: whether that is finite */
FK_API gboolean fk_point_map_apply (const FkPointMap *map, double *x, double *y);
/* Replaces a position in the input by the one in the output, which may lie outside that.
 * Returns: whether there is one; if not, both numbers are NaN */
FK_API gboolean fk_point_map_apply_inverse (const FkPointMap *map, double *x, double *y);

/**
 * fk_kernel_will_write:
 *
 * The next run leaves out a batch of `rois` that would be empty, unless the chain asks for zeros;
 * the result of `history` on a frame that sends none; and as fk_kernel_set_regions() says. The
 * caller may leave the frame of such an output zeroed. The run must still be made.
 *
 * Returns: whether the next run writes output number @output
 */
FK_API gboolean fk_kernel_will_write (const FkKernel *kernel, guint output);

/**
 * FkItem:
 * @region: its index among those of fk_kernel_set_regions(), in the list of `crops` or among the
 *   `tiles`; or -1
 * @age: how many frames before the run's own its frame came; 0 without `history`
 * @to_source: as in #FkResult, which says whether it holds
 * @used_width: with @used_height, the size of the part of the item that is no padding
 */
typedef struct {
  gint region;
  guint age;
  double to_source[9];
  guint used_width, used_height;
  gpointer reserved[3];
} FkItem;

/**
 * fk_kernel_get_items:
 * @items: (out caller-allocates): room for the items of the output's shape, and at least one
 *
 * Tells of what the last run wrote to output number @output. Video and a clip are one item.
 *
 * Returns: how many items are valid. They come first, and the rest of the batch is zero bytes.
 */
FK_API guint fk_kernel_get_items (const FkKernel *kernel, guint output, FkItem *items);

/* Makes `history`, `prev`, `last` and `peak=auto` forget their frames, as after a seek. Not at the
 * same time as a run. */
FK_API void fk_kernel_reset (FkKernel *kernel);

/* Returns: whether the next run keeps its frame in a `history` */
FK_API gboolean fk_kernel_will_keep (const FkKernel *kernel);

/**
 * fk_kernel_drain:
 *
 * Call it at the end of a stream. With a `hop`, the last frames that `history` kept may be in no
 * result yet. The next run then reads no input, and writes only the results of `history`, which end
 * with the last of those frames.
 *
 * Returns: whether there are such frames, and that run must be made
 */
FK_API gboolean fk_kernel_drain (FkKernel *kernel);

/**
 * fk_kernel_take_history:
 * @from: a kernel that computes the same frames for its `history` and its state, such as one of
 *   the same chain with other taps, or for another position of the input's window. It forgets its
 *   frames.
 *
 * Waits for the queued work of both kernels. Not at the same time as a run of either.
 *
 * Returns: %FALSE, with nothing changed, if the devices or the sizes of the two histories differ
 */
FK_API gboolean fk_kernel_take_history (FkKernel *kernel, FkKernel *from);

/**
 * FkFrame:
 * @data: each plane's first row, at any address
 * @stride_bytes: from a row to the next, at least the row's bytes; zero for rows without padding
 *
 * Start from zero bytes.
 */
typedef struct {
  FkMemory memory;
  gpointer data[FK_MAX_PLANES];
  gsize stride_bytes[FK_MAX_PLANES];
  gpointer reserved[3];
} FkFrame;

/**
 * FkRunOptions:
 * @stream: the CUstream to queue the work on. %NULL is the default stream, unless all frames are in
 *   system memory: such a run takes a stream of the kernel's own, and waits for no other work.
 * @frame_number: the `n` of expressions
 * @time_seconds: their `t`
 * @caller_waits: that the caller waits for @stream before it frees the kernel. fk_kernel_free()
 * then need not wait for the whole context, which would spoil another thread's capture of a graph.
 * @skipped_outputs: a bit for each output that this run does not compute, and which needs no
 *   frame. Of the outputs that are not attached, a run skips all or none.
 * @is_partial: that another run of the same frame follows, so that `history` and state do not move
 *   on yet
 *
 * Start from zero bytes.
 */
typedef struct {
  gpointer stream;
  guint64 frame_number;
  double time_seconds;
  gboolean caller_waits;
  guint16 skipped_outputs;
  guint8 is_partial;
  gpointer reserved[7];
} FkRunOptions;

/**
 * fk_kernel_run:
 * @inputs: as many as the kernel was made for
 * @outputs: likewise. They must not overlap the inputs. Row padding is never written.
 * @options: (nullable): %NULL for the defaults
 * @error: %FK_ERROR_SHAPE if a plane has no address, or a stride is shorter than its row;
 *   %FK_ERROR_LIMIT for a stride of 4 GiB; %FK_ERROR_ARGUMENT if live values are not set;
 *   %FK_ERROR_DEVICE
 *
 * If every frame is in a GPU's memory, this queues the work and returns without waiting. Otherwise
 * it returns when the outputs are written. Memory for staging is allocated by the first run that
 * needs it, and no later run allocates any. Regions go through a few small pinned buffers, which
 * the first runs that need them allocate. The first large frame in device memory whose rows are not
 * aligned has code compiled for it, which that run waits for unless the kernel is a program's.
 *
 * A run on device memory can be captured in a CUDA graph, which the kernel must outlive. The graph
 * repeats that very run, with its addresses, live values, frame number, place in `history` and
 * frame before for `prev` and `last`. Make one ordinary run first if the chain has regions or
 * `crops`, or a row is not aligned to its samples; a graph then uses the regions of the last
 * ordinary run. A chain with a crop or a pad of a live size is refused.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_kernel_run (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error);

/**
 * fk_kernel_run_many:
 * @inputs: one frame for each of @count runs of a kernel that has one input and one output, and no
 *   `history`
 * @outputs: likewise
 *
 * Does what @count calls of fk_kernel_run() do, in fewer launches where that is faster.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_kernel_run_many (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error);

G_END_DECLS
