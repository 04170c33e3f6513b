/* How each loss becomes terms. */
#include "base/text.h"
#include "gpu/terms.h"

static rk_term over_traces(rk_gpu_plan *plan, rk_term pairs, size_t n_columns) {
    return rk_term_sum(plan, pairs, rk_each(1), rk_fixed(n_columns));
}

/* For totals that many items read. */
static rk_term settled(rk_gpu_plan *plan, rk_term totals, size_t n_columns) {
    return rk_term_store(plan, totals, rk_fixed(2), n_columns);
}

static rk_term for_each_trace(rk_gpu_plan *plan, rk_term pairs, size_t n_rows) {
    return rk_term_sum(plan, pairs, rk_fixed(n_rows), rk_each(1));
}

static rk_term over_offsets(rk_gpu_plan *plan, rk_term pairs, size_t n_columns) {
    return rk_term_sum(plan, pairs, rk_fixed(RK_N_VALUES), rk_fixed(n_columns));
}

typedef struct {
    rk_term log_sum, chances, terms, slope;
} entropy;

static entropy cross_entropy(rk_gpu_plan *plan, rk_term scores, size_t n_classes) {
    entropy e = {rk_term_log_sum(plan, scores, rk_each(1), n_classes)};
    e.chances = rk_term_define(plan, "softmax TERM=f%d LOG_SUM=f%d", scores, e.log_sum);
    e.terms = rk_term_define(plan, "nll_terms SCORES=f%d LOG_SUM=f%d", scores, e.log_sum);
    e.slope = rk_term_define(plan, "nll_back CHANCES=f%d", e.chances);
    return e;
}

static rk_loss_terms plan_nll(rk_gpu_plan *plan, const rk_loss *loss, rk_term scores, size_t n_classes) {
    (void)loss;
    entropy plain = cross_entropy(plan, scores, n_classes);
    return (rk_loss_terms){over_traces(plan, plain.terms, 1), plain.slope};
}

static rk_loss_terms plan_cer(rk_gpu_plan *plan, const rk_loss *loss, rk_term scores, size_t n_classes) {
    (void)loss;
    entropy plain = cross_entropy(plan, scores, n_classes);
    rk_term shares =
        settled(plan, over_traces(plan, rk_term_define(plan, "class_share"), n_classes), n_classes);
    rk_term shuffled = rk_term_define(plan, "shuffled_score SCORES=f%d SHARES=f%d", scores, shares);
    shuffled = for_each_trace(plan, shuffled, n_classes);
    rk_term totals = rk_term_define(plan, "cer_terms PLAIN=f%d LOG_SUM=f%d SHUFFLED=f%d", plain.terms,
                                    plain.log_sum, shuffled);
    totals = settled(plan, over_traces(plan, totals, 1), 1);
    rk_term value = rk_term_define(plan, "cer_value TOTALS=f%d", totals);
    return (rk_loss_terms){
        value, rk_term_define(plan, "cer_back PLAIN_SLOPE=f%d CHANCES=f%d SHARES=f%d VALUE=f%d TOTALS=f%d",
                              plain.slope, plain.chances, shares, value, totals)};
}

static rk_term difference_back(rk_gpu_plan *plan, rk_term slopes, rk_term totals) {
    return rk_term_define(plan, "difference_back SLOPES=f%d TOTALS=f%d", slopes, totals);
}

static rk_loss_terms plan_rkl(rk_gpu_plan *plan, const rk_loss *loss, rk_term scores, size_t n_classes) {
    (void)n_classes;
    size_t group = rk_min(rk_max(loss->group, 1), plan->program->batch);
    rk_term difference = rk_term_define(plan, "difference SCORES=f%d", scores);
    if (group > 1) {
        difference = rk_term_define(plan, "group_difference DIFFERENCE=f%d COUNT=%zu", difference, group);
        difference = rk_term_store(plan, difference, rk_each(1), RK_N_VALUES);
    }
    rk_term terms = rk_term_define(plan, "rkl_terms DIFFERENCE=f%d GROUP=%zuU", difference, group);
    rk_term totals = for_each_trace(plan, terms, RK_N_VALUES);
    rk_term value = over_traces(plan, rk_term_define(plan, "rkl_value TOTALS=f%d", totals), 1);
    return (rk_loss_terms){value, difference_back(plan, terms, totals)};
}

static rk_term geea_statistics(rk_gpu_plan *plan, rk_term scores, rk_term difference, size_t n_classes) {
    rk_term moments =
        over_traces(plan, rk_term_define(plan, "geea_moments DIFFERENCE=f%d", difference), RK_N_VALUES);
    rk_term class_sums = over_traces(plan, rk_term_define(plan, "alone TERM=f%d", scores), n_classes);
    rk_term votes = rk_term_define(plan, "geea_vote CLASS_SUMS=f%d", class_sums);
    votes = rk_term_sum(plan, votes, rk_fixed(n_classes), rk_fixed(RK_N_VALUES));
    rk_term statistics = rk_term_define(plan, "geea_statistics MOMENTS=f%d VOTES=f%d", moments, votes);
    return rk_term_store(plan, statistics, rk_fixed(3), RK_N_VALUES);
}

static rk_loss_terms geea_of_scores(rk_gpu_plan *plan, rk_term scores, size_t n_classes) {
    rk_term difference = rk_term_define(plan, "difference SCORES=f%d", scores);
    rk_term statistics = geea_statistics(plan, scores, difference, n_classes);
    rk_term ratio = over_offsets(plan, rk_term_define(plan, "geea_ratio STATISTICS=f%d", statistics), 1);
    rk_term rivals = rk_term_define(plan, "geea_rivals STATISTICS=f%d RATIO=f%d", statistics, ratio);
    rivals = rk_term_store(plan, rivals, rk_fixed(3), RK_N_VALUES);

    rk_term slopes = rk_term_define(plan, "geea_slopes RIVALS=f%d DIFFERENCE=f%d STATISTICS=f%d", rivals,
                                    difference, statistics);
    rk_term slope = difference_back(plan, slopes, for_each_trace(plan, slopes, RK_N_VALUES));
    rk_term vote_slopes =
        over_offsets(plan, rk_term_define(plan, "geea_vote_slope RIVALS=f%d", rivals), n_classes);
    vote_slopes = settled(plan, vote_slopes, n_classes);
    rk_term value = over_offsets(
        plan, rk_term_define(plan, "geea_value RIVALS=f%d STATISTICS=f%d", rivals, statistics), 1);
    return (rk_loss_terms){value,
                           rk_term_define(plan, "geea_back SLOPE=f%d VOTE_SLOPES=f%d", slope, vote_slopes)};
}

static rk_term centred(rk_gpu_plan *plan, rk_term column) {
    rk_term sum = over_traces(plan, rk_term_define(plan, "alone TERM=f%d", column), 1);
    return rk_term_store(plan, rk_term_define(plan, "centred TERM=f%d SUM=f%d", column, sum), rk_each(1), 1);
}

/* With one output the number of classes comes only with the traces. The classes past it have no values and no
 * frequencies, and so no gradient. */
static rk_loss_terms plan_geea(rk_gpu_plan *plan, const rk_loss *loss, rk_term outputs, size_t n_outputs) {
    (void)loss;
    if (n_outputs > 1)
        return geea_of_scores(plan, outputs, n_outputs);
    rk_term scores = rk_term_define(plan, "correlation_score Y=f%d", centred(plan, outputs));
    rk_loss_terms terms = geea_of_scores(plan, scores, RK_N_VALUES);
    rk_term slope = for_each_trace(
        plan, rk_term_define(plan, "correlation_score_back SLOPE=f%d", terms.slope), RK_N_VALUES);
    return (rk_loss_terms){terms.value, centred(plan, rk_term_view(plan, slope, 0, 1))};
}

static rk_loss_terms plan_cor(rk_gpu_plan *plan, const rk_loss *loss, rk_term outputs, size_t n_outputs) {
    (void)loss, (void)n_outputs;
    rk_term y = centred(plan, outputs), h = centred(plan, rk_term_define(plan, "class_number"));
    rk_term totals = over_traces(plan, rk_term_define(plan, "cor_moments Y=f%d H=f%d", y, h), 2);
    rk_term statistics =
        rk_term_store(plan, rk_term_define(plan, "cor_statistics TOTALS=f%d", totals), rk_fixed(3), 1);
    return (rk_loss_terms){statistics,
                           rk_term_define(plan, "cor_back STATISTICS=f%d Y=f%d H=f%d", statistics, y, h)};
}

static const struct loss_planner {
    const char *name;
    rk_loss_planner plan;
} planners[] = {
    {"nll", plan_nll}, {"cer", plan_cer}, {"rkl", plan_rkl}, {"geea", plan_geea}, {"cor", plan_cor}};

rk_status rk_loss_planner_find(const char *name, rk_loss_planner *planner) {
    const struct loss_planner *row = RK_FIND(planners, name);
    if (!row)
        return RK_FAIL(RK_ERROR_USAGE, "the GPU has no loss '%s'; use --device cpu", name);
    *planner = row->plan;
    return RK_OK;
}
