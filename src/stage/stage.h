/* Stages: pictures that are not yet computed, but can say how to compute any one pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"
#include "ir/reach.h"
#include "ir/schedule.h"
#include "ir/tables.h"
#include "stage/buffer.h"
#include "stage/picture.h"

typedef struct FkStage FkStage;

/* Owns the stages of one chain, and whatever they point to. */
typedef struct {
  FkSchedule schedule;
  const struct FkTargetCosts *costs; /* See "plan/costs.h". */
  GPtrArray *stages;                 /* Each comes after its source. */
  GPtrArray *bytes, *feeds;
  /* These are all that fk_graph_alloc() has given out, in that order. */
  struct FkGraphBlock {
    guint8 *data;
    gsize bytes;
  } * blocks;
  guint n_blocks;
  struct FkGraphChunk *chunks; /* The blocks are cut from these. The newest comes first. */
  guint64 choices;             /* This is a hash of what fk_graph_note_choice() was given. */
  FkSourceOp origin;           /* The stages that are being made belong to this op. */
} FkGraph;

FkGraph *fk_graph_new (const FkSchedule *schedule);
void fk_graph_free (FkGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkGraph, fk_graph_free)

/* Returns: zeroed memory that lasts as long as @graph */
gpointer fk_graph_alloc (FkGraph *graph, gsize bytes);
/* The graph takes over the reference to @bytes, and returns them. */
GBytes *fk_graph_keep_bytes (FkGraph *graph, GBytes *bytes);

/* The state of building one body of one pass. */
typedef struct {
  FkBuilder *b;
  FkPass *pass;
  FkTables *tables;
  GArray *buffers; /* These are the plan's buffers, each an FkBuffer. */
  GHashTable *samples;
  struct FkRecord *record;   /* Only a general plan has this. */
  GArray *guards;            /* FkGuard. Only the fast body of a general plan has this. */
  gboolean has_whole_blocks; /* Each block that the body stores lies wholly inside its picture. */
  gboolean prefers_loops;    /* The body seldom runs, and is best short. */
  gboolean has_filter;       /* A filter sets this if its result could be kept instead. */
  gboolean keeps_filters;    /* The results of such filters are read from memory. */
  guint quad_axes;           /* The body may have PRODUCTs along each axis with a bit here. */
  guint trial_depth;         /* Above zero, the code is built only to learn its range facts. */
  guint scratch_pixel_bytes; /* A kept stage that is sampled sets this to the size of its pixels. */
} FkLowering;

GHashTable *fk_lowering_new_samples (void);
/* Returns: a lowering for a table of one row, in which scalars can be used but no stages */
FkLowering fk_lowering_begin_table (const FkLowering *lowering, guint width);
guint fk_lowering_get_slot (FkLowering *lowering, guint buffer, guint plane);

/* A number that an op was given: a constant, or one that is known only when a frame runs. */
typedef struct FkScalar FkScalar;
struct FkScalar {
  double value; /* A live one has its present value here, if that is known. */
  FkValue (*lower) (FkLowering *lowering, const FkScalar *scalar); /* A constant has NULL here. */
  gconstpointer data; /* No two live scalars have the same data. */
};

FkValue fk_scalar_lower (FkLowering *lowering, const FkScalar *scalar);

typedef struct {
  FkValue v[4];
} FkPixel;

/* A point has a whole coordinate for each FkAxis. It lies inside the grid of the sampled group. */
typedef struct {
  FkValue at[FK_N_AXES];
} FkPoint;

typedef FkPixel FkSampleFunc (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point);

/* What the planner needs to know of the work behind one sample, back to the nearest memory. */
typedef struct {
  guint cost;           /* One sample takes roughly so many instructions. */
  guint reads;          /* One sample of the main group makes so many reads. */
  guint live_values;    /* Its ops work out at most so many numbers from live values. */
  gboolean is_linear;   /* Neighbours in a row read neighbours in a row. */
  gboolean is_crossed;  /* Neighbours in a column read neighbours in a row. */
  gboolean leaves_rows; /* Neighbours in a row may read different rows. */
  gboolean gathers;     /* Neighbours read at irregular steps, and so share no loads. */
  /* Away from the edges, neighbours read kept rows at a constant step. */
  gboolean steps_evenly;
  /* Its loads lie behind a pad's clamps and branch, so neighbours in a column share none. */
  gboolean is_padded;
  gboolean is_resized_next;   /* The stage that reads this one resizes it along x. */
  gboolean shares_rows;       /* Neighbours in a column do much of the same work. */
  gboolean groups_share_work; /* Luma and chroma come from the same samples. */
  guint period[2];            /* The pattern of loads repeats after so many pixels. */
  guint cell[2];              /* So many pixels are best computed together, unless it is zero. */
  gboolean needs_cell;        /* A smaller cell than that would share nothing. */
  double pixel_bytes;         /* A pixel takes so many bytes in that memory's first plane. */
  guint slots;
} FkWork;

/* This leaves a pass enough slots for one more stage, and for what it writes. */
#define FK_MAX_READ_SLOTS 24

struct FkStage {
  FkGraph *graph;
  FkStage *source;
  FkPicture picture;
  FkWork work;
  FkSourceOp origin;

  /* Its code is the same wherever the chroma is sited, so that needs no other general kernel. */
  gboolean ignores_siting;

  FkSampleFunc *sample;
  /* A stage in YUV may have this function. It makes the picture with its chroma on @grid, or in RGB
   * if @grid is NULL, in a better way than by converting the stage's samples. It returns NULL if it
   * knows none. */
  FkStage *(*convert) (FkStage *stage, const FkGrid *grid);
  /* A stage in RGB has this one if it can make its picture with a white of 1 at no cost. */
  FkStage *(*make_white_one) (FkStage *stage);
};

static inline gboolean fk_stage_is_for_gpu (const FkStage *stage)
{
  return stage->graph->schedule.target == FK_TARGET_GPU;
}

/* Returns: a struct of @bytes that starts with a stage like @source, and costs @cost more */
gpointer fk_stage_new (FkStage *source, gsize bytes, FkSampleFunc *sample, guint cost);
/* Makes such a struct for a stage that has no source. */
gpointer fk_stage_new_root (FkGraph *graph, gsize bytes, FkSampleFunc *sample);

/* Returns: what the stage's `convert` does, or NULL if it has none */
FkStage *fk_stage_ask_to_convert (FkStage *stage, const FkGrid *grid);

FkPixel fk_stage_sample (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point);

/* Gives the sample at @point to later readers. A stage that computes several at once calls this. */
void fk_lowering_remember (
    FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point, FkPixel pixel);

/* Asks for a cell of at least this many pixels, which are powers of two, or zero for any. */
void fk_stage_ask_for_cell (FkStage *stage, guint width, guint height);

/* A map is a stage that changes each pixel of the main group on its own. */
typedef struct FkMap FkMap;
typedef void FkMapFunc (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point);
struct FkMap {
  FkStage stage;
  FkMapFunc *func;
  gconstpointer data;
};

FkStage *fk_stage_map (FkStage *source, FkMapFunc *func, gconstpointer data, guint cost);

/* Loops over the places that a mask from fk_picture_get_mask() has. */
#define FK_FOR_EACH_PLACE(c, mask) \
  for (guint c = 0; c < 4; c++)    \
    if ((mask) >> c & 1)
