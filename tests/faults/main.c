/* Injects faults under the elements. Each must give right frames, or an error on the bus.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "camera.h"
#include "faults.h"
#include "fixture.h"

int main (int argc, char **argv)
{
  int status;
  if (child_run (&argc, &argv, &status))
    return status;
  fixture_init (&argc, &argv);
  camera_register ();
  add_cache_tests ();
  add_driver_tests ();
  return fixture_run ();
}
