/* The library's error domain.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/error.h>

GQuark fk_error_quark (void)
{
  return g_quark_from_static_string ("fk-error-quark");
}
