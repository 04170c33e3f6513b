/* One training of a comparison, and the attack on each model that it keeps. */
#include "attack/evidence.h"
#include "attack/geea.h"
#include "base/text.h"
#include "study/batch_bias.h"
#include "study/comparison.h"

#include <math.h>
#include <string.h>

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
    rk_status status; /* of the epochs' callback */
    float *scores;    /* [n_attack][256] */
    double *curves;   /* [2][n_counts] */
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

static bool on_epoch(void *context, const rk_epoch *epoch) {
    run *self = context;
    if (epoch->member > 0 || epoch->epoch == 0)
        return true;
    rk_geea geea;
    rk_geea_fit(epoch->evidence->validation.scores, epoch->evidence->validation.rivals, &geea);
    json_array_append_new(self->losses, rk_record_number(epoch->loss));
    json_array_append_new(self->entropies,
                          rk_record_number(rk_geea_at(&geea, (double)self->plan->result->q)));
    self->status = try_partitions(self, epoch);
    return self->status == RK_OK;
}

/* The attack's curve at the comparison's own counts. */
static void resample(const rk_attack *attack, const double *curve, const rk_comparison *onto,
                     double *values) {
    for (size_t i = 0, at = 0; i < onto->n_counts; i++) {
        while (at + 1 < attack->n_points && attack->counts[at] < onto->counts[i])
            at++;
        size_t before = at ? at - 1 : 0;
        double span = attack->counts[at] - attack->counts[before];
        double back = span > 0 ? fmax(attack->counts[at] - onto->counts[i], 0) / span : 0;
        values[i] = curve[at] + back * (curve[before] - curve[at]);
    }
}

static json_t *pack_attack(const run *self, const rk_attack *attack) {
    const rk_comparison *result = self->plan->result;
    double *entropy = self->curves, *success = self->curves + result->n_counts;
    resample(attack, attack->entropy.value, result, entropy);
    resample(attack, attack->success.value, result, success);
    return json_pack("{sb so so so so so so so}", "significant", attack->significant, "nt_ge",
                     rk_record_number(attack->traces_to_rank_1.value), "traces_to_key",
                     rk_record_number(attack->traces_to_key.value), "traces_to_90",
                     rk_record_number(attack->traces_to_90.value), "guessing_entropy",
                     rk_record_number(attack->guessing_entropy.value), "perceived_information",
                     rk_record_number(attack->perceived_information.value), "entropy",
                     rk_record_numbers(entropy, result->n_counts), "success",
                     rk_record_numbers(success, result->n_counts));
}

/* Appends an object with the attack's figures and the epoch to `list`, and lends it out. */
static rk_status attack_model(run *self, const rk_model *model, size_t epoch, json_t *list, json_t **entry) {
    const rk_traces *set = self->plan->attack;
    const rk_options *options = self->trial->options;
    rk_evidence evidence;
    RK_TRY(rk_model_score(model, set, options, self->bench.pool, self->scores));
    RK_TRY(rk_evidence_gather(&self->bench.arena, set, model->target, model->byte, rk_model_leakage(model),
                              self->scores, RK_N_VALUES, &evidence));
    rk_attack *attack;
    RK_TRY(rk_attack_evidence(&evidence, options, self->bench.pool, &attack));
    *entry = pack_attack(self, attack);
    rk_attack_free(attack);
    if (json_array_append_new(list, *entry) != 0)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    return rk_record_add(*entry, json_pack("{sI}", "epoch", (json_int_t)epoch));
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
    self->curves = RK_NEW(&self->bench.arena, double, 2 * result->n_counts);
    RK_TRY(rk_arena_check(&self->bench.arena));

    RK_TRY(rk_study_train(&self->plan->study, self->trial->options, on_epoch, self, &self->bench));
    RK_TRY(self->status);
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
