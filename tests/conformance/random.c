/* Seeded tests of random chains: against the reference, and under every schedule.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"
#include "ir/skew.h"
#include "ir/tables.h"
#include "stage/decisions.h"

typedef enum {
  KIND_TAME, /* The reference can judge it: no NaN, no step, and no subsampled chroma to resize. */
  KIND_WILD,
  KIND_LARGE, /* Wild, and too large to run. */
} Kind;

typedef struct {
  GRand *random;
  gboolean is_tame, is_large;
  GString *chain, *input, *output;
  Case as_case;
  gboolean has_warp;
} Draft;

static void clear_draft (Draft *d)
{
  g_rand_free (d->random);
  g_string_free (d->chain, TRUE);
  g_string_free (d->input, TRUE);
  g_string_free (d->output, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Draft, clear_draft)

static guint draw (Draft *d, guint n)
{
  return (guint) g_rand_int_range (d->random, 0, (gint) n);
}

/* Fills @numbers with ones below @n, in an order that no compiler may change. */
static void draw_several (Draft *d, guint n, guint numbers[4])
{
  for (guint i = 0; i < 4; i++)
    numbers[i] = draw (d, n);
}

/* Appends one of @choices, which are parted by spaces. */
static void add_one_of (Draft *d, GString *text, const char *choices)
{
  g_auto (GStrv) list = g_strsplit (choices, " ", -1);
  g_string_append (text, list[draw (d, g_strv_length (list))]);
}

static void add_size (Draft *d, GString *text)
{
  guint width = 1 + draw (d, draw (d, 4) ? 140 : 6), height = 1 + draw (d, 24);

  if (d->is_large) {
    width += draw (d, 4000);
    height += draw (d, 2200);
  }
  if (draw (d, 3) == 0) {
    width = (width + 15) / 16 * 16;
    height += height % 2;
  }
  g_string_append_printf (text, "%ux%u", width, height);
}

static void add_format (Draft *d, GString *text, gboolean is_input)
{
  guint n_formats = 0;
  const FkFormat *format;

  while (fk_format_get (n_formats))
    n_formats++;
  do {
    /* The common ones come first. */
    format = fk_format_get (draw (d, draw (d, 2) ? n_formats : 16));
  } while ((format->model == FK_MODEL_BAYER && (!is_input || d->is_tame)) ||
      (format->model == FK_MODEL_YUV && is_input && d->is_tame));

  g_string_append (text, format->name);
  if (format->model == FK_MODEL_YUV) {
    add_one_of (d, g_string_append_c (text, ' '), "bt601 bt709 bt2020 full limited");
    add_one_of (d, g_string_append_c (text, ' '), "jpeg mpeg2 cosited top");
  }
}

/* Returns: what the chain so far gives */
static FkShape query (const Draft *d)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (d->chain->str, &error);
  FkShape input = parse_shape (d->input->str);
  FkResult result = { .shape = { .width = 1, .height = 1 } };

  if (!chain || !fk_chain_query (chain, &input, 1, NULL, &result, 1, &error))
    fail_case (&(Case) CASE (d->chain->str, d->input->str, NULL), "%s", error->message);
  return result.shape;
}

#define LIVE_VALUES "a=1.3,b=-7.6,f=0.4"

static void add_border (Draft *d)
{
  add_one_of (d, g_string_append_c (d->chain, ','),
      "border=constant,fill=77.5 border=replicate border=reflect border=reflect101 border=wrap");
}

static void add_warp (Draft *d, const FkShape *shape)
{
  if (draw (d, 3) == 0) {
    g_string_append_printf (d->chain, "%s:90,80,%u,%u,0.05,-0.01",
        draw (d, 2) ? "undistort" : "fisheye", shape->width / 2, shape->height / 3);
  } else if (d->is_tame || draw (d, 2)) {
    add_one_of (d, d->chain,
        "rotate:17 rotate:-200.5 warp:(0.9,0.2,-3,0.05,1.1,1) warp:(1,0,0.5,0,1,-2),size=33x9 "
        "warp:(1,0.1,0,0,0.9,2,0.001,0.002,1),inverse=true");
  } else {
    add_one_of (d, d->chain,
        "rotate:@b warp:(@a,0,@b,@f,1,0) warp:(1,0,0,0,1,0,-0.125,@f,1),inverse=true "
        "undistort:50,50,@a,@b,@f");
  }
  d->has_warp = TRUE;
  add_one_of (d, d->chain,
      d->is_tame ? ",bilinear ,bicubic ,lanczos"
                 : ",nearest ,bilinear ,bilinear ,bicubic ,lanczos");
  add_border (d);
}

static void add_neighbourhood (Draft *d)
{
  if (!d->is_tame && draw (d, 4) == 0)
    add_one_of (
        d, d->chain, "blur:5,@a blur:35x3,@a sharpen:@f conv:(@a,0,@f),size=1x3 sobel:magnitude");
  else
    add_one_of (d, d->chain,
        "blur:3 blur:5x9,1.7 box:3 box:37x1 conv:(0,0.5,0,-0.25,1,0,0,0,-0.25) sharpen:0.5 "
        "sobel:x median:3 median:5 erode:3x5 dilate:7x1 pixelate:2 pixelate:7");
  add_border (d);
}

static void add_wild_op (Draft *d, const FkShape *shape)
{
  guint kind = draw (d, 6);

  if (kind == 0) {
    g_string_append_printf (
        d->chain, "crop:-@b,@a,%u,%u", shape->width - shape->width / 3, (shape->height + 1) / 2);
  } else if (kind == 1) {
    add_one_of (d, d->chain,
        "mul:@a pow:@f threshold:-9*@b pad:1,0,2,1,fill=@a deinterlace deinterlace:blend argmax "
        "expr:v>99?at(x%3,@b):y expr:sample(r/2,y*@f) expr:b,atan2(r,g)*99,sin(v*@a)*a");
  } else if (kind == 2) {
    add_one_of (d, d->chain,
        "and:240 xor:85 shr:1 gamma:2.2 gamma:@a window:20,200 colormap:turbo "
        "gray|div:99|palette:((1,2,3),(200,9,9),(0,99,255,10)) balance:hue=@f,contrast=1.2 "
        "colorspace:bt2020 colorspace:bt2100-hlg|tonemap tonemap:hable chromakey:(0,255,0),@f,0.1 "
        "lut:'pipelines/data/look.cube' overlay:'pipelines/data/logo.png',x=@b,y=1");
  } else if (kind == 3) {
    add_one_of (d, d->chain,
        "expr:(v-mean(v))*40/std(v)+99 expr:v*255/maximum(at(1,0)*@a) expr:(prev+last)/2 equalize "
        "clahe:@a,3x2 autocontrast:@a window:5,90,percentiles=true "
        "colorspace:bt2100-pq|tonemap:peak=auto");
  } else {
    add_one_of (d, d->chain,
        "pow:0.9 sqr sqrt log div:50|exp floor round threshold:90 cvt:uchar cvt:half cvt:short "
        "cvt:float4 cvt:float3|swizzle:bgr div:0");
  }
}

static void add_op (Draft *d)
{
  GString *chain = d->chain;
  FkShape shape = query (d);
  guint n[4], kind = draw (d, d->is_tame ? 13 : 17);

  g_string_append_c (chain, '|');
  if (kind < 2) {
    /* After some wild ops, the default fill is unknown. */
    const char *letterbox = d->is_tame ? "letterbox:" : "letterbox:fill=99,";
    add_size (d, g_string_append (chain, draw (d, 3) ? "resize:" : letterbox));
    add_one_of (d, g_string_append_c (chain, ','),
        "nearest nearest-floor bilinear,antialias=true bilinear,antialias=false "
        "bicubic,antialias=true bicubic,antialias=false lanczos area");
  } else if (kind == 2) {
    draw_several (d, 1000, n);
    guint x = n[0] % shape.width / 2, y = n[1] % shape.height / 2;
    g_string_append_printf (chain, "crop:%u,%u,%u,%u", x, y,
        shape.width - x - n[2] % (shape.width - x) / 2,
        shape.height - y - n[3] % (shape.height - y) / 2);
  } else if (kind == 3) {
    draw_several (d, 9, n);
    g_string_append_printf (chain, "pad:%u,%u,%u,%u", n[0], n[1], n[2], n[3]);
    add_border (d);
  } else if (kind < 6) {
    add_one_of (d, chain, "flip:h flip:v flip:hv transpose rotate:90 rotate:180 rotate:270");
  } else if (kind < 8) {
    add_warp (d, &shape);
  } else if (kind < 10) {
    add_neighbourhood (d);
  } else if (kind < 12 || d->is_tame) {
    add_one_of (d, chain,
        "add:9.3 sub:20 mul:1.2 div:1.7 min:200 max:33 absdiff:99 abs invert clamp gray "
        "cvt:float3");
  } else {
    add_wild_op (d, &shape);
  }
}

static Draft draft_case (guint32 seed, Kind kind)
{
  gboolean is_tame = kind == KIND_TAME;
  Draft d = { g_rand_new_with_seed (seed), is_tame, kind == KIND_LARGE, g_string_new (NULL),
    g_string_new (NULL), g_string_new (NULL), { 0 } };

  add_format (&d, d.input, TRUE);
  add_size (&d, g_string_append_c (d.input, ' '));
  if (is_tame)
    g_string_append (d.input, " hazy");
  if (!is_tame && draw (&d, 8) == 0)
    add_one_of (&d, g_string_append_c (d.input, ' '), "interlaced bottom-first one-field");
  if (!is_tame && draw (&d, 10) == 0)
    g_string_append (d.input, " pq");
  add_one_of (&d, d.chain,
      is_tame ? "read read read:float3 read:float4"
              : "read read read read read:uchar4 read:ushort read:chroma=nearest");
  for (guint n = draw (&d, 5); n > 0; n--)
    add_op (&d);

  if (draw (&d, 4) == 0) {
    add_one_of (&d, d.chain, "|write:chw, |write:hwc,");
    add_one_of (&d, d.chain, "float float half uchar char ushort short int");
  } else if (draw (&d, 4) > 0) {
    add_format (&d, d.output, FALSE);
  }
  d.as_case = (Case){ d.chain->str, d.input->str, d.output->str,
    .tolerance = d.has_warp ? 4 * WARP_TOLERANCE : 0.001, .params = LIVE_VALUES };
  return d;
}

static FkSchedule draw_schedule (Draft *d, gboolean for_gpu)
{
  static const guint widths[] = { 0, 1, 2, 3, 4, 8 },
                     threads[][2] = { { 0, 0 }, { 32, 4 }, { 7, 3 } };
  guint n[4], shape = draw (d, 3);

  draw_several (d, 6, n);
  FkSchedule schedule = { .target = for_gpu || draw (d, 2) ? FK_TARGET_GPU : FK_TARGET_CPU,
    .cell_width = widths[n[0]],
    .cell_height = n[1] % 3,
    .threads_x = threads[shape][0],
    .threads_y = threads[shape][1] };
  draw_several (d, 3, n);
  schedule.scratch = n[0];
  schedule.loops = n[1];
  schedule.tables = n[2];
  schedule.tiles = n[3];
  draw_several (d, 9, n);
  schedule.tile_width = n[0] < 3 ? 0 : n[0] - 2;
  schedule.tile_height = n[0] < 3 ? 0 : 1 + n[1];
  schedule.slice_bytes = n[2] < 5 ? 0 : 128u << 2 * (n[2] - 5);
  return schedule;
}

static Placement draw_placement (Draft *d)
{
  guint n[4];

  draw_several (d, 18, n);
  if (n[0] < 9)
    return n[0] < 6 ? ALIGNED : TIGHT;
  return (Placement){ n[1], 1u << n[2] % 5, n[3] };
}

static void check_schedule (Draft *d, FkDevice *device, const FkSchedule *s, const Frame *expected)
{
  g_autoptr (FkKernel) kernel = make_kernel (device, &d->as_case, s);

  for (guint i = 0; kernel && i < (is_compiled (device) ? 6 : 1); i++) {
    g_autoptr (Frame) input = make_input (d->input->str, draw_placement (d));
    Placement placement = draw_placement (d);
    guint memories[4];

    draw_several (d, 3, memories);
    g_autoptr (Frame) output = run_on (kernel, device, input, placement, memories[0], memories[1]);
    if (!have_same_bytes (output, expected))
      fail_case (&d->as_case,
          "other bytes for target %u, cell %ux%u, threads %ux%u, scratch %u, loops %u, tables %u, "
          "memory %u to %u",
          s->target, s->cell_width, s->cell_height, s->threads_x, s->threads_y, s->scratch,
          s->loops, s->tables, memories[0], memories[1]);
  }
}

static gboolean reports_seed (guint round)
{
  if (g_test_failed ())
    g_test_message ("FK_TEST_SEED=%u starts with this chain", get_seed (round));
  return g_test_failed ();
}

/* Returns: (nullable): what the CPU's interpreter makes of the draft */
static Frame *run_portably (const Draft *d)
{
  FkDevice *portable = get_portable_device ();
  g_autoptr (FkKernel) kernel = make_kernel (portable, &d->as_case, NULL);
  g_autoptr (Frame) input = make_input (d->input->str, TIGHT);

  return kernel ? run_on (kernel, portable, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST) : NULL;
}

static void test_schedules_give_the_same_bytes (FkDevice *device, gconstpointer data)
{
  for (guint round = 0; round < count_chains (is_compiled (device) ? 50 : 200); round++) {
    g_auto (Draft) d = draft_case (get_seed (round), KIND_WILD);
    g_autoptr (Frame) expected = run_portably (&d);

    for (guint i = 0; expected && i < (is_compiled (device) ? 2 : 4); i++) {
      FkSchedule schedule =
          i == 0 ? (FkSchedule){ .target = FK_TARGET_GPU } : draw_schedule (&d, is_gpu (device));
      check_schedule (&d, device, &schedule, expected);
    }
    if (reports_seed (round))
      return;
  }
}

/* Overrules about half of the decisions that have come up so far. */
static void draw_decisions (Draft *d, const FkDecisions *decisions)
{
  for (guint i = 0; i < decisions->all->len; i++) {
    FkDecision *decision = fk_decisions_get (decisions, i);
    if (decision->overrules || draw (d, 2))
      continue;
    decision->overrules = TRUE;
    if (decision->kind == FK_DECISION_THREADS_X)
      decision->value = 4u << draw (d, 4);
    else if (decision->kind == FK_DECISION_CELL_WIDTH || decision->kind == FK_DECISION_CELL_HEIGHT)
      decision->value = 1u << draw (d, decision->kind == FK_DECISION_CELL_WIDTH ? 3 : 2);
    else
      decision->value = !decision->value;
  }
}

/* Other decisions come up once some stages are kept, so each chain is planned twice beforehand. */
static void test_decisions_give_the_same_bytes (FkDevice *device, gconstpointer data)
{
  guint n_chains = device == get_portable_device () ? 150 : is_gpu (device) ? 25 : 0;

  for (guint round = 0; round < count_chains (n_chains); round++) {
    g_auto (Draft) d = draft_case (get_seed (round), KIND_WILD);
    g_autoptr (Frame) expected = run_portably (&d);
    g_autoptr (FkDecisions) decisions = fk_decisions_new ();
    const FkSchedule schedule = { FK_TARGET_GPU, .tiles = draw (&d, 3),
      .loose_frames = draw (&d, 2) ? 3 : 0, .decisions = decisions };

    for (guint i = 0; expected && i < 2; i++) {
      G_GNUC_UNUSED g_autoptr (FkPlan) plan = make_plan (&d.as_case, &schedule);
      draw_decisions (&d, decisions);
    }
    if (expected)
      check_schedule (&d, device, &schedule, expected);
    for (guint i = 0; g_test_failed () && i < decisions->all->len; i++) {
      const FkDecision *taken = fk_decisions_get (decisions, i);
      if (taken->overrules)
        g_test_message ("decision of kind %u for op %u: %u", taken->kind, taken->op, taken->value);
    }
    if (reports_seed (round))
      return;
  }
}

static void test_gpu_interprets_to_the_same_bytes (FkDevice *device, gconstpointer data)
{
  for (guint round = 0; is_gpu (device) && round < count_chains (20); round++) {
    g_auto (Draft) d = draft_case (get_seed (round), KIND_WILD);
    g_autoptr (Frame) expected = run_portably (&d);
    FkSchedule schedule = draw_schedule (&d, TRUE);

    schedule.is_interpreted = TRUE;
    if (expected)
      check_schedule (&d, device, &schedule, expected);
    if (reports_seed (round))
      return;
  }
}

/* A mirrored position is halved to find its chroma. */
static void test_negated_positions_are_halved_exactly (FkDevice *device, gconstpointer data)
{
  const Case c = CASE ("read:uchar4|flip:hv|letterbox:78x14,bicubic,antialias=false|write:chw,half",
      "I420_10BE bt601 jpeg 135x3", NULL);
  g_autoptr (FkKernel) reference = make_kernel (get_portable_device (), &c, NULL);
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, &(FkSchedule){ .target = FK_TARGET_GPU });
  g_autoptr (Frame) input = make_input (c.input, ALIGNED);
  g_autoptr (Frame) expected =
      run_on (reference, get_portable_device (), input, ALIGNED, FK_MEMORY_HOST, FK_MEMORY_HOST);
  g_autoptr (Frame) output =
      run_on (kernel, device, input, ALIGNED, FK_MEMORY_HOST, FK_MEMORY_HOST);

  g_assert_true (have_same_bytes (output, expected));
}

static void test_chains_match_the_reference (FkDevice *device, gconstpointer data)
{
  for (guint round = 0; round < count_chains (is_compiled (device) ? 30 : 200); round++) {
    g_auto (Draft) d = draft_case (get_seed (round), KIND_TAME);

    check_case (device, &d.as_case);
    if (reports_seed (round))
      return;
  }
}

/* Of a table, it is only known that its entries were columns before they went there. */
static gboolean is_multiple (const FkIr *ir, FkValue v, gint32 offset, gint32 n)
{
  const FkFacts *facts = &ir->facts[v];
  const FkInstruction *base = &ir->code[facts->base];

  if ((facts->offset + offset) % n != 0)
    return FALSE;
  if (facts->scale % n == 0)
    return TRUE;
  if (base->op == FK_OP_IMIN || base->op == FK_OP_IMAX || base->op == FK_OP_IADD)
    return is_multiple (ir, base->args[0], 0, n) && is_multiple (ir, base->args[1], 0, n);
  while (base->op == FK_OP_FIELD || base->op == FK_OP_WORD)
    base = &ir->code[base->args[0]];
  return base->op == FK_OP_LOAD && base->slot == FK_SLOT_TABLES;
}

/* A table of floats hides its range, and so that of a position which is worked out from it. */
static gboolean has_hidden_range (const FkIr *ir, FkValue position)
{
  if (ir->facts[position].low > -0x1p30)
    return FALSE;

  g_autofree gboolean *is_from_table = g_new0 (gboolean, position + 1);
  for (FkValue v = 1; v <= position; v++) {
    const FkInstruction *in = &ir->code[v];

    is_from_table[v] = in->op == FK_OP_LOAD && in->slot == FK_SLOT_TABLES;
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      is_from_table[v] |= in->args[i] < v && is_from_table[in->args[i]];
  }
  return is_from_table[position];
}

/* No run on the CPU shows a stray read, or an access that a GPU would refuse as misaligned. */
static gboolean has_safe_accesses (
    const FkPlan *plan, const FkPass *pass, const FkBody *body, const FkSchedule *schedule)
{
  for (FkValue v = 1; body->ir && v < body->ir->length; v++) {
    const FkInstruction *in = &body->ir->code[v];
    if (in->op != FK_OP_LOAD && in->op != FK_OP_STORE)
      continue;

    const FkFacts *facts = body->ir->facts, *row = &facts[in->args[0]],
                  *column = &facts[in->args[1]];
    const FkSlot *slot = &pass->slots[in->slot];
    const FkPlaneSize *plane =
        &g_array_index (plan->buffers, FkBuffer, slot->buffer).planes[slot->plane];
    gboolean is_tile = fk_plan_get_buffer (plan, slot->buffer)->role == FK_BUFFER_TILE;
    /* The rows of a tile may have gaps. */
    gint64 row_bytes = is_tile ? fk_skew ((gint64) plane->row_bytes) : (gint64) plane->row_bytes;
    gboolean is_guarded = in->op == FK_OP_STORE && facts[in->args[2]].low == 0;
    gboolean is_inside = row->low >= 0 && row->high < (double) plane->rows &&
        column->low + in->imm >= 0 && column->high + in->imm + in->bytes <= (double) row_bytes;
    gboolean is_aligned = body->alignment[in->slot] % in->bytes == 0 &&
        is_multiple (body->ir, in->args[1], in->imm, in->bytes);
    gboolean is_hidden = schedule->tables != FK_CHOICE_NEVER &&
        (has_hidden_range (body->ir, in->args[0]) || has_hidden_range (body->ir, in->args[1]));

    if (!(is_inside || is_guarded || is_hidden) ||
        (schedule->target == FK_TARGET_GPU && !is_aligned)) {
      g_test_message ("v%u takes %u bytes at rows %g to %g of %zu, columns %g to %g of %zu", v,
          in->bytes, row->low, row->high, plane->rows, column->low + in->imm,
          column->high + in->imm, plane->row_bytes);
      return FALSE;
    }
  }
  return TRUE;
}

static void check_accesses (const Case *c, const FkSchedule *schedule, guint round)
{
  g_autoptr (FkPlan) plan = make_plan (c, schedule);

  for (guint i = 0; plan && i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];

    if (!has_safe_accesses (plan, pass, &pass->edge, schedule) ||
        !has_safe_accesses (plan, pass, &pass->fast, schedule))
      fail_case (c, "pass %u of round %u has an unsafe access", i, round);
  }
}

/* Chains of one output, whose passes read regions or earlier frames. */
static const Case batches[] = {
  CASE ("rois:128x256,max=50|normalize:imagenet|write:chw", "NV12 1920x1080", NULL),
  CASE ("rois:33x17,fit=letterbox,filter=area|blur:3|write:hwc,half", "P010_10LE 641x361", NULL),
  CASE ("crops:((1,1,99,50),),size=24x24,filter=lanczos|write:hwc,uchar", "RGB 641x361", NULL),
  CASE ("tiles:640x640,overlap=63|div:255|write:chw", "I420 1920x1080", NULL),
  CASE ("tiles:640x640,overlap=64|write:hwc,uchar", "RGBA 1922x1080", NULL),
  CASE ("redact|redact:blur,size=3", "NV12 1920x1080", NULL),
  CASE ("redact:fill", "YUY2 641x361", NULL),
  CASE ("rois:112x112,align=arcface|write:chw", "NV12 1920x1080", NULL),
  CASE ("rois:48x64,fit=widen,antialias=true|write:chw", "RGB 641x361", NULL),
  CASE ("bilateral:13,40,4|remap:'pipelines/data/swirl.npy'", "BGRA 641x361", NULL),
  CASE ("resize:224x224|history:16|write:cthw,half", "NV12 1920x1080", NULL),
};

static void test_accesses_are_inside_and_aligned (void)
{
  for (guint round = 0; round < count_chains (200); round++) {
    g_auto (Draft) d = draft_case (get_seed (round), round % 2 ? KIND_LARGE : KIND_WILD);
    FkSchedule schedule =
        round % 3 ? (FkSchedule){ .target = FK_TARGET_GPU } : draw_schedule (&d, FALSE);

    check_accesses (&d.as_case, &schedule, round);
    /* The positions are the same without tables, and then no range is hidden. */
    schedule.tables = FK_CHOICE_NEVER;
    check_accesses (&d.as_case, &schedule, round);
  }
  for (guint i = 0; i < G_N_ELEMENTS (batches); i++)
    check_accesses (&batches[i], &(FkSchedule){ .target = FK_TARGET_GPU }, i);
}

/* A GPU's compiler needs a second or two for this many, and a minute for five times as many. */
#define MAX_BODY_INSTRUCTIONS 12000

static void test_bodies_stay_small (void)
{
  for (guint round = 0; round < count_chains (300); round++) {
    g_auto (Draft) d = draft_case (get_seed (round), round % 2 ? KIND_LARGE : KIND_WILD);
    FkSchedule s = round % 3 ? (FkSchedule){ .target = FK_TARGET_GPU } : draw_schedule (&d, TRUE);
    g_autoptr (FkPlan) plan = make_plan (&d.as_case, &s);

    for (guint i = 0; plan && i < plan->passes->len; i++) {
      const FkPass *pass = plan->passes->pdata[i];
      guint length = MAX (pass->edge.ir->length, pass->fast.ir ? pass->fast.ir->length : 0);

      if (length > MAX_BODY_INSTRUCTIONS)
        fail_case (&d.as_case, "pass %u has %u instructions with scratch %u, loops %u, tables %u",
            i, length, s.scratch, s.loops, s.tables);
    }
  }
}

static void take_passes (GPtrArray *passes, FkPlan *given)
{
  g_autoptr (FkPlan) plan = given;

  while (plan && plan->passes->len > 0)
    g_ptr_array_add (passes, g_ptr_array_steal_index (plan->passes, 0));
}

static void test_chains_compile_for_gpu (void)
{
  g_autoptr (GPtrArray) passes = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_pass_free);

  for (guint round = 0; round < count_chains (20); round++) {
    g_auto (Draft) d = draft_case (get_seed (round), round % 2 ? KIND_LARGE : KIND_WILD);
    FkSchedule schedule =
        round % 5 ? (FkSchedule){ .target = FK_TARGET_GPU } : draw_schedule (&d, TRUE);

    take_passes (passes, make_plan (&d.as_case, &schedule));
  }
  for (guint i = 0; i < G_N_ELEMENTS (batches); i++)
    take_passes (passes, make_plan (&batches[i], &(FkSchedule){ .target = FK_TARGET_GPU }));
  compile_for_gpu (passes);
}

void add_random_tests (void)
{
  add_device_test ("/schedules/give-the-same-bytes", test_schedules_give_the_same_bytes, NULL);
  add_device_test (
      "/schedules/decisions-give-the-same-bytes", test_decisions_give_the_same_bytes, NULL);
  add_device_test ("/schedules/interpreted", test_gpu_interprets_to_the_same_bytes, NULL);
  add_device_test (
      "/schedules/halve-negated-positions", test_negated_positions_are_halved_exactly, NULL);
  add_device_test ("/random/chains-match-the-reference", test_chains_match_the_reference, NULL);
  g_test_add_func ("/random/accesses-are-inside-and-aligned", test_accesses_are_inside_and_aligned);
  g_test_add_func ("/random/bodies-stay-small", test_bodies_stay_small);
  g_test_add_func ("/random/chains-compile-for-gpu", test_chains_compile_for_gpu);
}
