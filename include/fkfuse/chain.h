/* Chains, and what can be known about their results without compiling.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

G_BEGIN_DECLS

#define FK_MAX_CHAIN_BYTES 65536
#define FK_MAX_OPS 4096

/**
 * FkChain:
 *
 * A checked list of ops. It never changes, so every function here is safe from any thread.
 */
typedef struct FkChain FkChain;

/**
 * fk_chain_new:
 * @text: (nullable): the chain; %NULL is the empty one
 * @error: %FK_ERROR_SYNTAX, %FK_ERROR_ARGUMENT, %FK_ERROR_FILE or %FK_ERROR_LIMIT, with the op and
 *   its column
 *
 * Files that ops name are read now, but the pixels of pictures beyond 32 MiB only when the chain
 * first meets an input that fits. Relative paths start at the working directory.
 *
 * Returns: (transfer full) (nullable): the chain, or %NULL with @error set
 */
FK_API FkChain *fk_chain_new (const char *text, GError **error);

/**
 * fk_chain_new_from_file:
 * @error: as for fk_chain_new(), and %FK_ERROR_FILE if it has no op; the message names @path
 *
 * Relative paths in the chain start at the folder of @path.
 *
 * Returns: (transfer full) (nullable): the chain in the file @path, or %NULL with @error set
 */
FK_API FkChain *fk_chain_new_from_file (const char *path, GError **error);

FK_API FkChain *fk_chain_ref (FkChain *chain);
FK_API void fk_chain_unref (FkChain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkChain, fk_chain_unref)

#define FK_MAX_INPUTS 16
#define FK_MAX_OUTPUTS 16

/**
 * fk_chain_new_mix:
 * @chain: starts with an `expr` over in0, in1 and so on
 * @inputs: for each input, the chain that is applied to it first, which writes nothing
 * @numbers: for each input, the N of its name inN; no two are equal
 * @prefix: (nullable): what messages put before N to name an input, such as "camera "; %NULL is
 *   "in"
 * @error: %FK_ERROR_ARGUMENT if a chain cannot play its part, or a name has no input;
 *   %FK_ERROR_LIMIT
 *
 * An input whose chain names no layout may be video or an hwc tensor. The result takes its white,
 * its colour tags and its preferred format from the first input. The inputs are converted to the
 * output's colours, except for those of one SDR channel, which count as masks.
 *
 * Returns: (transfer full) (nullable): one chain with @n_inputs inputs, or %NULL with @error set
 */
FK_API FkChain *fk_chain_new_mix (FkChain *chain, FkChain *const *inputs, const guint *numbers,
    guint n_inputs, const char *prefix, GError **error);

/* Returns: whether @chain starts with an `expr`, as fk_chain_new_mix() needs it to */
FK_API gboolean fk_chain_can_mix (const FkChain *chain);

/* @number: (out) (optional): the N of its name inN
 * Returns: (transfer none) (nullable): the chain of a mix's input; %NULL past the last one, or if
 * @chain is no mix */
FK_API FkChain *fk_chain_get_mixed_input (const FkChain *chain, guint input, guint *number);

/**
 * fk_chain_print:
 *
 * The canonical text is the same for chains that differ only in letter case, spaces, comments,
 * quotes, brackets, the spelling of numbers, types and booleans, the order and naming of arguments,
 * or a bare `read` or `write`. Paths start at the working directory. Of a mix, it leaves out the
 * chains of the inputs.
 *
 * Returns: (transfer full): text from which fk_chain_new() makes the same chain, unless it has
 *   grown past a limit
 */
FK_API char *fk_chain_print (const FkChain *chain);

/* Returns: (transfer full): the path of each file that an op of @chain reads, ended by %NULL */
FK_API char **fk_chain_list_files (const FkChain *chain);

/* Output 0 is the chain's end, and the others are its taps in the order of the text. */
FK_API guint fk_chain_count_outputs (const FkChain *chain);
/* Returns: (transfer none) (nullable): the name of the tap that is @output; %NULL for output 0 */
FK_API const char *fk_chain_get_tap_name (const FkChain *chain, guint output);
/* Returns: (transfer full): @chain with only those taps as outputs that @names, ended by %NULL,
 * lists. The others cost nothing. */
FK_API FkChain *fk_chain_keep_taps (FkChain *chain, const char *const *names);

typedef enum {
  FK_BATCHING_NONE,
  FK_BATCHING_REGIONS, /* `rois`: an item for each of the frame's regions. */
  FK_BATCHING_FIXED,   /* `crops` or `tiles`. */
  FK_BATCHING_HISTORY, /* An item for each of the last frames, or with `write:cthw` one clip. */
} FkBatching;

typedef enum {
  FK_SIZING_SAME,    /* The result has the input's size; a tensor's is that when upright. */
  FK_SIZING_DERIVED, /* The chain and the input's size decide; fk_chain_query() tells. */
  FK_SIZING_FREE,    /* The caller chooses: the chain has a `resize` or `letterbox` with no size. */
} FkSizing;

/**
 * FkTraits:
 * @format: the format that `write` names, or %NULL
 * @depth: 8 or 16 if `write` names a type: the format must have at most 8 bits, or more; else zero
 * @keeps_aspect: with %FK_SIZING_FREE, that the chain pads rather than stretches, so that its
 *   pixels are square at any size
 * @is_identity: that the chain changes no value and no position, so that a frame may be passed on
 *   as it is where the output's shape equals the input's
 * @uses_regions: that `rois`, `redact` or `draw` comes before the output: see
 * fk_kernel_set_regions()
 * @fills_empty: with %FK_BATCHING_REGIONS, that a frame without regions gives a batch of zeros
 * @frames_per_result: how many frames go in for each that comes out; 1 without `history`
 * @deinterlaces: that the result is progressive even where the input is not
 * @is_attached: that the output is a tap made by `attach`, whose tensor goes on output 0's buffer
 * @burns_overlays: that `burn` comes before the output: see fk_kernel_set_overlays()
 * @has_state: that an op before the output remembers the last frame, as `prev` does, so that a
 *   kernel serves one stream: see fk_kernel_reset()
 * @measures: that a `measure` comes before the output: see fk_kernel_get_measures()
 *
 * What holds for an output whatever the input is.
 */
typedef struct {
  FkLayout layout;
  FkSizing sizing;
  const FkFormat *format;
  guint depth;
  gboolean keeps_aspect;
  gboolean is_identity;
  FkBatching batching;
  gboolean uses_regions;
  gboolean fills_empty;
  guint frames_per_result;
  gboolean deinterlaces;
  gboolean is_attached;
  gboolean burns_overlays;
  gboolean has_state;
  gboolean measures;
  guint reserved[3];
} FkTraits;

/* Returns: what input number @input must be: video, or a tensor in the layout that `read` names */
FK_API FkLayout fk_chain_get_input_layout (const FkChain *chain, guint input);
/* Returns: (transfer none): the traits of output number @output, valid as long as @chain */
FK_API const FkTraits *fk_chain_get_traits (const FkChain *chain, guint output);

/**
 * FkResult:
 * @shape: the output's, with every field set
 * @is_gray: that the result has one channel
 * @has_alpha: that the result has an alpha, the input's or one that the chain made
 * @moves_pixels: that a result's position differs from the source's, or the sizes do
 * @moves_live: that live values can change @to_source
 * @turns: that the chain flips, transposes or rotates
 * @changes_colours: that the chain does more to values than convert and resample them
 * @is_projective: that @to_source holds. If not, it has all the geometry but the lens models.
 * @to_source: a 3x3 matrix, row by row, from a position in the result to one in the input's
 *   picture. Both have their origin at the corner of the first pixel.
 */
typedef struct {
  FkShape shape;
  gboolean is_gray;
  gboolean has_alpha;
  gboolean moves_pixels;
  gboolean turns;
  gboolean changes_colours;
  gboolean is_projective;
  double to_source[9];
  gboolean moves_live;
  guint reserved[7];
} FkResult;

/**
 * fk_chain_query:
 * @constraints: (nullable): for each output, the fields that the caller has fixed, the others zero
 * @results: (out caller-allocates): one for each output
 * @error: %FK_ERROR_ARGUMENT if an op does not fit these inputs; %FK_ERROR_SHAPE if the chain
 *   cannot read them or meet a constraint (for a size, the message says to add `resize`);
 *   %FK_ERROR_LIMIT
 *
 * Works out what the chain gives for these inputs, and compiles nothing. A constraint can fix the
 * format, the colour tags and siting, the size, and the pixel aspect ratio. What it leaves open is
 * what the chain prefers: the input's format if that holds the result, the input's colour tags, the
 * size that a free `resize` is given, and the pixel aspect ratio that keeps the displayed shape.
 * Colours are converted to meet a constraint. HDR that goes into a tensor or down to 8 bits is
 * tone-mapped, unless the constraint or the chain says otherwise.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_chain_query (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, FkResult *results, guint n_outputs, GError **error);

/* The ops that chains can use, for help texts and tests. The strings are static. */
typedef struct {
  const char *name;
  const char *summary;
  const char *example;        /* A whole chain that runs on video of 64x48 or more. */
  const char *example_format; /* The format that it needs, or %NULL if RGBA will do. */
} FkOpDescription;

/* Returns: (nullable): op number @index, or %NULL past the last one */
FK_API const FkOpDescription *fk_op_get (guint index);
/* Returns: (nullable): the op @name, in any case; or %NULL with %FK_ERROR_ARGUMENT in @error */
FK_API const FkOpDescription *fk_op_find (const char *name, GError **error);

/**
 * FkOpParameter:
 * @form: what it takes, for people: "number or list"
 * @choices: (nullable): the words that it takes, ended by %NULL
 * @fallback: (nullable): the default, as it is written in a chain
 * @least: with @most, the range of a constant; both are zero if it has none
 * @needs_name: that it can be given only as name=value
 *
 * The strings are static.
 */
typedef struct {
  const char *name, *form;
  const char *const *choices;
  const char *fallback;
  double least, most;
  gboolean is_required, needs_name, can_be_live;
  guint reserved[9];
} FkOpParameter;

/* @op is from fk_op_get() or fk_op_find(). Returns: %FALSE if @index is past its last parameter */
FK_API gboolean fk_op_get_parameter (
    const FkOpDescription *op, guint index, FkOpParameter *parameter);

G_END_DECLS
