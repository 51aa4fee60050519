/* Writes and reads the manifest of a kernel file, version 1.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/manifest.h"

#include <string.h>

#include "export/manifest-frames.h"
#include "ops/batch.h"
#include "ops/clock.h"
#include "ops/live.h"
#include "plan/chain.h"
#include "plan/frames.h"

#define MAX_THREADS 1024
#define MAX_GRID_Y 65535
#define MAX_ALIGNMENT 64 /* What the runtime's own copies of frames have. */

/* The emitters' kernels take an FkArguments. Files can say version 1 only while that is the same.
 */
G_STATIC_ASSERT (sizeof (FkArguments) == sizeof (FkArgumentsV1));
G_STATIC_ASSERT (offsetof (FkArguments, slots) == offsetof (FkArgumentsV1, slots));
G_STATIC_ASSERT (offsetof (FkArguments, values) == offsetof (FkArgumentsV1, values));
G_STATIC_ASSERT (
    FK_WORD_FRAME_NUMBER == FK_V1_WORD_FRAME_NUMBER && FK_WORD_TIME == FK_V1_WORD_TIME);

gboolean fk_plan_needs_run_state (const FkPlan *plan)
{
  for (guint i = 0; i < plan->n_outputs; i++) {
    const FkTraits *traits = fk_chain_get_traits (plan->chain, i);
    if (traits->uses_regions || traits->batching == FK_BATCHING_HISTORY)
      return TRUE;
  }
  for (guint i = 0; i < plan->buffers->len; i++)
    if (fk_plan_get_buffer (plan, i)->alternates)
      return TRUE;
  return plan->controls->listeners->len > 0 || plan->controls->measures ||
      (plan->controls->batch && plan->controls->batch->is_live);
}

gboolean fk_manifest_can_describe (const FkPlan *plan, GError **error)
{
  guint n_passes = plan->passes->len - plan->n_setup_passes;

  if (fk_plan_needs_run_state (plan)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a kernel file cannot stand in for \"rois\", \"redact\", \"draw\", \"burn\", \"history\", "
        "\"measure\", live \"crops\", prev, last or peak=auto; give that op an element or a kernel "
        "of its own");
  }
  if (n_passes > 1) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a kernel file stands in for one pass, but the chain takes %u passes; split it where "
        "\"fkc explain\" shows that they end",
        n_passes);
  }
  return n_passes == 1;
}

static char *list_ops (const FkPlan *plan)
{
  const FkBranch *branch = plan->chain->outputs[0];
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < branch->calls->len; i++) {
    g_string_append_printf (
        text, "%s%s", i ? "|" : "", fk_branch_get_call (branch, i)->op->description.name);
  }
  return g_string_free (text, FALSE);
}

static char *name_plane (const FkPlan *plan, guint buffer, guint plane)
{
  g_autofree char *frame = fk_plan_name_frame (plan, buffer);
  return g_strdup_printf ("%s plane %u", frame, plane);
}

static char *name_slot (const FkPlan *plan, const FkSlot *slot, const char *name)
{
  if (slot->buffer < fk_plan_count_frames (plan))
    return name_plane (plan, slot->buffer, slot->plane);

  const FkBuffer *buffer = fk_plan_get_buffer (plan, slot->buffer);
  return buffer->role != FK_BUFFER_TILE && buffer->planes[0].row_bytes > 0
      ? g_strdup_printf ("global %s_table_%u", name, slot->buffer)
      : g_strdup ("none");
}

static void print_alignments (GString *out, const char *key, const FkPass *pass, const FkBody *body)
{
  g_string_append_printf (out, "%s=", key);
  for (guint s = 0; s < pass->n_slots; s++)
    g_string_append_printf (out, "%s%u", s ? ";" : "", MAX (body->alignment[s], 1u));
  g_string_append_c (out, '\n');
}

static void print_pass (GString *out, const FkPlan *plan, guint index, const char *name)
{
  const FkPass *pass = plan->passes->pdata[index];
  gboolean is_setup = index < plan->n_setup_passes && !plan->setup_uses_clock;

  g_string_append_printf (out,
      "[pass %u]\nkernel=%s_pass_%u\n%sblock=%u;%u\ngrid=%u;%u\nslots=", index, name, pass->kernel,
      is_setup ? "setup=true\n" : "", pass->threads_x, pass->threads_y,
      fk_pass_count_thread_blocks (pass, FALSE), pass->items);
  for (guint s = 0; s < pass->n_slots; s++) {
    g_autofree char *slot = name_slot (plan, &pass->slots[s], name);
    g_string_append_printf (out, "%s%s", s ? ";" : "", slot);
  }
  g_string_append_c (out, '\n');
  print_alignments (out, "alignment", pass, &pass->edge);
  if (fk_pass_has_fast_body (pass)) {
    g_string_append_printf (
        out, "fast-grid=%u;%u\n", fk_pass_count_thread_blocks (pass, TRUE), pass->items);
    print_alignments (out, "fast-alignment", pass, &pass->fast);
  }
}

char *fk_manifest_print (const FkPlan *plan, const char *name)
{
  const GArray *lives = plan->controls->lives;
  g_autofree char *ops = list_ops (plan);
  GString *out = g_string_new (NULL);

  g_string_printf (out, "[chain]\nops=%s\n", ops);
  fk_manifest_print_frames (out, plan);
  for (guint i = 0; i < lives->len; i++) {
    const FkLive *live = &g_array_index (lives, FkLive, i);
    g_string_append_printf (out, "[live %u]\nname=%s\nword=%u\ncount=%u\n", i, live->name,
        live->first_word, live->width);
  }
  for (guint i = 0; i < plan->controls->n_clock_terms; i++) {
    const FkClockTerm *term = &plan->controls->clock_terms[i];
    g_string_append_printf (out, "[clock %u]\nword=%u\nformula=%s\n", i, term->word, term->text);
  }
  for (guint i = 0; i < plan->passes->len; i++)
    print_pass (out, plan, i, name);
  return g_string_free (out, FALSE);
}

typedef struct {
  GKeyFile *keys;
  const char *group;
  const FkPlan *plan;
  GError **error;
} Reader;

static gboolean fail (const Reader *reader, const char *key)
{
  return fk_fail (reader->error, FK_ERROR_FILE,
      "\"%s\" under [%s] of its manifest is missing or wrong; compare it with what \"fkc emit\" "
      "writes",
      key, reader->group);
}

/* Reads @count numbers from 1 to @most. */
static gboolean read_numbers (
    const Reader *reader, const char *key, guint *numbers, guint count, guint most)
{
  gsize length = 0;
  g_autofree gint *list =
      g_key_file_get_integer_list (reader->keys, reader->group, key, &length, NULL);

  if (!list || length != count)
    return fail (reader, key);
  for (guint i = 0; i < count; i++) {
    if (list[i] < 1 || (guint) list[i] > most)
      return fail (reader, key);
    numbers[i] = (guint) list[i];
  }
  return TRUE;
}

static gboolean read_grid (const Reader *reader, const char *key, guint grid[2])
{
  return read_numbers (reader, key, grid, 2, G_MAXINT) &&
      (grid[1] <= MAX_GRID_Y || fail (reader, key));
}

static gboolean read_alignments (const Reader *reader, const char *key, guint *numbers, guint count)
{
  if (!read_numbers (reader, key, numbers, count, MAX_ALIGNMENT))
    return FALSE;
  for (guint i = 0; i < count; i++) {
    if (numbers[i] & (numbers[i] - 1))
      return fail (reader, key);
  }
  return TRUE;
}

static gboolean read_slot (const FkPlan *plan, const char *text, FkManifestSlot *slot)
{
  for (guint b = 0; b < fk_plan_count_frames (plan); b++) {
    for (guint p = 0; p < fk_plan_get_buffer (plan, b)->n_planes; p++) {
      g_autofree char *plane = name_plane (plan, b, p);
      if (g_str_equal (text, plane)) {
        *slot = (FkManifestSlot){ .is_frame = TRUE, .buffer = b, .plane = p };
        return TRUE;
      }
    }
  }
  if (g_str_has_prefix (text, "global "))
    slot->global = g_strdup (text + strlen ("global "));
  return slot->global || g_str_equal (text, "none");
}

static gboolean read_slots (const Reader *reader, FkManifestPass *pass)
{
  gsize count = 0;
  g_auto (GStrv) slots =
      g_key_file_get_string_list (reader->keys, reader->group, "slots", &count, NULL);
  guint least[FK_V1_SLOTS], fast[FK_V1_SLOTS] = { 0 };

  if (!slots || count == 0 || count > FK_V1_SLOTS)
    return fail (reader, "slots");
  pass->n_slots = (guint) count;
  if (!read_alignments (reader, "alignment", least, pass->n_slots) ||
      (pass->has_fast_body && !read_alignments (reader, "fast-alignment", fast, pass->n_slots)))
    return FALSE;
  for (guint s = 0; s < pass->n_slots; s++) {
    if (!read_slot (reader->plan, slots[s], &pass->slots[s]))
      return fail (reader, "slots");
    pass->slots[s].alignment = least[s];
    pass->slots[s].fast_alignment = MAX (least[s], fast[s]);
  }
  return TRUE;
}

static gboolean read_pass (const Reader *reader, FkManifest *manifest)
{
  g_array_set_size (manifest->passes, manifest->passes->len + 1);
  FkManifestPass *pass =
      &g_array_index (manifest->passes, FkManifestPass, manifest->passes->len - 1);

  pass->is_setup = g_key_file_get_boolean (reader->keys, reader->group, "setup", NULL);
  pass->has_fast_body = g_key_file_has_key (reader->keys, reader->group, "fast-grid", NULL);
  pass->kernel = g_key_file_get_string (reader->keys, reader->group, "kernel", NULL);
  if (!pass->kernel)
    return fail (reader, "kernel");
  return read_numbers (reader, "block", pass->block, 2, MAX_THREADS) &&
      (pass->block[0] * pass->block[1] <= MAX_THREADS || fail (reader, "block")) &&
      read_grid (reader, "grid", pass->grid) &&
      (!pass->has_fast_body || read_grid (reader, "fast-grid", pass->fast_grid)) &&
      read_slots (reader, pass);
}

static gboolean read_live (const Reader *reader, FkManifest *manifest)
{
  g_autofree char *name = g_key_file_get_string (reader->keys, reader->group, "name", NULL);
  FkLive live = { 0 };

  if (!name)
    return fail (reader, "name");
  if (!read_numbers (reader, "count", &live.width, 1, 4) ||
      !read_numbers (reader, "word", &live.first_word, 1, FK_V1_VALUES - live.width))
    return FALSE;
  if (live.first_word <= FK_V1_WORD_TIME)
    return fail (reader, "word");

  for (const char *const *known = fk_chain_get_live_names (reader->plan->chain); *known; known++) {
    if (g_str_equal (*known, name)) {
      live.name = *known;
      g_array_append_val (manifest->lives, live);
      return TRUE;
    }
  }
  return fk_fail (reader->error, FK_ERROR_ARGUMENT,
      "it reads the live value \"@%.100s\", which the chain does not have; run it with the chain "
      "that it was made from",
      name);
}

static gboolean read_clock_term (const Reader *reader, FkManifest *manifest)
{
  g_autofree char *text = g_key_file_get_string (reader->keys, reader->group, "formula", NULL);
  g_autoptr (FkNode) formula = text ? fk_node_parse (&(FkSyntaxArg){ .text = text }, NULL) : NULL;
  FkClockTerm term = { 0 };

  if (!formula || !fk_clock_check_formula (formula))
    return fail (reader, "formula");
  if (!read_numbers (reader, "word", &term.word, 1, FK_V1_VALUES - 1))
    return FALSE;
  if (term.word <= FK_V1_WORD_TIME)
    return fail (reader, "word");
  term.formula = g_steal_pointer (&formula);
  g_array_append_val (manifest->clock_terms, term);
  return TRUE;
}

/* Reads the groups [KIND 0], [KIND 1] and so on, of which there must be at @least so many. */
static gboolean read_groups (Reader reader, const char *kind, guint least,
    gboolean (*read) (const Reader *, FkManifest *), FkManifest *manifest)
{
  for (guint i = 0;; i++) {
    g_autofree char *group = g_strdup_printf ("%s %u", kind, i);
    reader.group = group;
    if (i >= least && !g_key_file_has_group (reader.keys, group))
      return TRUE;
    if (!read (&reader, manifest))
      return FALSE;
  }
}

/* A file goes on serving the chain that it was made from, even if that now takes more passes. */
static gboolean check_chain (GKeyFile *keys, const FkPlan *plan, GError **error)
{
  g_autofree char *ours = list_ops (plan);
  g_autofree char *theirs = g_key_file_get_string (keys, "chain", "ops", NULL);
  return (g_strcmp0 (ours, theirs) == 0 && !fk_plan_needs_run_state (plan)) ||
      fk_manifest_can_describe (plan, error);
}

static void clear_pass (gpointer data)
{
  FkManifestPass *pass = data;
  g_free (pass->kernel);
  for (guint s = 0; s < pass->n_slots; s++)
    g_free (pass->slots[s].global);
}

static void clear_clock_term (gpointer data)
{
  fk_node_free ((FkNode *) ((FkClockTerm *) data)->formula);
}

FkManifest *fk_manifest_parse (const char *text, const FkPlan *plan, GError **error)
{
  g_autoptr (GKeyFile) keys = g_key_file_new ();
  g_autoptr (GError) failure = NULL;
  if (!g_str_is_ascii (text) ||
      !g_key_file_load_from_data (keys, text, strlen (text), G_KEY_FILE_NONE, &failure)) {
    return fk_fail_null (error, FK_ERROR_FILE,
        "its manifest cannot be read (%s); compare it with what \"fkc emit\" writes",
        failure ? failure->message : "it is not ASCII");
  }

  g_autoptr (FkManifest) manifest = g_new (FkManifest, 1);
  manifest->passes = g_array_new (FALSE, TRUE, sizeof (FkManifestPass));
  g_array_set_clear_func (manifest->passes, clear_pass);
  manifest->lives = g_array_new (FALSE, FALSE, sizeof (FkLive));
  manifest->clock_terms = g_array_new (FALSE, FALSE, sizeof (FkClockTerm));
  g_array_set_clear_func (manifest->clock_terms, clear_clock_term);

  const Reader reader = { keys, NULL, plan, error };
  if (!check_chain (keys, plan, error) || !fk_manifest_check_frames (keys, plan, error) ||
      !read_groups (reader, "live", 0, read_live, manifest) ||
      !read_groups (reader, "clock", 0, read_clock_term, manifest) ||
      !read_groups (reader, "pass", 1, read_pass, manifest))
    return NULL;
  return g_steal_pointer (&manifest);
}

void fk_manifest_free (FkManifest *manifest)
{
  g_array_unref (manifest->passes);
  g_array_unref (manifest->lives);
  g_array_unref (manifest->clock_terms);
  g_free (manifest);
}
