/* What the tests of `fkc emit` share. The shell finds the tool as $FKC, and a user's sources in
 * $USER_FOLDER. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "devices.h"
#include "temp-dir.h"

void add_program_tests (void);
void add_file_tests (void);
