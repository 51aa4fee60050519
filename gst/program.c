/* Keeps a chain's two latest kernels at hand.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "program.h"

#include "media.h"

typedef struct {
  FkKernel *kernel;
  FkEngine *engine;
  FkShape input, output;
} Entry;

struct FkProgram {
  FkChain *chain;
  Entry last, previous;
};

static void clear_entry (Entry *entry)
{
  g_clear_pointer (&entry->kernel, fk_kernel_free);
  g_clear_pointer (&entry->engine, fk_engine_unref);
}

FkProgram *fk_program_new (FkChain *chain)
{
  FkProgram *program = g_new0 (FkProgram, 1);
  program->chain = fk_chain_ref (chain);
  return program;
}

void fk_program_free (FkProgram *program)
{
  clear_entry (&program->last);
  clear_entry (&program->previous);
  fk_chain_unref (program->chain);
  g_free (program);
}

FkChain *fk_program_get_chain (const FkProgram *program)
{
  return program->chain;
}

static gboolean matches (
    const Entry *entry, const FkEngine *engine, const FkShape *input, const FkShape *output)
{
  return entry->engine == engine && fk_shape_equal (&entry->input, input) &&
      fk_shape_equal (&entry->output, output);
}

FkKernel *fk_program_get_kernel (FkProgram *program, FkEngine *engine, const FkShape *input,
    const FkShape *output, GError **error)
{
  if (matches (&program->last, engine, input, output))
    return program->last.kernel;

  Entry wanted = program->previous;
  if (!matches (&wanted, engine, input, output)) {
    clear_entry (&program->previous);
    FkKernel *kernel = fk_kernel_new (program->chain, engine->device, input, 1, output, 1, error);
    if (!kernel)
      return NULL;
    wanted = (Entry){ kernel, fk_engine_ref (engine), *input, *output };
  }
  program->previous = program->last;
  program->last = wanted;
  return wanted.kernel;
}

void fk_program_trim (FkProgram *program)
{
  clear_entry (&program->previous);
}
