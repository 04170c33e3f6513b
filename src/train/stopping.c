/* The rules are those that Zhang, Ding and Fei compare. */
#include "train/stopping.h"
#include "attack/effort.h"
#include "attack/geea.h"
#include "attack/scores.h"
#include "base/random.h"
#include "base/text.h"
#include "kernels/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { N_PARTS = 8, DELTA_ORDERS = 100 };

/* Above every count of traces that GEEA gives. */
static const double NEVER = 1e12;

typedef struct {
    const float *scores;
    const rk_rivals *rivals;
    rk_geea_sums *parts;
} moments;

static void add_moments(void *context, size_t part, size_t worker) {
    (void)worker;
    const moments *job = context;
    size_t n = job->rivals->n_traces, n_classes = job->rivals->model->n_classes;
    float by_offset[RK_N_VALUES];
    for (size_t i = part * n / N_PARTS; i < (part + 1) * n / N_PARTS; i++)
        rk_geea_add(&job->parts[part], job->rivals, i, job->scores + i * n_classes, by_offset);
}

rk_status rk_stopping_geea(const float *scores, const rk_rivals *rivals, rk_pool *pool, rk_measure *measure) {
    moments job = {scores, rivals, calloc(N_PARTS, sizeof *job.parts)};
    if (!job.parts)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    rk_pool_run(pool, N_PARTS, add_moments, &job);
    for (size_t part = 1; part < N_PARTS; part++)
        rk_geea_merge(job.parts, &job.parts[part]);
    rk_geea geea;
    rk_geea_finish(job.parts, rivals, &geea);
    free(job.parts);
    double traces = rk_geea_traces_to(&geea, 2);
    *measure = (rk_measure){
        traces, isfinite(traces) ? traces : NEVER * (1 + rk_geea_at(&geea, (double)rivals->n_traces))};
    return RK_OK;
}

static rk_status by_geea(const rk_examination *exam, rk_measure *measure) {
    return rk_stopping_geea(exam->validation.scores, exam->validation.rivals, exam->pool, measure);
}

/* An automatic q follows the model, so that values of different epochs could not be compared. */
static rk_status by_loss(const rk_examination *exam, rk_measure *measure) {
    const rk_answers *answers = &exam->validation;
    rk_loss loss = exam->loss;
    loss.q = loss.q > 0 ? loss.q : (double)exam->q;
    RK_TRY(rk_loss_evaluate(&loss, answers->outputs, answers->n_outputs, answers->rivals, &measure->value,
                            NULL));
    measure->cost = measure->value;
    return RK_OK;
}

/* All epochs tie, and the later wins. */
static rk_status by_order(const rk_examination *exam, rk_measure *measure) {
    (void)exam;
    *measure = (rk_measure){NAN, 0};
    return RK_OK;
}

typedef struct {
    rk_scores scores;
    size_t q;
    uint32_t *order;
    double *ranks; /* [n_traces / q] */
} partition;

static void rank_subset(void *context, size_t subset, size_t worker) {
    (void)worker;
    const partition *job = context;
    double totals[RK_N_VALUES] = {0};
    float by_offset[RK_N_VALUES];
    for (size_t i = subset * job->q; i < (subset + 1) * job->q; i++) {
        rk_scores_by_offset(&job->scores, job->order[i], by_offset);
        for (size_t e = 0; e < RK_N_VALUES; e++)
            totals[e] += by_offset[e];
    }
    job->ranks[subset] = rk_rank_of(totals, 0);
}

/* The key's rank over one random partition into subsets of q traces, the same in every epoch. */
static rk_status rank_subsets(const rk_examination *exam, double *mean, double *variance) {
    const rk_rivals *rivals = exam->validation.rivals;
    size_t n = rivals->n_traces, q = rk_min(exam->q, n), n_subsets = n / q;
    rk_arena arena = {0};
    partition job = {{exam->validation.scores, rivals, n, rivals->model->n_classes},
                     q,
                     RK_NEW(&arena, uint32_t, n),
                     RK_NEW(&arena, double, n_subsets)};
    rk_status status = rk_arena_check(&arena);
    if (status == RK_OK) {
        if (rivals->frequencies) /* finite scores need a survey only for the vote */
            rk_scores_survey(exam->validation.scores, rivals, &job.scores);
        rk_random random = rk_random_stream(exam->seed, "partition", 0);
        rk_random_order(&random, job.order, n);
        rk_pool_run(exam->pool, n_subsets, rank_subset, &job);
        double sum = 0, squares = 0;
        for (size_t i = 0; i < n_subsets; i++) {
            sum += job.ranks[i];
            squares += job.ranks[i] * job.ranks[i];
        }
        *mean = sum / (double)n_subsets;
        *variance = fmax(squares / (double)n_subsets - *mean * *mean, 0);
    }
    rk_arena_free(&arena);
    return status;
}

static rk_status by_ge(const rk_examination *exam, rk_measure *measure) {
    double mean, variance;
    RK_TRY(rank_subsets(exam, &mean, &variance));
    *measure = (rk_measure){mean, mean};
    return RK_OK;
}

/* The bias is the distance from rank 1. */
static rk_status by_gebvd(const rk_examination *exam, rk_measure *measure) {
    double mean, variance;
    RK_TRY(rank_subsets(exam, &mean, &variance));
    measure->value = measure->cost = (mean - 1) * (mean - 1) + variance;
    return RK_OK;
}

static int compare_symbols(const void *one, const void *other) {
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

static double entropy_term(size_t count, size_t n) {
    return count ? -(double)count / (double)n * log2((double)count / (double)n) : 0;
}

/* Of sorted symbols, without their lowest `n_ignored` bits. */
static double entropy(const uint64_t *symbols, size_t n, int n_ignored) {
    double sum = 0;
    for (size_t first = 0, end = 0; first < n; first = end) {
        while (end < n && symbols[end] >> n_ignored == symbols[first] >> n_ignored)
            end++;
        sum += entropy_term(end - first, n);
    }
    return sum;
}

typedef struct {
    const rk_answers *answers;
    uint64_t *symbols;
} binning;

/* A symbol is a hash of the binned softmax, above the 8 bits of the class. */
static void make_symbols(void *context, size_t part, size_t worker) {
    (void)worker;
    const binning *job = context;
    size_t n = job->answers->rivals->n_traces, n_classes = job->answers->n_outputs;
    for (size_t i = part * n / N_PARTS; i < (part + 1) * n / N_PARTS; i++) {
        float p[RK_N_VALUES];
        uint8_t bins[RK_N_VALUES];
        rk_statistics_kernels_get()->softmax(job->answers->outputs + i * n_classes, n_classes, p);
        for (size_t c = 0; c < n_classes; c++)
            bins[c] = (uint8_t)((p[c] + 1.0) * 49.5);
        job->symbols[i] = XXH3_64bits(bins, n_classes) << 8 | rk_rival_class(job->answers->rivals, i, 0);
    }
}

/* Perin, Buhan and Picek: I(T; Z) = H(T) + H(Z) - H(T, Z), where T is the softmax, binned on 100 edges from
 * -1 to 1. */
static rk_status by_information(const rk_examination *exam, rk_measure *measure) {
    size_t n = exam->validation.rivals->n_traces, n_classes = exam->validation.n_outputs,
           counts[RK_N_VALUES] = {0};
    uint64_t *symbols = calloc(n, sizeof *symbols);
    if (!symbols)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    rk_pool_run(exam->pool, N_PARTS, make_symbols, &(binning){&exam->validation, symbols});
    for (size_t i = 0; i < n; i++)
        counts[symbols[i] & 255]++;
    qsort(symbols, n, sizeof *symbols, compare_symbols);
    double bits = entropy(symbols, n, 8) - entropy(symbols, n, 0);
    for (size_t c = 0; c < n_classes; c++)
        bits += entropy_term(counts[c], n);
    free(symbols);
    *measure = (rk_measure){bits, -bits};
    return RK_OK;
}

/* Robissout et al.: the gap between the traces that 90% success takes on validation and on training traces.
 */
static rk_status by_delta(const rk_examination *exam, rk_measure *measure) {
    rk_effort held, fitted;
    RK_TRY(rk_effort_sample(exam->validation.scores, exam->validation.rivals, DELTA_ORDERS, exam->seed,
                            exam->pool, &held));
    RK_TRY(rk_effort_sample(exam->training.scores, exam->training.rivals, DELTA_ORDERS, exam->seed,
                            exam->pool, &fitted));
    double gap = fabs(held.traces_to_90 - fitted.traces_to_90);
    measure->value = measure->cost = isfinite(gap) ? gap : INFINITY;
    return RK_OK;
}

static const rk_stopping_rule rules[] = {
    {"geea", by_geea, .needs_validation = true},
    {"loss", by_loss, .needs_validation = true},
    {"last", by_order},
    {"ge", by_ge, .needs_validation = true},
    {"gebvd", by_gebvd, .needs_validation = true},
    {"mi", by_information, .needs_validation = true, .needs_classes = true},
    {"delta", by_delta, .needs_validation = true, .needs_training = true},
};

const rk_stopping_rule *rk_stopping_find(const char *name) { return RK_FIND(rules, name); }
