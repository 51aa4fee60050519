/* The plugin's debug category.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

GST_DEBUG_CATEGORY_EXTERN (fk_debug);
#define GST_CAT_DEFAULT fk_debug
