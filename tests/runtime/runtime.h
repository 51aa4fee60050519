/* The parts of the test program that needs no GPU.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "trial.h"

void add_cache_tests (void);
void add_disk_cache_tests (void);
void add_nvrtc_tests (void);
void add_pool_tests (void);

/* Calls @func on @n_threads threads at once, and waits for them. */
void run_side_by_side (GThreadFunc func, gpointer data, guint n_threads);

/* Returns: the path of a new private folder, which goes with its files at the end of the test */
const char *make_test_folder (void);
/* Returns: the paths of the files in @folder */
GPtrArray *list_files (const char *folder);
