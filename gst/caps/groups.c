/* Finds a chain's own tensors among the groups that caps list.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/groups.h"

#if GST_CHECK_VERSION(1, 28, 0)

/* Returns: the output that is the attached tensor @name, which may be NULL, or else 0 */
static guint find_attached (const FkChain *chain, const char *name)
{
  for (guint i = 1; i < fk_chain_count_outputs (chain); i++) {
    if (fk_chain_get_traits (chain, i)->is_attached &&
        g_strcmp0 (fk_chain_get_tap_name (chain, i), name) == 0)
      return i;
  }
  return 0;
}

guint fk_group_find_members (const FkChain *chain, const GValue *group)
{
  guint outputs = 0;
  for (guint i = 0;
       GST_VALUE_HOLDS_UNIQUE_LIST (group) && i < gst_value_unique_list_get_size (group); i++) {
    const GValue *entry = gst_value_unique_list_get_value (group, i);
    const GstCaps *caps = GST_VALUE_HOLDS_CAPS (entry) ? gst_value_get_caps (entry) : NULL;
    guint output = caps && gst_caps_get_size (caps) > 0
        ? find_attached (
              chain, gst_structure_get_string (gst_caps_get_structure (caps, 0), "tensor-id"))
        : 0;
    if (output == 0)
      return 0;
    outputs |= 1U << output;
  }
  return outputs;
}

static gboolean is_foreign (const GstIdStr *name, GValue *group, gpointer chain)
{
  return fk_group_find_members (chain, group) == 0;
}

GstStructure *fk_groups_copy (const GstStructure *fields)
{
  GstStructure *groups = NULL;
  gst_structure_get (fields, FK_GROUPS_FIELD, GST_TYPE_STRUCTURE, &groups, NULL);
  return groups ?: gst_structure_new_empty ("tensorgroups");
}

gboolean fk_chain_attaches (const FkChain *chain)
{
  gboolean does = FALSE;
  for (guint i = 1; i < fk_chain_count_outputs (chain); i++)
    does |= fk_chain_get_traits (chain, i)->is_attached;
  return does;
}

void fk_groups_remove_own (const FkChain *chain, GstStructure *fields)
{
  if (!fk_chain_attaches (chain))
    return;
  g_autoptr (GstStructure) groups = fk_groups_copy (fields);
  gst_structure_filter_and_map_in_place_id_str (groups, is_foreign, (gpointer) chain);
  if (gst_structure_n_fields (groups) > 0)
    gst_structure_set (fields, FK_GROUPS_FIELD, GST_TYPE_STRUCTURE, groups, NULL);
  else
    gst_structure_remove_field (fields, FK_GROUPS_FIELD);
}

#else

void fk_groups_remove_own (const FkChain *chain, GstStructure *fields)
{
}

#endif
