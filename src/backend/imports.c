/* Rewrites entries of a library's global offset table.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if GLIB_SIZEOF_VOID_P == 8
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

typedef struct {
  const struct link_map *map;
  gsize page_bytes;
  gsize read_only[2]; /* The loader has protected the pages from the first up to the second. */
} Library;

static int find_read_only (struct dl_phdr_info *info, size_t size, void *data)
{
  Library *library = data;

  for (guint i = 0; info->dlpi_addr == library->map->l_addr && i < info->dlpi_phnum; i++) {
    const ElfW (Phdr) *header = &info->dlpi_phdr[i];
    gsize start = info->dlpi_addr + header->p_vaddr;
    if (header->p_type == PT_GNU_RELRO) {
      library->read_only[0] = start & -library->page_bytes;
      library->read_only[1] = (start + header->p_memsz) & -library->page_bytes;
    }
  }
  return 0;
}

/* Returns: the value of @tag in the dynamic section, or zero */
static gsize get_number (const Library *library, gint64 tag)
{
  const ElfW (Dyn) *entry = library->map->l_ld;

  while (entry->d_tag != DT_NULL && entry->d_tag != tag)
    entry++;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* On most processors the loader has added the library's base already. */
static gconstpointer get_address (const Library *library, gint64 tag)
{
  gsize address = get_number (library, tag), base = library->map->l_addr;
  return GSIZE_TO_POINTER (address < base ? base + address : address);
}

static void write_entry (const Library *library, gsize address, void (*replacement) (void))
{
  gboolean is_protected = address >= library->read_only[0] && address < library->read_only[1];
  gpointer page = GSIZE_TO_POINTER (address & -library->page_bytes);

  if (is_protected && mprotect (page, library->page_bytes, PROT_READ | PROT_WRITE) != 0)
    return;
  __atomic_store_n ((void (**) (void)) GSIZE_TO_POINTER (address), replacement, __ATOMIC_RELEASE);
  if (is_protected)
    mprotect (page, library->page_bytes, PROT_READ);
}

static void replace_in (const Library *library, const ElfW (Rela) * relocations, gsize first,
    gsize bytes, const char *name, void (*replacement) (void))
{
  const ElfW (Sym) *symbols = get_address (library, DT_SYMTAB);
  const char *names = get_address (library, DT_STRTAB);

  for (gsize i = first; i < bytes / sizeof *relocations; i++) {
    const ElfW (Sym) *symbol = &symbols[SYMBOL_OF (relocations[i].r_info)];
    if (symbol->st_shndx == SHN_UNDEF && strcmp (names + symbol->st_name, name) == 0)
      write_entry (library, library->map->l_addr + relocations[i].r_offset, replacement);
  }
}

void fk_import_replace (gpointer handle, const char *name, void (*replacement) (void))
{
  Library library = { .page_bytes = (gsize) sysconf (_SC_PAGESIZE) };

  if (dlinfo (handle, RTLD_DI_LINKMAP, (void *) &library.map) != 0)
    return;
  dl_iterate_phdr (find_read_only, &library);
  /* The relocations that come first name no symbol. */
  replace_in (&library, get_address (&library, DT_RELA), get_number (&library, DT_RELACOUNT),
      get_number (&library, DT_RELASZ), name, replacement);
  if (get_number (&library, DT_PLTREL) == DT_RELA) {
    replace_in (&library, get_address (&library, DT_JMPREL), 0, get_number (&library, DT_PLTRELSZ),
        name, replacement);
  }
}
