/* Lays out the interpreter's workspace, reusing registers so that it stays in the cache.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/bytecode.h"

#define FOREVER G_MAXUINT

typedef struct {
  guint born, dies; /* Steps, counted from one. */
  guint32 place;
  guint next_dying; /* The next name with the same last step. */
} Life;

/* What is made before a loop and read in it must last to the loop's end, and what is made before
 * the tile section, to the end of all. */
static void find_lives (const FkStep *steps, const FkProgram *program, Life *lives)
{
  g_autoptr (GArray) loops = g_array_new (FALSE, FALSE, sizeof (guint));

  for (guint i = program->starts[0]; i < program->starts[FK_N_SECTIONS]; i++) {
    const FkStep *step = &steps[i];
    if (step->kind == FK_STEP_LOOP)
      g_array_append_val (loops, i);
    if (!lives[step->result].born)
      lives[step->result].born = i + 1;

    for (guint k = 0; k <= FK_MAX_OPERANDS; k++) {
      Life *life = &lives[k < FK_MAX_OPERANDS ? step->args[k] : step->result];
      guint dies = life->born <= program->starts[FK_SECTION_TILE] ? FOREVER : i + 1;
      for (guint depth = 0; depth < loops->len; depth++) {
        guint loop = g_array_index (loops, guint, depth);
        if (life->born <= loop)
          dies = MAX (dies, (guint) steps[loop].imm);
      }
      life->dies = MAX (life->dies, dies);
    }
    if (step->kind == FK_STEP_REPEAT)
      g_array_set_size (loops, loops->len - 1);
  }
}

void fk_allocate_registers (FkStep *steps, const FkProgram *program, const gboolean *is_scalar,
    guint n_names, FkByteCode *head)
{
  guint32 *workspace_words = &head->workspace_words;
  guint end = program->starts[FK_N_SECTIONS];
  g_autofree Life *lives = g_new0 (Life, n_names);
  g_autofree guint *dying = g_new0 (guint, end + 1);
  g_autoptr (GArray) vacant = g_array_new (FALSE, FALSE, sizeof (guint32));

  find_lives (steps, program, lives);
  for (guint name = 1; name < n_names; name++) {
    Life *life = &lives[name];
    if (life->born && is_scalar[name]) {
      life->place = (*workspace_words)++;
    } else if (life->born && life->dies != FOREVER) {
      life->next_dying = dying[life->dies];
      dying[life->dies] = name;
    }
  }
  *workspace_words = (*workspace_words + FK_VECTOR_LANES - 1) & -FK_VECTOR_LANES;

  for (guint i = program->starts[0]; i < end; i++) {
    FkStep *step = &steps[i];
    Life *result = &lives[step->result];

    /* Operands are released only afterwards: a step's result never overlaps them. */
    if (step->result && !result->place && vacant->len > 0) {
      result->place = g_array_index (vacant, guint32, vacant->len - 1);
      g_array_set_size (vacant, vacant->len - 1);
    } else if (step->result && !result->place) {
      result->place = *workspace_words;
      *workspace_words += head->tile_lanes;
    }
    step->result = result->place;
    for (guint k = 0; k < FK_MAX_OPERANDS; k++)
      step->args[k] = lives[step->args[k]].place;
    for (guint name = dying[i + 1]; name; name = lives[name].next_dying)
      g_array_append_val (vacant, lives[name].place);
  }
}
