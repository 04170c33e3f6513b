/* Forward selection of an ensemble, by its likelihood on the validation traces. */
#include "model/blend.h"
#include "study/evaluation.h"

#include <math.h>

/* In nats over all validation traces. A useless member gains 4 by chance about once in 400 times. A network
 * has also had its best epoch picked on those traces, and starts with that against it. */
static const double least_gain = 4, network_handicap = 3;

typedef struct {
    rk_arena arena;
    rk_site site;
    rk_pool *pool;
    size_t n_chosen, chosen[RK_MAX_CANDIDATES];
    double weights[RK_MAX_CANDIDATES];
    rk_model *models[RK_MAX_CANDIDATES];
    const float *scores[RK_MAX_CANDIDATES];
} combining;

static size_t count_traces(const combining *job) { return job->site.raw[RK_VALIDATION]->n_traces; }

/* Fits the weights of the chosen members and one more, and gives their perceived information in nats. */
static rk_status try_member(combining *job, size_t extra, double *weights, double *nats) {
    const rk_rivals *rivals = &job->site.labellings[RK_VALIDATION].rivals;
    const float *tables[RK_MAX_CANDIDATES];
    size_t n_members = job->n_chosen + 1;
    job->chosen[job->n_chosen] = extra;
    for (size_t m = 0; m < n_members; m++)
        tables[m] = job->scores[job->chosen[m]];
    rk_blend blend = {n_members, tables, NULL, rivals, rk_leakage_model_find("id")};
    RK_TRY(rk_blend_fit(&blend, job->pool, weights));
    RK_TRY(rk_blend_information(&blend, weights, job->pool, nats));
    *nats *= (double)count_traces(job);
    return RK_OK;
}

/* Adds the candidate that gains most, if it gains enough. The first need not gain at all. */
static rk_status add_member(combining *job, const rk_byte_study *byte, double *nats, bool *added) {
    size_t best = SIZE_MAX;
    double best_merit = job->n_chosen ? *nats + least_gain : -INFINITY, weights[RK_MAX_CANDIDATES];
    for (size_t c = 0; c < byte->n_candidates; c++) {
        bool available = job->scores[c];
        for (size_t m = 0; m < job->n_chosen; m++)
            available &= job->chosen[m] != c;
        if (!available)
            continue;
        double gained;
        RK_TRY(try_member(job, c, weights, &gained));
        double merit = gained - (byte->entrants[c].kind->budget > 0 ? network_handicap : 0);
        if (merit > best_merit || (best == SIZE_MAX && job->n_chosen == 0)) {
            best_merit = merit;
            best = c;
        }
    }
    *added = best != SIZE_MAX;
    if (!*added)
        return RK_OK;
    RK_TRY(try_member(job, best, job->weights, nats));
    job->n_chosen++;
    return RK_OK;
}

static rk_status select_members(combining *job, const rk_evaluator *study, rk_byte_study *byte) {
    RK_TRY(rk_site_open(study, byte, study->options, study->pool, &job->site));
    for (size_t c = 0; c < byte->n_candidates; c++) {
        float *scores = job->models[c] ? RK_NEW(&job->arena, float, count_traces(job) * RK_N_VALUES) : NULL;
        RK_TRY(rk_arena_check(&job->arena));
        if (scores)
            RK_TRY(rk_model_score(job->models[c], job->site.raw[RK_VALIDATION], study->options, study->pool,
                                  scores));
        job->scores[c] = scores;
    }
    double nats = 0;
    for (bool added = true; added;)
        RK_TRY(add_member(job, byte, &nats, &added));
    byte->information = nats / M_LN2 / (double)count_traces(job);
    return RK_OK;
}

static rk_status combine(combining *job, const rk_evaluator *study, rk_byte_study *byte) {
    size_t n_models = 0;
    for (size_t c = 0; c < byte->n_candidates; c++) {
        byte->candidates[c].weight = 0;
        if (byte->candidates[c].error || (byte->shares_only && byte->entrants[c].kind->input != RK_ON_SHARES))
            continue;
        RK_TRY(rk_model_load(byte->entrants[c].path, &job->models[c]));
        job->chosen[0] = c;
        n_models++;
    }
    if (n_models == 0)
        return RK_FAIL(RK_ERROR_FAILED, "no model could be fitted for byte %zu: %s", byte->result->byte,
                       byte->n_candidates ? byte->candidates[0].error : "raise --budget");
    if (n_models > 1)
        RK_TRY(select_members(job, study, byte));
    if (job->n_chosen <= 1) { /* it is calibrated already */
        job->n_chosen = 1;
        job->weights[0] = 1;
    }
    const rk_model *members[RK_MAX_CANDIDATES];
    for (size_t m = 0; m < job->n_chosen; m++) {
        members[m] = job->models[job->chosen[m]];
        byte->candidates[job->chosen[m]].weight = job->weights[m];
    }
    return rk_model_combine(members, job->weights, job->n_chosen, &byte->model);
}

rk_status rk_portfolio_combine(const rk_evaluator *study, rk_byte_study *byte) {
    rk_model_free(byte->model);
    byte->model = NULL;
    combining job = {.pool = study->pool};
    rk_status status = combine(&job, study, byte);
    for (size_t c = 0; c < RK_MAX_CANDIDATES; c++)
        rk_model_free(job.models[c]);
    rk_site_close(&job.site);
    rk_arena_free(&job.arena);
    return status;
}
