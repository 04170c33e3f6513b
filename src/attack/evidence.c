#include "attack/evidence.h"
#include "traces/labels.h"

rk_status rk_scores_narrow(rk_arena *arena, const float *by_value, size_t n_traces,
                           const rk_leakage_model *model, const float **by_class) {
    size_t n_classes = model->n_classes, example[RK_N_VALUES] = {0};
    *by_class = by_value;
    if (n_classes == RK_N_VALUES)
        return RK_OK;
    float *narrowed = RK_NEW(arena, float, n_traces *n_classes);
    RK_TRY(rk_arena_check(arena));
    for (size_t value = 0; value < RK_N_VALUES; value++)
        example[model->class_of[value]] = value;
    for (size_t i = 0; i < n_traces; i++)
        for (size_t c = 0; c < n_classes; c++)
            narrowed[i * n_classes + c] = by_value[i * RK_N_VALUES + example[c]];
    *by_class = narrowed;
    return RK_OK;
}

rk_status rk_evidence_gather(rk_arena *arena, const rk_traces *traces, const rk_target *target, size_t byte,
                             const rk_leakage_model *model, const float *scores, size_t n_columns,
                             rk_evidence *evidence) {
    rk_labelling labelling;
    RK_TRY(rk_traces_label(traces, arena, target, byte, model, false, &labelling));
    if (n_columns != model->n_classes)
        RK_TRY(rk_scores_narrow(arena, scores, traces->n_traces, model, &scores));
    *evidence = (rk_evidence){scores, labelling.rivals, target, byte};
    if (!labelling.simulated) {
        evidence->texts = labelling.texts;
        evidence->key_bytes = labelling.key_bytes;
    }
    return RK_OK;
}

bool rk_keys_are_few(const bool key_seen[RK_N_VALUES]) {
    size_t n_seen = 0;
    for (size_t key = 0; key < RK_N_VALUES; key++)
        n_seen += key_seen[key];
    return n_seen <= RK_N_VALUES / 4;
}

bool rk_evidence_needs_control(const rk_evidence *evidence, const bool key_seen[RK_N_VALUES]) {
    size_t n_familiar = 0;
    for (size_t i = 0; evidence->key_bytes && i < evidence->rivals.n_traces; i++)
        n_familiar += key_seen[evidence->key_bytes[i]];
    return rk_keys_are_few(key_seen) && 2 * n_familiar >= evidence->rivals.n_traces;
}
