/* The state that the two halves of the fkfuse element share.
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

struct _GstFkFuse {
  GstBaseTransform parent;

  /* Under the object lock. */
  FkCore core;
  FkChain *chain;     /* The latest; NULL unless started. */
  FkProgram *pending; /* Set while playing, for the next buffer. */
  FkShape negotiated; /* The input that the output caps were chosen for. */
  gboolean is_projective;
  double to_source[9];

  /* The streaming thread's. */
  FkProgram *program;
  FkLauncher *launcher;
  FkReporter reporter;
  FkInput input;
  FkOutput output;
  FkShape shape;          /* That of the latest buffer, or of the caps before there is one. */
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

/* Tries @chain on the running stream and compiles it, without disturbing the streaming thread. */
FkProgram *fk_fuse_prepare_program (GstFkFuse *self, FkChain *chain, GError **error);
