/* Reads samples on standard input, and prints the status and the forecast after each. */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

int main(int argc, char **argv)
{
    uint16_t horizon = (uint16_t)atoi(argv[argc - 1]);
    int32_t sample[MODEL_CHANNELS], *forecast = malloc(sizeof sample * horizon);
    model_state state;

    model_init(&state);
    while (fread(sample, sizeof sample, 1, stdin)) {
        printf("%d", model_push(&state, sample));
        model_forecast(&state, horizon, forecast);
        for (int i = 0; i < horizon * MODEL_CHANNELS; i++)
            printf(" %ld", (long)forecast[i]);
        printf("\n");
    }
    free(forecast);
    return 0;
}
