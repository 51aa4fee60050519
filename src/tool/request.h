/* A chain with its shapes and live values, as the command line gives them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "command.h"

typedef struct {
  FkChain *chain;         /* A mix, if there are several inputs. */
  const char *chain_path; /* This is NULL unless the chain is read from a file. */
  FkShape inputs[FK_MAX_INPUTS];
  FkShape outputs[FK_MAX_OUTPUTS]; /* Constraints: what --out leaves open is zero. */
  guint n_inputs, n_outputs;
  FkParams *params; /* Never NULL. */
} FkcRequest;

/* These are --in, --out, --params and --file. */
extern const GOptionEntry fkc_request_options[];

/* @text is the command's CHAIN. */
FkcRequest *fkc_request_new (const char *text, GError **error);
void fkc_request_free (FkcRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkcRequest, fkc_request_free)
