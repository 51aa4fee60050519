/* Reads a chain, its shapes and its live values from the command line.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "request.h"

static char **in_texts, **out_texts, **params_texts;
static gboolean is_file;

/* GLib passes a "filename" on as it is, whatever the locale. */
const GOptionEntry fkc_request_options[] = {
  { "in", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &in_texts,
      "The input: NV12:1920x1080[,colorimetry=bt709], or chw:224x224,float3. Several are mixed",
      "SHAPE" },
  { "out", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &out_texts,
      "What the output must be: RGBA, 640x360 or RGBA:640x360. Again for each tap", "SHAPE" },
  { "params", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &params_texts,
      "Live values: gain=1.5,mean=(0.4,0.5,0.6)", "VALUES" },
  { "file", 'f', 0, G_OPTION_ARG_NONE, &is_file, "CHAIN names a file that holds the chain" },
  { NULL },
};

static gboolean read_shapes (
    const char *option, char **texts, FkShape *shapes, guint most, GError **error)
{
  g_autoptr (GError) failure = NULL;

  if (texts && g_strv_length (texts) > most)
    return fkc_misuse (
        error, "%s is given %u times; give at most %u", option, g_strv_length (texts), most);
  for (guint i = 0; texts && texts[i]; i++)
    if (!fk_shape_parse (texts[i], &shapes[i], &failure))
      return fkc_misuse (error, "%s: %s", option, failure->message);
  return TRUE;
}

static gboolean read_inputs (FkcRequest *request, GError **error)
{
  if (!in_texts)
    return fkc_misuse (error, "--in is missing; say what the input is, as in --in NV12:1920x1080");
  if (!read_shapes ("--in", in_texts, request->inputs, FK_MAX_INPUTS, error))
    return FALSE;

  request->n_inputs = g_strv_length (in_texts);
  for (guint i = 0; i < request->n_inputs; i++) {
    FkShape *shape = &request->inputs[i];
    if (!shape->width || (shape->layout == FK_LAYOUT_VIDEO && !shape->format))
      return fkc_misuse (error,
          "--in %s is incomplete; give a format and a size, as in NV12:1920x1080", in_texts[i]);
  }
  return TRUE;
}

static gboolean read_params (FkParams *params, GError **error)
{
  g_autoptr (GError) failure = NULL;

  for (char **text = params_texts; text && *text; text++)
    if (!fk_params_parse (params, *text, &failure))
      return fkc_misuse (error, "--params: %s", failure->message);
  return TRUE;
}

static FkChain *mix_inputs (FkChain *chain, const FkcRequest *request, GError **error)
{
  g_autoptr (FkChain) plain = fk_chain_new (NULL, NULL);
  g_autoptr (FkChain) planar = fk_chain_new ("read:chw", NULL);
  FkChain *readers[FK_MAX_INPUTS];
  guint numbers[FK_MAX_INPUTS];

  for (guint i = 0; i < request->n_inputs; i++) {
    readers[i] = request->inputs[i].layout == FK_LAYOUT_CHW ? planar : plain;
    numbers[i] = i;
  }
  return fk_chain_new_mix (chain, readers, numbers, request->n_inputs, NULL, error);
}

/* A constraint fixes only a tensor's layout and size, and the chain decides the rest. */
static gboolean check_tensors (const FkcRequest *request, GError **error)
{
  FkResult results[FK_MAX_OUTPUTS];

  if (!fk_chain_query (request->chain, request->inputs, request->n_inputs, request->outputs,
          results, request->n_outputs, error))
    return FALSE;
  for (guint i = 0; i < request->n_outputs; i++) {
    const FkShape *constraint = &request->outputs[i], *got = &results[i].shape;
    if (constraint->layout == FK_LAYOUT_VIDEO ||
        (constraint->type == got->type && constraint->channels == got->channels &&
            constraint->items == got->items))
      continue;

    g_autofree char *required = fk_shape_print (constraint), *written = fk_shape_print (got);
    return fkc_fail (error, FK_ERROR_SHAPE,
        "the chain writes %s, but --out says %s; change its \"write\", or give --out only a size",
        written, required);
  }
  return TRUE;
}

FkcRequest *fkc_request_new (const char *text, GError **error)
{
  g_autoptr (FkcRequest) request = g_new0 (FkcRequest, 1);

  request->params = fk_params_new ();
  request->chain_path = is_file ? text : NULL;
  if (!read_inputs (request, error) || !read_params (request->params, error))
    return NULL;

  g_autoptr (FkChain) chain = (is_file ? fk_chain_new_from_file : fk_chain_new) (text, error);
  if (!chain)
    return NULL;
  request->n_outputs = fk_chain_count_outputs (chain);
  if (!read_shapes ("--out", out_texts, request->outputs, request->n_outputs, error))
    return NULL;
  request->chain =
      request->n_inputs > 1 ? mix_inputs (chain, request, error) : g_steal_pointer (&chain);
  return request->chain && (!out_texts || check_tensors (request, error))
      ? g_steal_pointer (&request)
      : NULL;
}

void fkc_request_free (FkcRequest *request)
{
  g_clear_pointer (&request->chain, fk_chain_unref);
  fk_params_free (request->params);
  g_free (request);
}
