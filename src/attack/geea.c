#include "attack/geea.h"
#include "kernels/rival.h"

#include <math.h>

void rk_geea_add(rk_geea_sums *sums, const rk_rivals *rivals, size_t trace, const float *scores,
                 float *by_offset) {
    rk_rivals_gather(rivals, trace, scores, by_offset);
    rk_rival_kernels_get()->add_moments(by_offset, sums->sums, sums->squares);
    for (size_t c = 0; rivals->frequencies && c < rivals->model->n_classes; c++)
        sums->class_sums[c] += scores[c];
    sums->n_traces++;
}

void rk_geea_merge(rk_geea_sums *sums, const rk_geea_sums *more) {
    sums->n_traces += more->n_traces;
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        sums->sums[e] += more->sums[e];
        sums->squares[e] += more->squares[e];
        sums->class_sums[e] += more->class_sums[e];
    }
}

void rk_geea_finish(const rk_geea_sums *sums, const rk_rivals *rivals, rk_geea *geea) {
    size_t n_classes = rivals->model->n_classes;
    double share = 1 / (double)sums->n_traces;
    const float *f = rivals->frequencies;
    geea->n_traces = sums->n_traces;
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        double mean = sums->sums[e] * share, variance = sums->squares[e] * share - mean * mean, vote = 0;
        for (size_t c = 0; f && c < n_classes; c++)
            vote += ((double)f[e * n_classes + c] - f[c]) * sums->class_sums[c];
        geea->mean[e] = mean;
        geea->deviation[e] = variance < 0 ? 0 : sqrt(variance);
        geea->lead[e] = mean - vote * share;
    }
}

void rk_geea_fit(const float *scores, const rk_rivals *rivals, rk_geea *geea) {
    rk_geea_sums sums = {0};
    float by_offset[RK_N_VALUES];
    for (size_t i = 0; i < rivals->n_traces; i++)
        rk_geea_add(&sums, rivals, i, scores + i * rivals->model->n_classes, by_offset);
    rk_geea_finish(&sums, rivals, geea);
}

double rk_geea_at(const rk_geea *geea, double q) {
    double entropy = 1, root = sqrt(q / 2);
    for (size_t e = 1; e < RK_N_VALUES; e++) {
        double lead = geea->lead[e], deviation = geea->deviation[e];
        entropy += deviation == 0 ? (lead > 0) + 0.5 * (lead == 0) : 0.5 * erfc(-root * lead / deviation);
    }
    return entropy;
}

double rk_geea_traces_to(const rk_geea *geea, double level) {
    double low = 1e-3, high = 1e12;
    if (!(rk_geea_at(geea, high) < level))
        return INFINITY;
    while (high > low * (1 + 1e-6)) {
        double middle = sqrt(low * high);
        *(rk_geea_at(geea, middle) < level ? &high : &low) = middle;
    }
    return high;
}
