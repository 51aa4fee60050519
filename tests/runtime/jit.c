/* The back end "cpu": where it gives way to the interpreter, and what its code may touch.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/library.h"
#include "backend/llvm.h"
#include "runtime/kernel-private.h"
#include "trial.h"

typedef struct {
  const char *format, *chain;
} Row;

/* Between them they have every kind of load, store and region. */
static const Row rows[] = {
  { "RGBA", SIMPLE_CHAIN },
  { "NV12", "write:RGBA" },
  { "RGBA", "write:I420" },
  { "RGB", "flip:h|write:BGRx" },
  { "BGRx", "flip:hv|write:BGR" },
  { "GRAY8", "flip:h|write:GRAY16_LE" },
  { "YUY2", "rotate:90|write:NV12" },
  { "v210", "write:UYVY" },
  { "P010_10LE", "write:v210" },
  { "RGBA64_LE", "flip:h|write:hwc,half" },
  { "RGB", "div:255|write:hwc" },
  { "NV12", "letterbox:50x40|div:255|write:chw" },
  { "I420", "resize:75x7,nearest|gamma:1.5" },
  { "GRAY8", "resize:9x7,lanczos|cvt:int|write:chw" },
  { "GRAY8", "blur:5|rotate:10" },
  { "RGB", "rotate:10,border=replicate" },
  { "RGB", "resize:scale=0.7,antialias=false" },
  { "GRAY16_LE", "resize:scale=1.3,antialias=false" },
  { "RGBA", "resize:scale=0.45" },
  { "RGBA", "resize:scale=1.5,antialias=false" },
  { "RGBA", "rotate:270" },
  { "BGRx", "erode:3|invert|mul:2" },
  { "RGB", "median:3|mul:(1,2,0.3)" },
  { "RGBx", "blur:3" },
  { "RGBA", "gamma:1.4" },
  { "RGB", "write:NV12" },
  { "GRAY8", "resize:scale=0.5,bicubic|flip:h" },
  { "BGRx", "resize:scale=0.6,lanczos|flip:h|write:I420" },
  { "RGB", "rotate:10|gamma:1.4" },
  { "GRAY8", "equalize" },
  { "NV12", "rotate:-3,border=replicate" },
  { "BGRA", "rotate:181" },
};

/* Returns: (nullable): the device; or NULL, with the test skipped */
static FkDevice *open_jit (void)
{
  g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu", .n_threads = 1 });
  if (g_str_equal (fk_device_get_backend (cpu), "cpu"))
    return g_steal_pointer (&cpu);
  g_test_skip (fk_device_get_description (cpu));
  return NULL;
}

static FkKernel *compile (const Trial *trial, FkDevice *device)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel = fk_kernel_new (trial->chain, device, &trial->input_shape, 1, NULL, 1, &error);
  g_assert_no_error (error);
  return kernel;
}

static void check_chain (FkDevice *device, const char *chain)
{
  g_autoptr (Trial) trial = trial_new (chain, "NV12", 150, 20, TIGHT, TIGHT);
  g_autoptr (FkKernel) kernel = compile (trial, device);

  g_assert_true (fk_kernel_run (kernel, &trial->input->frame, &trial->blank->frame, NULL, NULL));
  g_assert_true (frame_has_same_rows (trial->blank, trial->expected));
}

static void check_fallback (const char *reason)
{
  g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu" });

  g_print ("%s\n", fk_device_get_description (cpu));
  g_assert_cmpstr (fk_device_get_backend (cpu), ==, "cpu-portable");
  g_assert_nonnull (strstr (fk_device_get_description (cpu), reason));
  check_chain (cpu, FILTER_CHAIN);
}

/* Returns: whether this is a new process for the calling test; else that has passed or is skipped
 */
static gboolean is_in_new_process (void)
{
  if (g_test_subprocess ())
    return TRUE;

  g_autoptr (FkDevice) cpu = open_jit ();
  if (cpu) {
    g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_test_trap_assert_passed ();
  }
  return FALSE;
}

static void test_wrong_library (gconstpointer library)
{
  if (is_in_new_process ()) {
    g_setenv ("FK_LLVM", library, TRUE);
    check_fallback (library);
  }
}

/* As systemd's MemoryDenyWriteExecute does. */
static void forbid_executable_memory (void)
{
  struct sock_filter steps[] = {
    BPF_STMT (BPF_LD | BPF_W | BPF_ABS, G_STRUCT_OFFSET (struct seccomp_data, nr)),
    BPF_JUMP (BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
    BPF_STMT (BPF_LD | BPF_W | BPF_ABS, G_STRUCT_OFFSET (struct seccomp_data, args[2])),
    BPF_JUMP (BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
    BPF_STMT (BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    BPF_STMT (BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };

  g_assert_no_errno (prctl (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  g_assert_no_errno (prctl (
      PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ G_N_ELEMENTS (steps), steps }));
}

static void test_no_executable_memory (void)
{
  if (prctl (PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) != 0 && errno != EFAULT) {
    g_test_skip ("this system has no seccomp filters");
  } else if (is_in_new_process ()) {
    forbid_executable_memory ();
    check_fallback ("executable memory");
  }
}

/* Returns: (nullable): the name of the oldest libLLVM that Debian's naming finds */
static char *find_oldest_llvm (void)
{
  for (guint version = 11; version < 30; version++) {
    g_autofree char *name = g_strdup_printf ("libLLVM-%u.so.1", version);
    g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
    fk_library_find (name, (const char *const[]){ NULL }, paths);
    if (paths->len > 0)
      return g_steal_pointer (&name);
  }
  return NULL;
}

/* Mesa's is there first, and global. */
static void test_beside_another_llvm (void)
{
  g_autofree char *other = find_oldest_llvm ();
  const FkLlvm *ours = g_test_subprocess () ? NULL : fk_llvm_get (NULL);

  if (!other || (ours && g_str_equal (fk_llvm_get_name (ours), other))) {
    g_test_skip ("this needs two versions of libLLVM");
  } else if (is_in_new_process ()) {
    g_assert_nonnull (dlopen (other, RTLD_NOW | RTLD_GLOBAL));
    g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu" });
    g_assert_cmpstr (fk_device_get_backend (cpu), ==, "cpu");
    check_chain (cpu, FILTER_CHAIN);
  }
}

static guint8 *reserve (gsize bytes)
{
  guint8 *start = mmap (NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  g_assert_true (start != MAP_FAILED);
  return start;
}

/* Leaves only gaps of one page above a wide reservation. A kernel's constants then go into one of
 * those, and its code below the reservation, as may happen in a process that has run for long. */
static void test_scattered_memory (void)
{
  if (!is_in_new_process ())
    return;
  g_autoptr (FkDevice) cpu = open_jit ();
  gsize page = (gsize) sysconf (_SC_PAGESIZE), wide = (gsize) 8 << 30;
  guint8 *start = reserve (wide);

  for (guint i = 0; i < 100000 && reserve (2 * page) > start; i++)
    continue;
  for (gsize gap = 1; gap <= 1000; gap++)
    munmap (start + wide - 2 * gap * page, page);
  check_chain (cpu, FILTER_CHAIN);
}

static void copy_rows (const Frame *from, const Frame *to)
{
  for (guint p = 0; p < from->n_planes; p++)
    for (gsize y = 0; y < from->planes[p].rows; y++)
      memcpy (frame_get_row (to, p, y), frame_get_row (from, p, y), from->planes[p].row_bytes);
}

/* Returns: a copy in which every row starts, or ends, at a page that must not be touched */
static Frame fence (const Frame *original, gboolean at_end)
{
  gsize page = (gsize) sysconf (_SC_PAGESIZE);
  Frame frame = *original;

  frame.block_bytes = page;
  for (guint p = 0; p < frame.n_planes; p++)
    frame.block_bytes += 2 * page * frame.planes[p].rows;
  frame.block = mmap (NULL, frame.block_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  g_assert_true (frame.block != MAP_FAILED);

  guint8 *row = frame.block + page;
  for (guint p = 0; p < frame.n_planes; p++) {
    g_assert_cmpuint (frame.planes[p].row_bytes, <=, page);
    frame.frame.data[p] = row + (at_end ? page - frame.planes[p].row_bytes : 0);
    frame.frame.stride_bytes[p] = 2 * page;
    for (gsize y = 0; y < frame.planes[p].rows; y++, row += 2 * page)
      g_assert_no_errno (mprotect (row, page, PROT_READ | PROT_WRITE));
  }
  copy_rows (original, &frame);
  return frame;
}

static void check_fenced (FkDevice *cpu, const Row *row, guint width)
{
  g_autoptr (Trial) trial = trial_new (row->chain, row->format, width, 34, TIGHT, TIGHT);
  g_autoptr (FkKernel) kernel = compile (trial, cpu);

  for (gboolean at_end = FALSE; at_end <= TRUE; at_end++) {
    Frame input = fence (trial->input, at_end), output = fence (trial->blank, at_end);

    g_assert_true (fk_kernel_run (kernel, &input.frame, &output.frame, NULL, NULL));
    if (!frame_has_same_rows (&output, trial->expected))
      g_test_fail_printf ("%s on %s of width %u has other bytes", row->chain, row->format, width);
    munmap (input.block, input.block_bytes);
    munmap (output.block, output.block_bytes);
  }
}

/* The widths take short vectors, whole ones, and pairs of them with a rest. */
static void test_rows_are_fenced (gconstpointer backend)
{
  g_autoptr (FkDevice) cpu =
      backend ? open_device ((FkDeviceOptions){ .backend = backend }) : open_jit ();

  for (guint i = 0; cpu && i < G_N_ELEMENTS (rows); i++) {
    check_fenced (cpu, &rows[i], (guint) g_test_rand_int_range (4, 40));
    check_fenced (cpu, &rows[i], 150);
    check_fenced (cpu, &rows[i], (guint) g_test_rand_int_range (256, 341));
  }
}

static GBytes *compile_for (const char *processor, const Row *row)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (Trial) trial = trial_new (row->chain, row->format, 150, 34, TIGHT, TIGHT);
  g_autoptr (FkPlan) plan = fk_plan_new (trial->chain, &trial->input_shape, 1, NULL, 1,
      &(FkSchedule){ FK_TARGET_CPU, .tiles = FK_CHOICE_NEVER }, NULL);
  const FkLlvmTarget *target = fk_llvm_target_find (processor, NULL);
  g_autofree char *text = fk_emit_llvm (plan->passes, target, "kernel");
  GBytes *object = fk_llvm_compile (fk_llvm_get (NULL), text, target, &error);

  g_assert_no_error (error);
  return object;
}

static void test_other_processor (gconstpointer name)
{
  g_autoptr (FkDevice) cpu = open_jit ();

  for (guint i = 0; cpu && i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GBytes) object = compile_for (name, &rows[i]);
    const Elf64_Ehdr *header = g_bytes_get_data (object, NULL);

    g_assert_cmpuint (header->e_machine, ==, g_str_equal (name, "neon") ? EM_AARCH64 : EM_X86_64);
    g_assert_nonnull (memmem (header, g_bytes_get_size (object), "kernel_0", 8));
  }
}

/* FMINNM takes -0 to be less than 0, which the IR's minimum does not. */
static void test_neon_minimum (void)
{
  g_autoptr (FkDevice) cpu = open_jit ();
  if (!cpu)
    return;

  g_autoptr (GBytes) object = compile_for ("neon", &(Row){ "RGB", "sub:9|mul:-1|min:0|write:chw" });
  const guint32 *words = g_bytes_get_data (object, NULL);
  for (gsize i = 0; i < g_bytes_get_size (object) / sizeof *words; i++)
    g_assert_cmphex (words[i] & 0xffe0fc00, !=, 0x4ea0c400);
}

static void test_unknown_processor (void)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (fk_llvm_target_find ("abacus", &error));
  assert_says (error, FK_ERROR_ARGUMENT, "x86-64-v3");
}

/* The blur's passes are compiled, and the one in front is interpreted. */
static void test_long_chain (void)
{
  g_autoptr (FkDevice) cpu = open_jit ();
  g_autoptr (GString) chain = g_string_new ("div:255");

  for (guint i = 0; i < 100; i++)
    g_string_append_printf (chain, "|pow:%s%03u", i % 2 ? "0.9" : "1.0", i);
  g_string_append (chain, "|blur:15|write:chw");
  if (cpu)
    check_chain (cpu, chain->str);
}

/* The last pass has edges left of, right of and below its cells. */
static void test_rare_edges (void)
{
  g_autoptr (FkDevice) jit = open_jit ();
  if (!jit)
    return;

  g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu", .n_threads = 3 });
  g_autoptr (Trial) trial = trial_new ("box:9x9|median:5|gamma:1.5", "RGB", 600, 201, TIGHT, TIGHT);
  trial->schedule = (FkSchedule){ FK_TARGET_CPU, .tiles = FK_CHOICE_NEVER };
  g_autoptr (FkKernel) kernel = trial_compile (trial, cpu, NULL);
  const GPtrArray *passes = kernel->executor->plan->passes;
  const FkPass *last = passes->pdata[passes->len - 1];

  g_assert_cmpuint (passes->len, >, 1);
  g_assert_true (fk_pass_has_rare_edge (last));
  g_assert_cmpuint (last->first_cell_x, >, 0);
  g_assert_cmpuint (last->end_cell_y * last->cell_height, <, last->height);
  g_assert_true (fk_kernel_run (kernel, &trial->input->frame, &trial->blank->frame, NULL, NULL));
  g_assert_true (frame_has_same_rows (trial->blank, trial->expected));
}

int main (int argc, char **argv)
{
  static const char *const processors[] = { "x86-64", "avx2", "avx512", "neon" };

  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/jit/interprets-without-llvm", "libLLVM-absent.so", test_wrong_library);
  g_test_add_data_func ("/jit/interprets-with-another-library", "libm.so.6", test_wrong_library);
  g_test_add_func ("/jit/interprets-without-executable-memory", test_no_executable_memory);
  g_test_add_func ("/jit/works-beside-another-llvm", test_beside_another_llvm);
  g_test_add_func ("/jit/works-in-scattered-memory", test_scattered_memory);
  g_test_add_data_func ("/jit/touches-nothing-outside-a-row", NULL, test_rows_are_fenced);
  g_test_add_data_func (
      "/jit/interpreter-touches-nothing-outside-a-row", "cpu-portable", test_rows_are_fenced);
  g_test_add_func ("/jit/compiles-side-by-side-and-interprets-rare-edges", test_rare_edges);
  g_test_add_func ("/jit/long-chain-has-the-same-bytes", test_long_chain);
  g_test_add_func ("/jit/neon-minimum-is-a-comparison", test_neon_minimum);
  g_test_add_func ("/jit/unknown-processor-lists-the-known", test_unknown_processor);
  for (guint i = 0; i < G_N_ELEMENTS (processors); i++) {
    g_autofree char *path = g_strconcat ("/jit/compiles-for/", processors[i], NULL);
    g_test_add_data_func (path, processors[i], test_other_processor);
  }
  return g_test_run ();
}
