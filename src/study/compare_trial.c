/* One training of a comparison, and the attack on each model that it keeps. */
#include "attack/evidence.h"
#include "attack/geea.h"
#include "attack/orders.h"
#include "attack/significance.h"
#include "base/text.h"
#include "study/batch_bias.h"
#include "study/comparison.h"

#include <math.h>
#include <string.h>

enum { POINTS_AN_OCTAVE = 1024 };

/* Where the ge rule stands under one partition of the validation traces. */
typedef struct {
    size_t epoch;
    double cost;
    float *parameters;
} partition;

typedef struct {
    const rk_comparison_plan *plan;
    const rk_trial *trial;
    rk_bench bench;
    json_t *losses, *entropies;
    size_t n_partitions;
    partition *partitions;
    float *scores; /* [n_attack][256] */
} run;

static rk_status try_partitions(run *self, const rk_epoch *epoch) {
    const rk_stopping_rule *rule = rk_stopping_find("ge");
    float *parameters = NULL;
    for (size_t i = 0; i < self->n_partitions; i++) {
        rk_examination evidence = *epoch->evidence;
        rk_measure measure;
        evidence.seed += i;
        RK_TRY(rule->measure(&evidence, &measure));
        if (self->partitions[i].parameters && !(measure.cost <= self->partitions[i].cost))
            continue;
        if (!parameters)
            parameters = rk_arena_copy(&self->bench.arena, epoch->net->parameters,
                                       epoch->net->n_parameters * sizeof(float));
        RK_TRY(rk_arena_check(&self->bench.arena));
        self->partitions[i] = (partition){epoch->epoch, measure.cost, parameters};
    }
    return RK_OK;
}

static rk_status on_epoch(void *context, const rk_epoch *epoch) {
    run *self = context;
    if (epoch->member > 0)
        return RK_OK;
    rk_geea geea;
    rk_geea_fit(epoch->evidence->validation.scores, epoch->evidence->validation.rivals, &geea);
    json_array_append_new(self->losses, rk_record_number(epoch->loss));
    json_array_append_new(self->entropies,
                          rk_record_number(rk_geea_at(&geea, (double)self->plan->result->q)));
    return try_partitions(self, epoch);
}

/* A tally's curve at the comparison's own counts. */
static json_t *pack_curve(const rk_comparison *onto, rk_grid grid, const double *curve) {
    double values[RK_MAX_COUNTS];
    for (size_t i = 0, at = 0; i < onto->n_counts; i++) {
        while (grid.counts[at] < onto->counts[i])
            at++;
        values[i] = curve[at];
    }
    return rk_record_numbers(values, onto->n_counts);
}

/* The figures of `rankle attack` without their intervals and controls, which take most of its time. */
static rk_status rank_key(const run *self, const rk_evidence *evidence, rk_arena *arena, json_t *entry) {
    const rk_options *options = self->trial->options;
    const rk_comparison *result = self->plan->result;
    rk_scores scores;
    rk_key_table table;
    rk_grid grid;
    rk_tally tally;
    double z;
    rk_scores_survey(evidence->scores, &evidence->rivals, &scores);
    RK_TRY(rk_key_table_make(arena, &scores, self->bench.pool, &table));
    RK_TRY(rk_grid_make(arena, POINTS_AN_OCTAVE, scores.n_traces, &grid));
    RK_TRY(rk_orders_sample(arena, &table, grid, rk_options_size(options, "orders"),
                            rk_options_size(options, "success-order"), rk_options_size(options, "seed"),
                            self->bench.pool, &tally));
    RK_TRY(rk_significance(evidence->scores, &evidence->rivals, 0, evidence->texts, &z));
    return rk_record_add(
        entry,
        json_pack("{sb so so so so so so so}", "significant", z >= RK_Z_NEEDED, "nt_ge",
                  rk_record_number(tally.n_unsettled > 0 ? INFINITY : tally.settled), "traces_to_key",
                  rk_record_number(ceil(rk_tally_traces_to_key(&tally, grid))), "traces_to_90",
                  rk_record_number(ceil(rk_tally_traces_to_90(&tally, grid))), "guessing_entropy",
                  rk_record_number(tally.ranks[grid.n_points - 1]), "perceived_information",
                  rk_record_number(rk_perceived_information(evidence->scores, &evidence->rivals, 0).value),
                  "entropy", pack_curve(result, grid, tally.ranks), "success",
                  pack_curve(result, grid, tally.successes)));
}

/* Appends an object with the attack's figures and the epoch to `list`, and lends it out. */
static rk_status attack_model(const run *self, const rk_model *model, size_t epoch, json_t *list,
                              json_t **entry) {
    const rk_traces *set = self->plan->attack;
    *entry = json_pack("{sI}", "epoch", (json_int_t)epoch);
    if (json_array_append_new(list, *entry) != 0)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    RK_TRY(rk_model_score(model, set, self->trial->options, self->bench.pool, self->scores));
    rk_arena arena = {0};
    rk_evidence evidence;
    rk_status status = rk_evidence_gather(&arena, set, model->target, model->byte, rk_model_leakage(model),
                                          self->scores, RK_N_VALUES, &evidence);
    if (status == RK_OK)
        status = rank_key(self, &evidence, &arena, *entry);
    rk_arena_free(&arena);
    return status;
}

static rk_status attack_kept(run *self, const rk_kept *kept, json_t *models) {
    const rk_comparison *result = self->plan->result;
    json_t *entry;
    RK_TRY(attack_model(self, kept->model, kept->epoch, models, &entry));
    if (!result->bias_batches)
        return RK_OK;
    rk_batch_bias bias;
    RK_TRY(rk_batch_bias_measure(kept->model, &self->bench, result->bias_q, self->trial->options, &bias));
    return rk_record_add(
        entry, json_pack("{so so}", "batch_entropy", rk_record_numbers(bias.entropy, RK_COUNT(bias.entropy)),
                         "batch_gradient", rk_record_numbers(bias.gradient, RK_COUNT(bias.gradient))));
}

/* The first kept model has served, and lends its preprocessing to each epoch's weights. Its temperature is
 * another epoch's, which changes no rank. */
static rk_status attack_stops(run *self, json_t *stops) {
    const rk_training *training = self->bench.training;
    rk_model *model = training->kept[0].model;
    rk_net *net = model->members[0].net;
    for (size_t epoch = 1; epoch <= training->n_epochs; epoch++) {
        json_int_t count = 0;
        json_t *entry;
        for (size_t i = 0; i < self->n_partitions; i++)
            if (self->partitions[i].epoch == epoch && count++ == 0)
                memcpy(net->parameters, self->partitions[i].parameters, net->n_parameters * sizeof(float));
        if (count == 0)
            continue;
        RK_TRY(attack_model(self, model, epoch, stops, &entry));
        RK_TRY(rk_record_add(entry, json_pack("{sI}", "partitions", count)));
    }
    return RK_OK;
}

static rk_status set_options(const rk_comparison_plan *plan, const rk_trial *trial) {
    const rk_group *group = &plan->groups[trial->index % plan->n_groups];
    RK_TRY(rk_settings_apply(trial->options, group->settings));
    RK_TRY(rk_settings_apply(trial->options, group->tuned ? group->tuned : ""));
    char rules[128];
    for (size_t i = 0, length = 0; i < group->n_rules && group->rules[0]; i++) {
        length += (size_t)rk_format(rules + length, 16, "%s%.14s", i ? "," : "", group->rules[i]);
        RK_TRY(rk_options_set(trial->options, "stop-on", rules));
    }
    return rk_options_setf(trial->options, "seed", "%zu",
                           rk_options_size(trial->options, "seed") + trial->index / plan->n_groups);
}

static rk_status refuse_fitted(const run *self, const rk_model *model) {
    const rk_traces *set = self->plan->attack;
    size_t n_fitted;
    RK_TRY(rk_model_count_fitted(model, set, self->trial->options, self->bench.pool, &n_fitted));
    if (n_fitted)
        return RK_FAIL(RK_ERROR_DATA,
                       "%s: %zu of its %zu attack traces are profiling traces too; attack others",
                       rk_traces_name(set), n_fitted, set->n_traces);
    return RK_OK;
}

static rk_status train_and_attack(run *self) {
    const rk_comparison *result = self->plan->result;
    json_t *record = self->trial->record;
    RK_TRY(set_options(self->plan, self->trial));
    RK_TRY(rk_record_add(
        record, json_pack("{s[] s[] s[] s[]}", "models", "training_loss", "validation_entropy", "stops")));
    self->losses = json_object_get(record, "training_loss");
    self->entropies = json_object_get(record, "validation_entropy");
    self->n_partitions = rk_options_size(self->trial->options, "partitions");
    self->partitions = RK_NEW(&self->bench.arena, partition, self->n_partitions);
    self->scores = RK_NEW(&self->bench.arena, float, rk_product(result->n_attack, RK_N_VALUES));
    RK_TRY(rk_arena_check(&self->bench.arena));

    RK_TRY(rk_study_train(&self->plan->study, self->trial->options, on_epoch, self, &self->bench));
    const rk_training *training = self->bench.training;
    RK_TRY(refuse_fitted(self, training->kept[0].model));
    for (size_t i = 0; i < training->n_rules; i++)
        RK_TRY(attack_kept(self, &training->kept[i], json_object_get(record, "models")));
    return attack_stops(self, json_object_get(record, "stops"));
}

rk_status rk_comparison_trial(void *context, const rk_trial *trial) {
    run self = {context, trial};
    rk_status status = train_and_attack(&self);
    rk_bench_free(&self.bench);
    return status;
}
