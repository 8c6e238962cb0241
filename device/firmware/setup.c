#include "setup.h"

#include "board.h"
#include "config.h"

#if FTK_WITH_MODEL
#include "model.h"
#endif

static ftk_predictor *setup_predictor(void)
{
#if FTK_WITH_MODEL
    static ftk_predictor predictor;
    static int32_t memory[MODEL_MEMORY];

    ftk_predictor_init(&predictor, &model_model, memory);
    return &predictor;
#else
    return NULL;
#endif
}

static ftk_forecaster *setup_forecaster(void)
{
    static ftk_forecaster forecaster;
    static int32_t memory[CONFIG_MEMORY];
#if FTK_WITH_LEARNER
    static const ftk_learner learner = CONFIG_LEARNER;

    ftk_forecaster_init(&forecaster, setup_predictor(), &learner, memory);
#else
    ftk_forecaster_init(&forecaster, setup_predictor(), NULL, memory);
#endif
    return &forecaster;
}

ftk_server *setup_server(void)
{
    static const ftk_port port = {board_read, board_write, board_micros};
    static int32_t memory[FTK_SERVER_MEMORY(CONFIG_CHANNELS, CONFIG_WINDOW)];
    static ftk_server server;

    ftk_server_init(&server, setup_forecaster(), &port, memory, CONFIG_CHANNELS, CONFIG_INPUTS, CONFIG_WINDOW);
    server.board = CONFIG_BOARD;
    return &server;
}
