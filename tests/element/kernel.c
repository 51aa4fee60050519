/* The property `kernel`.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "aggregator-fixture.h"
#include "temp-dir.h"

#define TRIPLE "read:uchar4|cvt:float4|mul:3|write"
#define CAPS VIDEO (RGBA, 64, 48)

static const char *emit (TempDir *dir, const char *target)
{
  g_autoptr (FkChain) chain = fk_chain_new (TRIPLE, NULL);
  const FkShape input = { .format = fk_format_find ("RGBA"), .width = 64, .height = 48 };
  return temp_dir_emit (dir, "kernel", chain, &input, (FkEmitOptions){ target });
}

static Fixture *start (const char *ops, const char *path, const char *caps)
{
  Fixture *fixture = fixture_new_stopped (ops);
  g_object_set (fixture->element, "kernel", path, NULL);
  assert_string (fixture->element, "kernel", path);
  g_assert_true (fixture_start (fixture, caps, NULL));
  return fixture;
}

static void test_edits (gconstpointer data)
{
  const char *const *edit = data;
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (Fixture) fixture = start (TRIPLE, emit (dir, edit[0]), CAPS);

  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 30);
  temp_dir_edit (dir, "kernel", edit[1], edit[2]);
  fixture_restart (fixture);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 50);
  g_assert_cmpuint (get_count (fixture->element, "passes"), ==, 1);
}

static void test_binary_without_ops (gconstpointer target)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (Fixture) fixture = start (NULL, emit (dir, target), CAPS);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 30);
}

/* An empty chain must not pass the frame on as if there were no file. */
static void test_refusals (gconstpointer ops)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (Fixture) fixture = start (ops, emit (dir, "ptx"), VIDEO (BGRA, 64, 48));
  gboolean is_nvidia = fixture_is_on_cuda (fixture_get_backend ());

  fixture_assert_refuses (fixture, fixture_new_buffer (fixture, 1),
      is_nvidia ? "input 0 is RGBA 64x48" : "needs an NVIDIA GPU");
}

/* @data has the chain, the file's input and output, the input caps, and the output caps that
 * follow. The chain alone would give others. */
static void test_own_frames (gconstpointer data)
{
  const char *const *file = data;
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (FkChain) chain = fk_chain_new (file[0], NULL);
  FkShape input, output;
  g_assert_true (fk_shape_parse (file[1], &input, NULL) && fk_shape_parse (file[2], &output, NULL));
  const char *path =
      temp_dir_emit_for (dir, "kernel", chain, &input, &output, (FkEmitOptions){ "ptx" });
  g_autoptr (Fixture) fixture = start (file[0], path, file[3]);

  fixture_process_flat (fixture, 10);
  fixture_assert_caps (fixture, file[4]);
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
}

static void test_empty_name (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = start ("mul:2", "", CAPS);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 20);
}

#define ITEM "mul:3|write:hwc,uchar"
#define BLEND "expr:in0*3+in1"
#define ROW GRAY (4, 1) AT_25

static const FkShape *get_rows (void)
{
  static FkShape rows[2];
  rows[0] = rows[1] = (FkShape){ .format = fk_format_find ("GRAY8"), .width = 4, .height = 1 };
  return rows;
}

/* Returns: a fixture that runs the file of @chain, with 5 for its 3, and has had a frame on each
 * pad */
static AggregatorFixture *start_aggregator (TempDir *dir, const char *factory, const char *ops,
    const FkChain *chain, guint n_inputs, const char *second_caps)
{
  g_autoptr (FkEmitted) emitted =
      fk_chain_emit (chain, get_rows (), n_inputs, NULL, 1, &(FkEmitOptions){ "ptx" }, NULL);
  gsize bytes;
  gconstpointer code = g_bytes_get_data (fk_emitted_get_code (emitted), &bytes);
  const char *path = temp_dir_write (dir, "kernel", code, (gssize) bytes);
  temp_dir_edit (dir, "kernel", "0f40400000", "0f40a00000");

  AggregatorFixture *agg = aggregator_new_stopped (factory, ops, FALSE);
  g_object_set (agg->fixture.element, "kernel", path, NULL);
  g_assert_true (aggregator_start (agg, NULL));
  aggregator_add (agg, 0, ROW);
  aggregator_add (agg, 1, second_caps);
  aggregator_push_flat (agg, 0, 0, 10);
  aggregator_push_flat (agg, 1, 0, 20);
  return agg;
}

static void test_batch (gconstpointer second_caps)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (FkChain) chain = fk_chain_new (ITEM, NULL);
  g_autoptr (AggregatorFixture) agg =
      start_aggregator (dir, "fkbatch", ITEM, chain, 1, second_caps);
  if (!fixture_is_on_cuda (fixture_get_backend ())) {
    aggregator_assert_error (agg, "sink_0: ", "needs an NVIDIA GPU", NULL);
  } else if (!g_str_equal (second_caps, ROW)) {
    aggregator_assert_error (agg, "sink_1: ", "input 0 is GRAY8 4x1", NULL);
  } else {
    g_autoptr (GstBuffer) batch = aggregator_pull (agg);
    ASSERT_BYTES (batch, 50, 50, 50, 50, 100, 100, 100, 100);
  }
}

static void test_mix (gconstpointer unused)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (FkChain) blend = fk_chain_new (BLEND, NULL);
  g_autoptr (FkChain) empty = fk_chain_new (NULL, NULL);
  g_autoptr (FkChain) mix =
      fk_chain_new_mix (blend, (FkChain *[]){ empty, empty }, (guint[]){ 0, 1 }, 2, NULL, NULL);
  g_autoptr (AggregatorFixture) agg = start_aggregator (dir, "fkmix", BLEND, mix, 2, ROW);
  if (fixture_is_on_cuda (fixture_get_backend ())) {
    g_autoptr (GstBuffer) frame = aggregator_pull (agg);
    ASSERT_BYTES (frame, 70, 70, 70, 70);
  } else {
    aggregator_assert_error (agg, "needs an NVIDIA GPU", NULL);
  }
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add_gpu ("kernel/edited-ptx-is-never-stale", test_edits,
      (const char *[]){ "ptx", "0f40400000", "0f40a00000" });
  fixture_add_gpu ("kernel/edited-source-is-never-stale", test_edits,
      (const char *[]){ "cuda", "3.0f", "5.0f" });
  fixture_add_gpu ("kernel/cubin-runs-without-ops", test_binary_without_ops, "cubin");
  fixture_add_gpu ("kernel/fatbin-runs-without-ops", test_binary_without_ops, "fatbin");
  fixture_add_gpu ("kernel/own-size-is-the-default", test_own_frames,
      (const char *[]){ "resize:height=25,filter=nearest", "NV12:64x48", "33x25",
          VIDEO (NV12, 64, 48), VIDEO (NV12, 33, 25) });
  fixture_add_gpu ("kernel/own-format-is-the-default", test_own_frames,
      (const char *[]){ "tonemap", "P010_10LE:64x48,colorimetry=bt2100-pq", "P010_10LE",
          VIDEO (P010_10LE, 64, 48) ",colorimetry=bt2100-pq", VIDEO (P010_10LE, 64, 48) });
  fixture_add_gpu ("kernel/own-colours-are-the-default", test_own_frames,
      (const char *[]){ "", "NV12:64x48", "NV12,colorimetry=bt709", VIDEO (NV12, 64, 48),
          VIDEO (NV12, 64, 48) ",colorimetry=bt709" });
  fixture_add ("kernel/other-format-or-back-end-is-refused", test_refusals, TRIPLE);
  fixture_add ("kernel/empty-chain-is-not-passed-through", test_refusals, NULL);
  fixture_add ("kernel/empty-name-is-none", test_empty_name, NULL);
  fixture_add ("kernel/runs-for-each-pad-of-a-batch", test_batch, ROW);
  fixture_add_gpu ("kernel/a-pad-of-another-format-is-named", test_batch,
      "video/x-raw,format=GRAY16_LE,width=4,height=1" AT_25);
  fixture_add ("kernel/runs-a-mix", test_mix, NULL);
  return fixture_run ();
}
