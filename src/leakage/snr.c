#include "leakage/snr.h"

#include <math.h>

/* With fewer traces to spare, whole-numbered samples agree within every class by chance. */
enum { LEAST_FREEDOM = 20 };

static void add_class(const rk_tile_sums *tile, const double *restrict sums, size_t count,
                      double *restrict signal) {
    double n = (double)count, share = 1 / n;
    for (size_t s = 0; count && s < RK_TILE; s++) {
        double excess = sums[s] - n * tile->mean[s];
        signal[s] += excess * excess * share;
    }
}

void rk_snr_of_tile(const rk_tile_sums *tile, size_t variable, const uint8_t *merged, float *snr) {
    rk_class_sums classes = rk_tile_variable(tile, variable);
    double signal[RK_TILE] = {0};
    bool done[RK_MAX_CLASSES] = {0};
    for (size_t c = 0; c < classes.n_classes; c++) {
        if (!merged) {
            add_class(tile, classes.sums[c], classes.counts[c], signal);
        } else if (!done[merged[c]]) {
            double sums[RK_TILE] = {0};
            size_t count = 0;
            for (size_t other = c; other < classes.n_classes; other++) {
                if (merged[other] != merged[c])
                    continue;
                count += classes.counts[other];
                for (size_t s = 0; s < RK_TILE; s++)
                    sums[s] += classes.sums[other][s];
            }
            add_class(tile, sums, count, signal);
            done[merged[c]] = true;
        }
    }
    for (size_t s = 0; s < tile->width; s++) {
        double noise = fmax(tile->spread[s] - signal[s], signal[s] / RK_LARGEST_SNR);
        snr[s] = tile->spread[s] > 0 ? (float)(signal[s] / noise) : 0;
    }
}

typedef struct {
    size_t n_variables, n_samples;
    float *snr;
} curves;

static void write_curves(void *context, const rk_tile_sums *tile, size_t worker) {
    (void)worker;
    const curves *out = context;
    for (size_t v = 0; v < out->n_variables; v++)
        rk_snr_of_tile(tile, v, NULL, out->snr + v * out->n_samples + tile->start);
}

rk_status rk_snr_of_variables(const rk_traces *traces, const rk_variable *variables, size_t n_variables,
                              const rk_options *options, rk_pool *pool, float *snr) {
    curves out = {n_variables, traces->n_samples, snr};
    rk_sum_job job = {"measuring the SNR", n_variables, variables, write_curves, &out};
    return rk_sum_classes(traces, &job, options, pool, NULL);
}

rk_variable rk_variable_of_values(rk_arena *arena, const rk_rivals *rivals, const rk_leakage_model *model,
                                  const uint8_t *masks, size_t mask_step) {
    uint16_t *labels = RK_NEW(arena, uint16_t, rivals->n_traces);
    for (size_t i = 0; labels && i < rivals->n_traces; i++) {
        uint8_t value = rk_rival_value(rivals, i, 0) ^ (masks ? masks[i * mask_step] : 0);
        labels[i] = model ? model->class_of[value] : value;
    }
    return (rk_variable){model ? model->n_classes : RK_N_VALUES, labels};
}

rk_freedom rk_variable_freedom(const rk_variable *variable, size_t n_traces) {
    bool seen[RK_MAX_CLASSES + 1] = {0};
    rk_freedom freedom = {n_traces};
    for (size_t i = 0; i < n_traces; i++)
        seen[variable->labels[i]] = true;
    for (size_t c = 0; c < variable->n_classes; c++)
        freedom.n_classes += seen[c];
    return freedom;
}

/* Under noise, SNR (n - k) / (k - 1) follows an F distribution, whose cube root is close to normal (Paulson,
 * 1942). */
double rk_snr_deviations(double snr, rk_freedom freedom) {
    if (freedom.n_classes < 2 || freedom.n_traces < freedom.n_classes + LEAST_FREEDOM)
        return 0;
    double between = (double)freedom.n_classes - 1, within = (double)(freedom.n_traces - freedom.n_classes);
    double a = 2 / (9 * between), b = 2 / (9 * within), root = cbrt(snr * within / between);
    return ((1 - b) * root - (1 - a)) / sqrt(b * root * root + a);
}

double rk_snr_at_deviations(double deviations, rk_freedom freedom) {
    double low = 1e-12, high = RK_LARGEST_SNR;
    if (!(rk_snr_deviations(high, freedom) > deviations))
        return INFINITY;
    for (int step = 0; step < 40; step++) {
        double middle = sqrt(low * high);
        *(rk_snr_deviations(middle, freedom) > deviations ? &high : &low) = middle;
    }
    return high;
}

double rk_noise_ceiling(double n_tests) {
    double low = 0, high = 16;
    for (int step = 0; step < 30; step++) {
        double middle = (low + high) / 2;
        *(n_tests * erfc(middle * M_SQRT1_2) / 2 < 1e-3 ? &high : &low) = middle;
    }
    return high;
}

size_t rk_peak(const float *values, size_t count) {
    size_t peak = 0;
    for (size_t i = 1; i < count; i++)
        if (fabsf(values[i]) > fabsf(values[peak]))
            peak = i;
    return peak;
}
