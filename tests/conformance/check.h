/* Holds a chain's result against the reference's.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "devices.h"
#include "plan/plan.h"

/* Shapes are written as words: a format, or "chw" or "hwc" and a type; WxH, or WxHxC for a tensor;
 * bt601, bt709, bt2020, fcc or smpte240m; full or limited; jpeg, mpeg2, cosited or top; pq;
 * tags=COLORIMETRY; interlaced, bottom-first or one-field; par=N/D; window=X,Y,W,H; items=N;
 * placed, for a geometry. An output may leave any of them open.
 *
 * An input is noise, unless it says "mild" (noise that stays inside the RGB cube) or "smooth"
 * (mild, with chroma that rises evenly). With "hazy", alpha is at least half. */
typedef struct {
  const char *chain, *input, *output;
  double tolerance;   /* In levels of 255, besides the rounding of the output and of floats. */
  guint margin;       /* Pixels at each edge that are not compared. */
  const char *params; /* Live values, which the reference does not know. */
} Case;

/* clang-format off */
#define CASE(ops, in, out) { .chain = (ops), .input = (in), .output = (out) }
/* clang-format on */

/* A position in single precision is off by some 1e-5 pixels, and noise rises by 255 in one. */
#define WARP_TOLERANCE 0.02

FkShape parse_shape (const char *words);
Frame *make_input (const char *words, Placement placement);

gboolean set_params (FkKernel *kernel, const char *text, GError **error);
/* Both return NULL after failing the test. */
FkPlan *make_plan (const Case *c, const FkSchedule *schedule);
/* Returns: a GPU's plan for the example of @op */
FkPlan *make_example_plan (const FkOpDescription *op);
FkKernel *make_kernel (FkDevice *device, const Case *c, const FkSchedule *schedule);
/* Returns: the output, whose guard bytes have been checked */
Frame *run_on (FkKernel *kernel, FkDevice *device, const Frame *input, Placement placement,
    FkMemory input_memory, FkMemory output_memory);

G_GNUC_PRINTF (2, 3) void fail_case (const Case *c, const char *format, ...);
/* Fails the test unless there is an @error, which matches @pattern and has a remedy. */
void check_refusal_message (const Case *c, const GError *error, const char *pattern);
/* The payload of a NaN does not count. */
gboolean have_same_bytes (const Frame *a, const Frame *b);

/* Runs @c on aligned frames and on others. @schedule may be NULL. */
void check_bytes (
    FkDevice *device, const Case *c, const FkSchedule *schedule, const Frame *expected);
/* Does that with what the interpreter makes of @c. */
void check_against_cpu (FkDevice *device, const Case *c, const FkSchedule *schedule);
/* Does that with a general kernel that was planned for another size. */
void check_general (FkDevice *device, const Case *c, FkTarget target, const Frame *expected);
/* Compares the interpreter with the reference, and @device with the interpreter. */
void check_case (FkDevice *device, const Case *c);
/* Adds a test of @cases, which end with an empty one, on every back end. */
void add_cases (const char *path, const Case *cases);

void add_alpha_tests (void);
void add_box_tests (void);
void add_canvas_tests (void);
void add_claim_tests (void);
void add_colour_tests (void);
void add_cutout_tests (void);
void add_expression_tests (void);
void add_field_tests (void);
void add_filter_tests (void);
void add_general_tests (void);
void add_geometry_tests (void);
void add_gpu_code_tests (void);
void add_history_tests (void);
void add_item_tests (void);
void add_large_tests (void);
void add_library_tests (void);
void add_level_tests (void);
void add_live_tests (void);
void add_many_tests (void);
void add_meaning_tests (void);
void add_mix_tests (void);
void add_orientation_tests (void);
void add_plane_tests (void);
void add_planner_tests (void);
void add_product_tests (void);
void add_query_tests (void);
void add_random_tests (void);
void add_redact_tests (void);
void add_shared_table_tests (void);
void add_search_tests (void);
void add_state_tests (void);
void add_statistic_tests (void);
void add_tap_tests (void);
void add_tensor_tests (void);
void add_tile_tests (void);
void add_value_tests (void);
void add_window_tests (void);
void add_zoom_tests (void);

/* Returns: a digest of the code that @plan would compile */
char *hash_passes (const FkPlan *plan);
