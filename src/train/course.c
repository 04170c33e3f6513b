#include "train/course.h"
#include "traces/labels.h"

#include <math.h>
#include <string.h>

enum { MIN_TRACES = 2, SAMPLE_TRACES = 5000 };

/* A side may use only the first traces of its set. */
static rk_status label(rk_course *course, size_t side, rk_examples *examples) {
    const rk_profiling *profiling = course->setup->profiling;
    const rk_recipe *recipe = &course->recipe;
    examples->feed = profiling->feeds[side];
    size_t n = examples->feed.n_traces;
    if (n < MIN_TRACES)
        return RK_FAIL(RK_ERROR_DATA,
                       "%s leaves only %zu trace for %s; use more traces, or change --validation",
                       profiling->sets[side]->name, n, side == RK_TRAINING ? "training" : "validation");
    rk_labelling labelling;
    RK_TRY(rk_traces_label(profiling->sets[side], &course->arena, recipe->target, recipe->byte,
                           recipe->leakage, true, &labelling));
    examples->rivals = rk_rivals_slice(&labelling.rivals, 0, n);
    for (size_t i = 0; side == RK_TRAINING && !labelling.simulated && i < n; i++)
        course->key_seen[labelling.key_bytes[i]] = true;
    return rk_feed_add_noise(&examples->feed, rk_preprocess_n_joined(&course->preprocessing),
                             rk_options_real(recipe->options, "noise"), &course->arena, course->setup->pool);
}

static rk_status check_classes(const rk_course *course) {
    const rk_rivals *rivals = &course->training.rivals;
    for (size_t i = 1; i < rivals->n_traces; i++)
        if (rk_rival_class(rivals, i, 0) != rk_rival_class(rivals, 0, 0))
            return RK_OK;
    return RK_FAIL(
        RK_ERROR_DATA,
        "%s: every training trace has the same class of %s byte %zu, so there is nothing to learn; "
        "profile with varying texts or keys",
        course->setup->profiling->sets[RK_TRAINING]->name, course->recipe.target->name, course->recipe.byte);
}

static rk_status fit_start(rk_course *course) {
    const rk_options *options = course->recipe.options;
    rk_traces *traces;
    RK_TRY(rk_feed_wrap(&course->training.feed, rk_preprocess_n_joined(&course->preprocessing),
                        course->setup->profiling->sets[RK_TRAINING], &traces));
    rk_status status = rk_start_fit(rk_options_get(options, "start"), traces, &course->training.rivals,
                                    options, course->setup->pool, &course->own_start);
    rk_traces_free(traces);
    course->start = course->own_start;
    return status;
}

static rk_status fit_preprocessing(rk_course *course) {
    const rk_feed *feed = &course->training.feed;
    rk_preprocessing *steps = &course->preprocessing;
    course->start = course->setup->start;
    if (!course->start && course->recipe.started)
        RK_TRY(fit_start(course));
    if (course->start) {
        steps->projection = course->start->projection;
        return RK_OK;
    }
    rk_status status = rk_scaling_fit(
        &course->arena, rk_options_get(course->recipe.options, "scale"), feed->samples, feed->dtype,
        feed->n_traces, rk_preprocess_n_joined(steps), feed->stride, course->setup->pool, &steps->scaling);
    return status == RK_OK ? RK_OK
                           : RK_FAIL(status, "%s: %s", course->setup->profiling->sets[RK_TRAINING]->name,
                                     rk_last_error());
}

rk_status rk_course_open(const rk_fit_setup *setup, const rk_options *options, rk_course *course) {
    *course = (rk_course){.setup = setup, .preprocessing = setup->profiling->preprocessing};
    bool validates = setup->profiling->sets[RK_VALIDATION];
    RK_TRY(rk_recipe_make(options, &course->recipe));
    for (size_t r = 0; !validates && r < course->recipe.n_rules; r++)
        if (course->recipe.rules[r]->needs_validation)
            return RK_FAIL(RK_ERROR_USAGE, "--stop-on %s needs validation traces",
                           course->recipe.rules[r]->name);
    RK_TRY(label(course, RK_TRAINING, &course->training));
    RK_TRY(check_classes(course));
    if (validates)
        RK_TRY(label(course, RK_VALIDATION, &course->validation));
    RK_TRY(fit_preprocessing(course));
    RK_TRY(rk_preprocess_finish(&course->preprocessing, &course->arena, setup->pool, &course->training.feed));
    if (validates)
        RK_TRY(rk_preprocess_finish(&course->preprocessing, &course->arena, setup->pool,
                                    &course->validation.feed));
    size_t n =
        rk_min(course->training.feed.n_traces, validates ? course->validation.feed.n_traces : SAMPLE_TRACES);
    course->sample = (rk_examples){rk_feed_slice(&course->training.feed, 0, n),
                                   rk_rivals_slice(&course->training.rivals, 0, n)};
    return RK_OK;
}

void rk_course_close(rk_course *course) {
    rk_start_free(course->own_start);
    rk_recipe_free(&course->recipe);
    rk_arena_free(&course->arena);
}

/* Scores are outputs less the prior, so whatever part of the prior is not learnt yet would be noise in them.
 */
static void start_at_prior(const rk_course *course, rk_net *net) {
    rk_calibration calibration = rk_course_calibration(course, net);
    if (calibration.log_prior[0] != 0)
        memcpy(net->parameters + net->layers[net->n_layers - 1].bias, calibration.log_prior,
               net->n_outputs * sizeof(float));
}

rk_status rk_course_net(const rk_course *course, uint64_t seed, rk_net **net) {
    const rk_recipe *recipe = &course->recipe;
    if (!recipe->layers && course->start && course->start->net)
        return rk_net_clone(course->start->net, net);
    if (!recipe->layers)
        return RK_FAIL(RK_ERROR_USAGE, "--start %s brings no network; give --model a list of layers",
                       rk_options_get(recipe->options, "start"));
    RK_TRY(rk_recipe_net(recipe, rk_preprocess_n_inputs(&course->preprocessing), net));
    rk_status status = rk_net_initialise(*net, rk_options_get(recipe->options, "init"), seed);
    if (status != RK_OK) {
        rk_net_free(*net);
        *net = NULL;
        return status;
    }
    start_at_prior(course, *net);
    return RK_OK;
}

/* Free outputs learn the frequencies that the classes had in training. Those are counted only where they are
 * not the usual ones, as counts add noise. Tied outputs have no room to learn any. */
rk_calibration rk_course_calibration(const rk_course *course, const rk_net *net) {
    const rk_recipe *recipe = &course->recipe;
    const rk_rivals *rivals = &course->training.rivals;
    rk_calibration calibration = {recipe->n_outputs == 1 ? RK_SCORES_GAUSSIAN : RK_SCORES_TEMPERED, 1};
    bool is_free = net->layers[net->n_layers - 1].kind == RK_LAYER_DENSE;
    bool is_flat = !rivals->frequencies && recipe->leakage->n_classes == RK_N_VALUES;
    if (!is_free || is_flat || !rk_loss_gives_posteriors(recipe->loss.name))
        return calibration;
    for (size_t c = 0; c < recipe->n_outputs; c++)
        calibration.log_prior[c] =
            (float)log(rivals->frequencies ? rivals->frequencies[c] + 0.5 / (double)rivals->n_traces
                                           : recipe->leakage->prior[c]);
    return calibration;
}
