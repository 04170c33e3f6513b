#include "attack/attack.h"
#include "attack/curves.h"
#include "attack/geea.h"
#include "attack/significance.h"
#include "base/options.h"

#include <math.h>

enum { N_ESTIMATES = 64, MOST_TRACES = 1 << 30 };

/* The best of 256 guesses passes this as rarely as one given key passes RK_Z_NEEDED. */
static const double z_needed_by_guess = 5.16;

typedef struct {
    rk_arena arena;
    rk_attack attack;
} owned_attack;

void rk_attack_free(rk_attack *attack) {
    if (attack)
        rk_arena_free(&((owned_attack *)((char *)attack - offsetof(owned_attack, attack)))->arena);
}

static void describe(const rk_evidence *evidence, const rk_options *options, rk_attack *attack) {
    const rk_figure none = {NAN, NAN, NAN};
    *attack = (rk_attack){
        .target = evidence->target->name,
        .leakage = evidence->rivals.model->name,
        .byte = evidence->byte,
        .n_traces = evidence->rivals.n_traces,
        .n_orders = rk_options_size(options, "orders"),
        .key_known = evidence->key_bytes || !evidence->texts,
        .simulated_texts = !evidence->texts,
        .skew_corrected = evidence->rivals.frequencies,
        .guessing_entropy = none,
        .traces_to_key = none,
        .traces_to_rank_1 = none,
        .traces_to_90 = none,
        .estimated_traces_to_key = NAN,
        .perceived_information = none,
        .n_shuffles = RK_N_SHUFFLES,
        .wrong_key_control = evidence->wrong_key_control,
        .success_order = rk_options_size(options, "success-order"),
    };
    for (size_t i = 1; evidence->key_bytes && i < attack->n_traces; i++)
        attack->key_varies |= evidence->key_bytes[i] != evidence->key_bytes[0];
    attack->key = evidence->key_bytes && !attack->key_varies ? evidence->key_bytes[0] : -1;
    attack->z_needed = attack->key_known ? RK_Z_NEEDED : z_needed_by_guess;
}

/* Returns the offset that the controls test: the key's, or the best guess's if the key is unknown. */
static size_t rank_keys(const rk_scores *scores, rk_attack *attack) {
    double totals[RK_N_VALUES];
    size_t best = 0, origin = attack->key < 0 ? 0 : (size_t)attack->key;
    rk_scores_total(scores, totals);
    for (size_t e = 1; e < RK_N_VALUES; e++)
        best = totals[e] > totals[best] ? e : best;
    for (size_t e = 0; e < RK_N_VALUES; e++)
        attack->key_scores[e ^ origin] = totals[e] == totals[best] ? 0 : totals[e] - totals[best];
    bool has_value = attack->key >= 0 || !attack->key_known;
    attack->best_guess = has_value && rk_rank_of(totals, best) == 1 ? (int)(best ^ origin) : -1;
    if (!attack->key_known)
        return best;
    attack->guessing_entropy.value = rk_rank_of(totals, 0);
    return 0;
}

/* GEEA's slope has a standard error near 1 / sqrt(n_traces), so that noise can look like a key just beyond
 * the traces at hand. Only a significant signal is extrapolated. */
static rk_status estimate(rk_arena *arena, const rk_scores *scores, rk_attack *attack) {
    double *counts = RK_NEW(arena, double, N_ESTIMATES), *entropy = RK_NEW(arena, double, N_ESTIMATES);
    RK_TRY(rk_arena_check(arena));
    rk_geea_sums sums = {0};
    rk_geea geea;
    float scratch[RK_N_VALUES], by_offset[RK_N_VALUES];
    for (size_t i = 0; i < scores->n_traces; i++)
        rk_geea_add(&sums, scores->rivals, i, rk_scores_finite(scores, i, scratch), by_offset);
    rk_geea_finish(&sums, scores->rivals, &geea);
    if (attack->significant)
        attack->estimated_traces_to_key = ceil(rk_geea_traces_to(&geea, 2));
    double needed = attack->estimated_traces_to_key;
    double last = fmax((double)scores->n_traces, isfinite(needed) ? 2 * needed : 0);
    for (size_t p = 0; p < N_ESTIMATES; p++) {
        counts[p] = pow(last, (double)p / (N_ESTIMATES - 1));
        entropy[p] = rk_geea_at(&geea, counts[p]);
    }
    attack->n_estimates = N_ESTIMATES;
    attack->estimate_counts = counts;
    attack->estimate_entropy = entropy;
    return RK_OK;
}

static rk_status run(rk_arena *arena, const rk_evidence *evidence, const rk_options *options, rk_pool *pool,
                     rk_attack *attack) {
    const rk_rivals *rivals = &evidence->rivals;
    rk_scores scores;
    rk_scores_survey(evidence->scores, rivals, &scores);
    describe(evidence, options, attack);
    size_t offset = rank_keys(&scores, attack);
    RK_TRY(rk_significance(evidence->scores, rivals, offset, evidence->texts, &attack->z));
    RK_TRY(rk_shuffle_control(evidence->scores, rivals, offset, rk_options_size(options, "seed"), pool,
                              &attack->n_shuffles_first));
    attack->significant = attack->z >= attack->z_needed;
    attack->shuffle_passed = attack->n_shuffles_first < RK_SHUFFLES_TO_FAIL;
    if (attack->key_known) {
        attack->perceived_information = rk_perceived_information(evidence->scores, rivals, 0);
        RK_TRY(estimate(arena, &scores, attack));
        RK_TRY(rk_curves_sample(arena, &scores, options, pool, attack));
    }
    rk_attack_judge(attack);
    return RK_OK;
}

rk_status rk_attack_evidence(const rk_evidence *evidence, const rk_options *options, rk_pool *pool,
                             rk_attack **attack) {
    size_t n_traces = evidence->rivals.n_traces;
    if (n_traces == 0 || n_traces > MOST_TRACES)
        return RK_FAIL(RK_ERROR_DATA,
                       "an attack takes 1 to %d traces, but there are %zu; choose with --traces", MOST_TRACES,
                       n_traces);
    RK_TRY(rk_scores_check(evidence->scores, n_traces, evidence->rivals.model->n_classes));
    owned_attack *owned = rk_arena_object(sizeof *owned);
    if (!owned)
        return RK_ERROR_MEMORY;
    rk_status status = run(&owned->arena, evidence, options, pool, &owned->attack);
    if (status == RK_OK)
        *attack = &owned->attack;
    else
        rk_arena_free(&owned->arena);
    return status;
}
