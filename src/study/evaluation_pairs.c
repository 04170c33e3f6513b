#include "leakage/snr.h"
#include "leakage/survey.h"
#include "study/evaluation.h"
#include "study/record.h"
#include "traces/load.h"

#include <math.h>

/* In multiplications at a budget of 1; a core does about 10^11 a second. A byte may always have `free_work`.
 * All bytes together get `full_work` if the search is thorough, and else `spare_work`. */
static const double free_work = 1e11, spare_work = 2e12, full_work = 6e13, long_work = 3e12;
static const double plain_snr = 0.5; /* where the value itself leaks this much, shares would add nothing */
enum { USUAL_PAIR_TRACES = 10000, LEAST_REACH = 1000, PAIR_BYTES = 1000 << 20 };

typedef struct {
    rk_evaluator *study;
    const rk_target *target;
    size_t n_bytes, reach;
    rk_byte_study *bytes[16];
    rk_traces *traces; /* loaded */
} pair_search;

static rk_status find_pairs(const pair_search *search, const rk_trial *trial, rk_arena *arena,
                            rk_pool *pool) {
    const rk_traces *traces = search->traces;
    rk_labelling labelling;
    rk_leaks leaks;
    RK_TRY(rk_traces_label(traces, arena, search->target, search->bytes[trial->index]->result->byte,
                           rk_leakage_model_find("hw"), true, &labelling));
    if (rk_options_flag(trial->options, "use-masks")) {
        rk_share_leaks shares;
        RK_TRY(rk_survey_shares(traces, &labelling.rivals, trial->options, pool, &shares));
        RK_TRY(rk_leaks_of_masks(arena, traces, &labelling.rivals, shares.masks & shares.masked,
                                 trial->options, pool, &leaks));
    } else {
        RK_TRY(rk_leaks_second_order(arena, traces, &labelling.rivals, search->reach, trial->options, pool,
                                     &leaks));
    }
    json_t *strengths = json_array(); /* in tenths */
    for (size_t t = 0; t < leaks.n_samples; t++)
        json_array_append_new(strengths, json_integer(lrintf(10 * leaks.strengths[t])));
    return rk_record_add(trial->record, json_pack("{sf so}", "ceiling", leaks.ceiling, "tenths", strengths));
}

static rk_status pair_trial(void *context, const rk_trial *trial) {
    rk_pool *pool;
    rk_arena arena = {0};
    RK_TRY(rk_pool_create(rk_options_size(trial->options, "threads"), &pool));
    rk_status status = find_pairs(context, trial, &arena, pool);
    rk_arena_free(&arena);
    rk_pool_free(pool);
    return status;
}

static rk_status read_pairs(const pair_search *search, const json_t *records) {
    size_t n_samples = search->traces->n_samples;
    for (size_t j = 0; j < search->n_bytes; j++) {
        rk_byte_study *byte = search->bytes[j];
        const json_t *record = json_array_get(records, j), *tenths = json_object_get(record, "tenths");
        byte->pair_traces = search->traces->n_traces;
        byte->pair_reach = search->reach;
        byte->second = (rk_leaks){n_samples, RK_NEW(&search->study->scratch, float, n_samples),
                                  rk_record_get(record, "ceiling")};
        RK_TRY(rk_arena_check(&search->study->scratch));
        for (size_t t = 0; t < n_samples; t++)
            byte->second.strengths[t] = (float)json_integer_value(json_array_get(tenths, t)) / 10;
    }
    return RK_OK;
}

/* Long traces get fewer traces first, and then only the pairs that lie near each other. */
static rk_status plan_pairs(pair_search *search, double all_work) {
    const rk_evaluator *study = search->study;
    const rk_traces *training = study->aligned[RK_TRAINING];
    double length = (double)training->n_samples, all_pairs = length * length / 2;
    size_t limit, n = (size_t)fmin(fmax(study->budget * free_work / all_pairs, USUAL_PAIR_TRACES),
                                   (double)training->n_traces);
    RK_TRY(rk_memory_limit(study->options, &limit));
    if (!training->samples)
        n = rk_min(n, rk_min(limit / 2, PAIR_BYTES) / (training->n_samples * rk_dtype_size(training->dtype)) +
                          1);
    double pairs =
        fmin(study->budget * fmax(all_work / (double)search->n_bytes, free_work) / (double)n, all_pairs);
    search->reach = (size_t)fmin(fmax(length - sqrt(2 * (all_pairs - pairs)), LEAST_REACH), length);
    double work = pairs * (double)n * (double)search->n_bytes;
    if (work > long_work && !rk_options_flag(study->options, "use-masks"))
        rk_progress_notice(
            study->options,
            "searching pairs of samples for masked leakage of %s takes about %.0f min of one core; a "
            "--window or a lower --budget shortens it",
            search->target->name, ceil(work / 6e12));
    rk_traces *view;
    RK_TRY(rk_traces_range(training, 0, n, &view));
    rk_status status = rk_traces_load(view, study->options, study->pool, &search->traces);
    rk_traces_free(view);
    return status;
}

static bool leaks_plainly(const rk_byte_study *byte) {
    return byte->proven && byte->snr[rk_peak(byte->snr, byte->first.n_samples)] > plain_snr;
}

rk_status rk_evaluator_search_pairs(rk_evaluator *study, const rk_target *target, bool thorough,
                                    bool *found) {
    pair_search search = {study, target};
    bool is_long = study->aligned[RK_TRAINING]->n_samples > 5 * LEAST_REACH;
    for (rk_byte_study *byte = study->bytes; byte < study->bytes + study->n_bytes; byte++)
        if (!leaks_plainly(byte) && !(byte->proven && is_long))
            search.bytes[search.n_bytes++] = byte;
    *found = false;
    if (search.n_bytes == 0)
        return RK_OK;
    const char *name = rk_arena_format(&study->scratch, "pairs-%s%s", target->name,
                                       study->alignment.length ? "-aligned" : "");
    RK_TRY(rk_arena_check(&study->scratch));
    RK_TRY(plan_pairs(&search, thorough ? full_work : spare_work));
    json_t *records = NULL;
    rk_trial_round round = {name, "searching pairs of samples", search.n_bytes, pair_trial, &search};
    rk_status status = rk_runner_run(study->runner, &round, &records);
    if (status == RK_OK)
        status = read_pairs(&search, records);
    json_decref(records);
    rk_traces_free(search.traces);
    /* Stricter than for one byte: a chance pair among so many searches must not decide the target. */
    for (size_t j = 0; status == RK_OK && j < search.n_bytes; j++)
        *found |= rk_leaks_strongest(&search.bytes[j]->second) > search.bytes[j]->second.ceiling + 1;
    return status;
}
