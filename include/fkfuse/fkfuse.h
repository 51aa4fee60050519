/* The fkfuse library: chains of ops, compiled into fused kernels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/array.h>
#include <fkfuse/builder.h>
#include <fkfuse/chain.h>
#include <fkfuse/compose.h>
#include <fkfuse/device.h>
#include <fkfuse/emit.h>
#include <fkfuse/error.h>
#include <fkfuse/explain.h>
#include <fkfuse/kernel.h>
#include <fkfuse/measures.h>
#include <fkfuse/params.h>
#include <fkfuse/program.h>
#include <fkfuse/shape.h>
