/* What an element is asked to do. Every thread reads and writes this under the object lock.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/device.h"

#define FK_N_KNOBS 8 /* The knobs are the properties p0 to p7. */

enum {
  /* These open a new device at the next start. */
  FK_PROP_BACKEND = 1,
  FK_PROP_CUDA_DEVICE_ID,
  FK_PROP_N_THREADS,
  FK_PROP_CACHE_DIR,
  FK_PROP_KERNEL,
  /* These apply from the next frame on. */
  FK_PROP_KEEP_SOURCE,
  FK_PROP_POST_MESSAGES,
  FK_PROP_BATCH_SIZE,
  FK_PROP_BACKGROUND,
  FK_PROP_QOS,
  FK_PROP_STATS,
  /* These may be refused, and so go through an FkRequest. */
  FK_PROP_OPS,
  FK_PROP_OPS_FILE,
  FK_PROP_PARAMS,
  FK_PROP_P0,
  FK_N_PROPS = FK_PROP_P0 + FK_N_KNOBS,
};

typedef enum {
  FK_ELEMENT_FUSE,  /* One kernel reads one input, and writes the chain's end and its taps. */
  FK_ELEMENT_MIX,   /* One kernel reads all inputs, or the canvas that they are composed on. */
  FK_ELEMENT_BATCH, /* Each input has a kernel, which writes one item of the output. */
} FkElementKind;

/* This is the value of FK_PROP_OPS or FK_PROP_OPS_FILE, whichever counts. */
typedef struct {
  guint property;
  char *text;
} FkChainSource;

/* Setting one of the two properties replaces the other, but unsetting it does not. */
void fk_chain_source_set (FkChainSource *source, guint property, const char *text);

/* A setup takes these over from the one before, so that the output stays as it is while pads come,
 * go and change. The first four are fkbatch's, from its first batch on. */
typedef struct {
  guint items;
  gint rate_n, rate_d; /* This is the rate of the frames that go in, unless @rate_d is zero. */
  guint channels;      /* Video is read as gray or as colour, with one or three of these. */
  guint n_mixed;       /* The running mix reads the pads of these numbers. */
  guint mixed[FK_MAX_INPUTS];
} FkCarryOver;

typedef struct {
  GstElement *element;
  FkElementKind kind;
  GValue values[FK_PROP_STATS]; /* These are the properties that are never refused. */
  gboolean has_chosen_qos;      /* The user has set that property. */
  FkChainSource source;
  FkParams *params;  /* It has the names that were set. */
  GArray *detectors; /* These never change while the element is started, and need no lock then. */

  FkChain *chain; /* This is the latest one that was granted, or NULL unless started. */
  /* Only a change of state or the streaming thread replaces it, so those need no lock to read it.
   */
  FkSharedDevice *device;
  FkCarryOver kept;

  /* These tell what has changed since the device was opened, or since the last frame. */
  gboolean needs_device, needs_setup, has_new_params;
} FkSettings;

const char *fk_knob_get_name (guint index);

/* Returns: all live values, with zero for the knobs that were never set */
FkParams *fk_settings_copy_params (const FkSettings *settings);

/* The rest take the lock themselves. These two return a reference, or NULL. */
FkChain *fk_settings_get_chain (FkSettings *settings);
FkSharedDevice *fk_settings_get_device (FkSettings *settings);
/* Has the next frame negotiate again. */
void fk_settings_mark_stale (FkSettings *settings);
