/* A pass that was planned for a GPU, run by the interpreter for a fake driver.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* It may outlive the plan of its pass, of which only the numbers stay valid. */
typedef struct {
  FkPass pass;
  FkTiling tiling;
  gpointer module;
} HostPass;

HostPass *host_pass_new (const FkPass *pass);
void host_pass_free (HostPass *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (HostPass, host_pass_free)

/* Runs the @frames sets of slots in @arguments, as one launch on a GPU does. */
void host_pass_run (const HostPass *self, const FkArguments *arguments, guint frames);
