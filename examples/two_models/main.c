/* Each line of input holds Lorenz's three channels and then Mackey-Glass's one. Each line of output holds
 * their forecasts for five samples later. A learner corrects the second model as it goes. */
#include <stdio.h>

#include "lorenz.h"
#include "lorenz_real.h"
#include "mackey_glass_learner.h"
#include "mackey_glass_real.h"

enum { STEPS = 5 };

static lorenz_state lorenz;
static mackey_glass_learner_state glass;

int main(void)
{
    double x[4];

    lorenz_init(&lorenz);
    mackey_glass_learner_init(&glass);
    while (scanf("%lf %lf %lf %lf", &x[0], &x[1], &x[2], &x[3]) == 4) {
        int32_t sample[LORENZ_CHANNELS], forecast[STEPS * LORENZ_CHANNELS];

        for (uint8_t c = 0; c < LORENZ_CHANNELS; c++)
            sample[c] = lorenz_from_real(c, x[c]);
        lorenz_push(&lorenz, sample);
        lorenz_forecast(&lorenz, STEPS, forecast);
        for (uint8_t c = 0; c < LORENZ_CHANNELS; c++)
            printf("%.17g ", lorenz_to_real(c, forecast[(STEPS - 1) * LORENZ_CHANNELS + c]));

        sample[0] = mackey_glass_from_real(0, x[3]);
        mackey_glass_learner_push(&glass, sample);
        mackey_glass_learner_forecast(&glass, STEPS, forecast);
        printf("%.17g\n", mackey_glass_to_real(0, forecast[STEPS - 1]));
    }
    return 0;
}
