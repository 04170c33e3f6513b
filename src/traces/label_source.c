#include "traces/labels.h"

#include <string.h>

enum { FEWEST_TRACES = 20 }; /* so many weights fit a wrong source under once in 10^9 */

static bool explains(const rk_traces *traces, const uint8_t *texts, const rk_label_source *source) {
    uint8_t key[16];
    memset(key, source->key, sizeof key);
    size_t n_checked = 0;
    for (size_t i = 0; i < traces->n_traces; i++) {
        if (traces->flaws && traces->flaws[i])
            continue;
        int value = rk_target_value(source->target, texts + 16 * i, key, source->byte);
        if ((source->weights ? __builtin_popcount(value) : value) != traces->fields[RK_FIELD_LABELS][i])
            return false;
        n_checked++;
    }
    return n_checked >= FEWEST_TRACES;
}

rk_label_source rk_traces_label_source(const rk_traces *traces) {
    const uint8_t *labels = traces->fields[RK_FIELD_LABELS];
    /* Under a fixed text, one label fits every target. */
    if (!labels || memcmp(labels, labels + 1, traces->n_traces - 1) == 0)
        return (rk_label_source){0};
    for (const rk_target *target = rk_targets; target < rk_targets + RK_N_TARGETS; target++) {
        const uint8_t *texts = traces->fields[target->last_round ? RK_FIELD_CIPHERTEXT : RK_FIELD_PLAINTEXT];
        for (size_t choice = 0; texts && choice < 2 * 16 * RK_N_VALUES; choice++) {
            rk_label_source source = {target, choice / RK_N_VALUES % 16, (uint8_t)choice,
                                      choice >= 16 * RK_N_VALUES};
            if (explains(traces, texts, &source))
                return source;
        }
    }
    return (rk_label_source){0};
}
