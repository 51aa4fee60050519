/* A body's accesses to memory, in PTX.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/ptx-writer.h"

/* These write the LOAD, the STORE or the COUNT @v. */
void fk_ptx_put_load (FkPtxWriter *w, FkValue v);
void fk_ptx_put_store (FkPtxWriter *w, FkValue v);
void fk_ptx_put_count (FkPtxWriter *w, FkValue v);

/* Sets %staging to the segment's part of @bytes of shared memory, for stores that lanes share. */
void fk_ptx_put_staging (FkPtxWriter *w, const FkPass *pass, guint bytes);

/* Sets the registers @data and @stride to those of a slot of the launch. */
void fk_emit_ptx_slot (
    GString *out, const FkPass *pass, guint slot, const char *data, const char *stride);
