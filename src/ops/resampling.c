/* The filters that each library has, and the choice between those and our own.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/resampling.h"

#include <math.h>

#include "ops/lineage.h"
#include "ops/live-size.h"
#include "ops/precision.h"
#include "stage/channels.h"
#include "stage/library-resize.h"
#include "stage/resample.h"
#include "stage/scratch.h"

const char *const fk_resampling_filter_names[] = { "bilinear", "nearest", "nearest-floor",
  "bicubic", "lanczos", "area", "nearest-exact", "bilinear-exact", "box", "hamming", NULL };
const char *const fk_library_names[] = { "pillow", "torch", "opencv", "pillow12", "pillow11",
  NULL };

typedef enum {
  ANTIALIAS_OFF = 1 << 0,
  ANTIALIAS_ON = 1 << 1,
  ANTIALIAS_EITHER = ANTIALIAS_OFF | ANTIALIAS_ON,
} Antialias;

typedef struct {
  const char *name;
  FkLibrary library;
  Antialias antialias;
  FkWeights weights;
} LibraryFilter;

/* Of two rows with one name, the first is the library's default. */
static const LibraryFilter library_filters[] = {
  { "nearest", FK_LIBRARY_PILLOW, ANTIALIAS_EITHER, FK_WEIGHTS_PILLOW_NEAREST },
  { "nearest-exact", FK_LIBRARY_PILLOW, ANTIALIAS_EITHER, FK_WEIGHTS_PILLOW_NEAREST },
  { "box", FK_LIBRARY_PILLOW, ANTIALIAS_ON, FK_WEIGHTS_BOX },
  { "bilinear", FK_LIBRARY_PILLOW, ANTIALIAS_ON, FK_WEIGHTS_TRIANGLE },
  { "hamming", FK_LIBRARY_PILLOW, ANTIALIAS_ON, FK_WEIGHTS_HAMMING },
  { "bicubic", FK_LIBRARY_PILLOW, ANTIALIAS_ON, FK_WEIGHTS_CUBIC },
  { "lanczos", FK_LIBRARY_PILLOW, ANTIALIAS_ON, FK_WEIGHTS_LANCZOS },

  { "nearest", FK_LIBRARY_TORCH, ANTIALIAS_EITHER, FK_WEIGHTS_TORCH_NEAREST },
  { "nearest-floor", FK_LIBRARY_TORCH, ANTIALIAS_EITHER, FK_WEIGHTS_TORCH_NEAREST },
  { "nearest-exact", FK_LIBRARY_TORCH, ANTIALIAS_EITHER, FK_WEIGHTS_TORCH_NEAREST_EXACT },
  { "bilinear", FK_LIBRARY_TORCH, ANTIALIAS_ON, FK_WEIGHTS_TRIANGLE },
  { "bilinear", FK_LIBRARY_TORCH, ANTIALIAS_OFF, FK_WEIGHTS_TORCH_LINEAR },
  { "bicubic", FK_LIBRARY_TORCH, ANTIALIAS_ON, FK_WEIGHTS_CUBIC },
  { "bicubic", FK_LIBRARY_TORCH, ANTIALIAS_OFF, FK_WEIGHTS_TORCH_CUBIC },
  { "lanczos", FK_LIBRARY_TORCH, ANTIALIAS_ON, FK_WEIGHTS_LANCZOS },

  { "nearest", FK_LIBRARY_OPENCV, ANTIALIAS_EITHER, FK_WEIGHTS_OPENCV_NEAREST },
  { "nearest-floor", FK_LIBRARY_OPENCV, ANTIALIAS_EITHER, FK_WEIGHTS_OPENCV_NEAREST },
  { "nearest-exact", FK_LIBRARY_OPENCV, ANTIALIAS_EITHER, FK_WEIGHTS_PILLOW_NEAREST },
  { "bilinear", FK_LIBRARY_OPENCV, ANTIALIAS_OFF, FK_WEIGHTS_OPENCV_LINEAR },
  { "bilinear-exact", FK_LIBRARY_OPENCV, ANTIALIAS_OFF, FK_WEIGHTS_OPENCV_LINEAR_EXACT },
  { "bicubic", FK_LIBRARY_OPENCV, ANTIALIAS_OFF, FK_WEIGHTS_IPP_CUBIC },
  { "lanczos", FK_LIBRARY_OPENCV, ANTIALIAS_OFF, FK_WEIGHTS_OPENCV_LANCZOS },
  { "area", FK_LIBRARY_OPENCV, ANTIALIAS_EITHER, FK_WEIGHTS_OPENCV_AREA },
};

static const char *get_filter_name (const FkCall *call)
{
  return fk_resampling_filter_names[fk_call_get (call, "filter")->integer];
}

static gboolean is_in_library (const LibraryFilter *filter, const FkCall *call)
{
  FkLibrary library = (FkLibrary) fk_call_get (call, "like")->integer;
  return filter->library == (fk_library_is_pillow (library) ? FK_LIBRARY_PILLOW : library);
}

/* Returns: (nullable): the filter @name of the library of @call, with one of @antialias */
static const LibraryFilter *find_filter (const FkCall *call, const char *name, Antialias antialias)
{
  for (guint i = 0; i < G_N_ELEMENTS (library_filters); i++) {
    const LibraryFilter *filter = &library_filters[i];
    if (is_in_library (filter, call) && (filter->antialias & antialias) &&
        g_str_equal (filter->name, name))
      return filter;
  }
  return NULL;
}

static Antialias get_antialias (const FkCall *call)
{
  const FkArg *arg = fk_call_get (call, "antialias");
  return !arg->is_given ? ANTIALIAS_EITHER : arg->integer ? ANTIALIAS_ON : ANTIALIAS_OFF;
}

static gboolean check_library (const FkCall *call, GError **error)
{
  const char *name = get_filter_name (call);
  const char *library = fk_library_names[fk_call_get (call, "like")->integer];

  if (find_filter (call, name, get_antialias (call)))
    return TRUE;
  if (find_filter (call, name, ANTIALIAS_EITHER)) {
    return fk_fail (error, FK_ERROR_ARGUMENT, "%s's %s %s antialiases; remove antialias=", library,
        name, get_antialias (call) == ANTIALIAS_ON ? "never" : "always");
  }

  g_autoptr (GString) names = g_string_new (NULL);
  for (const char *const *other = fk_resampling_filter_names; *other; other++)
    if (find_filter (call, *other, ANTIALIAS_EITHER))
      g_string_append_printf (names, "%s%s", names->len ? ", " : "", *other);
  return fk_fail (
      error, FK_ERROR_ARGUMENT, "%s has no filter %s; use one of %s", library, name, names->str);
}

gboolean fk_resampling_check (const FkCall *call, FkTraits *traits, GError **error)
{
  const char *name = get_filter_name (call);

  if (fk_call_get (call, "like")->is_given) {
    traits->is_identity = FALSE;
    traits->deinterlaces = TRUE;
    return check_library (call, error);
  }
  return g_strv_contains (fk_filter_names, name) || g_str_equal (name, "nearest-exact") ||
      fk_fail (error, FK_ERROR_ARGUMENT, "the filter %s is another library's; add like=%s", name,
          g_str_equal (name, "bilinear-exact") ? "opencv" : "pillow");
}

static FkWeights choose_weights (const FkCall *call, const FkStage *source)
{
  gboolean picks =
      !fk_call_get (call, "filter")->is_given && fk_picture_holds_classes (&source->picture);
  return find_filter (call, picks ? "nearest" : get_filter_name (call), get_antialias (call))
      ->weights;
}

FkStage *fk_resampling_prepare (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkPicture *picture = &source->picture;
  gboolean is_converted = picture->space != FK_SPACE_CHANNELS;

  if (!fk_call_get (call, "like")->is_given)
    return fk_geometry_prepare (source);

  gboolean has_levels = picture->white == G_MAXUINT8 && fabs (picture->values.gain) > 1.0 / 127 &&
      !fk_picture_is_normalized (picture);
  if (!has_levels && fk_weights_count_fixed_taps (choose_weights (call, source)) != 1) {
    return fk_refuse (error,
        "like= rounds to the levels 0 to 255, and these numbers have another scale; put this op "
        "before those that change it, or remove like=");
  }
  source = fk_stage_to_channels (fk_geometry_drop_fields (context, fk_geometry_prepare (source)));
  /* A library gets the bytes that a decoder has made. */
  return is_converted && has_levels ? fk_stage_round (source, FK_TYPE_UCHAR) : source;
}

static FkStage *resize_like_library (
    FkContext *context, const FkCall *call, FkStage *source, const gint32 size[2])
{
  FkLibrary library = (FkLibrary) fk_call_get (call, "like")->integer;
  FkWeights weights = choose_weights (call, source);
  gboolean premultiplies = fk_library_is_pillow (library) && weights != FK_WEIGHTS_PILLOW_NEAREST &&
      fk_geometry_weighs_by_alpha (context, source);
  FkStage *stage = fk_stage_resize_like (source, size, library, weights, premultiplies);

  /* The result's caps cannot follow a live rectangle. */
  return context->live_size.op
      ? fk_stage_with_aspect (stage, source->picture.par_n, source->picture.par_d)
      : stage;
}

typedef struct {
  const FkInset *insets;
  const gint32 *size;
  FkFilterKind filter;
  gboolean antialias;
  FkPrecision precision;
} Resize;

static FkStage *resize_stage (FkStage *source, const FkBorder *border, gpointer data)
{
  const Resize *resize = data;
  return fk_stage_resize (
      source, resize->insets, resize->size, resize->filter, resize->antialias, resize->precision);
}

/* Returns: whether all that follows @call needs each pixel in RGB, and nothing else of the picture
 */
static gboolean is_only_converted (const FkContext *context, const FkCall *call)
{
  for (call = call->later; call; call = call->later) {
    if (!fk_call_is (call, "write") &&
        (!fk_call_has_any (call, FK_EFFECT_PER_SAMPLE) || fk_call_has_any (call, FK_EFFECT_KEEPS)))
      return FALSE;
  }
  return context->goal.is_tensor && context->mix.numbers == NULL;
}

/* Returns: whether a resize to the size that @source has already leaves the output's bytes alone.
 * Chroma then goes through @filter, in place of the bilinear one of a conversion. */
static gboolean is_harmless (
    FkContext *context, const FkCall *call, const FkStage *source, FkFilterKind filter)
{
  const FkPicture *picture = &source->picture;

  if (fk_geometry_weighs_by_alpha (context, source))
    return FALSE;
  return picture->space != FK_SPACE_YUV ||
      (filter == FK_FILTER_BILINEAR && !source->convert && !picture->yuv.repeats_chroma &&
          is_only_converted (context, call));
}

/* Returns: whether such a resize stays, so that its code serves other sizes too */
static gboolean stays_idle (
    FkContext *context, const FkCall *call, const FkStage *source, FkFilterKind filter)
{
  return !source->picture.interlaced &&
      (fk_call_could_zoom (call) ||
          (context->graph->schedule.has_several_sizes &&
              is_harmless (context, call, source, filter)));
}

static FkStage *resize_by_own_filter (
    FkContext *context, const FkCall *call, FkStage *source, const gint32 size[2])
{
  gboolean picks = g_str_equal (get_filter_name (call), "nearest-exact");
  Resize resize = { context->live_size.op ? context->live_size.insets : NULL, size,
    picks ? FK_FILTER_NEAREST : fk_call_get_filter (call, source),
    fk_call_get (call, "antialias")->integer };
  double sides[2];

  fk_live_size_measure (context, source, sides);
  gboolean keeps_size = sides[0] == size[0] && sides[1] == size[1] &&
      size[0] == source->picture.size[0] && size[1] == source->picture.size[1];
  if (keeps_size && !resize.insets && !stays_idle (context, call, source, resize.filter))
    return source;

  gint32 *is_copy = NULL;
  if (resize.insets || (keeps_size && fk_call_could_zoom (call))) {
    is_copy = fk_graph_alloc (context->graph, sizeof *is_copy);
    *is_copy = keeps_size;
  }
  /* Weighing by alpha takes the same weights, so that opaque pictures have the same bytes. */
  resize.precision = fk_call_choose_weight_precision (context, call);
  return fk_geometry_resample (
      context, source, resize.filter, (FkResampling){ resize_stage, &resize, .is_copy = is_copy });
}

FkStage *fk_resampling_apply (
    FkContext *context, const FkCall *call, FkStage *source, const gint32 size[2])
{
  FkStage *stage = fk_call_get (call, "like")->is_given
      ? resize_like_library (context, call, source, size)
      : resize_by_own_filter (context, call, source, size);

  stage->picture.mapping.moves_live |= context->live_size.op != NULL;
  context->live_size.op = NULL;
  /* Patches are gathered from memory, and here the samples are narrower than after `normalize`. */
  return context->goal.has_patches && stage->work.reads > 1
      ? fk_stage_settle (fk_stage_keep_in_words (stage))
      : stage;
}
