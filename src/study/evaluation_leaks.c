#include "leakage/snr.h"
#include "leakage/survey.h"
#include "study/evaluation.h"

#include <math.h>

static const double sure_gain = 0.6; /* an alignment that removes this share of the variance needs no trial */
static const double clear_leak = 1.2; /* ceilings of noise */

static rk_status find_first_order(rk_evaluator *study, uint16_t proven) {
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
static rk_status choose_masked_target(rk_evaluator *study, const rk_target *const *targets, size_t n_targets,
                                      const rk_target *fallback, bool *found) {
    rk_byte_study kept[16];
    *found = false;
    for (size_t t = 0; t < n_targets && !*found; t++) {
        study->target = targets[t];
        RK_TRY(rk_evaluator_search_pairs(study, targets[t], t == 0, found));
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

static rk_status merge_orders(rk_evaluator *study, rk_byte_study *byte) {
    size_t n = byte->first.n_samples;
    byte->both = (rk_leaks){n, RK_NEW(&study->scratch, float, n), 1};
    RK_TRY(rk_arena_check(&study->scratch));
    for (size_t t = 0; t < n; t++)
        byte->both.strengths[t] =
            (float)fmax(byte->first.strengths[t] / byte->first.ceiling,
                        byte->second.n_samples ? byte->second.strengths[t] / byte->second.ceiling : 0);
    return RK_OK;
}

static const char *explain_target(const rk_evaluator *study, bool proven, bool masked) {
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

static rk_status find_leaks(rk_evaluator *study) {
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
        RK_TRY(rk_evaluator_search_pairs(study, study->target, false, &masked));
    for (size_t j = 0; j < study->n_bytes; j++)
        RK_TRY(merge_orders(study, &study->bytes[j]));
    study->result->target = study->target->name;
    study->result->target_reason = explain_target(study, survey.proven, masked);
    return RK_OK;
}

/* How far the bytes' leaks stand clear of noise, with the traces aligned so. */
static rk_status try_alignment(rk_evaluator *study, rk_alignment alignment, double *excess) {
    RK_TRY(rk_evaluator_align(study, alignment));
    RK_TRY(find_leaks(study));
    *excess = 0;
    for (size_t j = 0; j < study->n_bytes; j++)
        *excess += fmax(rk_leaks_strongest(&study->bytes[j].both) - clear_leak, 0);
    return RK_OK;
}

/* Under a jittery clock the best shift is often whole cycles off. That lowers the variance, and smears the
 * leaks. */
rk_status rk_evaluator_find_leaks(rk_evaluator *study) {
    rk_alignment found = study->alignment;
    double with, without;
    RK_TRY(try_alignment(study, found, &with));
    if (!found.length || found.gain >= sure_gain)
        return RK_OK;
    RK_TRY(try_alignment(study, (rk_alignment){0}, &without));
    if (with > without)
        return try_alignment(study, found, &with);
    rk_evaluator_note(study,
                      "The traces are not in step, but shifting them showed no more leakage, so they were "
                      "left as they are. Aligning them cycle by cycle may take fewer traces.");
    return RK_OK;
}
