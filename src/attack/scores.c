#include "attack/scores.h"
#include "kernels/ranking.h"

#include <float.h>
#include <math.h>
#include <string.h>

rk_status rk_scores_check(const float *values, size_t n_traces, size_t n_classes) {
    for (size_t i = 0; i < n_traces * n_classes; i++)
        if (!(values[i] < INFINITY))
            return RK_FAIL(RK_ERROR_DATA,
                           "the score of trace %zu, class %zu is %s; scores must be finite or minus infinity",
                           i / n_classes, i % n_classes, isnan(values[i]) ? "NaN" : "plus infinity");
    return RK_OK;
}

static void find_range(rk_scores *scores) {
    float lowest = FLT_MAX, highest = -FLT_MAX;
    for (size_t i = 0; i < scores->n_traces * scores->n_classes; i++) {
        float value = scores->values[i];
        if (__builtin_expect(value >= lowest && value <= highest, 1))
            continue;
        if (value == -INFINITY) {
            scores->rules_out = true;
        } else {
            lowest = fminf(lowest, value);
            highest = fmaxf(highest, value);
        }
    }
    if (lowest > highest)
        lowest = highest = 0;
    scores->magnitude = fmaxf(fabsf(lowest), fabsf(highest));
    scores->floor = fmaxf(lowest - fmaxf(highest - lowest, 1), -FLT_MAX);
}

/* Differences from the first trace are summed, so that a constant class has exactly its own value as mean. */
static void find_means(rk_scores *scores) {
    float first_scratch[RK_N_VALUES], scratch[RK_N_VALUES];
    const float *first = rk_scores_finite(scores, 0, first_scratch);
    for (size_t i = 1; i < scores->n_traces; i++) {
        const float *row = rk_scores_finite(scores, i, scratch);
        for (size_t c = 0; c < scores->n_classes; c++)
            scores->means[c] += (double)row[c] - first[c];
    }
    for (size_t c = 0; c < scores->n_classes; c++)
        scores->means[c] = first[c] + scores->means[c] / (double)scores->n_traces;
}

void rk_scores_survey(const float *values, const rk_rivals *rivals, rk_scores *scores) {
    size_t n_classes = rivals->model->n_classes;
    *scores = (rk_scores){values, rivals, rivals->n_traces, n_classes};
    find_range(scores);
    find_means(scores);
    for (size_t e = 0; rivals->frequencies && e < RK_N_VALUES; e++)
        for (size_t c = 0; c < n_classes; c++)
            scores->votes[e] +=
                rivals->frequencies[e * n_classes + c] * (scores->means[c] - scores->means[0]);
}

const float *rk_scores_finite(const rk_scores *scores, size_t trace, float scratch[RK_N_VALUES]) {
    const float *row = scores->values + trace * scores->n_classes;
    if (!scores->rules_out)
        return row;
    for (size_t c = 0; c < scores->n_classes; c++)
        scratch[c] = row[c] > scores->floor ? row[c] : scores->floor;
    return scratch;
}

/* With skewed classes, minus infinity is floored too: a model that rules out the classes it never met in
 * profiling would name the profiling key without looking at a trace. */
void rk_scores_by_offset(const rk_scores *scores, size_t trace, float by_offset[RK_N_VALUES]) {
    float scratch[RK_N_VALUES];
    if (!scores->rivals->frequencies) {
        rk_rivals_gather(scores->rivals, trace, scores->values + trace * scores->n_classes, by_offset);
        return;
    }
    rk_rivals_gather(scores->rivals, trace, rk_scores_finite(scores, trace, scratch), by_offset);
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        double score = by_offset[e] - scores->votes[e];
        by_offset[e] = (float)(score < FLT_MAX ? score : FLT_MAX);
    }
}

void rk_scores_total(const rk_scores *scores, double totals[RK_N_VALUES]) {
    if (scores->rivals->frequencies) { /* on all traces, taking off the vote is centring each class */
        rk_scores_total_centred(scores, NULL, totals);
        return;
    }
    double sums[RK_N_VALUES] = {0};
    float by_offset[RK_N_VALUES];
    for (size_t i = 0; i < scores->n_traces; i++) {
        rk_scores_by_offset(scores, i, by_offset);
        rk_ranking_kernels_get()->add_rows(by_offset, (uint32_t[]){0}, 1, sums);
    }
    memcpy(totals, sums, sizeof sums);
}

void rk_scores_total_centred(const rk_scores *scores, const uint32_t *partners, double totals[RK_N_VALUES]) {
    const rk_ranking_kernels *kernels = rk_ranking_kernels_get();
    double sums[RK_N_VALUES] = {0}, sizes[RK_N_VALUES] = {0};
    float scratch[RK_N_VALUES], centred[RK_N_VALUES], by_offset[RK_N_VALUES];
    for (size_t i = 0; i < scores->n_traces; i++) {
        kernels->centre(rk_scores_finite(scores, i, scratch), scores->means, scores->n_classes, centred);
        rk_rivals_gather(scores->rivals, partners ? partners[i] : i, centred, by_offset);
        kernels->add_with_sizes(by_offset, sums, sizes);
    }
    /* A sum that is only rounding is 0: under one fixed text, say, all keys must tie. */
    for (size_t e = 0; e < RK_N_VALUES; e++)
        totals[e] = fabs(sums[e]) > FLT_EPSILON * sizes[e] ? sums[e] : 0;
}

double rk_rank_of(const double totals[RK_N_VALUES], size_t offset) {
    double rank = 0.5;
    for (size_t e = 0; e < RK_N_VALUES; e++)
        rank += totals[e] > totals[offset] ? 1 : totals[e] == totals[offset] ? 0.5 : 0;
    return rank;
}
