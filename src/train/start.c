#include "train/start.h"
#include "base/random.h"
#include "base/text.h"
#include "leakage/algebra.h"
#include "leakage/regression.h"
#include "leakage/shares.h"
#include "leakage/survey.h"
#include "traces/labels.h"

#include <assert.h>
#include <math.h>

enum { N_COMPONENTS = 100, N_SPARE_COMPONENTS = 16, SHARE_RANK = 2, SHARE_PULSES = 4 };
enum { LONGEST_PAIR_SEARCH = 20000 };

typedef struct {
    rk_arena scratch;
    const rk_traces *traces;
    const rk_rivals *rivals;
    const rk_options *options;
    rk_pool *pool;
    rk_basis basis;
    rk_features features;
    uint64_t masks; /* the stored ones that are used */
    rk_start *start;
} starting;

static void copy_to_floats(float *to, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = (float)from[i];
}

/* Lets a network see more than the closed form uses, such as the gain or the phase of the clock. */
static void add_spare_components(starting *job) {
    rk_features_add_components(&job->features, N_SPARE_COMPONENTS);
}

static rk_status start_pca(starting *job) {
    rk_features_add_components(&job->features, N_COMPONENTS);
    return RK_OK;
}

/* The summed weights of the target's other bytes; NULL where the set cannot tell them. */
static rk_status find_kin(starting *job, float **kin) {
    const rk_target *target = rk_target_find(rk_options_get(job->options, "target"));
    size_t byte, n = job->traces->n_traces;
    rk_round round;
    RK_TRY(rk_options_one_byte(job->options, &byte));
    RK_TRY(rk_traces_round(job->traces, &job->scratch, target->last_round, &round));
    *kin = round.texts && round.keys ? RK_NEW(&job->scratch, float, n) : NULL;
    for (size_t other = 0; *kin && other < 16; other++) {
        rk_arena arena = {0};
        rk_labelling labelling;
        rk_status status = rk_traces_label(job->traces, &arena, target, other, rk_leakage_model_find("hw"),
                                           true, &labelling);
        const float *weights = status == RK_OK ? rk_standard_weights(&arena, &labelling.rivals) : NULL;
        for (size_t i = 0; weights && other != byte && i < n; i++)
            (*kin)[i] += weights[i] / sqrtf(15);
        status = status == RK_OK ? rk_arena_check(&arena) : status;
        rk_arena_free(&arena);
        RK_TRY(status);
    }
    return rk_arena_check(&job->scratch);
}

static rk_status start_regression(starting *job) {
    float *kin;
    rk_template fit;
    RK_TRY(find_kin(job, &kin));
    RK_TRY(rk_template_fit(&job->features, job->rivals, kin, &fit));
    add_spare_components(job);
    char layers[48];
    rk_format(layers, sizeof layers, "dense:%zu,bits:%zu", fit.rank, fit.rank);
    RK_TRY(rk_net_create(layers, job->features.count, RK_N_VALUES, &job->start->net));
    const rk_net *net = job->start->net;
    copy_to_floats(net->parameters + net->layers[0].kernel, fit.mixing, fit.rank * fit.rank);
    copy_to_floats(net->parameters + net->layers[0].bias, fit.offset, fit.rank);
    copy_to_floats(net->parameters + net->layers[1].kernel, fit.kernel, 8 * fit.rank);
    return RK_OK;
}

/* A share's first output is its filter, in units of the noise, with equal bit weights. The others are its
 * further features, with small random weights for training to build on. */
static void set_share(const starting *job, const rk_shares *shares, size_t share, rk_span own) {
    const rk_net *net = job->start->net;
    size_t width = net->layers[0].units;
    float *dense = net->parameters + net->layers[0].kernel + share * SHARE_RANK;
    float *kernel = net->parameters + net->layers[1].kernel + share * 8 * SHARE_RANK;
    double weights[RK_MAX_FEATURES], correlation = shares->correlations[share / 2][share % 2];
    double gain = 1 / sqrt(1 - correlation * correlation);
    rk_features_express(&job->features, shares->filters + share * job->basis.n_columns, weights);
    for (size_t f = 0; f < job->features.count; f++)
        dense[f * width] = (float)(gain * weights[f]);
    for (size_t r = 1; r < SHARE_RANK && own.start + r < own.end; r++)
        dense[(own.start + r) * width + r] = 1;
    rk_random random = rk_random_stream(rk_options_size(job->options, "seed"), "shares", share);
    for (size_t i = 0; i < 8 * SHARE_RANK; i++)
        kernel[i] = (float)(i % SHARE_RANK ? 0.05 * rk_random_normal(&random) : gain * correlation / M_SQRT2);
}

static rk_status start_shares(starting *job) {
    rk_shares shares;
    RK_TRY(job->masks ? rk_shares_from_masks(&job->scratch, &job->basis, job->rivals, job->masks, &shares)
                      : rk_shares_find(&job->scratch, &job->basis, job->rivals, &shares));
    size_t n_shares = 2 * shares.n_pairs, firsts[2 * RK_MAX_PAIRS + 1] = {0};
    for (size_t share = 0; share < n_shares; share++) {
        rk_features_add_pulses(&job->features, shares.filters + share * job->basis.n_columns, SHARE_PULSES);
        firsts[share + 1] = job->features.count;
    }
    add_spare_components(job);
    char layers[48];
    rk_format(layers, sizeof layers, "dense:%zu,bits:%d,xor", n_shares * SHARE_RANK, SHARE_RANK);
    RK_TRY(rk_net_create(layers, job->features.count, RK_N_VALUES, &job->start->net));
    for (size_t share = 0; share < n_shares; share++)
        set_share(job, &shares, share, (rk_span){firsts[share], firsts[share + 1]});
    return RK_OK;
}

static rk_status find_first_order(starting *job, rk_leaks *leaks) {
    return rk_leaks_first_order(&job->scratch, job->traces, job->rivals, 1, job->options, job->pool, leaks,
                                NULL);
}

static rk_status find_second_order(starting *job, rk_leaks *leaks) {
    if (job->masks)
        return rk_leaks_of_masks(&job->scratch, job->traces, job->rivals, job->masks, job->options, job->pool,
                                 leaks);
    if (job->traces->n_samples > LONGEST_PAIR_SEARCH)
        return RK_FAIL(
            RK_ERROR_USAGE,
            "--start shares searches all pairs of at most %d samples, but the traces have %zu; give a "
            "--window, or let `rankle evaluate` find one",
            LONGEST_PAIR_SEARCH, job->traces->n_samples);
    return rk_leaks_second_order(&job->scratch, job->traces, job->rivals, SIZE_MAX, job->options, job->pool,
                                 leaks);
}

typedef struct {
    const char *name;
    rk_status (*find)(starting *job, rk_leaks *leaks);
    rk_status (*fit)(starting *job);
} start_kind;

static const start_kind kinds[] = {
    {"pca", find_first_order, start_pca},
    {"regression", find_first_order, start_regression},
    {"shares", find_second_order, start_shares},
};

static rk_status find_masks(starting *job) {
    rk_share_leaks leaks;
    RK_TRY(rk_survey_shares(job->traces, job->rivals, job->options, job->pool, &leaks));
    job->masks = leaks.masks & leaks.masked;
    if (job->masks)
        return RK_OK;
    return RK_FAIL(
        RK_ERROR_FAILED,
        "%s stores no mask that leaks together with the value that it masks; leave out --use-masks",
        job->traces->name);
}

static rk_status fit(starting *job, const start_kind *kind, const rk_leaks *known) {
    rk_leaks found;
    if (kind->fit == start_shares && rk_options_flag(job->options, "use-masks"))
        RK_TRY(find_masks(job));
    if (!known)
        RK_TRY(kind->find(job, &found));
    const rk_leaks *leaks = known ? known : &found;
    bool wide = kind->fit == start_pca || (kind->fit == start_shares && !rk_leaks_found(leaks));
    RK_TRY(rk_leaks_basis(&job->scratch, leaks, job->traces, wide, job->pool, &job->basis));
    RK_TRY(rk_features_make(&job->scratch, &job->basis, &job->features));
    RK_TRY(kind->fit(job));
    return rk_features_project(&job->features, &job->start->arena, &job->start->projection);
}

rk_status rk_start_fit_at(const char *kind, const rk_leaks *leaks, const rk_traces *traces,
                          const rk_rivals *rivals, const rk_options *options, rk_pool *pool,
                          rk_start **start) {
    const start_kind *row = RK_FIND(kinds, kind);
    assert(row);
    starting job = {.traces = traces, rivals, options, pool, .start = rk_arena_object(sizeof(rk_start))};
    if (!job.start)
        return RK_ERROR_MEMORY;
    rk_status status = fit(&job, row, leaks);
    rk_arena_free(&job.scratch);
    if (status == RK_OK)
        *start = job.start;
    else
        rk_start_free(job.start);
    return status;
}

rk_status rk_start_fit(const char *kind, const rk_traces *traces, const rk_rivals *rivals,
                       const rk_options *options, rk_pool *pool, rk_start **start) {
    return rk_start_fit_at(kind, NULL, traces, rivals, options, pool, start);
}

void rk_start_free(rk_start *start) {
    if (!start)
        return;
    rk_net_free(start->net);
    rk_arena_free(&start->arena);
}
