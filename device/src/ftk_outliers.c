#include "ftk_outliers.h"

enum { INSIDE_RANGE = 1, OUTSIDE_RANGE = 2 }; /* the flags of `pending_outlier` */

FTK_SHARED void ftk_outlier_mark(const ftk_learner_state *state, int c)
{
    const ftk_range *range = &state->channels[c].whole;
    int32_t *glitch_view = (state->progress->expects_glitch ? state->ahead : state->other_view) + c;
    int inside = range->low <= *glitch_view && *glitch_view <= range->high;
    state->progress->pending_outlier |= inside ? INSIDE_RANGE : OUTSIDE_RANGE;
    *glitch_view = state->forecast[c];
}

static uint32_t total_error(const ftk_learner_state *state, const int32_t *sample)
{
    uint32_t sum = 0;
    for (int c = 0; c < FTK_COUNT(state); c++)
        sum += (uint32_t)ftk_magnitude(ftk_learner_error(state, c, sample[c]));
    return sum;
}

static void change_view(ftk_learner_state *state)
{
    for (int c = 0; c < FTK_COUNT(state); c++) {
        int32_t newest = state->window[c];
        state->window[c] = state->other_view[c];
        state->other_view[c] = newest;
    }
    state->progress->expects_glitch ^= 1;
    ftk_learner_forecast(state, state->window, state->base, state->forecast);
}

/* Inside the range, the glitch must win by 16 times, since a chaotic signal's real surprises often come
 * close. Outside it, the glitch wins unless it is twice as bad. */
FTK_SHARED void ftk_outlier_settle(ftk_learner_state *state, const int32_t *sample)
{
    const ftk_progress *progress = state->progress;
    uint32_t before = total_error(state, sample);
    change_view(state);
    uint32_t after = total_error(state, sample);
    int shows_glitch = (int)progress->expects_glitch;
    uint32_t if_glitch = shows_glitch ? after : before, if_real = shows_glitch ? before : after;
    int outside = progress->pending_outlier & OUTSIDE_RANGE;
    int glitch = outside ? if_glitch >> 1 < if_real : if_glitch < if_real >> 4;
    if (glitch != shows_glitch)
        change_view(state);
}
