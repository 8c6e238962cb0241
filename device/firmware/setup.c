#include "setup.h"

#include "config.h"

#if CONFIG_MODEL
#include "model.h"
#endif

static ftk_predictor *setup_predictor(void)
{
#if CONFIG_MODEL
    static ftk_predictor predictor;
    static int32_t memory[MODEL_MEMORY];

    ftk_predictor_init(&predictor, &model_model, memory);
    return &predictor;
#else
    return NULL;
#endif
}

ftk_forecaster *setup_forecaster(void)
{
    static ftk_forecaster forecaster;
    static int32_t memory[CONFIG_MEMORY];
#ifdef CONFIG_LEARNER
    static const ftk_learner learner = CONFIG_LEARNER;

    ftk_forecaster_init(&forecaster, setup_predictor(), &learner, memory);
#else
    ftk_forecaster_init(&forecaster, setup_predictor(), NULL, memory);
#endif
    return &forecaster;
}
