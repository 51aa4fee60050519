/* Runs byte code over one chunk. Compiled once for each instruction set, as FK_EXECUTE; the loops
 * are written for the compiler to vectorise.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interpreter/bytecode.h"
#include "interpreter/native.h"

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define CACHE_LINE_BYTES ((guintptr) 64)
/* So few steps go through memory so steadily that the processor fetches ahead by itself. */
#define FEWEST_FETCHING_STEPS 6
#define LINES_IN_FLIGHT 16 /* About as many as a core can wait for at once. */

/* Arithmetic runs on whole vectors. Only loads and stores heed the exact count. */
#define FOR_EACH_LANE(i, lanes)                                          \
  for (gsize vector_ = 0; vector_ < (lanes); vector_ += FK_VECTOR_LANES) \
  _Pragma ("GCC unroll 1") for (gsize lane_ = 0, i = vector_; lane_ < FK_VECTOR_LANES; lane_++, i++)

typedef guint32 *restrict Result;
typedef const guint32 *restrict Operand;
typedef void Kernel (Result result, Operand a, Operand b, Operand c, gint32 imm, gsize lanes);

#define DEFINE_KERNEL(name, suffix, at_b, at_c)                                \
  static void run_##name##_##suffix (                                          \
      Result result, Operand a, Operand b, Operand c, gint32 imm, gsize lanes) \
  {                                                                            \
    FOR_EACH_LANE (i, lanes)                                                   \
      result[i] = fk_eval_##name (a[i], b[at_b], c[at_c], imm);                \
  }
#define DEFINE_KERNELS_1(name) DEFINE_KERNEL (name, 0, i, i)
#define DEFINE_KERNELS_2(name) DEFINE_KERNELS_1 (name) DEFINE_KERNEL (name, 1, 0, i)
#define DEFINE_KERNELS_3(name) \
  DEFINE_KERNELS_2 (name) DEFINE_KERNEL (name, 2, i, 0) DEFINE_KERNEL (name, 3, 0, 0)
#define X(name, type, n_args) DEFINE_KERNELS_##n_args (name)
FK_ARITHMETIC_OPCODES (X)
#undef X

#define KERNELS_1(name) [FK_OP_##name * 4] = run_##name##_0,
#define KERNELS_2(name) KERNELS_1 (name) run_##name##_1,
#define KERNELS_3(name) KERNELS_2 (name) run_##name##_2, run_##name##_3,
static Kernel *const kernels[FK_STEP_SCALAR] = {
#define X(name, type, n_args) KERNELS_##n_args (name)
  FK_ARITHMETIC_OPCODES (X)
#undef X
};

/* These stay out of line, where the compiler heeds their restrict. */
#define STEP static __attribute__ ((noinline)) void

STEP spread (Result result, guint32 first, guint32 slope, gsize lanes)
{
  FOR_EACH_LANE (i, lanes)
    result[i] = first + (guint32) i * slope;
}

#define FOR_EACH_VECTOR(i, lanes) \
  _Pragma ("GCC unroll 4") for (gsize i = 0; i * FK_NATIVE_LANES < (lanes); i++)

/* A factor of one changes no integer. */
STEP unpack (FkVector *result, const FkVector *a, const FkStep *step, guint32 factor, gsize lanes)
{
  guint shift = FK_FIELD_SHIFT (step->imm),
        bits = MIN ((guint) FK_FIELD_BITS (step->imm), 32 - shift);
  FkVector counts = fk_vector_counts (shift);
  guint32 bias = (guint32) step->extra;

#define UNPACK(field)                                                                          \
  FOR_EACH_VECTOR (i, lanes)                                                                   \
    result[i] = (FkVector) (__builtin_convertvector((FkSignedVector) (field), FkFloatVector) * \
        fk_as_float (factor));
  if ((shift | bits) % 8 != 0)
    UNPACK ((a[i] >> counts & ((1u << bits) - 1)) + bias)
  else if (bias != 0)
    UNPACK (fk_vector_take_bytes (a[i], shift, bits) + bias)
  else
    UNPACK (fk_vector_take_bytes (a[i], shift, bits))
#undef UNPACK
}

STEP pack (FkVector *result, const FkVector *a, const FkVector *b, const FkStep *step, gsize lanes)
{
  FkVector shift = fk_vector_counts ((guint32) step->imm);
  gint32 bits = step->extra;

  FOR_EACH_VECTOR (i, lanes)
    result[i] = a[i] | fk_vector_TO_UNSIGNED (b[i], bits) << shift;
}

FK_INLINE const guint32 *get_operand (const FkChunk *chunk, const FkStep *step, guint index)
{
  const guint32 *words = chunk->workspace + (step->args[index] & ~FK_LENT);

  if (step->args[index] & FK_LENT)
    __builtin_memcpy ((gpointer) &words, words - FK_VECTOR_LANES, sizeof words);
  return words;
}

STEP pack_bytes (FkVector *result, const FkChunk *chunk, const FkStep *step, gsize lanes)
{
  const FkVector *a = (const FkVector *) get_operand (chunk, step, 0);
  const FkVector *b = (const FkVector *) get_operand (chunk, step, 1);
  const FkVector *c = (const FkVector *) get_operand (chunk, step, 2);
  const FkVector *d = step->args[3] ? (const FkVector *) get_operand (chunk, step, 3) : NULL;

#define PACK(may_be_huge)    \
  FOR_EACH_VECTOR (i, lanes) \
    result[i] =              \
        fk_vector_round_to_bytes (a[i], b[i], c[i], d ? d[i] : fk_vector_repeat (0), may_be_huge);
  if (step->extra)
    PACK (TRUE)
  else
    PACK (FALSE)
#undef PACK
}

FK_INLINE FkVector scale_byte (FkVector word, guint byte, float factor, float addend, gboolean adds)
{
  FkFloatVector x = __builtin_convertvector(
      (FkSignedVector) fk_vector_take_bytes (word, 8 * byte, 8), FkFloatVector);
  return (FkVector) (adds ? x * factor + addend : x * factor);
}

/* Returns: whether the numbers are small and whole, so that it could work in 16 bits */
FK_INLINE gboolean scale_by_whole_numbers (FkVector *result, const FkVector *a,
    const float factors[4], const float addends[4], gsize lanes)
{
#ifdef FK_X86
  guint32 pairs[2][2] = { 0 };

  for (guint k = 0; k < 8; k++) {
    float number = (k < 4 ? factors : addends)[k % 4];
    if (!(fabsf (number) <= (k < 4 ? G_MAXINT8 : G_MAXUINT8)) || number != rintf (number))
      return FALSE;
    pairs[k / 4][k % 2] |= (guint32) (guint16) (gint32) number << k % 4 / 2 * 16;
  }
  FOR_EACH_VECTOR (i, lanes)
    result[i] = fk_vector_scale_bytes (a[i], pairs[0], pairs[1]);
  return TRUE;
#else
  return FALSE;
#endif
}

/* Adding zero changes no byte. */
STEP scale_bytes (FkVector *result, const FkChunk *chunk, const FkStep *step, gsize lanes)
{
  const FkVector *a = (const FkVector *) get_operand (chunk, step, 0);
  float factors[4], addends[4];

  for (guint k = 0; k < 4; k++) {
    factors[k] = step->args[1 + k] ? fk_as_float (*get_operand (chunk, step, 1 + k)) : 1;
    addends[k] = step->imm >> k & 1 ? fk_as_float (*get_operand (chunk, step, 5)) : 0;
  }
  if (scale_by_whole_numbers (result, a, factors, addends, lanes))
    return;
#define BYTE(k, adds) scale_byte (a[i], k, factors[k], addends[k], adds)
#define SCALE(is_plain)                                                                 \
  FOR_EACH_VECTOR (i, lanes)                                                            \
    result[i] = fk_vector_round_to_bytes (BYTE (0, !(is_plain)), BYTE (1, !(is_plain)), \
        BYTE (2, !(is_plain)), BYTE (3, !(is_plain)), !(is_plain));
  if (step->imm == 0 && !step->extra)
    SCALE (TRUE)
  else
    SCALE (FALSE)
#undef SCALE
#undef BYTE
}

/* Returns: whether @step is one that the processor has a better way for than its kernel */
FK_INLINE gboolean run_natively (
    FkVector *result, const FkVector *a, const FkVector *b, const FkStep *step, gsize lanes)
{
  FkVector scalar = fk_vector_repeat (*(const guint32 *) b);
  gint32 imm = step->imm;

#define NATIVE(kind, value)    \
  case kind:                   \
    FOR_EACH_VECTOR (i, lanes) \
      result[i] = value;       \
    return TRUE;
  switch (step->kind) {
    NATIVE (FK_OP_FMIN * 4, fk_vector_FMIN (a[i], b[i]))
    NATIVE (FK_OP_FMAX * 4, fk_vector_FMAX (a[i], b[i]))
    NATIVE (FK_OP_FMIN * 4 + FK_STEP_SCALAR_B, fk_vector_FMIN (a[i], scalar))
    NATIVE (FK_OP_FMAX * 4 + FK_STEP_SCALAR_B, fk_vector_FMAX (a[i], scalar))
    NATIVE (FK_OP_TO_UNSIGNED * 4, fk_vector_TO_UNSIGNED (a[i], imm))
    default:
      return FALSE;
  }
#undef NATIVE
}

FK_INLINE guint32 read_bytes (const guint8 *address, guint bytes)
{
  guint16 half;
  guint32 word;

  if (bytes == 1)
    return *address;
  if (bytes == 2) {
    __builtin_memcpy (&half, address, sizeof half);
    return half;
  }
  __builtin_memcpy (&word, address, sizeof word);
  return word;
}

FK_INLINE void write_lane (
    guint8 *restrict address, guint bytes, Operand a, Operand b, Operand c, Operand d, gsize i)
{
  guint16 half = (guint16) a[i];

  if (bytes == 1)
    *address = (guint8) a[i];
  if (bytes == 2)
    __builtin_memcpy (address, &half, 2);
  if (bytes >= 4)
    __builtin_memcpy (address, &a[i], 4);
  if (bytes >= 8)
    __builtin_memcpy (address + 4, &b[i], 4);
  if (bytes >= 12)
    __builtin_memcpy (address + 8, &c[i], 4);
  if (bytes >= 16)
    __builtin_memcpy (address + 12, &d[i], 4);
}

STEP load_strided (
    Result result, const guint8 *restrict address, guint bytes, gssize stride, gsize lanes)
{
#define LOAD(bytes_, stride_)                                   \
  if (bytes == (bytes_) && stride == (stride_)) {               \
    for (gssize i = 0; i < (gssize) lanes; i++)                 \
      result[i] = read_bytes (address + i * (stride_), bytes_); \
    return;                                                     \
  }
  LOAD (4, 4)
  LOAD (4, 8)
  LOAD (4, 12)
  LOAD (4, 16)
  LOAD (4, -4)
  LOAD (4, stride)
  LOAD (2, 2)
  LOAD (2, 4)
  LOAD (2, 6)
  LOAD (2, stride)
  LOAD (1, 1)
  LOAD (1, 2)
  LOAD (1, 3)
  LOAD (1, 4)
  LOAD (1, stride)
#undef LOAD
}

STEP load_columns (
    Result result, const guint8 *restrict row, guint bytes, Operand columns, gsize lanes)
{
#define LOAD(bytes_)                                                                          \
  _Pragma ("GCC unroll 4") for (gsize i = 0; bytes == (bytes_) && i < lanes; i++) result[i] = \
      read_bytes (row + (gint32) columns[i], bytes_);
  LOAD (1)
  LOAD (2)
  LOAD (4)
#undef LOAD
}

/* What all lanes' addresses start from. */
typedef struct {
  guintptr start, stride;
} Plane;

FK_INLINE guint8 *locate (Plane plane, guint32 row, guint32 column)
{
  guintptr address = plane.start + row * plane.stride + (guintptr) (gint32) column;
  return (guint8 *) address; /* NOLINT(*-int-to-ptr) */
}

STEP load_anywhere (
    Result result, Plane plane, guint bytes, Operand rows, Operand columns, gsize lanes)
{
#define LOAD(bytes_)                                                                          \
  _Pragma ("GCC unroll 4") for (gsize i = 0; bytes == (bytes_) && i < lanes; i++) result[i] = \
      read_bytes (locate (plane, rows[i], columns[i]), bytes_);
  LOAD (1)
  LOAD (2)
  LOAD (4)
#undef LOAD
}

STEP store_strided (guint8 *restrict address, guint bytes, gssize stride, Operand a, Operand b,
    Operand c, Operand d, gsize lanes)
{
#define STORE(bytes_, stride_)                                             \
  if (bytes == (bytes_) && stride == (stride_)) {                          \
    for (gssize i = 0; i < (gssize) lanes; i++)                            \
      write_lane (address + i * (stride_), bytes_, a, b, c, d, (gsize) i); \
    return;                                                                \
  }
  STORE (4, 4)
  STORE (8, 8)
  STORE (12, 12)
  STORE (16, 16)
  STORE (2, 2)
  STORE (1, 1)
  STORE (1, stride)
  STORE (2, stride)
  STORE (4, stride)
  STORE (bytes, stride)
#undef STORE
}

FK_INLINE Plane get_plane (const FkChunk *chunk, const FkStep *step)
{
  return (Plane){ chunk->arguments->slots[step->slot].address + (guint64) step->imm,
    chunk->arguments->slots[step->slot].stride_bytes };
}

/* Returns: the first lane's address in a strided access, whose next chunk is noted to be fetched */
FK_INLINE guint8 *start_strided (FkChunk *chunk, const FkStep *step)
{
  const guint32 *words = chunk->workspace;
  guint8 *address = locate (get_plane (chunk, step), words[step->args[0]], words[step->args[1]]);
  guintptr bytes = (guintptr) step->extra * chunk->lanes, next = (guintptr) address + bytes;
  FkAhead *ahead = &chunk->ahead;
  guintptr last_end = ahead->ranges[(ahead->n_noted - 1) % FK_RANGES_AHEAD].end;
  gboolean is_noted = next + bytes + CACHE_LINE_BYTES - last_end < 2 * CACHE_LINE_BYTES;

  if (step->extra > 0 && step->extra <= 16 && !is_noted &&
      ahead->n_noted - ahead->n_fetched < FK_RANGES_AHEAD)
    ahead->ranges[ahead->n_noted++ % FK_RANGES_AHEAD] = (FkByteRange){ next, next + bytes };
  return address;
}

/* Memory would be idle while a chunk is computed. Asking for all of the next at once would instead
 * stall the processor, so each step asks for a little. */
FK_INLINE void fetch_ahead (FkAhead *ahead)
{
  FkByteRange *range = &ahead->ranges[ahead->n_fetched % FK_RANGES_AHEAD];
  guintptr at = range->start, end = MIN (range->end, at + LINES_IN_FLIGHT * CACHE_LINE_BYTES);

  for (; at < end; at += CACHE_LINE_BYTES)
    __builtin_prefetch ((const void *) at); /* NOLINT(*-int-to-ptr) */
  range->start = at;
  ahead->n_fetched += at >= range->end;
}

/* Stale words in the spare lanes could be denormal floats, which are slow. */
FK_INLINE void clear_spare_lanes (guint32 *result, guint lanes)
{
  if (lanes % FK_VECTOR_LANES)
    memset (result + (lanes & -FK_VECTOR_LANES), 0, FK_VECTOR_LANES * sizeof *result);
}

static void load (FkChunk *chunk, const FkStep *step)
{
  guint32 *result = chunk->workspace + step->result;
  const guint32 *row = get_operand (chunk, step, 0), *column = get_operand (chunk, step, 1);
  Plane plane = get_plane (chunk, step);

  clear_spare_lanes (result, chunk->lanes);
  if (step->kind == FK_STEP_LOAD_ANYWHERE)
    load_anywhere (result, plane, step->bytes, row, column, chunk->lanes);
  else if (step->kind == FK_STEP_LOAD_COLUMNS)
    load_columns (result, locate (plane, *row, 0), step->bytes, column, chunk->lanes);
  else
    load_strided (result, start_strided (chunk, step), step->bytes, step->extra, chunk->lanes);
}

/* The words are copied after all unless they make whole vectors, and are aligned. */
FK_INLINE void lend (FkChunk *chunk, const FkStep *step)
{
  guint32 *result = chunk->workspace + step->result;
  const void *words = start_strided (chunk, step);

  if (chunk->lanes % FK_VECTOR_LANES || (guintptr) words % sizeof *result) {
    clear_spare_lanes (result, chunk->lanes);
    words = memcpy (result, words, chunk->lanes * sizeof *result);
  }
  __builtin_memcpy (result - FK_VECTOR_LANES, (gconstpointer) &words, sizeof words);
}

static void store (FkChunk *chunk, const FkStep *step)
{
  const guint32 *args[FK_MAX_OPERANDS];
  for (guint i = 0; i < FK_MAX_OPERANDS; i++)
    args[i] = get_operand (chunk, step, i);
  const guint32 *row = args[0], *column = args[1], *condition = args[2];

  if (step->kind == FK_STEP_STORE_ANYWHERE) {
    Plane plane = get_plane (chunk, step);
    for (guint i = 0; i < chunk->lanes; i++) {
      if (condition[i]) {
        write_lane (
            locate (plane, row[i], column[i]), step->bytes, args[3], args[4], args[5], args[6], i);
      }
    }
  } else if (*condition) {
    store_strided (start_strided (chunk, step), step->bytes, step->extra, args[3], args[4], args[5],
        args[6], chunk->lanes);
  }
}

STEP count (const FkChunk *chunk, const FkStep *step)
{
  guint8 *row = locate (get_plane (chunk, step), *get_operand (chunk, step, 0), 0);
  const guint32 *columns = get_operand (chunk, step, 1), *conditions = get_operand (chunk, step, 2);

  for (guint i = 0, lanes = chunk->lanes; i < lanes; i++)
    *(guint32 *) (gpointer) (row + columns[i]) += conditions[i];
}

FK_INLINE guint32 compute_scalar (const FkChunk *chunk, const FkStep *step)
{
  const guint32 *words = chunk->workspace;

  switch (step->extra) {
    case FK_OP_CONST:
      return (guint32) step->imm;
    case FK_OP_COORD:
      return chunk->position[step->imm];
    case FK_OP_PARAM:
      return chunk->arguments->values[step->imm];
    default:
      return fk_eval ((FkOpcode) step->extra, words[step->args[0]], words[step->args[1]],
          words[step->args[2]], step->imm);
  }
}

static gboolean any (const guint32 *conditions, guint lanes)
{
  guint32 found = 0;
  for (guint i = 0; i < lanes; i++)
    found |= conditions[i];
  return found != 0;
}

/* Returns: whether to jump */
FK_INLINE gboolean run_step (FkChunk *chunk, const FkStep *step, guint32 *result)
{
  const guint32 *a = get_operand (chunk, step, 0), *b = get_operand (chunk, step, 1);

  if (step->kind < FK_STEP_SCALAR) {
    if (!run_natively ((FkVector *) result, (FkVector *) a, (FkVector *) b, step, chunk->lanes))
      kernels[step->kind](result, a, b, get_operand (chunk, step, 2), step->imm, chunk->lanes);
    return FALSE;
  }
  switch (step->kind) {
    case FK_STEP_SCALAR:
      *result = compute_scalar (chunk, step);
      return FALSE;
    case FK_STEP_SPREAD:
      spread (result, *a, (guint32) step->imm, chunk->lanes);
      return FALSE;
    case FK_STEP_COPY:
      run_TO_BITS_0 (result, a, a, a, 0, chunk->lanes);
      return FALSE;
    case FK_STEP_UNPACK:
      unpack ((FkVector *) result, (FkVector *) a, step, step->args[1] ? *b : fk_as_bits (1),
          chunk->lanes);
      return FALSE;
    case FK_STEP_PACK:
      pack ((FkVector *) result, (FkVector *) a, (FkVector *) b, step, chunk->lanes);
      return FALSE;
    case FK_STEP_PACK_BYTES:
      pack_bytes ((FkVector *) result, chunk, step, chunk->lanes);
      return FALSE;
    case FK_STEP_SCALE_BYTES:
      scale_bytes ((FkVector *) result, chunk, step, chunk->lanes);
      return FALSE;
    case FK_STEP_LOAD_SCALAR:
      *result = read_bytes (locate (get_plane (chunk, step), *a, *b), step->bytes);
      return FALSE;
    case FK_STEP_LEND:
      lend (chunk, step);
      return FALSE;
    case FK_STEP_STORE_STRIDED:
    case FK_STEP_STORE_ANYWHERE:
      store (chunk, step);
      return FALSE;
    case FK_STEP_COUNT:
      count (chunk, step);
      return FALSE;
    case FK_STEP_SKIP_UNLESS:
      return !*a;
    case FK_STEP_SKIP_UNLESS_ANY:
      return !any (a, chunk->lanes);
    case FK_STEP_LOOP:
      *result = 0;
      return (gint32) *a <= 0;
    case FK_STEP_REPEAT:
      return ++chunk->workspace[step->args[1]] < *a;
    default:
      load (chunk, step);
      return FALSE;
  }
}

/* Returns: (nullable): the memory that @step may write its words to, in place of the store after
 * it. They must make whole vectors, and be aligned. */
FK_INLINE guint32 *find_destination (FkChunk *chunk, const FkStep *step)
{
  if (step->kind >= FK_STEP_LOAD_SCALAR || !step->bytes || chunk->lanes % FK_VECTOR_LANES ||
      !*get_operand (chunk, step + 1, 2))
    return NULL;

  gpointer address = start_strided (chunk, step + 1);
  return (guintptr) address % sizeof (guint32) == 0 ? address : NULL;
}

void FK_EXECUTE (FkChunk *chunk, guint first, guint end)
{
  gboolean fetches = end - first > FEWEST_FETCHING_STEPS;

  for (guint i = first; i < end;) {
    const FkStep *step = &chunk->steps[i];
    guint32 *destination = find_destination (chunk, step);
    gboolean jumps = run_step (chunk, step, destination ?: chunk->workspace + step->result);
    i = jumps ? (guint) step->imm : i + 1 + (destination != NULL);
    if (fetches && chunk->ahead.n_fetched != chunk->ahead.n_noted && step->kind != FK_STEP_SCALAR)
      fetch_ahead (&chunk->ahead);
  }
}
