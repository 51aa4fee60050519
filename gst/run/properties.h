/* The properties that the elements share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/settings.h"

/* Installs the properties of an element of @kind, with the functions that set and get them. @klass
 * is the element's final class, and its instances each make an FkRunner when they are initialised.
 */
void fk_install_properties (GObjectClass *klass, FkElementKind kind);
