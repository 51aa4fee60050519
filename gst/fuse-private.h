/* The state that the parts of the fkfuse element share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caps.h"
#include "core.h"
#include "fuse.h"
#include "input.h"
#include "launcher.h"
#include "output.h"
#include "program.h"
#include "reporter.h"
#include "requests.h"

struct _GstFkFuse {
  GstBaseTransform parent;

  FkRequests requests;
  GMutex
      grant_lock; /* Held from checking a request to granting it. Comes before the object lock. */

  /* Under the object lock. */
  FkCore core;
  FkChain *chain;     /* The latest; NULL unless started. */
  FkProgram *pending; /* Set while playing, for the next buffer. */
  gboolean has_new_params;
  GError *early_refusal; /* Of values that were set while there was no bus to tell. */
  FkShape negotiated;    /* The input that the output caps were chosen for. */
  gboolean has_geometry;
  double to_source[9];

  /* The streaming thread's. */
  FkProgram *program;
  FkLauncher *launcher;
  FkReporter reporter;
  FkInput input;
  FkOutput output;
  FkShape shape;      /* That of the latest buffer, or of the caps before there is one. */
  FkRunOptions clock; /* The latest buffer's number and time. */
  guint64 n_buffers;
  gboolean is_stale;      /* Something besides the caps has changed since configure(). */
  gboolean is_identity;   /* A buffer would come out as it went in. */
  gboolean offered_metas; /* Upstream may send strides and crops that downstream cannot read. */
};

static inline FkRoute fk_route_make (const FkChain *chain, const FkEngine *engine)
{
  return (FkRoute){ .chain = chain, .with_cuda = engine->cuda != NULL };
}

/* Sets the functions that the streaming thread calls. */
void fk_fuse_install_streaming (GstBaseTransformClass *base_class);

/* Returns: (nullable): the latest chain, or NULL unless started */
FkChain *fk_fuse_get_chain (GstFkFuse *self);

/* Takes @request, which may be NULL, and grants it or posts why not. */
void fk_fuse_answer_request (GstFkFuse *self, FkRequest *request);

/* Sets @input to what @chain would read. Safe from any thread. Returns: whether that is known */
gboolean fk_fuse_get_input (GstFkFuse *self, const FkChain *chain, FkShape *input);

/* Tries @chain on the running stream and compiles it, without disturbing the streaming thread. */
FkProgram *fk_fuse_prepare_program (GstFkFuse *self, FkChain *chain, GError **error);
