/* Runs the threads of a GPU's block on one of the CPU's, each in turn up to its next barrier.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <ucontext.h>

#define __shared__ static
#define __syncthreads() swapcontext (&block_threads[block_turn].context, &block_scheduler)
#define atomicAdd(p, n) (*(p) += (n))

static struct {
  unsigned x, y, z;
} blockIdx, threadIdx;

static struct {
  ucontext_t context;
  bool has_ended;
  char stack[1 << 17];
} block_threads[1024];

static ucontext_t block_scheduler;
static unsigned block_turn;
static void (*block_kernel) ();

static void run_block_thread ()
{
  block_kernel ();
  block_threads[block_turn].has_ended = true;
}

/* A switch is slow. So if the first thread meets no barrier, the others are plain calls. */
static void run_block (void (*kernel) (), unsigned width, unsigned height)
{
  bool has_barrier = false;

  block_kernel = kernel;
  for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
    goes_on = false;
    for (block_turn = 0; block_turn < width * height; block_turn++) {
      auto *thread = &block_threads[block_turn];
      threadIdx = { block_turn % width, block_turn / width, 0 };
      if (block_turn > 0 && !has_barrier) {
        kernel ();
        continue;
      }
      if (is_first) {
        getcontext (&thread->context);
        thread->context.uc_stack.ss_sp = thread->stack;
        thread->context.uc_stack.ss_size = sizeof thread->stack;
        thread->context.uc_link = &block_scheduler;
        makecontext (&thread->context, run_block_thread, 0);
        thread->has_ended = false;
      }
      if (!thread->has_ended)
        swapcontext (&block_scheduler, &thread->context);
      has_barrier |= !thread->has_ended;
      goes_on |= !thread->has_ended;
    }
  }
}
