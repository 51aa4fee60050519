/* The conformance suite: every op and format, on every back end, against a reference.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_set_nonfatal_assertions ();
  add_value_tests ();
  add_colour_tests ();
  add_general_tests ();
  add_geometry_tests ();
  add_gpu_code_tests ();
  add_shared_table_tests ();
  add_product_tests ();
  add_filter_tests ();
  add_window_tests ();
  add_zoom_tests ();
  add_plane_tests ();
  add_alpha_tests ();
  add_field_tests ();
  add_expression_tests ();
  add_large_tests ();
  add_library_tests ();
  add_level_tests ();
  add_live_tests ();
  add_item_tests ();
  add_redact_tests ();
  add_cutout_tests ();
  add_canvas_tests ();
  add_history_tests ();
  add_statistic_tests ();
  add_search_tests ();
  add_state_tests ();
  add_tap_tests ();
  add_tile_tests ();
  add_tensor_tests ();
  add_mix_tests ();
  add_many_tests ();
  add_planner_tests ();
  add_orientation_tests ();
  add_box_tests ();
  add_meaning_tests ();
  add_claim_tests ();
  add_query_tests ();
  add_random_tests ();
  return g_test_run ();
}
