/* An op as the table describes it, and one use of it in a chain.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "chain/node.h"
#include "ops/context.h"

typedef enum {
  FK_PARAM_NUMBER,      /* May be live. */
  FK_PARAM_NUMBERS,     /* One or a list, which may hold lists; they may be live. */
  FK_PARAM_EXPRESSIONS, /* One or a list, which the op checks itself. */
  FK_PARAM_CONSTANT,    /* A number that may not be live. */
  FK_PARAM_INTEGER,     /* A whole number that may not be live. */
  FK_PARAM_SIZE,
  FK_PARAM_BOOLEAN,
  FK_PARAM_CHOICE,
  FK_PARAM_TYPE,
  FK_PARAM_WORD,
  FK_PARAM_FILE,
} FkParamKind;

typedef enum {
  FK_PARAM_REQUIRED = 1 << 0,
  FK_PARAM_NAMED = 1 << 1,       /* Only as name=value. */
  FK_PARAM_REST = 1 << 2,        /* Takes all the positional numbers that follow, as one list. */
  FK_PARAM_OR_FILE = 1 << 3,     /* Numbers: or the quoted name of a file. */
  FK_PARAM_ODD = 1 << 4,         /* A size: of a neighbourhood, where N stands for NxN. */
  FK_PARAM_COLOURS = 1 << 5,     /* Numbers: where some rows have an alpha, the others get 255. */
  FK_PARAM_OPTIONAL = 1 << 6,    /* A choice: that counts only where it is given. */
  FK_PARAM_LITERAL = 1 << 7,     /* A word: whose letter case counts. */
  FK_PARAM_LABELS = 1 << 8,      /* A word: or a list of them. */
  FK_PARAM_FIXED = 1 << 9,       /* Numbers: that may not be live. */
  FK_PARAM_CALIBRATED = 1 << 10, /* A number: that users have in a camera's calibration file. */
  FK_PARAM_OR_LIST = 1 << 14,    /* A choice: or a list of numbers in brackets. */
  FK_PARAM_OR_AUTO = 1 << 15,    /* A number: or the word auto, which sets `is_auto`. */
} FkParamFlags;

/* A positional argument goes to the first free parameter of a kind that it can be. */
typedef struct {
  const char *name;
  FkParamKind kind;
  FkParamFlags flags;
  const char *fallback;       /* The default, as a user would write it. A choice's is its first. */
  const char *const *choices; /* Ended by NULL. */
  double least, most;         /* A constant must lie in this range, unless both are zero. */
  const char *form;           /* Help texts show this where the kind would mislead. */
} FkParam;

typedef struct {
  const FkParam *param;
  gboolean is_given, is_positional;
  char *text;    /* The text has no quotes around it. */
  char **labels; /* With FK_PARAM_LABELS, these are the one or several that are given. */
  char *path;    /* A file has this path from the working directory. */
  gboolean is_live, is_auto;
  FkPosition position;
  GPtrArray *nodes; /* The trees of the value. */

  double number;
  gint32 integer; /* This also holds a boolean, or the index of a choice. */
  gint32 size[2];
  FkType type;
  guint channels; /* A type may name so many channels. Otherwise this is zero. */

  GPtrArray *leaves; /* The numbers of a list, row after row, as nodes. */
  guint rows;        /* Zero unless it is a list of lists. */
} FkArg;

/* What an op does to its source, as far as other ops need to know. One without any of these makes
 * new numbers of each pixel's own, and may amplify their errors. */
typedef enum {
  /* An op has at most one of these four. */
  FK_EFFECT_KEEPS =
      1 << 0, /* It moves, picks or covers pixels, whose numbers keep their meaning. */
  FK_EFFECT_BLENDS = 1 << 1,    /* It takes means, so a flat picture stays as it is. */
  FK_EFFECT_RESAMPLES = 1 << 2, /* It keeps or blends, as its `filter` says. */
  FK_EFFECT_WEIGHS = 1 << 3,    /* It takes sums whose weights may add up to anything. */

  FK_EFFECT_RESIZES = 1 << 4,    /* It resamples the picture, or rectangles of it, to a size. */
  FK_EFFECT_PATCHES = 1 << 5,    /* It leaves the pixels alone that it does not cover. */
  FK_EFFECT_PER_SAMPLE = 1 << 6, /* Each sample of its result follows from one of its source. */
  FK_EFFECT_SMOOTH = 1 << 7,     /* Its curve has no corner, which a table would round off. */
  FK_EFFECT_SCALES = 1 << 8,     /* It changes the unit of numbers, and of their errors. */
  FK_EFFECT_STABLE = 1 << 9,     /* It amplifies no error in its source. */
  FK_EFFECT_MILD = 1 << 10,      /* It amplifies errors a few times, as it does the contrast. */
  FK_EFFECT_ADAPTS = 1 << 11,    /* It fits the picture's own levels to the range that they have. */

  FK_EFFECTS_OF_MOVE = FK_EFFECT_KEEPS | FK_EFFECT_PER_SAMPLE | FK_EFFECT_STABLE,
  FK_EFFECTS_OF_RESIZE = FK_EFFECT_RESAMPLES | FK_EFFECT_RESIZES | FK_EFFECT_STABLE,
  FK_EFFECTS_OF_SCALING = FK_EFFECT_PER_SAMPLE | FK_EFFECT_SMOOTH | FK_EFFECT_SCALES,
  FK_EFFECTS_OF_CURVE = FK_EFFECT_PER_SAMPLE | FK_EFFECT_SMOOTH,
} FkEffects;

typedef struct FkOp FkOp;
typedef struct FkCall FkCall;

struct FkCall {
  const FkOp *op;
  guint number; /* Ops count from 1. An implied `read` or `write` has zero. */
  FkPosition position;
  const FkCall *previous;
  const FkCall *earlier; /* The one before it in the text, on whichever branch. */
  const FkCall *later;   /* The one after it in the text. */
  /* This is the last call that may amplify errors, of this one and its previous ones. */
  const FkCall *last_amplifier;
  FkArg *args; /* One for each parameter. */
  guint n_args;
  gpointer data; /* What the op has loaded. */
};

typedef FkValue FkChannelFunc (FkBuilder *b, FkValue v, FkValue operand);

struct FkOp {
  FkOpDescription description;
  const FkParam *params; /* Ended by one without a name. */

  /* Optional. Checks what holds for any input, and notes the op's part in the chain's traits. */
  gboolean (*check) (const FkCall *call, FkTraits *traits, GError **error);
  /* Returns: the op's result; or NULL with @error set, to which the caller adds the op's place */
  FkStage *(*apply) (FkContext *context, const FkCall *call, FkStage *source, GError **error);

  /* Ops that share an `apply` differ in these. */
  FkChannelFunc *lower;
  guint cost;

  /* Optional. Reads the op's files, once, after `check`. Returns: the call's data, which may
   * be NULL; @error is set on failure */
  gpointer (*load) (const FkCall *call, GError **error);
  GDestroyNotify unload;

  FkEffects effects;
  gboolean takes_layers; /* The op can work on a tensor of more than four channels. */
};

#define FK_MAX_NEIGHBOURHOOD 255

#define FK_PARAMS(...) ((const FkParam[]){ __VA_ARGS__, { 0 } })
#define FK_CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Matches the arguments of @syntax, which may be NULL, with the parameters of @op. Relative paths
 * start at @folder, or if that is NULL at the working directory. */
FkCall *fk_call_new (const FkOp *op, const FkSyntaxOp *syntax, const char *folder, GError **error);
void fk_call_free (FkCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkCall, fk_call_free)

static inline gboolean fk_call_is (const FkCall *call, const char *name)
{
  return *call->op->description.name == *name && g_str_equal (call->op->description.name, name);
}

static inline gboolean fk_call_has_any (const FkCall *call, FkEffects effects)
{
  return (call->op->effects & effects) != 0;
}

gboolean fk_call_has_arguments (const FkCall *call);

/* Returns: whether the result of @call goes to an op of this @name, on any branch */
gboolean fk_call_leads_to (const FkCall *call, const char *name);

/* @name is one of the op's parameters. */
const FkArg *fk_call_get (const FkCall *call, const char *name);

/* Returns: `op 2 "mul" at column 13` */
char *fk_call_describe (const FkCall *call);

/* Sets @error to FK_ERROR_ARGUMENT. Returns: NULL */
#define fk_refuse(error, ...) fk_fail_null (error, FK_ERROR_ARGUMENT, __VA_ARGS__)
