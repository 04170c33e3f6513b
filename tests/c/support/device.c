#include "support/device.h"
#include "base/random.h"
#include "support/check.h"

#include <math.h>
#include <string.h>

rk_evidence device_measure(rk_arena *arena, test_device device) {
    const rk_leakage_model *model = rk_leakage_model_find(device.leakage);
    size_t n_traces = device.n_traces, n_classes = model->n_classes;
    uint8_t *texts = RK_NEW(arena, uint8_t, 16 * n_traces), *keys = RK_NEW(arena, uint8_t, n_traces);
    float *scores = rk_arena_take(arena, n_traces * n_classes, sizeof *scores);
    assert_ok(rk_arena_check(arena));
    rk_random random = rk_random_stream(device.seed, "test device", device.byte);
    for (size_t i = 0; i < 16 * n_traces; i++)
        texts[i] = (uint8_t)rk_random_bits(&random);
    memset(keys, device.key, n_traces);
    rk_evidence evidence = {scores, {0},  rk_target_find(device.target), device.byte,
                            texts,  keys, RK_CONTROL_NOT_NEEDED};
    assert_ok(
        rk_rivals_make(arena, evidence.target, device.byte, model, texts, keys, n_traces, &evidence.rivals));
    for (size_t i = 0; i < n_traces; i++) {
        double sample = device.signal * rk_rival_class(&evidence.rivals, i, 0) + rk_random_normal(&random);
        for (size_t c = 0; c < n_classes; c++)
            scores[i * n_classes + c] = (float)(-0.5 * pow(sample - fmax(device.signal, 0.3) * (double)c, 2));
    }
    return evidence;
}
