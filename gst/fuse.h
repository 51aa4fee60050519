/* The fkfuse element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/base/gstbasetransform.h>

#define GST_TYPE_FK_FUSE (gst_fk_fuse_get_type ())
G_DECLARE_FINAL_TYPE (GstFkFuse, gst_fk_fuse, GST, FK_FUSE, GstBaseTransform)
