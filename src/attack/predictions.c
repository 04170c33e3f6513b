#include "attack/predictions.h"
#include "attack/evidence.h"
#include "attack/scores.h"

#include <math.h>

/* A column for each value fits every leakage model: the values of a class then score alike. */
static rk_status find_leakage(size_t n_classes, const rk_options *options, const rk_leakage_model **leakage) {
    const char *given = rk_options_get(options, "leakage");
    if (n_classes != RK_N_VALUES && n_classes != 9 && n_classes != 2)
        return RK_FAIL(
            RK_ERROR_DATA,
            "the scores have %zu columns; give a row a trace, with 256 columns for the target's values, "
            "9 for their Hamming weights or 2 for a bit",
            n_classes);
    if (n_classes == 2 && !given)
        return RK_FAIL(RK_ERROR_USAGE,
                       "the scores have 2 columns; say which bit with --leakage bit0 to bit7");
    *leakage = rk_leakage_model_find(n_classes == RK_N_VALUES ? "id" : given ? given : "hw");
    if ((*leakage)->n_classes != n_classes)
        return RK_FAIL(RK_ERROR_DATA, "the scores have %zu columns, but --leakage %s has %zu classes",
                       n_classes, given, (*leakage)->n_classes);
    return RK_OK;
}

/* The first trace whose row is not a distribution; n_traces if all are. Half precision sums to within 1%. */
static size_t first_improper(const float *scores, size_t n_traces, size_t n_classes) {
    for (size_t i = 0; i < n_traces; i++) {
        double sum = 0;
        for (size_t c = 0; c < n_classes; c++)
            sum += scores[i * n_classes + c] >= 0 ? scores[i * n_classes + c] : INFINITY;
        if (!(fabs(sum - 1) < 0.01))
            return i;
    }
    return n_traces;
}

static rk_status to_likelihoods(rk_arena *arena, size_t n_traces, bool take_logs,
                                rk_foreign_scores *foreign) {
    size_t n_classes = foreign->leakage->n_classes;
    float *likelihoods = RK_NEW(arena, float, n_traces *n_classes), priors[RK_N_VALUES];
    RK_TRY(rk_arena_check(arena));
    for (size_t c = 0; c < n_classes; c++)
        priors[c] = (float)log(foreign->leakage->prior[c] * (double)n_classes);
    for (size_t i = 0; i < n_traces * n_classes; i += n_classes)
        for (size_t c = 0; c < n_classes; c++)
            likelihoods[i + c] =
                (take_logs ? logf(foreign->scores[i + c]) : foreign->scores[i + c]) - priors[c];
    foreign->scores = likelihoods;
    return RK_OK;
}

rk_status rk_foreign_scores_read(rk_arena *arena, const float *scores, size_t n_traces, size_t n_classes,
                                 const rk_options *options, rk_foreign_scores *foreign) {
    if (!rk_options_get(options, "target"))
        return RK_FAIL(RK_ERROR_USAGE, "say what the scores predict, with --target and --byte");
    *foreign = (rk_foreign_scores){rk_target_find(rk_options_get(options, "target")), .scores = scores};
    RK_TRY(rk_options_one_byte(options, &foreign->byte));
    RK_TRY(find_leakage(n_classes, options, &foreign->leakage));
    RK_TRY(rk_scores_check(scores, n_traces, n_classes));
    if (rk_options_is(options, "scores-are", "log-likelihoods"))
        return RK_OK;
    if (rk_options_is(options, "scores-are", "log-posteriors"))
        return to_likelihoods(arena, n_traces, false, foreign);
    size_t improper = first_improper(scores, n_traces, n_classes);
    if (improper == n_traces)
        return to_likelihoods(arena, n_traces, true, foreign);
    if (rk_options_is(options, "scores-are", "probabilities"))
        return RK_FAIL(RK_ERROR_DATA,
                       "the scores of trace %zu are not probabilities that add up to 1; check --scores-are",
                       improper);
    return RK_OK;
}

typedef struct {
    rk_arena arena;
    rk_traces *traces, *checked;
    rk_pool *pool;
} array_job;

/* The texts become a trace set, whose one sample is never read, so that they are checked and labelled as a
 * file's are. */
static rk_status attack_arrays(array_job *job, const rk_predictions *given, const rk_options *options,
                               rk_attack **attack) {
    size_t n_traces = given->n_traces;
    rk_foreign_scores foreign;
    RK_TRY(rk_foreign_scores_read(&job->arena, given->scores, n_traces, given->n_classes, options, &foreign));
    rk_arrays arrays = {"the predictions", given->scores, RK_FLOAT32, n_traces, 1};
    arrays.fields[RK_FIELD_PLAINTEXT] = (rk_bytes){given->plaintexts, n_traces, 16};
    arrays.fields[RK_FIELD_CIPHERTEXT] = (rk_bytes){given->ciphertexts, n_traces, 16};
    arrays.fields[RK_FIELD_KEY] =
        (rk_bytes){given->n_keys ? given->keys : NULL, given->n_keys, given->key_size};
    RK_TRY(rk_traces_wrap(&arrays, &job->traces));
    RK_TRY(rk_traces_select(job->traces, options, RK_SELECT_KEY, &job->checked));
    rk_evidence evidence;
    RK_TRY(rk_evidence_gather(&job->arena, job->checked, foreign.target, foreign.byte, foreign.leakage,
                              foreign.scores, given->n_classes, &evidence));
    RK_TRY(rk_pool_create(rk_options_size(options, "threads"), &job->pool));
    return rk_attack_evidence(&evidence, options, job->pool, attack);
}

rk_status rk_attack_predictions(const rk_predictions *predictions, const rk_options *options,
                                rk_attack **attack) {
    array_job job = {0};
    rk_status status = attack_arrays(&job, predictions, options, attack);
    rk_pool_free(job.pool);
    rk_traces_free(job.checked);
    rk_traces_free(job.traces);
    rk_arena_free(&job.arena);
    return status;
}
