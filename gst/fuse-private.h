/* The state that the parts of the fkfuse element share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caps.h"
#include "core.h"
#include "fuse.h"
#include "input.h"
#include "outlet.h"
#include "program.h"

struct _GstFkFuse {
  GstBaseTransform parent;

  FkCore core; /* What it has pending is an FkProgram. */

  /* Under the object lock. */
  gboolean has_new_links; /* A tap's pad was linked or unlinked. */
  FkShape negotiated;     /* The input that the output caps were chosen for. */
  struct {
    gconstpointer pad;
    double to_source[9];
  } geometries[FK_MAX_OUTPUTS]; /* For navigation events. */
  guint n_geometries;
  struct {
    gconstpointer pad;
    guint32 seqnum;
  } last_seek;

  /* The streaming thread's. */
  FkProgram *program;
  FkInput input;
  FkOutlet outlets[FK_MAX_OUTPUTS]; /* One for each output of the running chain. */
  guint n_outlets;
  gconstpointer last_kernel; /* The one whose history goes on, or NULL. */
  GArray *regions;
  FkShape shape;      /* That of the latest buffer, or of the caps before there is one. */
  FkRunOptions clock; /* The latest buffer's number and time. */
  guint64 n_buffers;
  guint n_kept_sources;   /* As many as upstream was asked to spare. */
  gboolean is_stale;      /* Something besides the caps has changed since configure(). */
  gboolean is_identity;   /* A buffer would come out as it went in. */
  gboolean offered_metas; /* Upstream may send strides and crops that downstream cannot read. */
};

static inline FkRoute fk_route_make (const FkChain *chain, const FkEngine *engine)
{
  return (FkRoute){
    .chain = chain, .with_cuda = engine->cuda != NULL, .n_taps = fk_chain_count_outputs (chain) - 1
  };
}

/* A reference to the source pad of each output of a chain. */
typedef struct {
  GstPad *pads[FK_MAX_OUTPUTS];
  guint count;
} FkPads;

void fk_pads_clear (FkPads *pads);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FkPads, fk_pads_clear)

extern const FkCoreClass fk_fuse_core_class;

/* These set the functions that the streaming thread calls. */
void fk_fuse_install_negotiation (GstBaseTransformClass *base_class);
void fk_fuse_install_streaming (GstBaseTransformClass *base_class);

/* As fk_core_answer_query(), but with the caps that the chain and the other pads' peers allow. */
gboolean fk_fuse_answer_query (GstFkFuse *self, GstPad *pad, GstQuery *query);

/* Chooses caps, kernel and pools anew, or posts why it cannot. */
gboolean fk_fuse_renegotiate (GstFkFuse *self);

/* Has upstream allocate again if keep-source now holds more of its buffers than it was told. */
void fk_fuse_ask_for_sources (GstFkFuse *self);

/* Sets @input to what @chain would read. Safe from any thread. Returns: whether that is known */
gboolean fk_fuse_get_input (GstFkFuse *self, const FkChain *chain, FkShape *input);

/* Tries @chain on the running stream and compiles it, without disturbing the streaming thread. */
FkProgram *fk_fuse_prepare_program (GstFkFuse *self, FkChain *chain, GError **error);

/* Returns: (nullable): the kernel for the latest buffer's shape */
FkKernel *fk_fuse_get_kernel (GstFkFuse *self, GError **error);

/* Tells other threads where navigation events go. The caller holds the object lock. */
void fk_fuse_publish_geometry (GstFkFuse *self, const FkKernel *kernel);

/* Takes @event, which came to the source pad @pad. */
gboolean fk_fuse_send_upstream (GstFkFuse *self, GstPad *pad, GstEvent *event);

/* Takes @buffer, and pushes all that it gives. Sets @error on a failure of the element's own. */
GstFlowReturn fk_fuse_process (GstFkFuse *self, GstBuffer *buffer, GError **error);

/* Makes `history` start anew. */
void fk_fuse_forget_past (GstFkFuse *self);

void fk_fuse_install_taps (GstElementClass *element_class);

/* Returns: the output of @chain that the request pad @pad stands for, or zero */
guint fk_fuse_find_tap (const FkChain *chain, GstPad *pad);

/* Returns: whether @chain has a tap for each request pad */
gboolean fk_fuse_check_taps (GstFkFuse *self, const FkChain *chain, GError **error);

/* Makes @program run the taps whose pads are linked, and sets @pads to match, even on failure.
 * Safe from any thread. Returns: whether each linked pad has a tap */
gboolean fk_fuse_select_taps (GstFkFuse *self, FkProgram *program, FkPads *pads, GError **error);

/* Does that for the running program, and makes the outlets follow. */
gboolean fk_fuse_follow_taps (GstFkFuse *self, GError **error);

/* Passes on an event from upstream, other than caps. Returns: whether a tap's peer took it */
gboolean fk_fuse_forward_to_taps (GstFkFuse *self, GstEvent *event);

/* Puts first those of @caps, the sink pad's, that suit the taps' peers too. */
void fk_fuse_prefer_tap_caps (GstFkFuse *self, FkRoute route, GstCaps **caps);
