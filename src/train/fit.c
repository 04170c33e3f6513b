/* From the loops' best weights to calibrated models. */
#include "attack/evidence.h"
#include "base/cpu.h"
#include "rankle/gpu.h"
#include "train/loop.h"

#include <string.h>

/* An rk_training, and the memory behind it. */
typedef struct {
    rk_arena arena;
    rk_training training;
} result;

static result *result_of(rk_training *training) {
    return (result *)((char *)training - offsetof(result, training));
}

void rk_training_free(rk_training *training) {
    if (!training)
        return;
    for (size_t r = 0; r < training->n_rules; r++)
        rk_model_free(training->kept[r].model);
    rk_arena_free(&result_of(training)->arena);
}

/* With no validation traces, training ones have to do. */
static const rk_examples *held_out(const rk_course *course) {
    return course->validation.feed.n_traces ? &course->validation : &course->sample;
}

static rk_status start_model(const rk_course *course, rk_model **model) {
    const rk_profiling *profiling = course->setup->profiling;
    RK_TRY(rk_model_create(course->recipe.target, course->recipe.byte, model));
    memcpy((*model)->key_seen, course->key_seen, sizeof course->key_seen);
    for (size_t side = 0; side < RK_N_SIDES && profiling->sets[side]; side++) {
        const rk_traces *set = profiling->sets[side];
        if (!set->hashes)
            return RK_FAIL(RK_ERROR_USAGE, "%s must be loaded, with its hashes, to train on", set->name);
        RK_TRY(rk_model_add_fingerprint(
            *model,
            &(rk_fingerprint){set->n_windows, profiling->feeds[side].n_traces, set->windows, set->hashes}));
    }
    return RK_OK;
}

static rk_status start_result(const rk_course *course, result *made) {
    rk_training *training = &made->training;
    training->kept = RK_NEW(&made->arena, rk_kept, course->recipe.n_rules);
    RK_TRY(rk_arena_check(&made->arena));
    training->device = "cpu";
    if (rk_options_is(course->recipe.options, "device", "gpu"))
        RK_TRY(rk_gpu_name(&training->device));
    training->n_rules = course->recipe.n_rules;
    training->n_training = course->training.feed.n_traces;
    training->n_validation = course->validation.feed.n_traces;
    training->mends = course->setup->profiling->sets[RK_TRAINING]->mends;
    for (size_t r = 0; r < training->n_rules; r++) {
        training->kept[r].rule = course->recipe.rules[r]->name;
        RK_TRY(start_model(course, &training->kept[r].model));
    }
    return RK_OK;
}

static rk_status keep_history(const rk_loop *loop, result *made) {
    rk_training *training = &made->training;
    training->n_parameters = loop->net->n_parameters;
    training->n_epochs = loop->n_epochs;
    training->losses = rk_arena_copy(&made->arena, loop->losses, loop->n_epochs * sizeof(double));
    training->values =
        rk_arena_copy(&made->arena, loop->values, loop->n_epochs * training->n_rules * sizeof(double));
    for (size_t r = 0; r < training->n_rules; r++) {
        training->kept[r].epoch = loop->best_epochs[r];
        training->kept[r].value = loop->best[r].value;
    }
    return rk_arena_check(&made->arena);
}

static rk_status add_members(rk_loop *loop, result *made) {
    const rk_course *course = loop->course;
    const rk_examples *examples = held_out(course);
    size_t n_outputs = course->recipe.n_outputs;
    rk_member member = {loop->net,
                        course->recipe.leakage,
                        course->preprocessing,
                        loop->examiner.calibration,
                        1,
                        rk_recipe_text(&course->recipe, &loop->arena)};
    float *outputs = loop->examiner.outputs[RK_VALIDATION];
    if (!outputs)
        outputs = RK_NEW(&loop->arena, float, examples->feed.n_traces *n_outputs);
    RK_TRY(rk_arena_check(&loop->arena));
    for (size_t r = 0; r < course->recipe.n_rules; r++) {
        memcpy(loop->net->parameters, loop->best_weights[r], loop->net->n_parameters * sizeof(float));
        RK_TRY(rk_examiner_answer(&loop->examiner, examples, loop->engine, outputs, NULL));
        RK_TRY(rk_calibration_fit(&member.calibration, outputs, &examples->rivals, course->setup->pool));
        RK_TRY(rk_model_add(made->training.kept[r].model, &member));
    }
    made->training.n_members++;
    return loop->member == 0 ? keep_history(loop, made) : RK_OK;
}

static rk_status train_member(const rk_course *course, result *made) {
    rk_training *training = &made->training;
    rk_loop loop;
    rk_status status = rk_loop_run(course, training->n_members, &loop);
    training->n_passed += loop.n_passed;
    if (status == RK_CANCELLED && course->setup->keep_interrupted && (loop.has_best || training->n_members)) {
        training->interrupted = true;
        status = RK_OK;
    }
    if (status == RK_OK && loop.has_best)
        status = add_members(&loop, made);
    rk_loop_close(&loop);
    return status;
}

static rk_status estimate_effort(const rk_course *course, const float *scores, rk_kept *kept) {
    const rk_rivals *rivals = &held_out(course)->rivals;
    rk_arena arena = {0};
    rk_measure measure = {0};
    rk_status status = rk_scores_narrow(&arena, scores, rivals->n_traces, rivals->model, &scores);
    if (status == RK_OK)
        status = rk_stopping_geea(scores, rivals, course->setup->pool, &measure);
    rk_arena_free(&arena);
    kept->traces_to_key = measure.value;
    kept->cost = measure.cost;
    return status;
}

/* Members of one recipe are equals, so they share one weight. Their sum would count the same evidence again
 * and again, and their mean too little. */
static rk_status appraise(const rk_course *course, float *scores, rk_kept *kept) {
    const rk_examples *examples = held_out(course);
    rk_pool *pool = course->setup->pool;
    rk_model *model = kept->model;
    size_t n = examples->feed.n_traces;
    memset(scores, 0, n * RK_N_VALUES * sizeof *scores);
    for (size_t m = 0; m < model->n_members; m++)
        RK_TRY(
            rk_member_add_scores(&model->members[m], &examples->feed, course->recipe.options, pool, scores));
    if (model->n_members > 1) {
        double weight;
        RK_TRY(rk_ensemble_fit((const float *[]){scores}, 1, &examples->rivals, pool, &weight));
        for (size_t m = 0; m < model->n_members; m++)
            model->members[m].weight = weight;
        for (size_t i = 0; i < n * RK_N_VALUES; i++)
            scores[i] *= (float)weight;
    }
    RK_TRY(rk_scores_information(scores, &examples->rivals, pool, &kept->perceived_information));
    return estimate_effort(course, scores, kept);
}

static rk_status run(rk_course *course, result *made) {
    rk_training *training = &made->training;
    RK_TRY(start_result(course, made));
    while (!training->interrupted &&
           training->n_members < rk_options_size(course->recipe.options, "ensemble"))
        RK_TRY(train_member(course, made));
    float *scores = RK_NEW(&course->arena, float, held_out(course)->feed.n_traces *RK_N_VALUES);
    RK_TRY(rk_arena_check(&course->arena));
    for (size_t r = 0; r < training->n_rules; r++)
        RK_TRY(appraise(course, scores, &training->kept[r]));
    return RK_OK;
}

rk_status rk_fit(const rk_fit_setup *setup, const rk_options *options, rk_training **training) {
    double start = rk_seconds();
    result *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    rk_course course;
    rk_status status = rk_course_open(setup, options, &course);
    if (status == RK_OK)
        status = run(&course, made);
    rk_course_close(&course);
    made->training.seconds = rk_seconds() - start;
    if (status == RK_OK)
        *training = &made->training;
    else
        rk_training_free(&made->training);
    return status;
}
