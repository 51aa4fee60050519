/* Live values: the numbers that a chain's @names stand for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>

G_BEGIN_DECLS

/**
 * FkParams:
 *
 * Names, each with one number or one for each channel. Several threads may read one at a time; one
 * that changes it must be alone.
 */
typedef struct FkParams FkParams;

/* Both return: (transfer full): a set that the caller frees */
FK_API FkParams *fk_params_new (void);
FK_API FkParams *fk_params_copy (const FkParams *params);
FK_API void fk_params_free (FkParams *params);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkParams, fk_params_free)

/**
 * fk_params_parse:
 * @text: such as "gain=1.5,mean=(0.4,0.5,0.6)"
 * @error: %FK_ERROR_SYNTAX, %FK_ERROR_ARGUMENT or %FK_ERROR_LIMIT
 *
 * Sets the names that @text lists and leaves the others.
 *
 * Returns: %FALSE, with @error set and nothing changed, if any part of @text is wrong
 */
FK_API gboolean fk_params_parse (FkParams *params, const char *text, GError **error);

/* @name comes without its "@". @count is 1 to 4. */
FK_API void fk_params_set (FkParams *params, const char *name, const double *values, guint count);

/* Sets the names that @changes has, and leaves the others. */
FK_API void fk_params_update (FkParams *params, const FkParams *changes);

/* Returns: how many numbers @name has, which are then in @values; zero if it is not set */
FK_API guint fk_params_get (const FkParams *params, const char *name, double values[4]);

/* Returns: (transfer full): text that fk_params_parse() reads back, if the numbers are finite */
FK_API char *fk_params_print (const FkParams *params);

/* Returns: (transfer none): the chain's live names, without their @ and ended by %NULL */
FK_API const char *const *fk_chain_get_live_names (const FkChain *chain);

/**
 * fk_chain_check_params:
 * @error: %FK_ERROR_ARGUMENT, with the name that has no value
 *
 * Whether a list's length fits depends on the input, so it takes fk_chain_fit_params() to tell.
 *
 * Returns: whether @params has a value for each live name of @chain
 */
FK_API gboolean fk_chain_check_params (
    const FkChain *chain, const FkParams *params, GError **error);

/**
 * fk_chain_fit_params:
 * @error: those of fk_chain_query() and of fk_kernel_set_params()
 *
 * Compiles nothing, and is safe from any thread.
 *
 * Returns: whether a kernel of @chain for these inputs would take @params
 */
FK_API gboolean fk_chain_fit_params (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkParams *params, GError **error);

G_END_DECLS
