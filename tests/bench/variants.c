/* The schedules that the command line forces.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "variants.h"

static struct {
  char *cell, *threads, *scratch, *loops, *tables, *tiles, *tile, *slice, *general;
} options;

const GOptionEntry variant_entries[] = {
  { "cell", 0, 0, G_OPTION_ARG_STRING, &options.cell, "Cells, in blocks", "auto,WxH,..." },
  { "threads", 0, 0, G_OPTION_ARG_STRING, &options.threads, "Thread blocks", "auto,WxH,..." },
  { "scratch", 0, 0, G_OPTION_ARG_STRING, &options.scratch, "Filters read scratch memory",
      "auto,never,always" },
  { "loops", 0, 0, G_OPTION_ARG_STRING, &options.loops, "Taps are loops", "auto,never,always" },
  { "tables", 0, 0, G_OPTION_ARG_STRING, &options.tables, "Weights and functions are tables",
      "auto,never,always" },
  { "tiles", 0, 0, G_OPTION_ARG_STRING, &options.tiles, "Passes are fused", "auto,never,always" },
  { "tile", 0, 0, G_OPTION_ARG_STRING, &options.tile, "Tiles, in cells", "auto,WxH,..." },
  { "slice", 0, 0, G_OPTION_ARG_STRING, &options.slice, "A slice's scratch memory, in MiB",
      "auto,N,..." },
  { "general", 0, 0, G_OPTION_ARG_STRING, &options.general, "Sizes are given at run time",
      "auto,always" },
  { 0 },
};

static gboolean parse_choice (const char *text, FkChoice *choice, GError **error)
{
  if (!g_str_equal (text, "never") && !g_str_equal (text, "always")) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT, "\"%s\" is not auto, never or always", text);
    return FALSE;
  }
  *choice = g_str_equal (text, "never") ? FK_CHOICE_NEVER : FK_CHOICE_ALWAYS;
  return TRUE;
}

static gboolean override (Variant *variant, const char *name, const char *value, GError **error)
{
  FkSchedule *schedule = &variant->schedule;
  if (g_str_equal (value, "auto"))
    return TRUE;

  g_autofree char *word = g_strdup_printf ("%s%s=%s", *variant->label ? " " : "", name, value);
  g_strlcat (variant->label, word, sizeof variant->label);
  if (g_str_equal (name, "cell"))
    return parse_size (value, &schedule->cell_width, &schedule->cell_height, error);
  if (g_str_equal (name, "threads"))
    return parse_size (value, &schedule->threads_x, &schedule->threads_y, error);
  if (g_str_equal (name, "tile"))
    return parse_size (value, &schedule->tile_width, &schedule->tile_height, error);
  if (g_str_equal (name, "slice")) {
    guint64 mebibytes = 0;
    gboolean is_number = g_ascii_string_to_unsigned (value, 10, 1, 4095, &mebibytes, error);
    schedule->slice_bytes = (guint) mebibytes << 20;
    return is_number;
  }
  if (g_str_equal (name, "general")) {
    schedule->is_general = g_str_equal (value, "always");
    return parse_choice (value, &(FkChoice){ 0 }, error);
  }
  if (g_str_equal (name, "tiles"))
    return parse_choice (value, &schedule->tiles, error);
  if (g_str_equal (name, "scratch"))
    return parse_choice (value, &schedule->scratch, error);
  return parse_choice (
      value, g_str_equal (name, "loops") ? &schedule->loops : &schedule->tables, error);
}

GArray *list_variants (FkTarget target, GError **error)
{
  const char *const lists[][2] = { { "cell", options.cell }, { "threads", options.threads },
    { "scratch", options.scratch }, { "loops", options.loops }, { "tables", options.tables },
    { "tiles", options.tiles }, { "tile", options.tile }, { "slice", options.slice },
    { "general", options.general } };
  g_autoptr (GArray) variants = g_array_new (FALSE, FALSE, sizeof (Variant));
  Variant plain = { .schedule.target = target };
  g_array_append_val (variants, plain);

  for (guint i = 0; i < G_N_ELEMENTS (lists); i++) {
    g_auto (GStrv) values = g_strsplit (lists[i][1] ? lists[i][1] : "auto", ",", -1);
    guint n_before = variants->len;
    for (guint k = 0; k < n_before; k++) {
      for (char **value = values; *value; value++) {
        Variant variant = g_array_index (variants, Variant, k);
        if (!override (&variant, lists[i][0], *value, error))
          return NULL;
        g_array_append_val (variants, variant);
      }
    }
    g_array_remove_range (variants, 0, n_before);
  }
  return g_steal_pointer (&variants);
}
