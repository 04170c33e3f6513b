#include "net/engine.h"

void rk_engine_free(rk_engine *engine) {
    if (engine)
        engine->free(engine);
}

rk_status rk_engine_train(rk_engine *engine, const rk_steps *steps, double *loss) {
    return engine->train(engine, steps, loss);
}

rk_status rk_engine_predict(rk_engine *engine, const rk_feed *feed, float *outputs) {
    return engine->predict(engine, feed, outputs);
}
