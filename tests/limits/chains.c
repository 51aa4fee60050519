/* Chains and frames that are past a limit.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cost.h"
#include "ir/tables.h"

#define VIDEO "NV12 1920x1080"

static void test_long_texts (void)
{
  static const struct {
    const char *start, *middle;
    guint times;
    const char *end, *pattern;
  } rows[] = {
    { "abs", " ", FK_MAX_CHAIN_BYTES - 2, "", "*limit of 64 KiB*" },
    { "", "abs|", 1 << 20, "", "*limit of 64 KiB*" },
    { "", "abs|", FK_MAX_OPS + 1, "", "*limit of 4096 ops*" },
    { "tap:a,(abs|abs)|", "abs|", FK_MAX_OPS - 2, "", "*limit of 4096 ops*" },
    { "mul:", "(", 65, "", "*limit of 64 deep*" },
    { "mul:", "[", 60000, "", "*limit of 64 deep*" },
    { "expr:", "-", 60000, "v", "*limit of 1024 operators*" },
    { "expr:", "v+", 30000, "v", "*limit of 1024 operators*" },
    { "", "tap:t#|", FK_MAX_OUTPUTS, "", "*limit of 15 taps*" },
    { "", "add:@a#|", 4000, "", "*limit of 123 live numbers*" },
    { "crops:(", "(0,0,#,2),", FK_MAX_ITEMS + 1, "),size=2x2|write:chw", "*limit of 1024*" },
    { "conv:(", "1,", 257, "),size=257x1", "*limit of 255*" },
    { "", "blur:3|", 1000, "pad:32768,0,0,0", "*limit of 32768*" },
    { "", "redact:blur|", 3000, "", "*limit of 1500000 instructions*" },
    { "", "blur:255|", 4000, "", "*limit of 1500000 instructions*" },
    { "", "blur:255x1,1.#|max:128|", 2000, "", "*limit of 1500000 instructions*" },
    { "", "equalize|", 4000, "", "*limit of 1500000 instructions*" },
    { "", "expr:v-mean(v)|", 4000, "", "*limit of 1500000 instructions*" },
    { "", "expr:v-last|", 100, "", "*limit of 1792 MiB*" },
    { "cvt:ushort|", "clahe:2,256x256|", 1, "", "*limit of 1792 MiB*" },
    { "", "bilateral:9,9,9|", 3000, "", "*limit of 1500000 instructions*" },
    { "", "median:5|", 4000, "", "*limit of 1500000 instructions*" },
    { "", "blur:9|", 400, "resize:32768x32768|blur:9|resize:8x8", "*limit of 1792 MiB*" },
    { "", "pad:9,0,0,0|", 4000, "", "*limit of 32768*" },
    { "", "resize:scale=2|", 4000, "", "*limit of 32768*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *chain = repeat (rows[i].start, rows[i].middle, rows[i].times, rows[i].end);
    check_quick_refusal (&(Case) CASE (chain, VIDEO, NULL), NULL, FK_ERROR_LIMIT, rows[i].pattern);
  }
}

static void check_rows (const Case *cases, FkError code, const char *pattern)
{
  for (; cases->chain; cases++)
    check_quick_refusal (cases, NULL, code, pattern);
}

#define CHECK(code, pattern, ...) check_rows ((const Case[]){ __VA_ARGS__, { 0 } }, code, pattern)
#define OPS(chain) CASE (chain, VIDEO, NULL)

/* Some of the numbers would be small again in 32 bits. */
static void test_large_numbers (void)
{
  CHECK (FK_ERROR_LIMIT, "*limit*32768*", OPS ("resize:32769x1"), OPS ("resize:1x4294967297"),
      OPS ("resize:short=32768"), OPS ("resize:width=4294967297"), OPS ("resize:scale=32768"),
      OPS ("letterbox:32769x8"), OPS ("crop:0,0,32769,1"), OPS ("pad:32768,0,32768,0"),
      OPS ("pad:0,2^31,0,2^31"), OPS ("pad:20000,0,0,0|pad:multiple=20000"),
      OPS ("warp:(1,0,0,0,1,0),size=32769x1"), OPS ("rois:32769x1|write:chw"),
      CASE ("", "GRAY8 32769x1", NULL), CASE ("", "RGBA 4294967295x4294967295", NULL),
      CASE ("resize", VIDEO, "32769x1"));
  CHECK (FK_ERROR_LIMIT, "*limit*1024*", OPS ("rois:8x8,max=1025|write:chw"),
      OPS ("rois:8x8,max=4294967297|write:chw"), OPS ("history:1025|write:chw"),
      OPS ("tiles:8x8|write:chw"), CASE ("tiles:1x1|write:chw", "GRAY8 32768x32768", NULL),
      CASE ("read:chw|write:chw", "chw uint8 1x1x3 items=1025", NULL),
      CASE ("read:chw|argmax", "chw uint8 1x1x1025", NULL));
  CHECK (FK_ERROR_LIMIT, "*limit of 4 GiB*", OPS ("resize:32768x32768|write:chw"),
      OPS ("resize:32768x16385|write:RGBA64_LE"), OPS ("rois:32768x32768,max=1024|write:chw"),
      OPS ("history:1024|write:cthw"), OPS ("rois:1024x1025,max=1024|gray|write:chw"),
      CASE ("read:chw|argmax", "chw float32 32768x32768x1024 items=1024", NULL));
  CHECK (FK_ERROR_LIMIT, "*limit*255*", OPS ("blur:257"), OPS ("box:1x257"),
      OPS ("erode:4294967299"), OPS ("dilate:257"), OPS ("pixelate:256"), OPS ("redact:size=256"));
  CHECK (FK_ERROR_LIMIT, "*limit of 65535*",
      CASE ("read:chw|argmax|write:chw,uchar", "chw uint8 1x32768x1024 items=128", NULL));
}

static void test_large_pictures_between_ops (void)
{
  CHECK (FK_ERROR_LIMIT, "*limit of 1792 MiB*", OPS ("history:1024|resize:8x8|write:chw"),
      OPS ("resize:32768x32768|resize:8x8"),
      OPS ("resize:32768x32768|gamma:2|blur:9|transpose|blur:9|rotate:30|resize:8x8"));
}

static void test_constants_past_float (void)
{
  CHECK (FK_ERROR_ARGUMENT, "*too large for a float*", OPS ("mul:1e39"), OPS ("add:(0,-3.5e38,0)"),
      OPS ("mul:1e30*1e30"), OPS ("mul:@a*1e39"), OPS ("expr:v*1e39"), OPS ("clamp:0,1e300"),
      OPS ("pad:1,1,1,1,fill=2^128"));
}

static void test_tables_past_their_offsets (void)
{
  g_autoptr (FkTables) tables = fk_tables_new ();
  FkBuilder *b = fk_table_begin (FK_MAX_SIDE, FK_MAX_SIDE);

  g_assert_false (fk_tables_have_overflowed (tables));
  fk_table_finish (tables, b, fk_ir_to_float (b, fk_ir_coord (b, FK_AXIS_X)));
  g_assert_true (fk_tables_have_overflowed (tables));
  g_assert_cmpuint (fk_tables_get_bytes (tables), ==, 0);
}

void add_chain_refusals (void)
{
  g_test_add_func ("/refused/long-texts", test_long_texts);
  g_test_add_func ("/refused/large-numbers", test_large_numbers);
  g_test_add_func ("/refused/large-pictures-between-ops", test_large_pictures_between_ops);
  g_test_add_func ("/refused/constants-past-float", test_constants_past_float);
  g_test_add_func ("/refused/tables-past-their-offsets", test_tables_past_their_offsets);
}
