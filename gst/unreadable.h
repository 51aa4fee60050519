/* Says why caps are refused that no chain could read.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* GStreamer drops a caps event that @pad does not accept before the pad's element sees it, which
 * would leave the user with a bare "not negotiated". Makes @element post an error for those. */
void fk_pad_report_unreadable_caps (GstPad *pad, GstElement *element);
