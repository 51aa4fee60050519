/* Changes the chain target's inputs by the op table, so that many of them get past the parser.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops/table.h"

#define N_DICE 64
#define MAX_DEPTH 3

size_t LLVMFuzzerMutate (guint8 *data, size_t size, size_t max_size);

static GRand *source;

static guint draw (guint n)
{
  return (guint) g_rand_int_range (source, 0, (gint32) n);
}

/* Adds one of @words, which are parted by spaces. */
static void add_one_of (GString *text, const char *words)
{
  g_auto (GStrv) list = g_strsplit (words, " ", -1);
  g_string_append (text, list[draw (g_strv_length (list))]);
}

static void add_constant (GString *text)
{
  add_one_of (text,
      draw (4) ? "0 1 1 2 2 3 4 5 7 8 -1 0.5 0.1 -2.5 90 255"
               : "-0 31 32 180 256 1024 32768 65536 16777217 2147483647 -2147483648 4294967296 "
                 "1e-45 1e-38 1e-9 1e19 3e38 -3e38 1e-300");
}

static void add_number (GString *text)
{
  if (draw (6))
    add_constant (text);
  else
    add_one_of (text, "@a @b @a*2 1/@b");
}

static void add_list (GString *text, guint count, void (*add_item) (GString *))
{
  for (guint i = 0; i < count; i++) {
    g_string_append_c (text, i ? ',' : '(');
    add_item (text);
  }
  g_string_append_c (text, ')');
}

static void add_numbers (GString *text)
{
  static const guint counts[] = { 1, 1, 1, 3, 3, 4, 6, 9 };
  guint count = counts[draw (G_N_ELEMENTS (counts))], rows = draw (4) ? 0 : 1 + draw (4);
  void (*add_item) (GString *) = draw (2) ? add_number : add_constant;

  g_string_append (text, rows ? "(" : "");
  for (guint i = 0; i < MAX (rows, 1); i++) {
    add_list (text, count, add_item);
    g_string_append (text, rows ? "," : "");
  }
  g_string_append (text, rows ? ")" : "");
}

/* Each _ in a form stands for an operand. */
static void add_term (GString *text, guint depth)
{
  static const char forms[] =
      "(_+_) (_-_) (_*_) (_/_) (_%_) (_^_) (-_) (_<_) (_<=_) (_==_) (_!=_) ((_)and(_)) ((_)or(_)) "
      "(not(_)) (_?_:_) min(_,_) max(_,_) clamp(_,_,_) mix(_,_,_) abs(_) floor(_) ceil(_) round(_) "
      "sqrt(_) exp(_) log(_) sin(_) cos(_) atan2(_,_) hypot(_,_) step(_,_) smoothstep(_,_,_) "
      "at(_,_) sample(_,_) mean(_) std(_) minimum(_) maximum(_) sum(_)";
  g_autoptr (GString) form = g_string_new (NULL);

  if (depth > 0 && draw (4))
    add_one_of (form, forms);
  else if (draw (3))
    add_one_of (form, "v v v r g b a c x y w h n t pi prev last");
  else
    add_number (form);
  for (const char *p = form->str; *p; p++) {
    if (*p == '_')
      add_term (text, depth - 1);
    else
      g_string_append_c (text, *p);
  }
}

static void add_expression (GString *text)
{
  add_term (text, MAX_DEPTH);
}

static void add_value (GString *text, const FkParam *param)
{
  static const char names[] =
      "a b bgr rrg1 a0 chw hwc cthw NV12 YUY2 RGB GRAY8 P010_10LE v210 uchar4 "
      "ushort linear bt709 bt2100-pq sRGB (gray) (resize:4x4|write:chw)";
  static const char *const words[] = {
    [FK_PARAM_SIZE] = "1x1 2x2 3x1 4x4 5x3 8x6 7x9 16x2 33x17 255x1 32768x1 1x32768",
    [FK_PARAM_BOOLEAN] = "true false",
    [FK_PARAM_TYPE] = "uchar char ushort short int half float uchar1 float2 ushort3 float4 uchar4",
    [FK_PARAM_WORD] = names,
    [FK_PARAM_FILE] = "'cube/grid.cube' 'cube/shaper.cube' 'npy/floats.npy' 'png/rgba.png'",
  };

  if (param->flags & FK_PARAM_ODD)
    add_one_of (text, "1 3 3 5 7 9 1x5 7x3 31 255x1");
  else if ((param->flags & FK_PARAM_OR_FILE) && !draw (5))
    add_one_of (text, words[FK_PARAM_FILE]);
  else if ((param->flags & FK_PARAM_OR_AUTO) && draw (2))
    g_string_append (text, "auto");
  else if (param->kind == FK_PARAM_CHOICE)
    g_string_append (text, param->choices[draw (g_strv_length ((GStrv) param->choices))]);
  else if (param->kind == FK_PARAM_NUMBER)
    add_number (text);
  else if (param->kind == FK_PARAM_NUMBERS)
    add_numbers (text);
  else if (param->kind == FK_PARAM_EXPRESSIONS)
    add_list (text, draw (2) ? 1 : 1 + draw (4), add_expression);
  else if (param->kind == FK_PARAM_CONSTANT || param->kind == FK_PARAM_INTEGER)
    add_constant (text);
  else
    add_one_of (text, words[param->kind]);
}

static char *draw_op (void)
{
  guint count = 0;
  while (fk_op_table_get (count))
    count++;

  const FkOp *op = draw (8) ? fk_op_table_get (draw (count)) : fk_op_table_find ("expr");
  GString *text = g_string_new (op->description.name);
  char separator = ':';
  for (const FkParam *param = op->params; param && param->name; param++) {
    if (!(param->flags & FK_PARAM_REQUIRED) && draw (param == op->params ? 2 : 3))
      continue;
    g_string_append_printf (text, "%c%s=", separator, param->name);
    add_value (text, param);
    separator = ',';
  }
  return g_string_free (text, FALSE);
}

/* Replaces the first number from a random place on. */
static void change_number (GString *chain)
{
  g_autoptr (GString) number = g_string_new (NULL);
  gsize start = draw (chain->len + 1);

  start += strcspn (chain->str + start, "0123456789");
  add_number (number);
  g_string_erase (chain, (gssize) start, (gssize) strspn (chain->str + start, "0123456789.e"));
  g_string_insert (chain, (gssize) start, number->str);
}

/* Adds an op, removes one, or both. */
static void change_ops (GString *chain)
{
  g_auto (GStrv) ops = g_strsplit (chain->str, "|", -1);
  guint count = g_strv_length (ops);
  guint added = draw (4) ? draw (count + 1) : G_MAXUINT, removed = draw (2 * count + 1);

  g_string_truncate (chain, 0);
  for (guint i = 0; i <= count; i++) {
    g_autofree char *op = i == added ? draw_op () : NULL;
    if (op)
      g_string_append_printf (chain, "%s|", op);
    if (i < count && i != removed && *ops[i])
      g_string_append_printf (chain, "%s|", ops[i]);
  }
}

size_t LLVMFuzzerCustomMutator (guint8 *data, size_t size, size_t max_size, unsigned seed)
{
  if (!source)
    source = g_rand_new ();
  g_rand_set_seed (source, seed);
  guint way = draw (8);
  if (way < 2)
    return LLVMFuzzerMutate (data, size, max_size);

  g_autofree char *whole = g_strndup ((const char *) data, size);
  const char *line_break = strchr (whole, '\n');
  g_autoptr (GString) chain = g_string_new (line_break ? line_break + 1 : whole);
  g_autoptr (GString) result = g_string_new_len (whole, line_break ? line_break - whole : 0);
  while (result->len < N_DICE)
    g_string_append_c (result, '0');

  if (way < 4) {
    for (guint n = 1 + draw (12); n > 0; n--)
      result->str[draw (N_DICE)] = (char) ('0' + draw (0x100 - '0'));
  } else if (way == 4) {
    change_number (chain);
  } else {
    change_ops (chain);
  }
  g_string_append_printf (result, "\n%s", chain->str);
  size = MIN (result->len, max_size);
  memcpy (data, result->str, size);
  return size;
}
