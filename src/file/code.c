/* Tells the kinds of CUDA code apart, and finds binaries that are cut short.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/code.h"

#include <elf.h>
#include <string.h>

#include "chain/message.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MACHINE_CUDA 190

typedef struct {
  const char *data;
  gsize size;
} Span;

static gboolean holds (Span span, guint64 offset, guint64 bytes)
{
  return offset <= span.size && bytes <= span.size - offset;
}

static gboolean take (Span span, guint64 offset, gpointer to, gsize bytes)
{
  if (!holds (span, offset, bytes))
    return FALSE;
  memcpy (to, span.data + offset, bytes);
  return TRUE;
}

static gboolean starts_with (Span span, gconstpointer prefix, gsize bytes)
{
  return span.size >= bytes && memcmp (span.data, prefix, bytes) == 0;
}

/* Some of NVIDIA's own kinds of section take no room in the file, whatever their size. */
static gboolean has_whole_sections (Span file, const Elf64_Ehdr *header)
{
  if (header->e_shentsize != sizeof (Elf64_Shdr) || header->e_shstrndx >= header->e_shnum)
    return FALSE;
  for (guint i = 0; i < header->e_shnum; i++) {
    Elf64_Shdr section;
    if (!take (file, header->e_shoff + i * sizeof section, &section, sizeof section))
      return FALSE;
    if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC &&
        !holds (file, section.sh_offset, section.sh_size))
      return FALSE;
  }
  return TRUE;
}

static gboolean has_whole_segments (Span file, const Elf64_Ehdr *header)
{
  for (guint i = 0; i < header->e_phnum; i++) {
    Elf64_Phdr segment;
    if (header->e_phentsize != sizeof segment ||
        !take (file, header->e_phoff + i * sizeof segment, &segment, sizeof segment) ||
        !holds (file, segment.p_offset, segment.p_filesz))
      return FALSE;
  }
  return TRUE;
}

static gboolean check_cubin (Span file, GError **error)
{
  Elf64_Ehdr header;
  gboolean has_header = take (file, 0, &header, sizeof header);

  if (has_header && (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != MACHINE_CUDA))
    return fk_fail (error, FK_ERROR_FILE,
        "it is a binary, but not for an NVIDIA GPU; make one with nvcc -cubin");
  if (!has_header || !has_whole_sections (file, &header) || !has_whole_segments (file, &header))
    return fk_fail (
        error, FK_ERROR_FILE, "the cubin is cut short or damaged; copy or make it again");
  return TRUE;
}

static gboolean is_whole_fatbin (Span file)
{
  FkFatbinHeader header;
  if (!take (file, 0, &header, sizeof header) || header.header_bytes < sizeof header ||
      header.body_bytes == 0 || !holds (file, header.header_bytes, header.body_bytes))
    return FALSE;

  const Span body = { file.data + header.header_bytes, header.body_bytes };
  FkFatbinEntry entry;
  for (guint64 at = 0; at < body.size; at += entry.header_bytes + entry.body_bytes) {
    if (!take (body, at, &entry, sizeof entry) || entry.header_bytes < sizeof entry ||
        !holds (body, at + entry.header_bytes, entry.body_bytes))
      return FALSE;
  }
  return TRUE;
}

/* PTX must begin with its version, which nothing in C looks like. */
static gboolean is_ptx (const char *text)
{
  while (
      g_ascii_isspace (*text) || g_str_has_prefix (text, "//") || g_str_has_prefix (text, "/*")) {
    const char *closing = *text != '/' ? "" : text[1] == '/' ? "\n" : "*/";
    const char *end = strstr (text + (*closing ? 2 : 1), closing);
    if (!end)
      return FALSE;
    text = end + strlen (closing);
  }
  return g_str_has_prefix (text, ".version");
}

/* Leaves in @file the text alone. */
static gboolean check_text (Span *file, GError **error)
{
  const gsize mark_bytes = strlen (BYTE_ORDER_MARK);

  if (starts_with (*file, BYTE_ORDER_MARK, mark_bytes))
    *file = (Span){ file->data + mark_bytes, file->size - mark_bytes };
  while (file->size > 0 && file->data[file->size - 1] == '\0')
    file->size--;
  if (file->size == 0)
    return fk_fail (error, FK_ERROR_FILE, "it is empty; write it with \"fkc emit\"");
  if (memchr (file->data, '\0', file->size))
    return fk_fail (error, FK_ERROR_FILE,
        "it is not CUDA C, PTX, a cubin or a fatbin; write one with \"fkc emit\"");
  return TRUE;
}

GBytes *fk_code_check (GBytes *content, FkCodeKind *kind, GError **error)
{
  const guint32 fatbin_magic = FK_FATBIN_MAGIC;
  Span file = { g_bytes_get_data (content, NULL), g_bytes_get_size (content) };
  gboolean is_well;

  if (starts_with (file, ELFMAG, SELFMAG)) {
    *kind = FK_CODE_CUBIN;
    is_well = check_cubin (file, error);
  } else if (starts_with (file, &fatbin_magic, sizeof fatbin_magic)) {
    *kind = FK_CODE_FATBIN;
    is_well = is_whole_fatbin (file) ||
        fk_fail (error, FK_ERROR_FILE, "the fatbin is cut short or damaged; copy or make it again");
  } else {
    *kind = FK_CODE_SOURCE;
    is_well = check_text (&file, error);
  }
  if (!is_well)
    return NULL;

  char *code = g_malloc0 (file.size + 1);
  memcpy (code, file.data, file.size);
  if (*kind == FK_CODE_SOURCE && is_ptx (code))
    *kind = FK_CODE_PTX;
  return g_bytes_new_take (code, file.size + 1);
}
