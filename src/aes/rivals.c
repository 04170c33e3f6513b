#include "aes/rivals.h"
#include "aes/cipher.h"
#include "kernels/rival.h"

#include <math.h>

rk_status rk_rivals_make(rk_arena *arena, const rk_target *target, size_t byte, const rk_leakage_model *model,
                         const uint8_t *texts, const uint8_t *key_bytes, size_t n_traces, rk_rivals *rivals) {
    uint8_t *a = RK_NEW(arena, uint8_t, n_traces), *b = RK_NEW(arena, uint8_t, n_traces);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < n_traces; i++) {
        a[i] = texts[16 * i + byte] ^ (key_bytes ? key_bytes[i] : 0);
        b[i] = target->transition ? texts[16 * i + rk_aes_shift_rows[byte]] : 0;
    }
    *rivals = (rk_rivals){n_traces, a, b, rk_target_table(target), model};
    return rk_rivals_find_skew(arena, rivals);
}

/* Whether byte counts lie over four deviations from uniform, by chi-square with 255 degrees of freedom. */
static bool is_uneven(const size_t counts[RK_N_VALUES], size_t n_traces) {
    double expected = (double)n_traces / RK_N_VALUES, sum = 0;
    for (size_t v = 0; v < RK_N_VALUES; v++)
        sum += ((double)counts[v] - expected) * ((double)counts[v] - expected) / expected;
    return sum > 255 + 4 * sqrt(2 * 255.0);
}

/* The value is uniform under every key if `a` is uniform and `b` is independent of it. The partner of
 * last-round bytes 0, 4, 8 and 12 is the text byte itself, which shows in a ^ b. */
static bool is_skewed(const rk_rivals *rivals) {
    size_t alone[RK_N_VALUES] = {0}, paired[RK_N_VALUES] = {0};
    for (size_t i = 0; i < rivals->n_traces; i++) {
        alone[rivals->a[i]]++;
        paired[rivals->a[i] ^ rivals->b[i]]++;
    }
    return rivals->n_traces && (is_uneven(alone, rivals->n_traces) || is_uneven(paired, rivals->n_traces));
}

rk_status rk_rivals_find_skew(rk_arena *arena, rk_rivals *rivals) {
    rivals->frequencies = NULL;
    if (!is_skewed(rivals))
        return RK_OK;
    size_t n_classes = rivals->model->n_classes;
    float *frequencies = RK_NEW(arena, float, RK_N_VALUES *n_classes);
    RK_TRY(rk_arena_check(arena));
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        size_t counts[RK_N_VALUES] = {0};
        for (size_t i = 0; i < rivals->n_traces; i++)
            counts[rk_rival_class(rivals, i, e)]++;
        for (size_t c = 0; c < n_classes; c++)
            frequencies[e * n_classes + c] = (float)((double)counts[c] / (double)rivals->n_traces);
    }
    rivals->frequencies = frequencies;
    return RK_OK;
}

rk_rivals rk_rivals_slice(const rk_rivals *rivals, size_t first, size_t n_traces) {
    rk_rivals slice = *rivals;
    slice.n_traces = n_traces;
    slice.a += first;
    slice.b += first;
    return slice;
}

void rk_rivals_gather(const rk_rivals *rivals, size_t trace, const float *by_class, float *by_offset) {
    rk_rival_kernels_get()->gather(by_class, rivals->model->n_classes, rivals->model->class_of, rivals->table,
                                   rivals->a[trace], rivals->b[trace], by_offset);
}
