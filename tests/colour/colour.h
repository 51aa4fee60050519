/* The tests of the colour ops. They run in the repository's root.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "check.h"

#define LOOK "'pipelines/data/look.cube'"
#define LOGO "'pipelines/data/logo.png'"

void add_conversion_tests (void);
void add_formula_tests (void);
