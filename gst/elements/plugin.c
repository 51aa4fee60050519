/* Registers the plugin's elements and metas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/elements.h"
#include "log.h"
#include "meta/attached.h"
#include "meta/geometry.h"
#include "run/measures.h"

GST_DEBUG_CATEGORY (fk_debug);

static gboolean plugin_init (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (fk_debug, "fkfuse", 0, "Fused image kernels");
  fk_geometry_register_meta ();
  fk_attached_register_meta ();
  fk_measures_register_meta ();
  return gst_element_register (plugin, "fkfuse", GST_RANK_NONE, gst_fk_fuse_get_type ()) &&
      gst_element_register (plugin, "fkbatch", GST_RANK_NONE, gst_fk_batch_get_type ()) &&
      gst_element_register (plugin, "fkmix", GST_RANK_NONE, gst_fk_mix_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, fkfuse,
    "Chains of image ops, compiled at run time into fused kernels", plugin_init, FK_VERSION, "LGPL",
    PACKAGE, "Unknown package origin")
