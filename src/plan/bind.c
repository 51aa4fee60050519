/* Binds a chain's syntax to the op table.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops/loaded.h"
#include "ops/table.h"
#include "plan/chain.h"

typedef struct {
  GPtrArray *branches;
  const char *folder;
  const FkChain *const *lenders;
  guint n_ops;
  gboolean has_batch;
  FkCall *latest;
} Binder;

static const FkOp *find_op (const FkSyntaxOp *syntax, GError **error)
{
  const FkOp *op = fk_op_table_find (syntax->name);
  if (op)
    return op;

  g_autofree char *place = fk_position_describe (syntax->position);
  g_autofree char *remedy = fk_op_table_suggest (syntax->name);
  return fk_refuse (error, "unknown op \"%s\" at %s; %s", syntax->name, place, remedy);
}

/* A `check` sets is_identity if its own op is one. */
static gboolean check_call (Binder *binder, FkTraits *traits, FkCall *call, GError **error)
{
  FkTraits before = *traits;

  traits->is_identity = FALSE;
  if (call->op->check && !call->op->check (call, traits, error))
    return FALSE;
  traits->is_identity &= before.is_identity;

  if (traits->batching != before.batching && binder->has_batch) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a tap's chain already makes a batch, and a chain has at most one; use a second element");
  }
  binder->has_batch |= traits->batching != FK_BATCHING_NONE;

  GError *failure = NULL;
  for (const FkChain *const *lender = binder->lenders; lender && *lender && !call->data; lender++)
    call->data = fk_loaded_borrow (call, fk_branch_get_call ((*lender)->outputs[0], 0));
  if (call->op->load && !call->data)
    call->data = call->op->load (call, &failure);
  if (failure)
    g_propagate_error (error, failure);
  return failure == NULL;
}

static gboolean check_order (
    const FkBranch *branch, const FkCall *call, gboolean is_last, GError **error)
{
  if (fk_call_is (call, "read") && (branch->calls->len > 0 || branch->tap))
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "it can only be the first op; move it there, or use \"cvt\" to change the type");
  if (fk_call_is (call, "write") && !is_last)
    return fk_fail (error, FK_ERROR_ARGUMENT, "it can only be the last op; move it there");
  if (fk_call_is_tap (call) && branch->tap)
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a tap's chain cannot have taps; give each its own in the main chain");
  return TRUE;
}

static gboolean bind_tap (Binder *binder, const FkBranch *trunk, const FkCall *tap, GError **error);

/* @syntax is NULL, and @number zero, for an op that the text leaves out. */
static gboolean append_call (Binder *binder, FkBranch *branch, const FkOp *op,
    const FkSyntaxOp *syntax, guint number, gboolean is_last, GError **error)
{
  FkCall place = { .op = op, .number = number };
  if (syntax)
    place.position = syntax->position;

  FkCall *call = check_order (branch, &place, is_last, error)
      ? fk_call_new (op, syntax, binder->folder, error)
      : NULL;
  if (call) {
    call->number = place.number;
    call->position = place.position;
    call->previous =
        branch->calls->len > 0 ? fk_branch_get_call (branch, branch->calls->len - 1) : branch->tap;
    while (call->previous && fk_call_is_tap (call->previous))
      call->previous = call->previous->previous;
    if (!fk_call_has_any (call, FK_EFFECT_STABLE))
      call->last_amplifier = call;
    else if (call->previous)
      call->last_amplifier = call->previous->last_amplifier;
    call->earlier = binder->latest;
    if (binder->latest)
      binder->latest->later = call;
    binder->latest = call;
    g_ptr_array_add (branch->calls, call);
  }
  if (call && check_call (binder, &branch->traits, call, error) &&
      (!fk_call_is_tap (call) || bind_tap (binder, branch, call, error)))
    return TRUE;

  g_autofree char *prefix = fk_call_describe (&place);
  g_prefix_error (error, "%s: ", prefix);
  return FALSE;
}

static gboolean imply (Binder *binder, FkBranch *branch, const char *name, GError **error)
{
  return append_call (binder, branch, fk_op_table_find (name), NULL, 0, TRUE, error);
}

static gboolean bind_branch (Binder *binder, const FkCall *tap, FkTraits traits, const char *text,
    gssize length, GError **error)
{
  g_autoptr (FkSyntax) syntax = fk_syntax_parse (text, length, error);
  if (!syntax)
    return FALSE;

  guint count = syntax->n_ops;
  binder->n_ops += count;
  if (binder->n_ops > FK_MAX_OPS) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the chain and its taps are past the limit of %d ops; split them over several elements",
        FK_MAX_OPS);
  }

  FkBranch *branch = g_new (FkBranch, 1);
  *branch =
      (FkBranch){ tap, g_ptr_array_new_with_free_func ((GDestroyNotify) fk_call_free), traits };
  g_ptr_array_add (binder->branches, branch);

  if (!tap && (count == 0 || !g_str_equal (syntax->ops[0].name, "read")) &&
      !imply (binder, branch, "read", error))
    return FALSE;
  for (guint i = 0; i < count; i++) {
    const FkOp *op = find_op (&syntax->ops[i], error);
    if (!op || !append_call (binder, branch, op, &syntax->ops[i], i + 1, i + 1 == count, error))
      return FALSE;
  }
  return (count > 0 && g_str_equal (syntax->ops[count - 1].name, "write")) ||
      imply (binder, branch, "write", error);
}

/* Returns: the tap's chain without its brackets, moved to where it stands in the whole text */
static char *get_tap_text (const FkArg *arg)
{
  GString *text = g_string_new (NULL);

  if (arg->is_given) {
    gsize length = strlen (arg->text);
    gsize margin =
        length >= 2 && strchr ("([", arg->text[0]) && strchr (")]", arg->text[length - 1]);
    for (guint line = 1; line < arg->position.line; line++)
      g_string_append_c (text, '\n');
    g_string_append_printf (text, "%*s%.*s", (int) (arg->position.column - 1 + margin), "",
        (int) (length - 2 * margin), arg->text + margin);
  }
  return g_string_free (text, FALSE);
}

static gboolean bind_tap (Binder *binder, const FkBranch *trunk, const FkCall *tap, GError **error)
{
  const char *name = fk_call_get (tap, "name")->text;

  for (guint i = 1; i < binder->branches->len; i++) {
    const FkBranch *other = binder->branches->pdata[i];
    if (g_str_equal (fk_call_get (other->tap, "name")->text, name)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "an earlier tap is also named \"%s\"; give each a name of its own", name);
    }
  }
  if (binder->branches->len == FK_MAX_OUTPUTS) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the chain is past the limit of %d taps; use a second element", FK_MAX_OUTPUTS - 1);
  }

  /* A free size before the tap is the main output's to choose. */
  FkTraits traits = trunk->traits;
  traits.sizing = MIN (traits.sizing, FK_SIZING_DERIVED);
  traits.is_identity = FALSE;
  traits.is_attached = fk_call_is (tap, "attach");
  g_autofree char *text = get_tap_text (fk_call_get (tap, "chain"));
  if (!bind_branch (binder, tap, traits, text, -1, error))
    return FALSE;
  const FkBranch *branch = binder->branches->pdata[binder->branches->len - 1];
  if (traits.is_attached && branch->traits.layout == FK_LAYOUT_VIDEO) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "only a tensor can be attached; end its chain with write:chw or write:hwc");
  }
  if (traits.is_attached && branch->traits.sizing == FK_SIZING_FREE) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "no pad asks an attached tensor for a size; give one, as in letterbox:640x640");
  }
  return TRUE;
}

static void free_branch (gpointer data)
{
  FkBranch *branch = data;
  g_ptr_array_unref (branch->calls);
  g_free (branch);
}

GPtrArray *fk_bind (const char *text, gssize length, const char *folder,
    const FkChain *const *lenders, GError **error)
{
  const FkTraits traits = { .is_identity = TRUE, .frames_per_result = 1 };
  g_autoptr (GPtrArray) branches = g_ptr_array_new_with_free_func (free_branch);
  Binder binder = { branches, folder, lenders };

  return bind_branch (&binder, NULL, traits, text ? text : "", length, error)
      ? g_steal_pointer (&branches)
      : NULL;
}
