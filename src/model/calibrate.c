#include "model/calibrate.h"
#include "kernels/statistics.h"
#include "model/blend.h"

#include <math.h>
#include <string.h>

enum { ROWS_A_TASK = 256 };

/* Least squares of the output on the class. As with a temperature, the slope stays positive. */
static void fit_gaussian(rk_calibration *calibration, const float *outputs, const rk_rivals *rivals) {
    double n = (double)rivals->n_traces, mean_y = 0, mean_c = 0, yy = 0, yc = 0, cc = 0;
    for (size_t i = 0; i < rivals->n_traces; i++) {
        mean_y += outputs[i] / n;
        mean_c += rk_rival_class(rivals, i, 0) / n;
    }
    for (size_t i = 0; i < rivals->n_traces; i++) {
        double y = outputs[i] - mean_y, c = rk_rival_class(rivals, i, 0) - mean_c;
        yy += y * y / n;
        yc += y * c / n;
        cc += c * c / n;
    }
    bool varies = yy > 1e-14 * mean_y * mean_y && cc > 1e-14;
    double correlation = varies ? fmin(fmax(yc / sqrt(yy * cc), 1e-3), 1 - 1e-6) : 0;
    calibration->slope = varies ? correlation * sqrt(yy / cc) : 0;
    calibration->intercept = mean_y - calibration->slope * mean_c;
    calibration->deviation = varies ? sqrt(yy * (1 - correlation * correlation)) : 1;
}

rk_status rk_calibration_fit(rk_calibration *calibration, const float *outputs, const rk_rivals *rivals,
                             rk_pool *pool) {
    if (calibration->kind == RK_SCORES_GAUSSIAN) {
        fit_gaussian(calibration, outputs, rivals);
        return RK_OK;
    }
    double weight;
    RK_TRY(
        rk_blend_fit(&(rk_blend){1, &outputs, calibration->log_prior, rivals, rivals->model}, pool, &weight));
    calibration->temperature = 1 / weight;
    return RK_OK;
}

static void normalise(float *row, size_t count) {
    const rk_statistics_kernels *kernels = rk_statistics_kernels_get();
    float p[RK_N_VALUES];
    kernels->shift(row, count, -kernels->softmax(row, count, p));
}

typedef struct {
    const rk_calibration *calibration; /* NULL to normalise the scores as they are */
    const rk_leakage_model *leakage;
    const float *outputs;
    size_t n_traces;
    float *scores;
} scoring;

static void score_classes(const scoring *job, size_t trace, float *by_class) {
    const rk_calibration *calibration = job->calibration;
    size_t n_classes = job->leakage->n_classes;
    if (calibration->kind == RK_SCORES_GAUSSIAN) {
        double y = (job->outputs[trace] - calibration->intercept) / calibration->deviation;
        for (size_t c = 0; c < n_classes; c++) {
            double mean = calibration->slope * (double)c / calibration->deviation;
            by_class[c] = (float)(mean * (y - mean / 2));
        }
        return;
    }
    memcpy(by_class, job->outputs + trace * n_classes, n_classes * sizeof *by_class);
    if (calibration->kind == RK_SCORES_SOFTMAX)
        normalise(by_class, n_classes);
    if (calibration->kind == RK_SCORES_TEMPERED) {
        static const float zeros[RK_N_VALUES];
        const rk_statistics_kernels *kernels = rk_statistics_kernels_get();
        kernels->scale_add(-1, calibration->log_prior, by_class, n_classes, by_class);
        kernels->scale_add((float)(1 / calibration->temperature), by_class, zeros, n_classes, by_class);
    }
}

static void score_rows(void *context, size_t task, size_t worker) {
    (void)worker;
    const scoring *job = context;
    for (size_t i = task * ROWS_A_TASK; i < rk_min((task + 1) * ROWS_A_TASK, job->n_traces); i++) {
        float *row = job->scores + i * RK_N_VALUES, by_class[RK_N_VALUES];
        if (job->calibration && job->leakage->n_classes == RK_N_VALUES) {
            score_classes(job, i, row);
        } else if (job->calibration) {
            score_classes(job, i, by_class);
            for (size_t v = 0; v < RK_N_VALUES; v++)
                row[v] = by_class[job->leakage->class_of[v]];
        }
        if (!job->calibration || job->calibration->kind <= RK_SCORES_GAUSSIAN)
            normalise(row, RK_N_VALUES);
    }
}

void rk_calibration_apply(const rk_calibration *calibration, const rk_leakage_model *leakage,
                          const float *outputs, size_t n_traces, rk_pool *pool, float *scores) {
    scoring job = {calibration, leakage, outputs, n_traces, scores};
    rk_pool_run(pool, rk_ceil_div(n_traces, ROWS_A_TASK), score_rows, &job);
}

void rk_scores_normalise(float *scores, size_t n_traces, rk_pool *pool) {
    rk_calibration_apply(NULL, NULL, NULL, n_traces, pool, scores);
}

static rk_blend blend_of_values(const float *const *scores, size_t n_members, const rk_rivals *rivals) {
    return (rk_blend){n_members, scores, NULL, rivals, rk_leakage_model_find("id")};
}

rk_status rk_ensemble_fit(const float *const *scores, size_t n_members, const rk_rivals *rivals,
                          rk_pool *pool, double *weights) {
    rk_blend blend = blend_of_values(scores, n_members, rivals);
    return rk_blend_fit(&blend, pool, weights);
}

rk_status rk_scores_information(const float *scores, const rk_rivals *rivals, rk_pool *pool, double *bits) {
    rk_blend blend = blend_of_values(&scores, 1, rivals);
    RK_TRY(rk_blend_information(&blend, (double[]){1}, pool, bits));
    *bits /= M_LN2;
    return RK_OK;
}
