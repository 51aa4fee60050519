/* Lays out the interpreter's workspace, reusing registers so that it stays in the cache.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interpreter/bytecode.h"

#include "ir/integers.h"

#define FOREVER G_MAXUINT

/* Longer chunks take fewer steps, as long as their registers stay in the first-level cache. */
#define LEAST_CHUNK_LANES 128
#define MOST_CHUNK_LANES 512
#define CACHED_WORDS 5120

typedef struct {
  guint born, dies; /* Steps, counted from one. */
  guint32 number;   /* Among the scalars or among the registers, counted from one. */
  guint next_dying; /* The next name with the same last step. */
} Life;

/* What is made before a loop and read in it must last to the loop's end, and what is made before
 * the chunk section, to the end of all. */
static void find_lives (const FkStep *steps, const FkAreaProgram *program, Life *lives)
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
      guint dies = life->born <= program->starts[FK_SECTION_CHUNK] ? FOREVER : i + 1;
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

/* Returns: how many registers there are */
static guint number_registers (const FkStep *steps, const FkAreaProgram *program,
    const gboolean *is_scalar, Life *lives, guint n_names)
{
  guint end = program->starts[FK_N_SECTIONS], count = 0;
  g_autofree guint *dying = g_new0 (guint, end + 1);
  g_autofree guint32 *vacant = g_new (guint32, n_names);
  guint n_vacant = 0;

  for (guint name = 1; name < n_names; name++) {
    if (lives[name].born && !is_scalar[name] && lives[name].dies != FOREVER) {
      lives[name].next_dying = dying[lives[name].dies];
      dying[lives[name].dies] = name;
    }
  }
  for (guint i = program->starts[0]; i < end; i++) {
    Life *result = &lives[steps[i].result];

    /* Operands are released only afterwards: a step's result never overlaps them. */
    if (steps[i].result && !result->number)
      result->number = n_vacant > 0 ? vacant[--n_vacant] : ++count;
    for (guint name = dying[i + 1]; name; name = lives[name].next_dying)
      vacant[n_vacant++] = lives[name].number;
  }
  return count;
}

guint32 fk_allocate_registers (
    FkStep *steps, FkAreaProgram *program, const gboolean *is_scalar, guint n_names)
{
  g_autofree Life *lives = g_new0 (Life, n_names);
  g_autofree guint32 *places = g_new0 (guint32, n_names);
  guint n_scalars = 0;

  find_lives (steps, program, lives);
  for (guint name = 1; name < n_names; name++)
    if (lives[name].born && is_scalar[name])
      places[name] = lives[name].number = ++n_scalars;

  guint n_registers = number_registers (steps, program, is_scalar, lives, n_names);
  guint32 first = (guint32) fk_ceil_div (n_scalars + 1, FK_VECTOR_LANES) * FK_VECTOR_LANES;
  guint32 lanes = CACHED_WORDS / MAX (n_registers, 1) & -(4u * FK_VECTOR_LANES);
  program->chunk_lanes = CLAMP (lanes, LEAST_CHUNK_LANES, MOST_CHUNK_LANES);

  /* Each register has room for an address in front. */
  guint32 pitch = FK_VECTOR_LANES + program->chunk_lanes;
  for (guint name = 1; name < n_names; name++)
    if (lives[name].born && !is_scalar[name])
      places[name] = first + lives[name].number * pitch - program->chunk_lanes;

  for (guint i = program->starts[0]; i < program->starts[FK_N_SECTIONS]; i++) {
    guint32 *place = &places[steps[i].result];
    steps[i].result = *place;
    *place |= steps[i].kind == FK_STEP_LEND ? FK_LENT : 0;
    for (guint k = 0; k < FK_MAX_OPERANDS; k++)
      steps[i].args[k] = places[steps[i].args[k]];
  }
  return first + n_registers * pitch;
}

guint32 fk_allocate_words (FkStep *steps, guint n_steps, guint32 first)
{
  const FkAreaProgram program = { .starts[FK_N_SECTIONS] = n_steps };
  g_autofree Life *lives = g_new0 (Life, n_steps);
  g_autofree gboolean *is_scalar = g_new0 (gboolean, n_steps);

  find_lives (steps, &program, lives);
  guint count = number_registers (steps, &program, is_scalar, lives, n_steps);
  for (FkStep *step = steps; step < steps + n_steps; step++) {
    for (guint k = 0; k <= FK_MAX_OPERANDS; k++) {
      guint32 *name = k < FK_MAX_OPERANDS ? &step->args[k] : &step->result;
      *name = *name ? first + lives[*name].number - 1 : 0;
    }
  }
  return first + count;
}
