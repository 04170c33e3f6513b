#include "train/examiner.h"
#include "kernels/statistics.h"

#include <math.h>

enum { N_PARTS = 8 };

static const rk_examples *examples_of(const rk_examiner *examiner, size_t side) {
    return side == RK_TRAINING ? &examiner->course->sample : &examiner->course->validation;
}

static rk_answers make_room(rk_examiner *examiner, size_t side, rk_arena *arena) {
    const rk_recipe *recipe = &examiner->course->recipe;
    const rk_rivals *rivals = &examples_of(examiner, side)->rivals;
    bool differ = recipe->n_outputs == 1 || examiner->calibration.log_prior[0] != 0;
    float *outputs = examiner->outputs[side] = RK_NEW(arena, float, rivals->n_traces * recipe->n_outputs);
    examiner->scores[side] =
        differ ? RK_NEW(arena, float, rivals->n_traces * recipe->leakage->n_classes) : outputs;
    return (rk_answers){rivals, recipe->n_outputs, outputs, examiner->scores[side]};
}

rk_status rk_examiner_open(const rk_course *course, const rk_net *net, rk_arena *arena,
                           rk_examiner *examiner) {
    const rk_recipe *recipe = &course->recipe;
    *examiner = (rk_examiner){course, rk_course_calibration(course, net)};
    examiner->examination = (rk_examination){.loss = recipe->loss,
                                             recipe->loss.q > 0 ? (size_t)recipe->loss.q : RK_USUAL_Q,
                                             rk_options_size(recipe->options, "seed"),
                                             course->setup->pool};
    bool needs_validation = course->setup->on_epoch && course->validation.feed.n_traces,
         needs_training = false;
    for (size_t r = 0; r < recipe->n_rules; r++) {
        needs_validation |= recipe->rules[r]->needs_validation;
        needs_training |= recipe->rules[r]->needs_training;
    }
    if (needs_validation)
        examiner->examination.validation = make_room(examiner, RK_VALIDATION, arena);
    if (needs_training)
        examiner->examination.training = make_room(examiner, RK_TRAINING, arena);
    return rk_arena_check(arena);
}

typedef struct {
    const float *outputs, *log_prior;
    float *scores; /* NULL if the outputs are only checked */
    size_t n_traces, n_outputs;
} answering;

static rk_status check_rows(void *context, size_t part, size_t worker) {
    (void)worker;
    const answering *job = context;
    const rk_statistics_kernels *kernels = rk_statistics_kernels_get();
    size_t width = job->n_outputs, first = part * job->n_traces / N_PARTS * width,
           end = (part + 1) * job->n_traces / N_PARTS * width;
    if (!kernels->all_finite(job->outputs + first, end - first))
        return RK_FAIL(RK_ERROR_FAILED,
                       "training diverged: the network's outputs are not finite; lower --lr");
    for (size_t at = first; job->scores && at < end; at += width)
        kernels->scale_add(-1, job->log_prior, job->outputs + at, width, job->scores + at);
    return RK_OK;
}

rk_status rk_examiner_answer(const rk_examiner *examiner, const rk_examples *examples, rk_engine *engine,
                             float *outputs, float *scores) {
    const rk_recipe *recipe = &examiner->course->recipe;
    size_t n = examples->feed.n_traces, n_outputs = recipe->n_outputs;
    answering job = {outputs, examiner->calibration.log_prior,
                     n_outputs > 1 && scores != outputs ? scores : NULL, n, n_outputs};
    RK_TRY(rk_engine_predict(engine, &examples->feed, outputs));
    RK_TRY(rk_pool_try(examiner->course->setup->pool, N_PARTS, check_rows, &job));
    if (n_outputs == 1 && scores)
        rk_correlation_scores(outputs, n, recipe->leakage, scores);
    return RK_OK;
}

rk_status rk_examiner_measure(rk_examiner *examiner, rk_engine *engine, rk_measure *measures) {
    const rk_recipe *recipe = &examiner->course->recipe;
    for (size_t side = 0; side < RK_N_SIDES; side++)
        if (examiner->outputs[side])
            RK_TRY(rk_examiner_answer(examiner, examples_of(examiner, side), engine, examiner->outputs[side],
                                      examiner->scores[side]));
    for (size_t r = 0; r < recipe->n_rules; r++) {
        RK_TRY(recipe->rules[r]->measure(&examiner->examination, &measures[r]));
        measures[r].cost = isnan(measures[r].cost) ? INFINITY : measures[r].cost;
    }
    return RK_OK;
}
