/* The syntax of LLVM IR. Pointers are typed, as LLVM 14 needs them and later ones still read them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-writer.h"

#define SHORT_TEXT_BYTES 2048

static const struct {
  const char *name, *suffix;
  guint bits;
} elements[] = {
  [FK_LLVM_I1] = { "i1", "i1", 1 },
  [FK_LLVM_I8] = { "i8", "i8", 8 },
  [FK_LLVM_I16] = { "i16", "i16", 16 },
  [FK_LLVM_I32] = { "i32", "i32", 32 },
  [FK_LLVM_I64] = { "i64", "i64", 64 },
  [FK_LLVM_HALF] = { "half", "f16", 16 },
  [FK_LLVM_FLOAT] = { "float", "f32", 32 },
  [FK_LLVM_POINTER] = { "i8*", NULL, 64 },
};

FkWriter *fk_writer_new (GString *declarations)
{
  FkWriter *w = g_new0 (FkWriter, 1);

  w->prologue = g_string_new (NULL);
  w->loop = g_string_new (NULL);
  w->strings = g_string_chunk_new (1 << 16);
  w->declarations = declarations;
  w->known = g_hash_table_new (g_str_hash, g_str_equal);
  w->scoped = g_ptr_array_new ();
  return w;
}

void fk_writer_free (FkWriter *w)
{
  g_string_free (w->prologue, TRUE);
  g_string_free (w->loop, TRUE);
  g_string_chunk_free (w->strings);
  g_hash_table_unref (w->known);
  g_ptr_array_unref (w->scoped);
  g_free (w);
}

G_GNUC_PRINTF (2, 0) static char *print (FkWriter *w, const char *format, va_list args)
{
  char text[SHORT_TEXT_BYTES];
  va_list again;

  va_copy (again, args);
  int length = g_vsnprintf (text, sizeof text, format, args);
  g_autofree char *longer = length < SHORT_TEXT_BYTES ? NULL : g_strdup_vprintf (format, again);
  va_end (again);
  return g_string_chunk_insert_len (w->strings, longer ? longer : text, length);
}

const char *fk_writer_print (FkWriter *w, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  const char *text = print (w, format, args);
  va_end (args);
  return text;
}

const char *fk_writer_type (FkWriter *w, FkTerm like)
{
  const char *element = elements[like.element].name, **vector = &w->types[like.element][like.lanes];

  if (like.lanes == 1)
    return element;
  if (!*vector)
    *vector = fk_writer_print (w, "<%u x %s>", like.lanes, element);
  return *vector;
}

const char *fk_writer_spell (FkWriter *w, FkTerm x)
{
  return fk_writer_print (w, "%s %s", fk_writer_type (w, x), x.name);
}

FkTerm fk_writer_define (FkWriter *w, FkTerm like, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  char *instruction = print (w, format, args);
  va_end (args);

  like.name = g_hash_table_lookup (w->known, instruction);
  if (like.name)
    return like;

  gboolean varies = strstr (instruction, "%v") != NULL;
  like.name = fk_writer_print (w, "%%%c%u", varies ? 'v' : 'r', w->n_names++);
  g_string_append (
      varies ? w->loop : w->prologue, fk_writer_print (w, "  %s = %s\n", like.name, instruction));
  g_hash_table_insert (w->known, instruction, (gpointer) like.name);
  if (varies)
    g_ptr_array_add (w->scoped, instruction);
  return like;
}

void fk_writer_put (FkWriter *w, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  g_string_append_printf (w->loop, "  %s\n", print (w, format, args));
  va_end (args);
}

void fk_writer_start_block (FkWriter *w, const char *label)
{
  g_string_append_printf (w->loop, "%s:\n", label);
  w->block = label;
}

/* Returns: whether @name is one of fk_writer_define()'s, whose number is then in @number */
static gboolean read_name (const char *name, guint64 *number)
{
  char *end;
  if (name[0] != '%' || (name[1] != 'v' && name[1] != 'r') || !g_ascii_isdigit (name[2]))
    return FALSE;
  *number = g_ascii_strtoull (name + 2, &end, 10);
  return *end != '.';
}

/* Going backwards, the users of a line are seen before it. */
static void prune (GString *text, gboolean *is_used)
{
  gsize kept = text->len;

  for (gsize end = text->len, start; end > 0; end = start) {
    const char *before = memrchr (text->str, '\n', end - 1);
    guint64 number;
    start = before ? (gsize) (before + 1 - text->str) : 0;
    if (read_name (text->str + start + 2, &number) && !is_used[number])
      continue;
    for (const char *at = text->str + start; (at = memchr (at, '%', text->str + end - at)); at++)
      if (read_name (at, &number))
        is_used[number] = TRUE;
    kept -= end - start;
    memmove (text->str + kept, text->str + start, end - start);
  }
  g_string_erase (text, 0, (gssize) kept);
}

void fk_writer_prune (FkWriter *w)
{
  g_autofree gboolean *is_used = g_new0 (gboolean, w->n_names);
  prune (w->loop, is_used);
  prune (w->prologue, is_used);
}

void fk_writer_open_scope (FkWriter *w)
{
  g_ptr_array_add (w->scoped, NULL);
}

void fk_writer_close_scope (FkWriter *w)
{
  gpointer instruction;
  while ((instruction = g_ptr_array_steal_index (w->scoped, w->scoped->len - 1)))
    g_hash_table_remove (w->known, instruction);
}

/* A float is spelled as the bits of the equal double. They are moved by hand, because a conversion
 * would change a signalling NaN, and a denormal in a thread that flushes those. */
static guint64 widen_float (guint32 bits)
{
  guint64 sign = (guint64) (bits >> 31) << 63, size = bits & 0x7fffffffu;
  guint64 shift = size && size < 0x800000 ? 24 - g_bit_storage (size) : 0;

  if (size == 0)
    return sign;
  if (size >= 0x7f800000)
    return sign | G_GUINT64_CONSTANT (0x7ff) << 52 | size << 29;
  return sign | ((size << shift << 29) + ((1023 - 127 - shift) << 52));
}

static const char *spell_number (FkWriter *w, FkLlvmElement element, gint64 bits)
{
  if (element == FK_LLVM_FLOAT)
    return fk_writer_print (w, "0x%016" G_GINT64_MODIFIER "X", widen_float ((guint32) bits));
  if (element == FK_LLVM_I1)
    return bits ? "true" : "false";

  guint spare = 64 - elements[element].bits;
  return fk_writer_print (w, "%" G_GINT64_FORMAT, (gint64) ((guint64) bits << spare) >> spare);
}

static FkTerm list (FkWriter *w, FkLlvmElement element, const char *const *names, guint lanes)
{
  char text[FK_LLVM_MAX_ELEMENTS * sizeof ", float 0x0123456789ABCDEF"], *end = text;

  for (guint i = 0; i < lanes; i++) {
    end = stpcpy (stpcpy (end, i ? ", " : "<"), elements[element].name);
    end = stpcpy (stpcpy (end, " "), names[i]);
  }
  *end++ = '>';
  return (FkTerm){ element, lanes, g_string_chunk_insert_len (w->strings, text, end - text) };
}

FkTerm fk_writer_constant (FkWriter *w, FkTerm like, gint64 bits)
{
  const char *names[FK_LLVM_MAX_ELEMENTS];

  like.name =
      bits == 0 && like.lanes > 1 ? "zeroinitializer" : spell_number (w, like.element, bits);
  if (bits == 0 || like.lanes == 1)
    return like;
  for (guint i = 0; i < like.lanes; i++)
    names[i] = like.name;
  return list (w, like.element, names, like.lanes);
}

FkTerm fk_writer_constants (FkWriter *w, FkTerm like, const gint64 *bits)
{
  const char *names[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < like.lanes; i++)
    names[i] = spell_number (w, like.element, bits[i]);
  return list (w, like.element, names, like.lanes);
}

FkTerm fk_writer_load_constants (
    FkWriter *w, FkTerm like, const gint64 *bits, guint count, FkTerm first)
{
  const char *element = elements[like.element].name;
  const char *type = fk_writer_print (w, "[%u x %s]", count, element);
  g_autoptr (GString) content = g_string_new (type);

  for (guint i = 0; i < count; i++) {
    g_string_append_printf (
        content, "%s%s %s", i ? ", " : " [", element, spell_number (w, like.element, bits[i]));
  }
  const char *name = g_hash_table_lookup (w->known, content->str);
  if (!name) {
    name = fk_writer_print (w, "@constants%" G_GSIZE_FORMAT, w->declarations->len);
    g_string_append_printf (w->declarations, "%s = private constant %s]\n", name, content->str);
    g_hash_table_insert (
        w->known, g_string_chunk_insert (w->strings, content->str), (gpointer) name);
  }

  FkTerm pointer =
      fk_writer_define (w, (FkTerm){ FK_LLVM_POINTER, 1 }, "bitcast %s* %s to i8*", type, name);
  FkTerm skip = fk_writer_with_constant (w, "mul", first, elements[like.element].bits / 8);
  pointer = fk_writer_advance (w, pointer, fk_writer_convert (w, "zext", skip, FK_LLVM_I64));
  return fk_writer_load (w, like, pointer, 0);
}

FkTerm fk_writer_ramp (FkWriter *w, guint lanes, guint32 first, guint32 step)
{
  const char *names[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < lanes; i++)
    names[i] = spell_number (w, FK_LLVM_I32, first + i * step);
  return list (w, FK_LLVM_I32, names, lanes);
}

FkTerm fk_writer_binary (FkWriter *w, const char *opcode, FkTerm x, FkTerm y)
{
  return fk_writer_define (w, x, "%s %s, %s", opcode, fk_writer_spell (w, x), y.name);
}

FkTerm fk_writer_add_to (FkWriter *w, FkTerm sum, FkTerm x)
{
  return sum.name ? fk_writer_binary (w, "add", sum, x) : x;
}

FkTerm fk_writer_with_constant (FkWriter *w, const char *opcode, FkTerm x, gint64 bits)
{
  return fk_writer_binary (w, opcode, x, fk_writer_constant (w, x, bits));
}

FkTerm fk_writer_compare (FkWriter *w, const char *opcode, FkTerm x, FkTerm y)
{
  FkTerm result = fk_writer_binary (w, opcode, x, y);
  result.element = FK_LLVM_I1;
  return result;
}

FkTerm fk_writer_select (FkWriter *w, FkTerm condition, FkTerm x, FkTerm y)
{
  return fk_writer_define (w, x, "select %s, %s, %s", fk_writer_spell (w, condition),
      fk_writer_spell (w, x), fk_writer_spell (w, y));
}

FkTerm fk_writer_field (FkWriter *w, FkTerm x, guint shift, guint bits)
{
  if (shift > 0)
    x = fk_writer_with_constant (w, "lshr", x, shift);
  if (shift + bits < elements[x.element].bits)
    x = fk_writer_with_constant (w, "and", x, (G_GINT64_CONSTANT (1) << bits) - 1);
  return x;
}

FkTerm fk_writer_freeze (FkWriter *w, FkTerm x)
{
  return fk_writer_define (w, x, "freeze %s", fk_writer_spell (w, x));
}

static FkTerm cast (FkWriter *w, const char *opcode, FkTerm x, FkTerm like)
{
  if (x.element == like.element)
    return x;
  return fk_writer_define (
      w, like, "%s %s to %s", opcode, fk_writer_spell (w, x), fk_writer_type (w, like));
}

FkTerm fk_writer_convert (FkWriter *w, const char *opcode, FkTerm x, FkLlvmElement element)
{
  return cast (w, opcode, x, (FkTerm){ element, x.lanes });
}

FkTerm fk_writer_reinterpret (FkWriter *w, FkTerm x, FkLlvmElement element)
{
  return cast (w, "bitcast", x,
      (FkTerm){ element, x.lanes * elements[x.element].bits / elements[element].bits });
}

FkTerm fk_writer_call (FkWriter *w, FkTerm like, const char *name, const FkTerm *args, guint count)
{
  const char *head = fk_writer_print (w, "%s @llvm.%s", fk_writer_type (w, like), name);
  const char *types = "", *values = "";

  for (guint i = 0; i < count; i++) {
    types = fk_writer_print (w, "%s%s%s", types, i ? ", " : "", fk_writer_type (w, args[i]));
    values = fk_writer_print (w, "%s%s%s", values, i ? ", " : "", fk_writer_spell (w, args[i]));
  }
  const char *declaration = fk_writer_print (w, "declare %s(%s)\n", head, types);
  if (!strstr (w->declarations->str, declaration))
    g_string_append (w->declarations, declaration);
  return fk_writer_define (w, like, "call %s(%s)", head, values);
}

FkTerm fk_writer_call_generic (FkWriter *w, const char *name, const FkTerm *args, guint count)
{
  const char *lanes = args->lanes > 1 ? fk_writer_print (w, "v%u", args->lanes) : "";
  name = fk_writer_print (w, "%s.%s%s", name, lanes, elements[args->element].suffix);
  return fk_writer_call (w, args[0], name, args, count);
}

FkTerm fk_writer_extract (FkWriter *w, FkTerm vector, guint lane)
{
  if (vector.lanes == 1)
    return vector;
  return fk_writer_define (w, (FkTerm){ vector.element, 1 }, "extractelement %s, i32 %u",
      fk_writer_spell (w, vector), lane);
}

static FkTerm insert (FkWriter *w, FkTerm vector, FkTerm scalar, guint lane)
{
  return fk_writer_define (w, vector, "insertelement %s, %s, i32 %u", fk_writer_spell (w, vector),
      fk_writer_spell (w, scalar), lane);
}

FkTerm fk_writer_assemble (FkWriter *w, const FkTerm *scalars, guint lanes)
{
  FkTerm vector = { scalars->element, lanes, "undef" };

  for (guint i = 0; i < lanes; i++)
    vector = insert (w, vector, scalars[i], i);
  return vector;
}

FkTerm fk_writer_splat (FkWriter *w, FkTerm scalar, guint lanes)
{
  static const int first[FK_LLVM_MAX_ELEMENTS];
  FkTerm vector = insert (w, (FkTerm){ scalar.element, lanes, "undef" }, scalar, 0);
  return fk_writer_shuffle (w, vector, vector, first, lanes);
}

FkTerm fk_writer_shuffle (FkWriter *w, FkTerm x, FkTerm y, const int *picks, guint lanes)
{
  const char *names[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < lanes; i++)
    names[i] = picks[i] == FK_LLVM_ANY ? "undef" : spell_number (w, FK_LLVM_I32, picks[i]);
  return fk_writer_define (w, (FkTerm){ x.element, lanes }, "shufflevector %s, %s, %s",
      fk_writer_spell (w, x), fk_writer_spell (w, y),
      fk_writer_spell (w, list (w, FK_LLVM_I32, names, lanes)));
}

static FkTerm take_run (FkWriter *w, FkTerm x, FkTerm y, guint first, guint end, guint lanes)
{
  int picks[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < lanes; i++)
    picks[i] = first + i < end ? (int) (first + i) : FK_LLVM_ANY;
  return fk_writer_shuffle (w, x, y, picks, lanes);
}

FkTerm fk_writer_slice (FkWriter *w, FkTerm x, guint first, guint lanes)
{
  if (lanes == 1)
    return fk_writer_extract (w, x, first);
  return first == 0 && lanes == x.lanes ? x : take_run (w, x, x, first, x.lanes, lanes);
}

FkTerm fk_writer_join (FkWriter *w, const FkTerm *parts, guint count)
{
  if (count == 1)
    return parts[0];

  FkTerm low = fk_writer_join (w, parts, count / 2);
  FkTerm high = fk_writer_join (w, parts + count / 2, count / 2);
  return take_run (w, low, high, 0, 2 * low.lanes, 2 * low.lanes);
}

FkTerm fk_writer_advance (FkWriter *w, FkTerm pointer, FkTerm bytes)
{
  if (g_str_equal (bytes.name, "0"))
    return pointer;
  return fk_writer_define (
      w, pointer, "getelementptr i8, i8* %s, i64 %s", pointer.name, bytes.name);
}

/* Returns: the operand for an access to a value of @type */
static const char *point_at (FkWriter *w, const char *type, FkTerm pointer, gint64 offset)
{
  pointer =
      fk_writer_advance (w, pointer, fk_writer_constant (w, (FkTerm){ FK_LLVM_I64, 1 }, offset));
  if (!g_str_equal (type, "i8"))
    pointer = fk_writer_define (w, pointer, "bitcast i8* %s to %s*", pointer.name, type);
  return fk_writer_print (w, "%s* %s", type, pointer.name);
}

FkTerm fk_writer_load (FkWriter *w, FkTerm like, FkTerm pointer, gint64 offset)
{
  const char *type = fk_writer_type (w, like);
  return fk_writer_define (w, like, "load %s, %s, align 1%s", type,
      point_at (w, type, pointer, offset), w->may_alias ? "" : ", !invariant.load !0");
}

void fk_writer_store (FkWriter *w, FkTerm x, FkTerm pointer, gint64 offset)
{
  fk_writer_put (w, "store %s, %s, align 1", fk_writer_spell (w, x),
      point_at (w, fk_writer_type (w, x), pointer, offset));
}
