/* The text of each dialect of C.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c-dialect.h"

/* Signed overflow is undefined in C, so whatever may wrap is done unsigned. */
static const char *const expressions[FK_N_OPCODES] = {
  [FK_OP_IADD] = "(unsigned) $0 + $1",
  [FK_OP_IMUL] = "(unsigned) $0 * $1",
  [FK_OP_UDIV] = "(unsigned) $0 / $iu",
  [FK_OP_IMIN] = "$0 < $1 ? $0 : $1",
  [FK_OP_IMAX] = "$0 > $1 ? $0 : $1",
  [FK_OP_AND] = "$0 & $1",
  [FK_OP_OR] = "$0 | $1",
  [FK_OP_XOR] = "$0 ^ $1",
  [FK_OP_SHL] = "(unsigned) $0 << $c",
  [FK_OP_SHR] = "(unsigned) $0 >> $c",
  [FK_OP_SAR] = "$0 >> $c",
  [FK_OP_DEPOSIT] = "$0 | (unsigned) $1 << $i",
  [FK_OP_PERMUTE] = "fk_permute ($0, $1, $i)",
  [FK_OP_PAIR_MIN] = "fk_pair_min ($0, $1)",
  [FK_OP_PAIR_MAX] = "fk_pair_max ($0, $1)",
  [FK_OP_DOT_LOW] = "fk_dot_lo ($0, $1, $2)",
  [FK_OP_DOT_HIGH] = "fk_dot_hi ($0, $1, $2)",
  [FK_OP_DOT_HALVES] = "(unsigned) $2 + (short) $0 * (short) $1 + ($0 >> 16) * ($1 >> 16)",
  [FK_OP_FADD] = "$0 + $1",
  [FK_OP_FSUB] = "$0 - $1",
  [FK_OP_FMUL] = "$0 * $1",
  [FK_OP_FDIV] = "$0 / $1",
  [FK_OP_FMA] = "fmaf ($0, $1, $2)",
  [FK_OP_FMIN] = "$0 < $1 ? $0 : $1",
  [FK_OP_FMAX] = "$0 > $1 ? $0 : $1",
  [FK_OP_FABS] = "fabsf ($0)",
  [FK_OP_FSQRT] = "sqrtf ($0)",
  [FK_OP_FFLOOR] = "floorf ($0)",
  [FK_OP_FROUND] = "rintf ($0)",
  [FK_OP_TO_FLOAT] = "(float) $0",
  [FK_OP_TO_INT] = "fk_to_int ($0)",
  [FK_OP_TO_UNSIGNED] = "fk_to_unsigned ($0, (1 << $i) - 1)",
  [FK_OP_TO_HALF] = "fk_to_half ($0)",
  [FK_OP_FROM_HALF] = "fk_from_half ($0)",
  [FK_OP_TO_BITS] = "fk_as_int ($0)",
  [FK_OP_FROM_BITS] = "fk_as_float ($0)",
  [FK_OP_ILT] = "$0 < $1",
  [FK_OP_IEQ] = "$0 == $1",
  [FK_OP_FLT] = "$0 < $1",
  [FK_OP_FLE] = "$0 <= $1",
  [FK_OP_FEQ] = "$0 == $1",
  [FK_OP_BOTH] = "$0 && $1",
  [FK_OP_EITHER] = "$0 || $1",
  [FK_OP_NOT] = "!$0",
  [FK_OP_SELECT] = "$0 ? $1 : $2",
  [FK_OP_MERGE] = "$0 ? $1 : $2",
  [FK_OP_CARRY] = "$0",
  [FK_OP_CURRENT] = "$0",
};

static const char divide[] = "/* x / d, where r is 1 / d and nothing overflows or underflows. */\n"
                             "FK_INLINE float fk_divide (float x, float d, float r)\n"
                             "{\n"
                             "  return fmaf (fmaf (x * r, d, -x), -r, x * r);\n"
                             "}\n";

static const char opaque[] =
    "/* Returns its argument, and keeps the compiler from analysing it. */\n"
    "FK_INLINE int fk_opaque (int v)\n"
    "{\n"
    "#if defined __AMDGCN__\n"
    "  asm (\"\" : \"+v\"(v));\n"
    "#else\n"
    "  asm (\"\" : \"+r\"(v));\n"
    "#endif\n"
    "  return v;\n"
    "}\n";

#define TILE_PREAMBLE                                         \
  "#define FK_IN_TILE(tile, pitch, row, column, offset) \\\n" \
  "  (tiles + ((int) ((unsigned) tile + (column) + (unsigned) (row) * pitch) + (offset)))\n"

#define CUDA_PREAMBLE                                                                          \
  TILE_PREAMBLE                                                                                \
  "#pragma nv_diag_suppress 68 /* Negative constants are meant to wrap. */\n"                  \
  "#define FK_INLINE static __device__ __forceinline__\n"                                      \
  "#define FK_AT(slot, row, column, offset) \\\n"                                              \
  "  (fk_in_row (args.slots[first + slot].data + (column), row, \\\n"                          \
  "      args.slots[first + slot].stride) + (offset))\n"                                       \
  "#define FK_BELOW(slot, rows, row, column, offset) \\\n"                                     \
  "  (fk_in_row (FK_AT (slot, row, column, 0), rows, args.slots[first + slot].stride) + "      \
  "(offset))\n"                                                                                \
  "#define FK_ENTRY(slot, index, bytes, offset) \\\n"                                          \
  "  (fk_in_row (args.slots[first + slot].data, index, bytes) + (offset))\n"                   \
  "\n"                                                                                         \
  "/* The assembler makes one instruction of this, where it would take a mad.wide apart. */\n" \
  "FK_INLINE char *fk_in_row (char *column, int row, unsigned stride)\n"                       \
  "{\n"                                                                                        \
  "  asm (\"{ .reg .b32 l, h; mov.b64 { l, h }, %0; mad.lo.cc.u32 l, %1, %2, l; \"\n"          \
  "       \"madc.hi.u32 h, %1, %2, h; mov.b64 %0, { l, h }; }\"\n"                             \
  "      : \"+l\"(column) : \"r\"(row), \"r\"(stride));\n"                                     \
  "  return column;\n"                                                                         \
  "}\n"                                                                                        \
  "\n"                                                                                         \
  "/* Each assumption slows the compiler down, so loads name their memory by themselves. */\n" \
  "FK_INLINE char *fk_global (char *at)\n"                                                     \
  "{\n"                                                                                        \
  "  __builtin_assume (__isGlobal (at));\n"                                                    \
  "  return at;\n"                                                                             \
  "}\n"

/* A median has thousands of these, which NVRTC would be slow to inline as calls. */
static const char compare_halves[] =
    "/* Sets d to the min or max of each half. Small halves also compare as half floats. */\n"
    "#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12\n"
    "#define FK_HALVES(op, d, a, b, are_small) \\\n"
    "  asm (#op \".u16x2 %0, %1, %2;\" : \"=r\"(d) : \"r\"(a), \"r\"(b))\n"
    "#elif __CUDA_ARCH__ >= 800\n"
    "#define FK_HALVES(op, d, a, b, are_small) \\\n"
    "  if (are_small) asm (#op \".f16x2 %0, %1, %2;\" : \"=r\"(d) : \"r\"(a), \"r\"(b)); \\\n"
    "  else d = __v##op##u2 (a, b)\n"
    "#else\n"
    "#define FK_HALVES(op, d, a, b, are_small) d = __v##op##u2 (a, b)\n"
    "#endif\n";

#define DOT_HELPER(half, shift, native)                                                   \
  {                                                                                       \
    "fk_dot_" half,                                                                       \
        "FK_INLINE int fk_dot_" half " (unsigned bytes, int weights, int sum)\n"          \
        "{\n" native "  int first = bytes >> " shift " & 0xff, second = bytes >> " shift  \
        " >> 8 & 0xff;\n"                                                                 \
        "  return (unsigned) sum + first * (short) weights + second * (weights >> 16);\n" \
        "}\n"                                                                             \
  }
#define CUDA_DOT_HELPER(half, shift)                                                \
  DOT_HELPER (half, shift,                                                          \
      "#if __CUDA_ARCH__ >= 610\n"                                                  \
      "  asm (\"dp2a." half                                                         \
      ".s32.u32 %0, %1, %2, %0;\" : \"+r\"(sum) : \"r\"(weights), \"r\"(bytes));\n" \
      "  bytes = 0;\n"                                                              \
      "#endif\n")

static const FkHelper cuda_helpers[] = {
  CUDA_DOT_HELPER ("lo", "0"),
  CUDA_DOT_HELPER ("hi", "16"),
  { "FK_HALVES", compare_halves },
  { "fk_divide", divide },
  { "fk_opaque", opaque },
  { "fk_to_unsigned",
      "FK_INLINE int fk_to_unsigned (float v, float top)\n"
      "{\n"
      "  return __float_as_int (fminf (fmaxf (v, 0.0f), top) + 8388608.0f) & 0xffff;\n"
      "}\n" },
  { "fk_clamp",
      "/* Clamps a number that is not NaN to the range from 0 to top. */\n"
      "FK_INLINE float fk_clamp (float v, float top)\n"
      "{\n"
      "  return __int_as_float (max (min (__float_as_int (v), __float_as_int (top)), 0));\n"
      "}\n" },
  { "fk_to_byte",
      "FK_INLINE int fk_to_byte (float v)\n"
      "{\n"
      "  int byte;\n"
      "  asm (\"cvt.rni.sat.u8.f32 %0, %1;\" : \"=r\"(byte) : \"f\"(v));\n"
      "  return byte;\n"
      "}\n" },
  { "fk_to_bytes",
      "FK_INLINE int fk_to_bytes (float first, float second, int rest)\n"
      "{\n"
      "#if __CUDA_ARCH__ >= 750\n"
      "  asm (\"cvt.pack.sat.u8.s32.b32 %0, %2, %1, %0;\"\n"
      "      : \"+r\"(rest) : \"r\"(__float2int_rn (first)), \"r\"(__float2int_rn (second)));\n"
      "  return rest;\n"
      "#else\n"
      "  return fk_to_byte (first) | fk_to_byte (second) << 8 | (unsigned) rest << 16;\n"
      "#endif\n"
      "}\n" },
  { "fk_unpack",
      "/* 2^23 plus the one or two bytes of the word that the selector names. A block is one\n"
      " * thread deep, which keeps 2^23 in a register, so that the selectors need none. */\n"
      "FK_INLINE float fk_unpack (int word, int selector)\n"
      "{\n"
      "  return __int_as_float (__byte_perm (word, 0x4b000000 * blockDim.z, selector));\n"
      "}\n" },
  { "fk_mask",
      "FK_INLINE float fk_mask (int word, unsigned mask, unsigned upper_bits)\n"
      "{\n"
      "#if __CUDA_ARCH__ >= 500\n"
      "  asm (\"lop3.b32 %0, %0, %1, %2, 0xea;\" : \"+r\"(word) : \"r\"(mask), "
      "\"r\"(upper_bits));\n"
      "#else\n"
      "  word = (word & mask) | upper_bits;\n"
      "#endif\n"
      "  return __int_as_float (word);\n"
      "}\n" },
  { "fk_product",
      "/* All lanes of a warp multiply two matrices of bytes, and add that to a third. */\n"
      "FK_INLINE int4 fk_product (int a0, int a1, int a2, int a3, int b0, int b1, int4 sum)\n"
      "{\n"
      "  asm volatile (\"mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 \"\n"
      "      \"{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};\"\n"
      "      : \"+r\"(sum.x), \"+r\"(sum.y), \"+r\"(sum.z), \"+r\"(sum.w)\n"
      "      : \"r\"(a0), \"r\"(a1), \"r\"(a2), \"r\"(a3), \"r\"(b0), \"r\"(b1));\n"
      "  return sum;\n"
      "}\n" },
  { "fk_root",
      "/* The square root of zero, or of a number that is not near the limits of a float. */\n"
      "FK_INLINE float fk_root (float x)\n"
      "{\n"
      "  float r;\n"
      "  asm (\"rsqrt.approx.ftz.f32 %0, %1;\" : \"=f\"(r) : \"f\"(fmaxf (x, 1e-31f)));\n"
      "  return fmaf (fmaf (-(x * r), x * r, x), 0.5f * r, x * r);\n"
      "}\n" },
  { "fk_quotient",
      "/* x / d, where neither is near the limits of a float. */\n"
      "FK_INLINE float fk_quotient (float x, float d)\n"
      "{\n"
      "  float r;\n"
      "  asm (\"rcp.approx.ftz.f32 %0, %1;\" : \"=f\"(r) : \"f\"(d));\n"
      "  r = fmaf (r, fmaf (-d, r, 1.0f), r);\n"
      "  return fmaf (fmaf (-d, x * r, x), r, x * r);\n"
      "}\n" },
  { "fk_store_together",
      "/* Stores a thread's pieces from an address on. Some lanes of a warp call it with "
      "addresses\n"
      " * that follow each other, and trade pieces so that each store is contiguous. */\n"
      "template <class T, class... More>\n"
      "FK_INLINE void fk_store_together (\n"
      "    char *at, char *staging, unsigned lane, unsigned lanes, T one, More... more)\n"
      "{\n"
      "  const T pieces[] = { one, more... };\n"
      "  const unsigned count = 1 + sizeof...(more);\n"
      "  for (unsigned i = 0; i < count; i++)\n"
      "    ((T *) staging)[lane * count + i] = pieces[i];\n"
      "  __syncwarp ();\n"
      "  for (unsigned i = 0; i < count; i++)\n"
      "    ((T *) at - lane * (count - 1))[i * lanes] = ((T *) staging)[i * lanes + lane];\n"
      "  __syncwarp ();\n"
      "}\n" },
  { "fk_store_together_loosely",
      "/* The same at any alignment. Four bytes at the two ends may lie in no aligned word. */\n"
      "template <class T, class... More>\n"
      "FK_INLINE void fk_store_together_loosely (\n"
      "    char *at, char *staging, unsigned lane, unsigned lanes, T one, More... more)\n"
      "{\n"
      "  const T pieces[] = { one, more... };\n"
      "  const unsigned count = sizeof pieces / 4, head = -(unsigned) (size_t) at % 4;\n"
      "  const unsigned *words = (unsigned *) staging + lane, *next = words + (head > 0);\n"
      "  char *start = at - lane * sizeof pieces;\n"
      "  for (unsigned i = 0; i <= sizeof...(more); i++)\n"
      "    ((T *) staging)[lane * (1 + sizeof...(more)) + i] = pieces[i];\n"
      "  __syncwarp ();\n"
      "  for (unsigned i = 0; i < count; i++)\n"
      "    if (i + 1 < count || lane + (head > 0) < lanes)\n"
      "      ((unsigned *) (start + head) + lane)[i * lanes] =\n"
      "          __funnelshift_r (words[i * lanes], next[i * lanes], 8 * head);\n"
      "#pragma unroll 1\n"
      "  for (unsigned i = head ? lane : 4; i < 4; i += lanes) {\n"
      "    unsigned byte = i < head ? i : i + 4 * count * lanes - 4;\n"
      "    start[byte] = staging[byte];\n"
      "  }\n"
      "  __syncwarp ();\n"
      "}\n" },
  { "fk_store_loosely",
      "template <int bytes>\n"
      "FK_INLINE void fk_store_loosely (char *at, int x, int y = 0, int z = 0, int w = 0)\n"
      "{\n"
      "  const int words[] = { x, y, z, w };\n"
      "  for (int i = 0; i < bytes; i++)\n"
      "    at[i] = words[i / 4] >> 8 * (i % 4);\n"
      "}\n" },
  { "fk_load_loosely",
      "/* Loads words at any alignment, from the aligned words that hold a byte of them. */\n"
      "template <int count>\n"
      "FK_INLINE int4 fk_load_loosely (const char *at)\n"
      "{\n"
      "  const unsigned skew = (unsigned) (size_t) at % 4;\n"
      "  int words[5] = { 0 };\n"
      "  for (int i = 0; i <= count; i++)\n"
      "    if (i < count || skew > 0)\n"
      "      words[i] = __ldg ((const int *) ((size_t) at & ~(size_t) 3) + i);\n"
      "  for (int i = 0; i < count; i++)\n"
      "    words[i] = __funnelshift_r (words[i], words[i + 1], 8 * skew);\n"
      "  return make_int4 (words[0], words[1], words[2], words[3]);\n"
      "}\n" },
  { "fk_load_loose_short",
      "FK_INLINE int fk_load_loose_short (const char *at)\n"
      "{\n"
      "  return __ldg ((unsigned char *) at) | __ldg ((unsigned char *) at + 1) << 8;\n"
      "}\n" },
  /* Where the low byte of a 16-bit result is stored, CUDA 13.0 converts its value instead. */
  { "fk_to_half",
      "FK_INLINE int fk_to_half (float v)\n"
      "{\n"
      "  int half;\n"
      "  asm (\"{ .reg .b16 h; cvt.rn.f16.f32 h, %1; cvt.u32.u16 %0, h; }\"\n"
      "      : \"=r\"(half) : \"f\"(v));\n"
      "  return half;\n"
      "}\n" },
  { "fk_from_half",
      "FK_INLINE float fk_from_half (int half)\n"
      "{\n"
      "  float v;\n"
      "  asm (\"cvt.f32.f16 %0, %1;\" : \"=f\"(v) : \"h\"((unsigned short) half));\n"
      "  return v;\n"
      "}\n" },
  { NULL },
};

static const FkAccessPatterns cuda_accesses[] = {
  [1] = { "__ldg ((unsigned char *) $a)", "*(unsigned char *) $a = $3", NULL,
      "*(unsigned char *) $a" },
  [2] = { "__ldg ((unsigned short *) $a)", "*(unsigned short *) $a = $3", NULL,
      "*(unsigned short *) $a" },
  [4] = { "__ldg ((int *) $a)", "*(int *) $a = $3", NULL, "*(int *) $a" },
  [8] = { "__ldg ((int2 *) $a)", "*(int2 *) $a = make_int2 ($3, $4)", "int2", "*(int2 *) $a" },
  [16] = { "__ldg ((int4 *) $a)", "*(int4 *) $a = make_int4 ($3, $4, $5, $6)", "int4",
      "*(int4 *) $a" },
};

static const FkAccessPatterns loose_cuda_accesses[] = {
  [2] = { "fk_load_loose_short ($a)", "fk_store_loosely<2> ($a, $3)" },
  [4] = { "fk_load_loosely<1> ($a).x", "fk_store_loosely<4> ($a, $3)" },
  [8] = { "fk_load_loosely<2> ($a)", "fk_store_loosely<8> ($a, $3, $4)", "int4" },
  [16] = { "fk_load_loosely<4> ($a)", "fk_store_loosely<16> ($a, $3, $4, $5, $6)", "int4" },
};

static const char hip_preamble[] =
    "/* Compile without fast math, and without flushing denormals. */\n"
    "#ifndef __HIPCC_RTC__\n"
    "#include <hip/hip_runtime.h>\n"
    "#endif\n"
    "#pragma clang fp contract(off)\n"
    "#define FK_INLINE static __device__ __forceinline__\n"
    "#define FK_COPY __builtin_memcpy\n"
    "#define fk_global(at) (at)\n"
    "#define FK_AT(slot, row, column, offset) \\\n"
    "  (args.slots[first + slot].data + ((long long) (column) + (offset) + \\\n"
    "      (long long) (unsigned) (row) * (unsigned) args.slots[first + "
    "slot].stride))\n" TILE_PREAMBLE;

static const char plain_preamble[] =
    "/* Call with the default rounding mode, and with denormals kept. Link with -lm. It is fastest "
    "where\n"
    " * the compiler may use an instruction for fmaf(), as with -O3 -march=native. */\n"
    "#include <float.h>\n"
    "#include <math.h>\n"
    "#include <stdbool.h>\n"
    "#include <string.h>\n"
    "\n"
    "#if defined __FAST_MATH__ || FLT_EVAL_METHOD == 2\n"
    "#error \"this code needs exact float32 arithmetic: compile without fast math, and on x86 with "
    "SSE2\"\n"
    "#elif defined __BYTE_ORDER__ && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__\n"
    "#error \"this code needs a little-endian processor\"\n"
    "#endif\n"
    "#if defined __GNUC__ && !defined __clang__\n"
    "#pragma GCC optimize (\"fp-contract=off\")\n"
    "#else\n"
    "#pragma STDC FP_CONTRACT OFF\n"
    "#endif\n"
    "#ifdef __GNUC__\n"
    "#define FK_INLINE static inline __attribute__ ((always_inline))\n"
    "#else\n"
    "#define FK_INLINE static inline\n"
    "#endif\n"
    "#define FK_COPY memcpy\n"
    "#define FK_AT(slot, row, column, offset) \\\n"
    "  (args.slots[slot].data + ((long long) (column) + (offset) + \\\n"
    "      (row) * (long long) args.slots[slot].stride))\n" TILE_PREAMBLE;

#define PLAIN_PAIR_HELPER(name, comparison)                             \
  {                                                                     \
    "fk_pair_" name,                                                    \
        "FK_INLINE int fk_pair_" name " (unsigned a, unsigned b)\n"     \
        "{\n"                                                           \
        "  return ((a " comparison " b ? a : b) & 0xffff0000u) |\n"     \
        "      ((a << 16 " comparison " b << 16 ? a : b) & 0xffffu);\n" \
        "}\n"                                                           \
  }

/* HIP has these too, so that no result rests on how an AMD GPU converts. */
static const FkHelper plain_helpers[] = {
  DOT_HELPER ("lo", "0", ""),
  DOT_HELPER ("hi", "16", ""),
  PLAIN_PAIR_HELPER ("min", "<"),
  PLAIN_PAIR_HELPER ("max", ">"),
  { "fk_permute",
      "FK_INLINE int fk_permute (unsigned a, unsigned b, int selector)\n"
      "{\n"
      "  unsigned word = 0;\n"
      "  for (int i = 0; i < 4; i++, selector >>= 4)\n"
      "    word |= ((selector & 4 ? b : a) >> 8 * (selector & 3) & 0xffu) << 8 * i;\n"
      "  return word;\n"
      "}\n" },
  { "fk_divide", divide },
  { "fk_opaque", opaque },
  { "fk_as_float",
      "FK_INLINE float fk_as_float (int bits)\n"
      "{\n"
      "  float v;\n"
      "  FK_COPY (&v, &bits, 4);\n"
      "  return v;\n"
      "}\n" },
  { "fk_as_int",
      "FK_INLINE int fk_as_int (float v)\n"
      "{\n"
      "  int bits;\n"
      "  FK_COPY (&bits, &v, 4);\n"
      "  return bits;\n"
      "}\n" },
  { "fk_to_int",
      "FK_INLINE int fk_to_int (float v)\n"
      "{\n"
      "  int rounded = (int) rintf (v > -2147483648.0f && v < 2147483648.0f ? v : 0.0f);\n"
      "  rounded = v >= 2147483648.0f ? 0x7fffffff : rounded;\n"
      "  return v <= -2147483648.0f ? -0x7fffffff - 1 : rounded;\n"
      "}\n" },
  { "fk_to_unsigned",
      "FK_INLINE int fk_to_unsigned (float v, float top)\n"
      "{\n"
      "  v = v > 0.0f ? v : 0.0f;\n"
      "  return fk_as_int ((v < top ? v : top) + 8388608.0f) & 0xffff;\n"
      "}\n" },
  { "fk_to_half",
      "FK_INLINE int fk_to_half (float v)\n"
      "{\n"
      "  unsigned bits = fk_as_int (v), size = bits & 0x7fffffffu;\n"
      "  unsigned denormal = fk_as_int (fk_as_float (size) + 0.5f) - 0x3f000000u;\n"
      "  unsigned normal = (size - 0x38000000u + 0xfffu + (size >> 13 & 1)) >> 13;\n"
      "  unsigned half = size < 0x38800000u ? denormal : normal < 0x7c00u ? normal : 0x7c00u;\n"
      "  return size > 0x7f800000u ? 0x7fffu : half | (bits >> 16 & 0x8000u);\n"
      "}\n" },
  { "fk_from_half",
      "FK_INLINE float fk_from_half (int half)\n"
      "{\n"
      "  unsigned size = half & 0x7fffu;\n"
      "  unsigned denormal = fk_as_int ((float) (int) size / 16777216.0f);\n"
      "  unsigned normal = (size << 13) + (size < 0x7c00u ? 0x38000000u : 0x70000000u);\n"
      "  return fk_as_float ((size < 0x400u ? denormal : normal) | (half & 0x8000u) << 16);\n"
      "}\n" },
  { "fk_load_short",
      "FK_INLINE int fk_load_short (const char *at)\n"
      "{\n"
      "  unsigned short v;\n"
      "  FK_COPY (&v, at, 2);\n"
      "  return v;\n"
      "}\n" },
  { "fk_load_word",
      "FK_INLINE int fk_load_word (const char *at)\n"
      "{\n"
      "  int v;\n"
      "  FK_COPY (&v, at, 4);\n"
      "  return v;\n"
      "}\n" },
  { "fk_store_short",
      "FK_INLINE void fk_store_short (char *at, int v)\n"
      "{\n"
      "  unsigned short narrow = (unsigned short) v;\n"
      "  FK_COPY (at, &narrow, 2);\n"
      "}\n" },
  { "fk_store_word",
      "FK_INLINE void fk_store_word (char *at, int v)\n"
      "{\n"
      "  FK_COPY (at, &v, 4);\n"
      "}\n" },
  { "fk_load_words",
      "typedef struct { int x, y, z, w; } fk_words;\n"
      "FK_INLINE fk_words fk_load_words (const char *at, unsigned count)\n"
      "{\n"
      "  fk_words v = { 0, 0, 0, 0 };\n"
      "  FK_COPY (&v, at, 4 * count);\n"
      "  return v;\n"
      "}\n" },
  { "fk_store_words",
      "FK_INLINE void fk_store_words (char *at, unsigned count, int x, int y, int z, int w)\n"
      "{\n"
      "  int v[4] = { x, y, z, w };\n"
      "  FK_COPY (at, v, 4 * count);\n"
      "}\n" },
  { NULL },
};

static const FkAccessPatterns plain_accesses[] = {
  [1] = { "*(unsigned char *) $a", "*(unsigned char *) $a = (unsigned char) $3" },
  [2] = { "fk_load_short ($a)", "fk_store_short ($a, $3)" },
  [4] = { "fk_load_word ($a)", "fk_store_word ($a, $3)" },
  [8] = { "fk_load_words ($a, 2)", "fk_store_words ($a, 2, $3, $4, 0, 0)", "fk_words" },
  [12] = { "fk_load_words ($a, 3)", "fk_store_words ($a, 3, $3, $4, $5, 0)", "fk_words" },
  [16] = { "fk_load_words ($a, 4)", "fk_store_words ($a, 4, $3, $4, $5, $6)", "fk_words" },
};

#define CUDA_FIELDS                                                                          \
  .helpers = cuda_helpers, .accesses = cuda_accesses, .loose_accesses = loose_cuda_accesses, \
  .as_float = "__int_as_float", .is_gpu = TRUE, .has_nvidia_forms = TRUE,                    \
  .expressions[FK_OP_IMIN] = "min ($0, $1)", .expressions[FK_OP_IMAX] = "max ($0, $1)",      \
  .expressions[FK_OP_TO_INT] = "__float2int_rn ($0)",                                        \
  .expressions[FK_OP_PERMUTE] = "__byte_perm ($0, $1, $i)",                                  \
  .expressions[FK_OP_TO_BITS] = "__float_as_int ($0)",                                       \
  .expressions[FK_OP_FROM_BITS] = "__int_as_float ($0)"

static const FkDialectInfo dialects[] = {
  [FK_DIALECT_CUDA] = {
    .preamble = "/* Compile with --fmad=false, or results will differ in their last bit. */\n" CUDA_PREAMBLE,
    CUDA_FIELDS,
  },
  [FK_DIALECT_NVCC] = {
    .preamble = "/* Compile without --use_fast_math and --ftz, which flush denormals. */\n"
        CUDA_PREAMBLE,
    CUDA_FIELDS,
    .expressions[FK_OP_FADD] = "__fadd_rn ($0, $1)",
    .expressions[FK_OP_FSUB] = "__fsub_rn ($0, $1)",
    .expressions[FK_OP_FMUL] = "__fmul_rn ($0, $1)",
    .expressions[FK_OP_FDIV] = "__fdiv_rn ($0, $1)",
    .expressions[FK_OP_FSQRT] = "__fsqrt_rn ($0)",
  },
  [FK_DIALECT_HIP] = {
    .preamble = hip_preamble,
    .helpers = plain_helpers,
    .accesses = plain_accesses,
    .as_float = "fk_as_float",
    .is_gpu = TRUE,
  },
  [FK_DIALECT_C] = {
    .preamble = plain_preamble,
    .helpers = plain_helpers,
    .accesses = plain_accesses,
    .as_float = "fk_as_float",
  },
};

const FkDialectInfo *fk_dialect_get_info (FkDialect dialect)
{
  return &dialects[dialect];
}

const char *fk_dialect_get_expression (const FkDialectInfo *dialect, FkOpcode op)
{
  return dialect->expressions[op] ? dialect->expressions[op] : expressions[op];
}
