/* Reads and writes lists of numbers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/numbers.h"

static void append_value (const GValue *value, GArray *numbers)
{
  GValue number = G_VALUE_INIT;

  if (GST_VALUE_HOLDS_ARRAY (value)) {
    for (guint i = 0; i < gst_value_array_get_size (value); i++)
      append_value (gst_value_array_get_value (value, i), numbers);
  } else if (GST_VALUE_HOLDS_LIST (value)) {
    for (guint i = 0; i < gst_value_list_get_size (value); i++)
      append_value (gst_value_list_get_value (value, i), numbers);
  } else if (g_value_transform (value, g_value_init (&number, G_TYPE_DOUBLE))) {
    g_array_append_vals (numbers, &(double){ g_value_get_double (&number) }, 1);
  }
}

guint fk_structure_append_numbers (const GstStructure *fields, const char *name, GArray *numbers)
{
  const GValue *value = gst_structure_get_value (fields, name);
  guint before = numbers->len;

  if (value)
    append_value (value, numbers);
  return numbers->len - before;
}

void fk_structure_set_numbers (
    GstStructure *fields, const char *name, const double *numbers, gsize count)
{
  GValue array = G_VALUE_INIT;

  gst_value_array_init (&array, (guint) count);
  for (gsize i = 0; i < count; i++) {
    GValue entry = G_VALUE_INIT;
    g_value_set_double (g_value_init (&entry, G_TYPE_DOUBLE), numbers[i]);
    gst_value_array_append_and_take_value (&array, &entry);
  }
  gst_structure_take_value (fields, name, &array);
}
