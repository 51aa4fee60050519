/* The types of the plugin's elements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib-object.h>

GType gst_fk_fuse_get_type (void);
GType gst_fk_batch_get_type (void);
GType gst_fk_mix_get_type (void);
