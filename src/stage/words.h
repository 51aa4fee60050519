/* The first words of a launch's values, which tell of the run. Live values follow them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

enum {
  FK_WORD_FRAME_NUMBER, /* This is a float. */
  FK_WORD_TIME,         /* This is a float too. */
  FK_WORD_VALID_ITEMS,  /* A batch of regions has this many valid items. */
  FK_WORD_NEWEST,       /* The newest frame has this place in a history's ring. */
  FK_WORD_OLDEST_AGE,   /* The oldest frame lies so many places before it. */
  FK_FIRST_LIVE_WORD,
};

/* The ring's place has the lower bits of FK_WORD_NEWEST, and these follow it. */
enum {
  FK_BIT_STATE_HALF = 16, /* The frame writes this half of each state. */
  FK_BIT_HAS_STATE,       /* The other half holds the frame before. */
};
