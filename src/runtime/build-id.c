/* Reading the linker's build id from the loaded library.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/build-id.h"

#include <link.h>
#include <string.h>

typedef ElfW (Phdr) Segment;
typedef ElfW (Nhdr) Note;

static gboolean holds_us (const struct dl_phdr_info *object)
{
  guintptr offset = (guintptr) fk_get_build_id - object->dlpi_addr;
  for (guint i = 0; i < object->dlpi_phnum; i++) {
    const Segment *segment = &object->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
      return TRUE;
  }
  return FALSE;
}

static GBytes *search_notes (const guint8 *notes, const Segment *segment)
{
  gsize mask = MAX (segment->p_align, 4) - 1;
  for (gsize at = 0; at + sizeof (Note) <= segment->p_memsz;) {
    const Note *note = (const Note *) (notes + at);
    gsize content = (at + sizeof (Note) + note->n_namesz + mask) & ~mask;
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp (note + 1, "GNU", 4) == 0)
      return g_bytes_new (notes + content, note->n_descsz);
    at = (content + note->n_descsz + mask) & ~mask;
  }
  return NULL;
}

static int search_object (struct dl_phdr_info *object, size_t size, void *data)
{
  GBytes **id = data;
  if (!holds_us (object))
    return 0;
  for (guint i = 0; i < object->dlpi_phnum && !*id; i++) {
    const Segment *segment = &object->dlpi_phdr[i];
    if (segment->p_type == PT_NOTE)
      *id = search_notes (GSIZE_TO_POINTER (object->dlpi_addr + segment->p_vaddr), segment);
  }
  return 1;
}

static gpointer search (gpointer unused)
{
  GBytes *id = NULL;
  dl_iterate_phdr (search_object, (void *) &id);
  return id;
}

GBytes *fk_get_build_id (void)
{
  static GOnce once = G_ONCE_INIT;
  return g_once (&once, search, NULL);
}
