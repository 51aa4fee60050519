/* What the tests of limits share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "check.h"

/* Returns: @start, then @times times @middle with each # as its number, then @end */
char *repeat (const char *start, const char *middle, guint times, const char *end);

/* Returns: the processor time that the process has used */
double get_seconds (void);
/* Fails the test if the process has used more time since @start, or has ever had more memory. */
void check_cost (const Case *c, double start, double most_seconds, guint most_mebibytes);

/* The chain of @c, or if @path is given the one there, must be refused within a second and 256 MiB,
 * with @code and a message that matches @pattern. */
void check_quick_refusal (const Case *c, const char *path, FkError code, const char *pattern);

void add_chain_refusals (void);
void add_file_refusals (void);
void add_accepted_tests (void);
void add_worst_cases (void);
