/* Drives one channel's detector and intervals. Reads int32 words: whether there is a calibration, the
 * calibration, the context, and then commands of three words. Writes two words for each. */
#include <stdio.h>

#include "ftk_detector.h"
#include "ftk_intervals.h"

enum { PUSH, NOTE, ACCEPT, CORRUPT };

static unsigned tried[FTK_OCTAVES] = {2, 4, 8, 16, 32, 64, 128, 256}; /* the step that each octave last kept */

/* These two do for one channel what a forecaster does for all. */
static void note(ftk_intervals *intervals, unsigned step, int32_t forecast)
{
#if FTK_COMPACT
    (void)intervals, (void)step, (void)forecast, (void)tried;
#else
    for (int k = 0; k < FTK_OCTAVES; k++)
        if (step > 1u << k && step <= 2u << k && !intervals->octaves[k].wait)
            ftk_intervals_keep(intervals, k, tried[k] = step, forecast);
#endif
}

static void score_later_steps(ftk_intervals *intervals, int32_t sample)
{
#if FTK_COMPACT
    (void)intervals, (void)sample;
#else
    for (int k = 0; k < FTK_OCTAVES; k++)
        if (ftk_intervals_due(intervals, k))
            ftk_intervals_score(intervals, k, tried[k], sample);
#endif
}

int main(void)
{
    int32_t header[FTK_CALIBRATION_WORDS + 2], command[3];
    ftk_detector detector;
    ftk_intervals intervals;
    if (fread(header, sizeof header, 1, stdin) != 1)
        return 1;
    uint16_t context = (uint16_t)header[FTK_CALIBRATION_WORDS + 1], step = 1;
    static const int32_t widths[] = {107800, 138000, 154000, 163000, 160000, 173000}; /* the test's WIDTHS */
    const ftk_model trained = {.interval = widths, .horizon = 6, .channels = 1};
    const ftk_model *model = header[0] ? &trained : NULL;
    ftk_detector_reset(&detector, header[0] ? header + 1 : NULL);
    ftk_intervals_reset(&intervals, model, 0);
    while (fread(command, sizeof command, 1, stdin) == 1) {
        int32_t reply[2] = {0, 0};
        if (command[0] == PUSH) {
            reply[0] = ftk_detector_push(&detector, command[1], command[2], context);
            score_later_steps(&intervals, command[1]);
            ftk_intervals_push(&intervals, command[1], command[2], context);
        } else if (command[0] == NOTE) {
            step = (uint16_t)command[1];
            note(&intervals, step, command[2]);
        } else if (command[0] == ACCEPT) {
            ftk_detector_accept(&detector);
        } else if (command[0] == CORRUPT) {
            ((int32_t *)&detector)[command[1] % FTK_DETECTOR_WORDS] = command[2];
            ((int32_t *)&intervals)[command[1] % FTK_INTERVALS_WORDS] = command[2];
            ftk_detector_confine(&detector);
            ftk_intervals_confine(&intervals);
        }
        reply[1] = ftk_intervals_width(&intervals, model, 0, step);
        fwrite(reply, sizeof reply, 1, stdout);
    }
    fwrite(&detector, sizeof detector, 1, stdout);
    fwrite(&intervals, sizeof intervals, 1, stdout);
    return 0;
}
