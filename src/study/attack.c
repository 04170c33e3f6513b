/* The attack job: from models or scores and a trace set to what study/conclude.h takes. */
#include "attack/predictions.h"
#include "base/output.h"
#include "rankle/npy.h"
#include "study/conclude.h"
#include "traces/labels.h"
#include "traces/load.h"

#include <string.h>

typedef struct {
    rk_arena arena;
    const rk_options *options;
    const rk_traces *traces, *profiling;
    rk_pool *pool;
    rk_traces *selected, *usable;
    size_t n_bytes;
    rk_model *ensembles[16];
    rk_byte_scores bytes[16];
} attack_job;

static rk_status start(attack_job *job, unsigned selection) {
    RK_TRY(rk_traces_guard(job->traces, rk_options_get(job->options, "output")));
    RK_TRY(rk_traces_select(job->traces, job->options, selection, &job->selected));
    return rk_pool_create(rk_options_size(job->options, "threads"), &job->pool);
}

/* For scores with no record of their profiling keys. A profiling part that has no key shares the device's. */
static rk_status recall_keys(attack_job *job, rk_byte_scores *byte) {
    if (!job->profiling || !rk_is_zero(byte->key_seen, sizeof byte->key_seen))
        return RK_OK;
    const rk_traces *keyed = job->profiling->fields[RK_FIELD_KEY] ? job->profiling : job->usable;
    rk_round round;
    RK_TRY(rk_traces_round(keyed, &job->arena, byte->target->last_round, &round));
    for (size_t i = 0; round.keys && i < keyed->n_traces; i++)
        byte->key_seen[round.keys[16 * i + byte->byte]] = true;
    return RK_OK;
}

static rk_status write_picture(const rk_attack_run *run, const char *path) {
    char *svg;
    RK_TRY(rk_attack_run_svg(run, &svg));
    rk_status status = rk_output_write(path, svg, strlen(svg));
    rk_free(svg);
    return status;
}

/* Concludes if all has gone well so far, and releases the job. */
static rk_status finish(attack_job *job, rk_status status, rk_attack_run **run) {
    rk_attack_run *made = NULL;
    const char *output = rk_options_get(job->options, "output");
    for (size_t i = 0; status == RK_OK && i < job->n_bytes; i++)
        status = recall_keys(job, &job->bytes[i]);
    if (status == RK_OK)
        status =
            rk_attack_conclude(job->bytes, job->n_bytes, NULL, job->usable, job->options, job->pool, &made);
    if (status == RK_OK && output)
        status = write_picture(made, output);
    if (status == RK_OK)
        *run = made;
    else
        rk_attack_run_free(made);
    for (size_t i = 0; i < job->n_bytes; i++)
        rk_model_free(job->ensembles[i]);
    rk_traces_free(job->usable);
    rk_traces_free(job->selected);
    rk_pool_free(job->pool);
    rk_arena_free(&job->arena);
    return status;
}

static rk_status check_model(const rk_model *model, const rk_model *first, const rk_options *options) {
    const char *target = rk_options_get(options, "target"), *leakage = rk_options_get(options, "leakage");
    if (model->target->last_round != first->target->last_round)
        return RK_FAIL(RK_ERROR_DATA,
                       "the models attack different round keys, by %s and %s; give those of one",
                       first->target->name, model->target->name);
    if (target && rk_target_find(target) != model->target)
        return RK_FAIL(RK_ERROR_USAGE, "the model predicts %s, not %s; leave --target out",
                       model->target->name, target);
    if (leakage && rk_leakage_model_find(leakage) != rk_model_leakage(model))
        return RK_FAIL(RK_ERROR_USAGE, "the model's classes are %s, not %s; leave --leakage out",
                       rk_model_leakage(model)->name, leakage);
    if (!(rk_options_bytes(options, "byte") >> model->byte & 1))
        return RK_FAIL(RK_ERROR_USAGE, "the model attacks byte %zu, not %s; leave --byte out", model->byte,
                       rk_options_get(options, "byte"));
    return RK_OK;
}

static rk_status combine_models(attack_job *job, const rk_model *const *models, size_t n_models) {
    if (n_models == 0)
        return RK_FAIL(RK_ERROR_USAGE, "give a MODEL before DATA, or predictions with --scores");
    const rk_model **group = RK_NEW(&job->arena, const rk_model *, n_models);
    RK_TRY(rk_arena_check(&job->arena));
    for (size_t i = 0; i < n_models; i++)
        RK_TRY(check_model(models[i], models[0], job->options));
    for (size_t byte = 0; byte < 16; byte++) {
        size_t n_members = 0;
        for (size_t i = 0; i < n_models; i++)
            if (models[i]->byte == byte)
                group[n_members++] = models[i];
        if (n_members)
            RK_TRY(rk_model_combine(group, NULL, n_members, &job->ensembles[job->n_bytes++]));
    }
    return RK_OK;
}

/* The selected traces that `kept`, a view of them, still has. */
static rk_status keep_rows(attack_job *job, const rk_traces *kept) {
    uint32_t *picked = RK_NEW(&job->arena, uint32_t, kept->n_traces);
    RK_TRY(rk_arena_check(&job->arena));
    for (size_t i = 0, n_picked = 0; n_picked < kept->n_traces; i++)
        if (job->selected->rows[i] == kept->rows[n_picked])
            picked[n_picked++] = (uint32_t)i;
    RK_TRY(rk_traces_pick(job->selected, picked, kept->n_traces, &job->usable));
    job->usable->mends = kept->mends;
    return RK_OK;
}

/* Only samples that a model reads are looked at: raw captures can be a hundred times longer. */
static rk_status screen(attack_job *job) {
    rk_traces *read, *kept = NULL;
    RK_TRY(rk_preprocess_view(&job->ensembles[0]->members[0].preprocessing, job->selected, &read));
    rk_status status = rk_traces_screen(read, job->options, job->pool, &kept);
    if (status == RK_OK)
        status = keep_rows(job, kept);
    rk_traces_free(kept);
    rk_traces_free(read);
    return status;
}

static rk_status predict(attack_job *job, const rk_model *const *models, size_t n_models) {
    RK_TRY(combine_models(job, models, n_models));
    RK_TRY(start(job, RK_SELECT_ALL));
    RK_TRY(screen(job));
    for (size_t i = 0; i < job->n_bytes; i++) {
        size_t n_fitted;
        RK_TRY(rk_model_count_fitted(job->ensembles[i], job->usable, job->options, job->pool, &n_fitted));
        if (n_fitted)
            return RK_FAIL(
                RK_ERROR_DATA,
                "%s: the model was fitted on %zu of these %zu traces, so their ranks would mean nothing; "
                "attack another capture, or split this one with --traces START:END in `train` and here",
                job->traces->name, n_fitted, job->usable->n_traces);
        RK_TRY(rk_byte_scores_predict(&job->arena, job->ensembles[i], job->usable, job->options, job->pool,
                                      &job->bytes[i]));
    }
    return RK_OK;
}

rk_status rk_attack_models(const rk_model *const *models, size_t n_models, const rk_traces *traces,
                           const rk_options *options, rk_attack_run **run) {
    attack_job job = {.options = options, traces};
    return finish(&job, predict(&job, models, n_models), run);
}

/* Leaves out the traces whose metadata is flawed, and their scores. */
static rk_status keep_sound(attack_job *job, rk_byte_scores *byte) {
    const rk_traces *selected = job->selected;
    size_t n_classes = byte->leakage->n_classes, n_kept = 0, counts[RK_ROW_MISMATCHED + 1] = {0};
    if (!selected->flaws) {
        job->usable = rk_traces_retain(selected);
        return RK_OK;
    }
    uint32_t *picked = RK_NEW(&job->arena, uint32_t, selected->n_traces);
    float *scores = RK_NEW(&job->arena, float, selected->n_traces *n_classes);
    RK_TRY(rk_arena_check(&job->arena));
    for (size_t i = 0; i < selected->n_traces; i++) {
        counts[selected->flaws[i]]++;
        if (selected->flaws[i] == RK_ROW_SOUND) {
            memcpy(scores + n_kept * n_classes, byte->scores + i * n_classes, n_classes * sizeof *scores);
            picked[n_kept++] = (uint32_t)i;
        }
    }
    byte->scores = scores;
    RK_TRY(rk_traces_pick(selected, picked, n_kept, &job->usable));
    job->usable->mends = (rk_mends){counts[RK_ROW_BLANK], counts[RK_ROW_MISMATCHED]};
    return RK_OK;
}

static rk_status take_scores(attack_job *job, const float *scores, size_t n_rows, size_t n_classes) {
    RK_TRY(start(job, RK_SELECT_TRACES | RK_SELECT_KEY));
    size_t n_traces = job->selected->n_traces;
    if (n_rows == job->traces->n_traces)
        scores += rk_options_span(job->options, "traces").start * n_classes;
    else if (n_rows != n_traces)
        return RK_FAIL(
            RK_ERROR_DATA,
            "the scores have %zu rows, but there are %zu traces to attack in %s; give a row for each, or "
            "say which they are with --traces START:END",
            n_rows, n_traces, job->traces->name);
    rk_foreign_scores foreign;
    RK_TRY(rk_foreign_scores_read(&job->arena, scores, n_traces, n_classes, job->options, &foreign));
    job->bytes[job->n_bytes++] =
        (rk_byte_scores){foreign.target, foreign.byte, foreign.leakage, foreign.scores};
    return keep_sound(job, job->bytes);
}

rk_status rk_attack_scores(const float *scores, size_t n_rows, size_t n_classes, const rk_traces *traces,
                           const rk_traces *profiling, const rk_options *options, rk_attack_run **run) {
    attack_job job = {.options = options, traces, profiling};
    return finish(&job, take_scores(&job, scores, n_rows, n_classes), run);
}

typedef struct {
    rk_arena arena;
    rk_model **models;
    float *scores;
    rk_traces *traces, *profiling;
} inputs;

static rk_status attack_inputs(inputs *read, const char *const *models, size_t n_models, const char *data,
                               const rk_options *options, rk_attack_run **run) {
    const char *path = rk_options_get(options, "scores");
    if (path && n_models)
        return RK_FAIL(RK_ERROR_USAGE, "give either models or --scores, not both");
    if (!path && !n_models)
        return RK_FAIL(RK_ERROR_USAGE, "give a MODEL before DATA, or predictions with --scores");
    read->models = RK_NEW(&read->arena, rk_model *, n_models + 1);
    RK_TRY(rk_arena_check(&read->arena));
    bool lacks_keys = path;
    for (size_t i = 0; i < n_models; i++) {
        RK_TRY(rk_model_load(models[i], &read->models[i]));
        lacks_keys |= rk_is_zero(read->models[i]->key_seen, sizeof read->models[i]->key_seen);
    }
    RK_TRY(rk_traces_open(data, RK_PART_ATTACK, options, &read->traces));
    /* A file may hold an attack part alone. */
    if (lacks_keys && read->traces->part == RK_PART_ATTACK &&
        rk_traces_open(data, RK_PART_PROFILING, options, &read->profiling) != RK_OK)
        read->profiling = NULL;
    if (!path) {
        attack_job job = {.options = options, read->traces, read->profiling};
        return finish(&job, predict(&job, (const rk_model *const *)read->models, n_models), run);
    }
    size_t n_rows, n_classes;
    RK_TRY(rk_npy_read(path, &read->scores, &n_rows, &n_classes));
    rk_status status =
        rk_attack_scores(read->scores, n_rows, n_classes, read->traces, read->profiling, options, run);
    return status == RK_ERROR_DATA ? RK_FAIL(status, "%s: %s", path, rk_last_error()) : status;
}

rk_status rk_attack_files(const char *const *models, size_t n_models, const char *data,
                          const rk_options *options, rk_attack_run **run) {
    inputs read = {0};
    rk_status status = attack_inputs(&read, models, n_models, data, options, run);
    for (size_t i = 0; read.models && i < n_models; i++)
        rk_model_free(read.models[i]);
    rk_free(read.scores);
    rk_traces_free(read.profiling);
    rk_traces_free(read.traces);
    rk_arena_free(&read.arena);
    return status;
}
