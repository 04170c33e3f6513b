#include "study/evaluation.h"
#include "attack/evidence.h"
#include "base/cpu.h"
#include "leakage/survey.h"
#include "study/conclude.h"
#include "study/wrong_key.h"

typedef struct {
    rk_arena arena;
    rk_evaluation evaluation;
    rk_attack_run *run;
    rk_model *models[16];
} owned_evaluation;

void rk_evaluation_free(rk_evaluation *evaluation) {
    if (!evaluation)
        return;
    owned_evaluation *owned =
        (owned_evaluation *)((char *)evaluation - offsetof(owned_evaluation, evaluation));
    rk_attack_run_free(owned->run);
    for (size_t j = 0; j < RK_COUNT(owned->models); j++)
        rk_model_free(owned->models[j]);
    rk_arena_free(&owned->arena);
}

const rk_model *rk_evaluation_model(const rk_evaluation *evaluation, size_t byte) {
    for (size_t j = 0; j < evaluation->n_bytes; j++)
        if (evaluation->bytes[j].byte == byte)
            return evaluation->bytes[j].model;
    return NULL;
}

/* Labels stand for one byte of one target, which the texts may tell. */
static rk_status adopt_labels(rk_evaluator *study, size_t *byte) {
    const rk_traces *training = study->raw[RK_TRAINING];
    const rk_target *targets[RK_N_TARGETS];
    rk_label_source own = rk_traces_label_source(training);
    rk_label_source source = own.target ? own : rk_traces_label_source(study->attack);
    bool has_texts = training->fields[RK_FIELD_PLAINTEXT] || training->fields[RK_FIELD_CIPHERTEXT];
    rk_list_targets(training, study->options, targets);
    study->target = source.target && !rk_options_given(study->options, "target") ? source.target : targets[0];
    study->n_bytes = 1;
    if (rk_options_given(study->options, "byte"))
        RK_TRY(rk_options_one_byte(study->options, byte));
    else if (source.target)
        *byte = source.byte;
    else if (has_texts)
        return RK_FAIL(
            RK_ERROR_DATA,
            "%s has labels but no key, and its texts do not tell what they stand for; give --target "
            "and --byte, or --key HEX",
            training->name);
    rk_evaluator_note(study, own.target
                                 ? "The profiling set has labels but no key, so only their byte is evaluated."
                                 : "The profiling set has labels only, so one byte is evaluated, under "
                                   "simulated texts: the figures hold, but there is no key to find.");
    return RK_OK;
}

static rk_status list_bytes(rk_evaluator *study) {
    const rk_traces *training = study->raw[RK_TRAINING];
    size_t bytes[16];
    study->n_bytes = rk_list_bytes(rk_options_bytes(study->options, "byte"), bytes);
    study->labels_only = !training->fields[RK_FIELD_KEY] ||
                         (!training->fields[RK_FIELD_PLAINTEXT] && !training->fields[RK_FIELD_CIPHERTEXT]);
    if (study->labels_only)
        RK_TRY(adopt_labels(study, bytes));
    if (rk_options_flag(study->options, "use-masks") && !training->fields[RK_FIELD_MASKS])
        return RK_FAIL(RK_ERROR_DATA, "%s stores no masks; leave out --use-masks, or give --field masks=NAME",
                       training->name);
    rk_byte_evaluation *results = RK_NEW(study->arena, rk_byte_evaluation, study->n_bytes);
    RK_TRY(rk_arena_check(study->arena));
    for (size_t j = 0; j < study->n_bytes; j++) {
        results[j].byte = bytes[j];
        study->bytes[j].result = &results[j];
    }
    study->result->n_bytes = study->n_bytes;
    study->result->bytes = results;
    return RK_OK;
}

/* Also fails, before any training, if the attack traces lack the target's text. */
static rk_status compare_keys(rk_evaluator *study, rk_byte_study *byte, rk_arena *arena) {
    const rk_leakage_model *weight = rk_leakage_model_find("hw");
    rk_labelling known, attacked;
    RK_TRY(rk_traces_label(study->raw[RK_TRAINING], arena, study->target, byte->result->byte, weight, true,
                           &known));
    RK_TRY(
        rk_traces_label(study->attack, arena, study->target, byte->result->byte, weight, false, &attacked));
    bool seen[RK_N_VALUES] = {0};
    for (size_t i = 0; i < known.rivals.n_traces; i++)
        seen[known.key_bytes[i]] = true;
    byte->few_keys = !known.simulated && rk_keys_are_few(seen);
    byte->text_misleads =
        byte->few_keys &&
        !rk_evidence_needs_control(&(rk_evidence){.rivals = attacked.rivals, .key_bytes = attacked.key_bytes},
                                   seen);
    return RK_OK;
}

static rk_status compare_all_keys(rk_evaluator *study) {
    bool misleads = false;
    for (rk_byte_study *byte = study->bytes; byte < study->bytes + study->n_bytes; byte++) {
        rk_arena arena = {0};
        rk_status status = compare_keys(study, byte, &arena);
        rk_arena_free(&arena);
        RK_TRY(status);
        misleads |= byte->text_misleads;
    }
    if (misleads && study->budget > 0 && !rk_options_given(study->options, "model"))
        rk_evaluator_note(
            study,
            "Networks with a free output for each value were left out: profiling saw few values of a key "
            "byte, and they could learn the text and point at those.");
    return RK_OK;
}

/* Where only the shares pass, what leaks at first order is the text. Models that can read it must then go, as
 * the control does not vouch for them. */
static rk_status run_control(const rk_evaluator *study, rk_byte_study *byte, const rk_site *site) {
    rk_labelled training = {site->aligned[RK_TRAINING], site->labellings[RK_TRAINING].rivals};
    rk_labelled validation = {site->aligned[RK_VALIDATION], site->labellings[RK_VALIDATION].rivals};
    rk_wrong_key_control *control = &byte->result->wrong_key;
    RK_TRY(rk_wrong_key_first_order(&training, study->options, study->pool, control));
    if (!control->passed && (rk_leaks_found(&site->second) || rk_evaluator_order(study, byte) == 2))
        RK_TRY(rk_wrong_key_second_order(&training, &validation, &site->second, study->pool, control));
    byte->shares_only = control->passed && control->order == 2 && rk_leaks_found(&byte->first) &&
                        !rk_options_given(study->options, "model");
    if (byte->shares_only)
        RK_TRY(rk_portfolio_combine(study, byte));
    byte->model->control = (rk_key_control){true, control->passed, control->correlation, control->tail_wrong};
    return RK_OK;
}

static rk_status finish_byte(rk_evaluator *study, rk_byte_study *byte) {
    rk_site site;
    rk_status status = rk_site_open(study, byte, study->options, study->pool, &site);
    if (status == RK_OK && byte->few_keys)
        status = run_control(study, byte, &site);
    if (status == RK_OK)
        status = rk_evaluator_account_byte(study, byte, &site);
    rk_site_close(&site);
    return status;
}

static rk_status fit_crosstalk(const rk_evaluator *study, rk_arena *arena, rk_crosstalk *crosstalk) {
    const rk_traces *validation = study->raw[RK_VALIDATION];
    rk_evidence evidence[16] = {{0}};
    for (const rk_byte_study *byte = study->bytes; byte < study->bytes + study->n_bytes; byte++) {
        rk_byte_scores made;
        RK_TRY(rk_byte_scores_predict(arena, byte->model, validation, study->options, study->pool, &made));
        RK_TRY(rk_evidence_gather(arena, validation, made.target, made.byte, made.leakage, made.scores,
                                  made.leakage->n_classes, &evidence[made.byte]));
    }
    return rk_crosstalk_fit(evidence, validation->n_traces, crosstalk);
}

static rk_status attack(rk_evaluator *study, rk_attack_run **run) {
    rk_byte_scores scores[16];
    for (size_t j = 0; j < study->n_bytes; j++) {
        RK_TRY(finish_byte(study, &study->bytes[j]));
        RK_TRY(rk_byte_scores_predict(&study->scratch, study->bytes[j].model, study->attack, study->options,
                                      study->pool, &scores[j]));
    }
    rk_crosstalk crosstalk = {0};
    rk_arena arena = {0};
    rk_status status =
        rk_bytes_give_key(study->n_bytes, study->options) ? fit_crosstalk(study, &arena, &crosstalk) : RK_OK;
    rk_arena_free(&arena);
    RK_TRY(status);
    return rk_attack_conclude(scores, study->n_bytes, crosstalk.helps ? &crosstalk : NULL, study->attack,
                              study->options, study->pool, run);
}

static rk_status open_runner(rk_evaluator *study) {
    /* Whether the traces were loaded decides the windows that models read. */
    const char *digest = rk_arena_format(&study->scratch, "%s %s %s", study->result->profiling.digest,
                                         study->result->attack.digest,
                                         study->raw[RK_TRAINING]->samples ? "loaded" : "streamed");
    RK_TRY(rk_arena_check(&study->scratch));
    return rk_runner_open(rk_options_get(study->options, "output"), "evaluate", digest, study->options,
                          &study->runner);
}

static rk_status evaluate(rk_evaluator *study, const rk_traces *profiling, const rk_traces *attack_set,
                          owned_evaluation *owned) {
    double start = rk_seconds();
    study->result->notes = study->notes = RK_NEW(study->arena, const char *, RK_MAX_NOTES);
    RK_TRY(rk_arena_check(study->arena));
    RK_TRY(rk_portfolio_check(study->options));
    RK_TRY(rk_pool_create(rk_options_size(study->options, "threads"), &study->pool));
    RK_TRY(rk_evaluator_open_data(study, profiling, attack_set));
    RK_TRY(list_bytes(study));
    RK_TRY(open_runner(study));
    RK_TRY(rk_evaluator_find_leaks(study));
    RK_TRY(compare_all_keys(study));
    RK_TRY(rk_portfolio_train(study));
    RK_TRY(attack(study, &owned->run));
    bool one_name = !attack_set || rk_are_parts(profiling, attack_set);
    const char *data = attack_set && one_name ? profiling->files[0] : profiling->name;
    RK_TRY(rk_evaluator_account(study, owned->run, data, one_name ? NULL : attack_set->name));
    study->result->seconds = rk_seconds() - start;
    return RK_OK;
}

rk_status rk_evaluator_run(const rk_traces *profiling, const rk_traces *attack, const rk_options *options,
                           rk_publish_fn publish, rk_evaluation **evaluation) {
    owned_evaluation *owned = rk_arena_object(sizeof *owned);
    if (!owned)
        return RK_ERROR_MEMORY;
    rk_evaluator study = {
        .arena = &owned->arena, &owned->evaluation, .options = options, rk_options_real(options, "budget")};
    const char *folder = rk_options_get(options, "output");
    rk_status status = evaluate(&study, profiling, attack, owned);
    for (size_t j = 0; j < study.n_bytes; j++)
        owned->models[j] = study.bytes[j].model;
    if (status == RK_OK && folder)
        status = publish(study.result, folder);
    if (status == RK_OK)
        status = rk_runner_discard(study.runner);
    rk_runner_free(study.runner);
    rk_evaluator_close_data(&study);
    rk_pool_free(study.pool);
    rk_arena_free(&study.scratch);
    if (status == RK_OK)
        *evaluation = study.result;
    else
        rk_evaluation_free(study.result);
    return status;
}
