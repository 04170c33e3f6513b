#include "leakage/snr.h"
#include "leakage/survey.h"
#include "study/evaluation.h"
#include "study/record.h"
#include "traces/load.h"

#include <math.h>

/* The search for pairs, in multiplications at a budget of 1; a core does about 10^11 a second. A byte may
 * always have `free_work`. All bytes together get `full_work` if nothing else leaks, and `spare_work` if it
 * does. */
static const double free_work = 1e11, spare_work = 2e12, full_work = 6e13, long_work = 3e12;
static const double plain_snr = 0.5; /* where the value itself leaks this much, shares would add nothing */
static const double sure_gain = 0.6; /* an alignment that removes this share of the variance needs no trial */
static const double clear_leak = 1.2; /* ceilings of noise */
enum { USUAL_PAIR_TRACES = 10000, LEAST_REACH = 1000, PAIR_BYTES = 1000 << 20 };

typedef struct {
    rk_study *study;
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
    const rk_study *study = search->study;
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
            "searching pairs of samples for masked leakage of %s takes about %.0f core-minutes; a "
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

static rk_status search_pairs(rk_study *study, const rk_target *target, double work, bool *found) {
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
    RK_TRY(plan_pairs(&search, work));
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

static rk_status find_first_order(rk_study *study, uint16_t proven) {
    const rk_traces *training = study->aligned[RK_TRAINING];
    rk_rivals rivals[16];
    rk_leaks leaks[16];
    const float *snr;
    for (size_t j = 0; j < study->n_bytes; j++) {
        rk_labelling labelling;
        RK_TRY(rk_traces_label(training, &study->scratch, study->target, study->bytes[j].result->byte,
                               rk_leakage_model_find("hw"), true, &labelling));
        rivals[j] = labelling.rivals;
    }
    RK_TRY(rk_leaks_first_order(&study->scratch, training, rivals, study->n_bytes, study->options,
                                study->pool, leaks, &snr));
    for (size_t j = 0; j < study->n_bytes; j++) {
        study->bytes[j].first = leaks[j];
        study->bytes[j].snr = snr + j * training->n_samples;
        study->bytes[j].proven =
            study->labels_only ? rk_leaks_found(&leaks[j]) : proven >> study->bytes[j].result->byte & 1;
    }
    return RK_OK;
}

/* With no first-order leak to go by, takes the first target that leaks in pairs. */
static rk_status choose_masked_target(rk_study *study, const rk_target *const *targets, size_t n_targets,
                                      const rk_target *fallback, bool *found) {
    rk_byte_study kept[16];
    *found = false;
    for (size_t t = 0; t < n_targets && !*found; t++) {
        study->target = targets[t];
        RK_TRY(search_pairs(study, targets[t], t ? spare_work : full_work, found));
        for (size_t j = 0; targets[t] == fallback && j < study->n_bytes; j++)
            kept[j] = study->bytes[j];
    }
    if (*found)
        return RK_OK;
    study->target = fallback;
    for (size_t j = 0; j < study->n_bytes; j++)
        study->bytes[j] = kept[j];
    return RK_OK;
}

static rk_status merge_orders(rk_study *study, rk_byte_study *byte) {
    size_t n = byte->first.n_samples;
    byte->both = (rk_leaks){n, RK_NEW(&study->scratch, float, n), 1};
    RK_TRY(rk_arena_check(&study->scratch));
    for (size_t t = 0; t < n; t++)
        byte->both.strengths[t] =
            (float)fmax(byte->first.strengths[t] / byte->first.ceiling,
                        byte->second.n_samples ? byte->second.strengths[t] / byte->second.ceiling : 0);
    return RK_OK;
}

static const char *explain_target(const rk_study *study, bool proven, bool masked) {
    if (rk_options_given(study->options, "target"))
        return "It was given with --target.";
    if (study->labels_only)
        return "The labels are taken as its values.";
    if (proven)
        return "Its Hamming weight leaks most in the training traces.";
    if (masked)
        return "It leaks in pairs of samples, as a masked value does, and no target leaks at first order.";
    for (size_t j = 0; j < study->n_bytes; j++)
        if (rk_leaks_found(&study->bytes[j].first))
            return "It shows in the training traces, but under so few keys the text's own leakage would too.";
    return "No target was seen to leak in the training traces, at first order or in pairs of samples.";
}

static rk_status find_leaks(rk_study *study) {
    const rk_traces *training = study->aligned[RK_TRAINING];
    const rk_target *targets[RK_N_TARGETS];
    size_t n_targets = rk_list_targets(training, study->options, targets);
    uint16_t set = 0;
    for (size_t j = 0; j < study->n_bytes; j++) {
        study->bytes[j] = (rk_byte_study){study->bytes[j].result};
        set |= (uint16_t)(1 << study->bytes[j].result->byte);
    }
    rk_survey survey = {0};
    if (study->labels_only) {
        targets[0] = study->target;
        n_targets = 1;
    } else {
        RK_TRY(rk_survey_targets(training, set, study->options, study->pool, &survey));
    }
    bool masked = false;
    study->target = survey.target ? survey.target : targets[0];
    if (!survey.proven)
        RK_TRY(choose_masked_target(study, targets, n_targets, study->target, &masked));
    RK_TRY(find_first_order(study, survey.proven));
    if (survey.proven)
        RK_TRY(search_pairs(study, study->target, spare_work, &masked));
    for (size_t j = 0; j < study->n_bytes; j++)
        RK_TRY(merge_orders(study, &study->bytes[j]));
    study->result->target = study->target->name;
    study->result->target_reason = explain_target(study, survey.proven, masked);
    return RK_OK;
}

/* How far the bytes' leaks stand clear of noise, with the traces aligned so. */
static rk_status try_alignment(rk_study *study, rk_alignment alignment, double *excess) {
    RK_TRY(rk_study_align(study, alignment));
    RK_TRY(find_leaks(study));
    *excess = 0;
    for (size_t j = 0; j < study->n_bytes; j++)
        *excess += fmax(rk_leaks_strongest(&study->bytes[j].both) - clear_leak, 0);
    return RK_OK;
}

/* Under a jittery clock the best shift is often whole cycles off. That lowers the variance, and smears the
 * leaks.
 */
rk_status rk_study_find_leaks(rk_study *study) {
    rk_alignment found = study->alignment;
    double with, without;
    RK_TRY(try_alignment(study, found, &with));
    if (!found.length || found.gain >= sure_gain)
        return RK_OK;
    RK_TRY(try_alignment(study, (rk_alignment){0}, &without));
    if (with > without)
        return try_alignment(study, found, &with);
    rk_study_note(study, "The traces are not in step, but shifting them showed no more leakage, so they were "
                         "left as they are. Aligning them cycle by cycle may take fewer traces.");
    return RK_OK;
}
