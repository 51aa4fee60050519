/* What the tests of the library's own API share. They run in the root of the sources.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>

#include "devices.h"

FkChain *parse_chain (const char *text);
FkShape parse_shape (const char *text);
FkStats get_stats (FkDevice *device);

/* Checks that @error has @code and @words, and clears it. */
void take_error (GError **error, FkError code, const char *words);

void add_array_tests (void);
void add_builder_tests (void);
void add_exit_tests (void);
/* This is the child process of those tests. */
G_GNUC_NORETURN void play_exit_role (const char *role, const char *backend, guint seed);
void add_explain_tests (void);
void add_message_tests (void);
void add_program_tests (void);
void add_promise_tests (void);
void add_text_tests (void);
