/* Tries all that the op table tells users of each parameter.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "chain/print.h"
#include "plan/chain.h"
#include "runner.h"

/* A parameter is tried beside the other arguments of its op's example. Where those rule it out,
 * these chains stand in, with $ for the argument. The first row with its name, or with its name and
 * value, counts. */
static const char *const settings[][3] = {
  { "read", "white", "read:hwc,$" },
  { "read", "layout", "read:$" },
  { "write", "layout=patches", "write:size=16,$" },
  { "write", "layout", "history:1|write:$" },
  { "pad", "fill", "pad:1,1,1,1,$" },
  { "warp", "fill", "warp:(1,0,3,0,1,2),$" },
  { "normalize", "mean", "normalize:std=0.5,$|write:chw" },
  { "normalize", "std", "normalize:mean=0.5,$|write:chw" },
  { "resize", "filter=box", "resize:24x24,like=pillow,$" },
  { "resize", "filter=hamming", "resize:24x24,like=pillow,$" },
  { "resize", "filter=bilinear-exact", "resize:24x24,like=opencv,$" },
  { "letterbox", "filter=box", "letterbox:24x24,like=pillow,$" },
  { "letterbox", "filter=hamming", "letterbox:24x24,like=pillow,$" },
  { "letterbox", "filter=bilinear-exact", "letterbox:24x24,like=opencv,$" },
  { "tiles", "filter=box", "tiles:16x16,max=4,like=pillow,$|write:chw" },
  { "tiles", "filter=hamming", "tiles:16x16,max=4,like=pillow,$|write:chw" },
  { "tiles", "filter=bilinear-exact", "tiles:16x16,max=4,like=opencv,$|write:chw" },
  { "tiles", "min", "tiles:16x16,max=4,$|write:chw" },
  { "tiles", "filter", "tiles:16x16,max=4,$|write:chw" },
  { "tiles", "antialias", "tiles:16x16,max=4,$|write:chw" },
  { "tiles", "like", "tiles:16x16,max=4,$|write:chw" },
  { "read", "scale", "read:hwc,$" },
  { "write", "scale", "write:chw,int8,$" },
  { "read", "zero", "read:hwc,$" },
  { "write", "zero", "write:chw,int8,$" },
  { "write", "merge", "write:patches,size=4,$" },
  { "write", "frames", "write:patches,size=4,$" },
  { "write", "order", "write:patches,size=4,$" },
  { "tiles", "fill", "tiles:16x16,grids=(2,2),$|write:chw" },
  { "resize", "fit", "resize:24x24,$" },
  { "crop", "round", "crop:21x21,$" },
  { "crop", "w", "crop:x=8,y=4,h=30,$|resize:24x24" },
  { "crop", "h", "crop:x=8,y=4,w=40,$|resize:24x24" },
  { "pad", "left", "pad:top=1,right=1,$|resize:24x24" },
  { "pad", "top", "pad:left=1,right=1,$|resize:24x24" },
  { "pad", "right", "pad:left=1,top=1,$|resize:24x24" },
  { "pad", "bottom", "pad:left=1,top=1,$|resize:24x24" },
};

typedef struct {
  const FkOpDescription *op;
  FkOpParameter parameter;
  const FkCall *call; /* This is the op in its example. */
  const FkArg *arg;
  const FkBranch *example;
} Claim;

static void put_value (const FkArg *arg, const char *suffix, GString *text)
{
  if (!arg->leaves) {
    g_string_append_printf (text, arg->path ? "'%s'" : "%s", arg->text);
    return;
  }
  guint count = arg->leaves->len, width = arg->rows ? count / arg->rows : count;
  g_string_append (text, arg->rows ? "[[" : count > 1 ? "[" : "");
  for (guint i = 0; i < count; i++) {
    g_string_append (text, i == 0 ? "" : i % width ? "," : "],[");
    fk_node_print (arg->leaves->pdata[i], text);
    g_string_append (text, suffix);
  }
  g_string_append (text, arg->rows ? "]]" : count > 1 ? "]" : "");
}

static const char *find_setting (const Claim *claim, const char *argument)
{
  for (guint i = 0; i < G_N_ELEMENTS (settings); i++)
    if (g_str_equal (settings[i][0], claim->op->name) &&
        (g_str_equal (settings[i][1], claim->parameter.name) ||
            g_strcmp0 (settings[i][1], argument) == 0))
      return settings[i][2];
  return NULL;
}

static void put_call (const Claim *claim, const FkCall *call, GString *text)
{
  char joiner = ':';

  g_string_append_printf (text, "|%s", call->op->description.name);
  for (const FkArg *arg = call->args; arg && arg < call->args + call->n_args; arg++) {
    if (!arg->is_given || arg == claim->arg)
      continue;
    g_string_append_printf (text, "%c%s=", joiner, arg->param->name);
    put_value (arg, "", text);
    joiner = ',';
  }
  if (call != claim->call)
    return;
  /* Only a constant border has a fill. */
  if (g_str_equal (claim->parameter.name, "fill") && claim->arg > call->args &&
      g_str_equal (claim->arg[-1].param->name, "border")) {
    g_string_append_printf (text, "%cborder=constant", joiner);
    joiner = ',';
  }
  g_string_append_printf (text, "%c$", joiner);
}

/* Returns: a chain in which the parameter has @value, or for NULL is left out */
static char *write_chain (const Claim *claim, const char *value)
{
  g_autofree char *argument = value ? g_strconcat (claim->parameter.name, "=", value, NULL) : NULL;
  const char *setting = find_setting (claim, argument);
  g_autoptr (GString) text = g_string_new (setting);

  for (guint i = 0; !setting && i < claim->example->calls->len; i++)
    put_call (claim, fk_branch_get_call (claim->example, i), text);
  gsize place = (gsize) (strchr (text->str, '$') - text->str);
  if (argument)
    g_string_insert (g_string_erase (text, (gssize) place, 1), (gssize) place, argument);
  else
    g_string_erase (text, (gssize) place - 1, 2);
  return g_strdup (text->str + (text->str[0] == '|'));
}

/* Returns: (nullable): the message with which the parameter is refused to be @value */
static char *find_refusal (const Claim *claim, const char *value)
{
  g_autofree char *text = write_chain (claim, value);
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (text, &error);
  return chain ? NULL : g_strdup (error->message);
}

static void fail_claim (const Claim *claim, const char *value, const char *problem)
{
  g_autofree char *text = write_chain (claim, value);
  fail_case (&(Case) CASE (text, "the table", NULL), "\"%s\" %s", claim->parameter.name, problem);
}

static Runner *run (const Claim *claim, const char *value)
{
  g_autofree char *text = write_chain (claim, value);
  g_autofree char *video = g_strconcat (claim->op->example_format ?: "RGBA", " 64x48", NULL);
  const char *input = strstr (text, "read:hwc") ? "hwc uchar 64x48x3" : g_intern_string (video);
  Runner *runner = runner_new (get_portable_device (), &(Setup){ text, { input } }, NULL);

  if (runner) {
    g_assert_true (set_params (runner->kernel, "zero=0", NULL));
    fk_kernel_set_regions (runner->kernel, &(FkRegion){ 5, 4, 30, 12 }, 1);
    runner_run (runner);
  }
  return runner;
}

/* Returns: a value of the parameter that should suit, with @suffix after each number */
static char *write_value (const Claim *claim, const char *suffix)
{
  GString *text = g_string_new (NULL);

  if (claim->arg->leaves)
    put_value (claim->arg, suffix, text);
  else
    g_string_printf (text, "%g%s", MAX (claim->parameter.least, 200), suffix);
  return g_string_free (text, FALSE);
}

static void try_live (const Claim *claim)
{
  g_autofree char *value = write_value (claim, "+@zero");
  g_autofree char *refusal = find_refusal (claim, value);

  if (claim->parameter.can_be_live) {
    g_autoptr (Runner) runner = run (claim, value);
    if (runner && !runner->outputs[0])
      fail_claim (claim, value, "gives nothing when it is live");
  } else if (!refusal && claim->arg->param->kind < FK_PARAM_BOOLEAN) {
    fail_claim (claim, value, "is said not to be live");
  }
}

static void try_default (const Claim *claim)
{
  const char *fallback = claim->parameter.fallback;
  g_autofree char *refusal = find_refusal (claim, NULL);

  if (claim->parameter.is_required && !(refusal && strstr (refusal, "is missing")))
    fail_claim (claim, NULL, "is said to be required");
  if (!claim->parameter.is_required && refusal && strstr (refusal, "is missing"))
    fail_claim (claim, NULL, "is said to be optional");
  if (!fallback || refusal)
    return;

  g_autoptr (Runner) without = run (claim, NULL);
  g_autoptr (Runner) with = run (claim, fallback);
  if (without && with && !have_same_bytes (without->outputs[0], with->outputs[0]))
    fail_claim (claim, fallback, "has another default");
}

static void try_range (const Claim *claim)
{
  const FkOpParameter *parameter = &claim->parameter;
  const double values[] = { parameter->least, parameter->most, parameter->least - 1,
    2 * parameter->most + 1 };

  for (guint i = 0; parameter->least != parameter->most && i < G_N_ELEMENTS (values); i++) {
    char value[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *refusal =
        find_refusal (claim, g_ascii_dtostr (value, sizeof value, values[i]));
    if ((refusal && strstr (refusal, "give a number from")) != (i >= 2))
      fail_claim (claim, value, "has another range");
  }
}

static void try_choices (const Claim *claim)
{
  for (const char *const *choice = claim->parameter.choices; choice && *choice; choice++) {
    g_autofree char *refusal = find_refusal (claim, *choice);
    if (refusal)
      fail_claim (claim, *choice, refusal);
  }
}

static void test_claims (gconstpointer data)
{
  Claim claim = { data };
  g_autoptr (FkChain) example = fk_chain_new (claim.op->example, NULL);

  claim.example = example->outputs[0];
  for (guint i = 0; i < claim.example->calls->len; i++)
    if (fk_call_is (fk_branch_get_call (claim.example, i), claim.op->name))
      claim.call = fk_branch_get_call (claim.example, i);
  g_assert_nonnull (claim.call);

  for (guint i = 0; fk_op_get_parameter (claim.op, i, &claim.parameter); i++) {
    claim.arg = &claim.call->args[i];
    try_live (&claim);
    try_default (&claim);
    try_range (&claim);
    try_choices (&claim);
  }
}

void add_claim_tests (void)
{
  for (guint i = 0; fk_op_get (i); i++) {
    g_autofree char *path = g_strconcat ("/claims/", fk_op_get (i)->name, NULL);
    g_test_add_data_func (path, fk_op_get (i), test_claims);
  }
}
