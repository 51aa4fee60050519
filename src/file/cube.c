/* Reads .cube files, in Adobe's dialect and in DaVinci Resolve's.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/cube.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define MAX_LINE 512 /* Without comments. */
#define MAX_WORDS 4
/* A file may be this long, and longer by so much for each entry. That ends an endless one. */
#define SPARE_CHARACTERS (4 << 20)
#define CHARACTERS_PER_ENTRY 256

#define CHUNK_BYTES 4096
#define DOS_END_OF_FILE 0x1a

/* Black and white of video range, as Resolve has them. */
#define VIDEO_BLACK (64.0 / 1023)
#define VIDEO_SPAN (876.0 / 1023)

typedef struct {
  FkFile *file;
  GError **error;
  FkCube *cube;

  GString *chunk;
  gsize position, characters; /* In the chunk, and in the whole file. */
  gboolean follows_cr, has_ended;
  char line[MAX_LINE + 1];
  char *words[MAX_WORDS];
  guint n_words; /* May be more than are kept. */

  FkCubeTable domain; /* Of whichever table comes first. */
  guint domain_line;
  gboolean takes_video_range, gives_video_range;
} Reader;

#define FAIL(reader, ...) fk_file_fail ((reader)->file, (reader)->error, FK_ERROR_FILE, __VA_ARGS__)

/* Returns: the text's next byte, or -1 at its end */
static int read_character (Reader *reader)
{
  if (reader->position == reader->chunk->len) {
    reader->position = 0;
    fk_file_read_text (reader->file, CHUNK_BYTES, g_string_truncate (reader->chunk, 0));
  }
  reader->characters++;
  return reader->chunk->len > 0 ? (guchar) reader->chunk->str[reader->position++] : -1;
}

static void split_line (Reader *reader)
{
  /* A byte-order mark and a no-break space. */
  static const char *const blanks[] = { "\xef\xbb\xbf", "\xc2\xa0" };
  char *rest = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (blanks); i++)
    for (char *found = reader->line; (found = strstr (found, blanks[i]));)
      memset (found, ' ', strlen (blanks[i]));

  reader->n_words = 0;
  for (char *text = reader->line, *word; (word = strtok_r (text, " ", &rest)); text = NULL)
    if (reader->n_words++ < MAX_WORDS)
      reader->words[reader->n_words - 1] = word;
}

static gboolean is_title (const Reader *reader)
{
  return reader->n_words > 0 && g_ascii_strncasecmp (reader->words[0], "TITLE", 5) == 0;
}

static gboolean read_line (Reader *reader)
{
  gsize most = SPARE_CHARACTERS + (gsize) CHARACTERS_PER_ENTRY * reader->cube->entries->len;
  gboolean is_comment = FALSE, is_cut = FALSE;
  gsize length = 0;

  reader->file->line++;
  for (;;) {
    int c = read_character (reader);
    gboolean ends_crlf = c == '\n' && reader->follows_cr;
    reader->follows_cr = c == '\r';
    reader->has_ended = c < 0 || c == DOS_END_OF_FILE;
    if (c == 0 || reader->file->failure)
      return FAIL (reader, "it is not text; give a .cube file");
    if (reader->characters > most)
      return FAIL (reader, "it has megabytes of text without entries; give a .cube file");
    if (ends_crlf)
      continue;
    if (reader->has_ended || c == '\n' || c == '\r')
      break;

    is_comment |= c == '#';
    is_cut |= !is_comment && length == MAX_LINE;
    if (!is_comment && !is_cut)
      reader->line[length++] = (char) MAX (c, ' ');
  }
  reader->line[length] = '\0';
  split_line (reader);
  return !is_cut || is_title (reader) ||
      FAIL (reader, "the line is longer than %d characters; put each entry on its own", MAX_LINE);
}

/* Reads the words from number @first on, which must be @count numbers. */
static gboolean read_numbers (Reader *reader, guint first, guint count, double *numbers)
{
  for (guint i = first; i < MIN (reader->n_words, first + count); i++) {
    const char *word = reader->words[i];
    char *end;
    numbers[i - first] = g_ascii_strtod (word, &end);
    if (*end || !(fabs (numbers[i - first]) <= FLT_MAX)) {
      return FAIL (reader, "\"%.40s\" is not a finite number; %s", word,
          strpbrk (word, ",;") ? "write fractions with a point, and put spaces between numbers"
                               : "correct it");
    }
  }
  return reader->n_words == first + count ||
      FAIL (reader, "%s needs %u number%s, not %u; correct the line",
          first ? reader->words[0] : "an entry", count, count == 1 ? "" : "s",
          reader->n_words - first);
}

static guint count_entries (const FkCube *cube)
{
  return cube->curves.points + cube->grid.points * cube->grid.points * cube->grid.points;
}

static gboolean read_entry (Reader *reader)
{
  FkCube *cube = reader->cube;
  double colour[3] = { 0 };

  if (!read_numbers (reader, 0, 3, colour))
    return FALSE;
  if (count_entries (cube) == 0)
    return FAIL (reader, "entries start before a size; put LUT_3D_SIZE or LUT_1D_SIZE first");
  if (cube->entries->len == count_entries (cube)) {
    return FAIL (reader, "there are more than the %u entries that its size says; correct the size",
        count_entries (cube));
  }
  const float entry[FK_CUBE_ENTRY_FLOATS] = { (float) colour[0], (float) colour[1],
    (float) colour[2] };
  g_array_append_vals (cube->entries, entry, 1);
  return TRUE;
}

static gboolean read_size (Reader *reader, FkCubeTable *table, guint most)
{
  const char *keyword = reader->words[0];
  double points = 0;

  if (!read_numbers (reader, 1, 1, &points))
    return FALSE;
  if (table->points)
    return FAIL (reader, "%s is given twice; remove one", keyword);
  if (table == &reader->cube->curves && reader->cube->entries->len > 0)
    return FAIL (reader, "%s follows entries; put it before them", keyword);
  if (points > most) {
    return fk_file_fail (reader->file, reader->error, FK_ERROR_LIMIT,
        "%s %.40s is past the limit of %u points; export a smaller table", keyword,
        reader->words[1], most);
  }
  if (points < 2 || points != floor (points)) {
    return FAIL (reader, "%s cannot be %.40s; give a whole number from 2 to %u", keyword,
        reader->words[1], most);
  }
  table->points = (guint) points;
  return TRUE;
}

static gboolean check_domain (Reader *reader, const FkCubeTable *table)
{
  for (guint c = 0; c < 3; c++)
    if ((float) table->low[c] >= (float) table->high[c])
      return FAIL (reader, "the domain is empty; give a minimum that is below the maximum");
  return TRUE;
}

static gboolean read_range (Reader *reader, FkCubeTable *table)
{
  double range[2] = { 0 };

  if (!read_numbers (reader, 1, 2, range))
    return FALSE;
  for (guint c = 0; c < 3; c++) {
    table->low[c] = range[0];
    table->high[c] = range[1];
  }
  return check_domain (reader, table);
}

static gboolean is_keyword (const Reader *reader, const char *keyword)
{
  return g_ascii_strcasecmp (reader->words[0], keyword) == 0;
}

/* A .3dl file starts with a keyword of its own, or with the whole numbers of its grid. */
static gboolean starts_3dl (const Reader *reader)
{
  const char *ending = strrchr (reader->file->path, '.');

  if (is_keyword (reader, "3DMESH") || is_keyword (reader, "Mesh"))
    return TRUE;
  gboolean is_whole = TRUE;
  for (guint i = 0; i < MIN (reader->n_words, MAX_WORDS); i++)
    is_whole &= !reader->words[i][strspn (reader->words[i], G_CSET_DIGITS)];
  return is_whole && (reader->n_words > 3 || (ending && g_ascii_strcasecmp (ending, ".3dl") == 0));
}

/* Tells the other kinds of colour table by their first line. */
static gboolean check_kind (Reader *reader)
{
  gboolean is_png = g_str_equal (reader->words[0], "\x89PNG");

  if (count_entries (reader->cube) > 0 || (!is_png && !starts_3dl (reader)))
    return TRUE;
  reader->file->line = 0;
  return FAIL (reader, "it is %s; convert it to a .cube file, or export the look as one",
      is_png ? "a PNG picture, such as a Hald CLUT" : "a .3dl table, as Lustre and Flame write");
}

static gboolean take_line (Reader *reader)
{
  FkCube *cube = reader->cube;

  if (reader->n_words == 0 || is_title (reader))
    return TRUE;
  if (!check_kind (reader))
    return FALSE;
  if (!g_ascii_isalpha (reader->words[0][0]) || is_keyword (reader, "nan") ||
      is_keyword (reader, "inf"))
    return read_entry (reader);
  if (is_keyword (reader, "LUT_1D_SIZE"))
    return read_size (reader, &cube->curves, FK_MAX_CUBE_CURVE);
  if (is_keyword (reader, "LUT_3D_SIZE"))
    return read_size (reader, &cube->grid, FK_MAX_CUBE_SIDE);
  if (is_keyword (reader, "LUT_1D_INPUT_RANGE"))
    return read_range (reader, &cube->curves);
  if (is_keyword (reader, "LUT_3D_INPUT_RANGE"))
    return read_range (reader, &cube->grid);

  gboolean is_low = is_keyword (reader, "DOMAIN_MIN");
  if (is_low || is_keyword (reader, "DOMAIN_MAX")) {
    reader->domain_line = reader->file->line;
    return read_numbers (reader, 1, 3, is_low ? reader->domain.low : reader->domain.high);
  }
  gboolean is_input = is_keyword (reader, "LUT_IN_VIDEO_RANGE");
  if (is_input || is_keyword (reader, "LUT_OUT_VIDEO_RANGE")) {
    *(is_input ? &reader->takes_video_range : &reader->gives_video_range) = TRUE;
    return read_numbers (reader, 1, 0, NULL);
  }
  return FAIL (reader, "\"%.40s\" is no keyword of .cube files; correct it, or put # before it",
      reader->words[0]);
}

static double leave_video_range (double value)
{
  return (value - VIDEO_BLACK) / VIDEO_SPAN;
}

static gboolean finish (Reader *reader)
{
  FkCube *cube = reader->cube;
  FkCubeTable *first = cube->curves.points ? &cube->curves : &cube->grid;
  const FkCubeTable *last = cube->grid.points ? &cube->grid : &cube->curves;

  if (count_entries (cube) == 0)
    return FAIL (reader, "it ends without a LUT_3D_SIZE or LUT_1D_SIZE; give a .cube file");
  if (cube->entries->len < count_entries (cube)) {
    return FAIL (reader, "it ends after %u of %u entries; export it again, or correct its size",
        cube->entries->len, count_entries (cube));
  }
  cube->grid.first = cube->curves.points;

  if (reader->domain_line) {
    reader->file->line = reader->domain_line;
    if (!check_domain (reader, &reader->domain))
      return FALSE;
    memcpy (first->low, reader->domain.low, sizeof first->low);
    memcpy (first->high, reader->domain.high, sizeof first->high);
  }
  for (guint c = 0; reader->takes_video_range && c < 3; c++) {
    first->low[c] = leave_video_range (first->low[c]);
    first->high[c] = leave_video_range (first->high[c]);
  }
  /* A narrow domain can round away on its way out of video range. */
  if (!check_domain (reader, first))
    return FALSE;
  for (gsize i = last->first; reader->gives_video_range && i < cube->entries->len; i++) {
    float *entry = (float *) cube->entries->data + i * FK_CUBE_ENTRY_FLOATS;
    for (guint c = 0; c < 3; c++)
      entry[c] = (float) leave_video_range (entry[c]);
  }
  return TRUE;
}

FkCube *fk_cube_load (const char *path, GError **error)
{
  static const FkCubeTable unit = { .high = { 1, 1, 1 } };
  g_autoptr (FkFile) file = fk_file_open (path, error);
  if (!file)
    return NULL;

  g_autoptr (FkCube) cube = g_new (FkCube, 1);
  *cube = (FkCube){ unit, unit, g_array_new (FALSE, FALSE, sizeof (float[FK_CUBE_ENTRY_FLOATS])) };
  g_autoptr (GString) chunk = g_string_new (NULL);
  Reader reader = { .file = file, .error = error, .cube = cube, .chunk = chunk, .domain = unit };
  while (!reader.has_ended)
    if (!read_line (&reader) || !take_line (&reader))
      return NULL;

  /* What follows the last line break is no line. */
  file->line -= reader.line[0] == '\0';
  return finish (&reader) ? g_steal_pointer (&cube) : NULL;
}

void fk_cube_free (FkCube *cube)
{
  g_array_unref (cube->entries);
  g_free (cube);
}
