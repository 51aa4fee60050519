/* The list of AMD's processors, with the features that each can have on or off.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/amd-architecture.h"

enum {
  XNACK = 1 << 0,
  SRAMECC = 1 << 1,
};

static const struct {
  const char *name;
  guint features;
} processors[] = { { "gfx900", XNACK }, { "gfx902", XNACK }, { "gfx904", XNACK },
  { "gfx906", XNACK | SRAMECC }, { "gfx908", XNACK | SRAMECC }, { "gfx909", XNACK },
  { "gfx90a", XNACK | SRAMECC }, { "gfx90c", XNACK }, { "gfx940", XNACK | SRAMECC },
  { "gfx941", XNACK | SRAMECC }, { "gfx942", XNACK | SRAMECC }, { "gfx950", XNACK | SRAMECC },
  { "gfx1010", XNACK }, { "gfx1011", XNACK }, { "gfx1012", XNACK }, { "gfx1013", XNACK },
  { "gfx1030" }, { "gfx1031" }, { "gfx1032" }, { "gfx1033" }, { "gfx1034" }, { "gfx1035" },
  { "gfx1036" }, { "gfx1100" }, { "gfx1101" }, { "gfx1102" }, { "gfx1103" }, { "gfx1150" },
  { "gfx1151" }, { "gfx1152" }, { "gfx1153" }, { "gfx1200" }, { "gfx1201" } };

static guint find_feature (const char *word)
{
  if (g_str_equal (word, "xnack+") || g_str_equal (word, "xnack-"))
    return XNACK;
  return g_str_equal (word, "sramecc+") || g_str_equal (word, "sramecc-") ? SRAMECC : 0;
}

static gboolean check_features (char **words, guint features, GError **error)
{
  for (char **word = words + 1; *word; word++) {
    if (!(find_feature (*word) & features)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "\"%.40s\" is no feature of %s, or is there twice; leave it out", *word, words[0]);
    }
    features &= ~find_feature (*word);
  }
  return TRUE;
}

gboolean fk_amd_check_architecture (const char *architecture, GError **error)
{
  g_auto (GStrv) words = g_strsplit (architecture, ":", -1);
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < G_N_ELEMENTS (processors); i++) {
    if (g_strcmp0 (words[0], processors[i].name) == 0)
      return check_features (words, processors[i].features, error);
    g_string_append_printf (names, "%s%s", i ? ", " : "", processors[i].name);
  }
  return fk_fail (error, FK_ERROR_ARGUMENT, "unknown AMD architecture \"%.40s\"; choose one of %s",
      architecture, names->str);
}
