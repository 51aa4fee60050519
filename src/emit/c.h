/* IR as source text for the compilers of the C family.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* The name for a pass's `kernel`. It takes one FkArguments by value. */
#define FK_KERNEL_NAME "fk_pass_%u"

/* Returns: CUDA C that needs no header, with a kernel for each of @passes (FkPass). It must be
 * compiled with --fmad=false. */
char *fk_emit_cuda (const GPtrArray *passes);
