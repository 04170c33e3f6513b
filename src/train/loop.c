#include "train/loop.h"
#include "base/random.h"
#include "gpu/gpu.h"

#include <math.h>
#include <string.h>

/* Multiplications between two looks at the watcher: about a tenth of a second. */
static const double WORK_A_RUN = 4e9, GPU_FACTOR = 100;

/* Adam keeps steps bounded, so a diverging loss may grow for ever without overflowing. */
static const double DIVERGED = 1000;

static size_t option(const rk_loop *loop, const char *name) {
    return rk_options_size(loop->course->recipe.options, name);
}

static size_t batch_size(const rk_loop *loop) {
    return rk_min(option(loop, "batch"), loop->course->training.feed.n_traces);
}

/* The rate over its peak, `progress` of the way through the steps. */
static double one_cycle(double progress) {
    if (progress <= 0.8)
        return 1 - 0.9 * fabs(progress - 0.4) / 0.4;
    return 0.1 - 0.099 * (progress - 0.8) / 0.2;
}

static size_t steps_a_run(const rk_loop *loop) {
    double work = 0;
    for (const rk_layer *layer = loop->net->layers; layer < loop->net->layers + loop->net->n_layers;
         layer++) {
        size_t reach = layer->kind == RK_LAYER_CONV    ? layer->width
                       : layer->kind == RK_LAYER_DENSE ? layer->in.length
                                                       : 0;
        work += (double)(layer->out.length * layer->out.channels) * (double)(4 + reach * layer->in.channels);
    }
    bool on_gpu = rk_options_is(loop->course->recipe.options, "device", "gpu");
    return (size_t)ceil(WORK_A_RUN * (on_gpu ? GPU_FACTOR : 1) / work / (double)batch_size(loop));
}

static rk_status make_room(rk_loop *loop) {
    rk_arena *arena = &loop->arena;
    size_t n = loop->course->training.feed.n_traces, n_rules = loop->course->recipe.n_rules;
    size_t n_parameters = loop->net->n_parameters;
    loop->losses = RK_NEW(arena, double, option(loop, "epochs"));
    loop->values = RK_NEW(arena, double, option(loop, "epochs") * n_rules);
    for (size_t r = 0; r < n_rules; r++)
        loop->best_weights[r] = RK_NEW(arena, float, n_parameters);
    loop->rows = RK_NEW(arena, uint32_t, n);
    loop->shifts = option(loop, "shift") ? RK_NEW(arena, int32_t, n) : NULL;
    loop->rates = RK_NEW(arena, float, rk_ceil_div(n, batch_size(loop)));
    if (option(loop, "average") > 1) {
        loop->average = RK_NEW(arena, float, n_parameters);
        loop->live = RK_NEW(arena, float, n_parameters);
    }
    return rk_arena_check(arena);
}

static rk_status set_up(rk_loop *loop) {
    const rk_course *course = loop->course;
    const rk_recipe *recipe = &course->recipe;
    RK_TRY(rk_course_net(course, loop->seed, &loop->net));
    if (option(loop, "shift") >= loop->net->n_samples)
        return RK_FAIL(RK_ERROR_USAGE, "--shift is %zu, but the network sees only %zu samples",
                       option(loop, "shift"), loop->net->n_samples);
    RK_TRY(make_room(loop));
    RK_TRY(rk_examiner_open(course, loop->net, &loop->arena, &loop->examiner));
    rk_engine_setup setup = {option(loop, "epochs") ? batch_size(loop) : 0, recipe->loss,
                             rk_options_get(recipe->options, "optimizer"), .pool = course->setup->pool};
    RK_TRY(rk_engine_open(loop->net, &setup, recipe->options, &loop->engine));
    RK_TRY(rk_gpu_keep(loop->engine, &course->training.feed));
    return course->validation.feed.n_traces ? rk_gpu_keep(loop->engine, &course->validation.feed) : RK_OK;
}

static void draw_epoch(rk_loop *loop, size_t n_steps) {
    const rk_options *options = loop->course->recipe.options;
    size_t n = loop->course->training.feed.n_traces, reach = option(loop, "shift");
    rk_random random = rk_random_stream(loop->seed, "epoch", loop->n_epochs);
    rk_random_order(&random, loop->rows, n);
    for (size_t i = 0; reach && i < n; i++)
        loop->shifts[i] = (int32_t)rk_random_below(&random, 2 * reach + 1) - (int32_t)reach;
    double peak = rk_options_real(options, "lr"), n_all = (double)(n_steps * option(loop, "epochs"));
    bool cycles = rk_options_is(options, "schedule", "one-cycle");
    for (size_t step = 0; step < n_steps; step++)
        loop->rates[step] =
            (float)(peak * (cycles ? one_cycle((double)(loop->n_epochs * n_steps + step) / n_all) : 1));
}

static rk_status check_loss(const rk_loop *loop, double loss) {
    if (isfinite(loss) && loss <= DIVERGED * fmax(1, loop->first_loss))
        return RK_OK;
    const rk_options *options = loop->course->recipe.options;
    return RK_FAIL(
        RK_ERROR_FAILED, "training diverged in epoch %zu: the loss %s; lower --lr, now %s%s",
        loop->n_epochs + 1, isfinite(loss) ? "grew a thousandfold" : "overflowed",
        rk_options_get(options, "lr"),
        rk_options_is(options, "scale", "standard") ? "" : ", or scale the traces with --scale standard");
}

static rk_status report(const rk_loop *loop, double share_of_epoch) {
    size_t n_epochs = option(loop, "epochs");
    return rk_progress_report(loop->course->recipe.options, "training",
                              (double)(loop->member * n_epochs + loop->n_epochs) + share_of_epoch,
                              (double)(option(loop, "ensemble") * n_epochs));
}

/* The very first step runs by itself, to learn the loss of the untrained network. */
static rk_status train_epoch(rk_loop *loop) {
    const rk_examples *training = &loop->course->training;
    size_t n = training->feed.n_traces, batch = batch_size(loop), most = steps_a_run(loop) * batch;
    draw_epoch(loop, rk_ceil_div(n, batch));
    double total = 0;
    for (size_t first = 0, count; first < n; first += count) {
        RK_TRY(report(loop, (double)first / (double)n));
        bool is_first = loop->n_passed == 0;
        count = rk_min(is_first ? batch : most, n - first);
        rk_steps steps = {
            &training->feed, &training->rivals,           loop->rows + first,
            count,           loop->rates + first / batch, loop->shifts ? loop->shifts + first : NULL};
        double loss;
        RK_TRY(rk_engine_train(loop->engine, &steps, &loss));
        loop->first_loss = is_first ? loss : loop->first_loss;
        loop->n_passed += (double)count;
        total += loss * (double)count;
        RK_TRY(check_loss(loop, total / (double)n));
    }
    loop->losses[loop->n_epochs++] = total / (double)n;
    return RK_OK;
}

/* The plain mean of the epochs so far, and from the N-th on an exponential one. */
static void take_average(rk_loop *loop) {
    float *weights = loop->net->parameters,
          share = 1 / (float)rk_min(loop->n_epochs, option(loop, "average"));
    for (size_t i = 0; i < loop->net->n_parameters; i++) {
        loop->live[i] = weights[i];
        weights[i] = loop->average[i] += share * (weights[i] - loop->average[i]);
    }
}

/* Of two epochs that tie, the later is kept. */
static rk_status keep_best(rk_loop *loop) {
    rk_measure measures[RK_MAX_RULES];
    size_t n_rules = loop->course->recipe.n_rules;
    RK_TRY(rk_examiner_measure(&loop->examiner, loop->engine, measures));
    for (size_t r = 0; r < n_rules; r++) {
        if (loop->n_epochs)
            loop->values[(loop->n_epochs - 1) * n_rules + r] = measures[r].value;
        if (loop->has_best && measures[r].cost > loop->best[r].cost)
            continue;
        loop->best[r] = measures[r];
        loop->best_epochs[r] = loop->n_epochs;
        memcpy(loop->best_weights[r], loop->net->parameters, loop->net->n_parameters * sizeof(float));
    }
    loop->has_best = true;
    return RK_OK;
}

/* Every rule that measures something must have waited that long. */
static bool is_out_of_patience(const rk_loop *loop) {
    const rk_recipe *recipe = &loop->course->recipe;
    size_t patience = option(loop, "patience"), n_waiting = 0;
    for (size_t r = 0; r < recipe->n_rules; r++) {
        if (recipe->rules[r]->needs_validation && loop->n_epochs - loop->best_epochs[r] < patience)
            return false;
        n_waiting += recipe->rules[r]->needs_validation;
    }
    return patience && n_waiting;
}

static rk_status conclude_epoch(rk_loop *loop) {
    const rk_fit_setup *setup = loop->course->setup;
    if (loop->average)
        take_average(loop);
    RK_TRY(keep_best(loop));
    rk_epoch epoch = {loop->member, loop->n_epochs, loop->losses[loop->n_epochs - 1],
                      &loop->examiner.examination, loop->net};
    if (setup->on_epoch)
        RK_TRY(setup->on_epoch(setup->context, &epoch));
    if (loop->average)
        memcpy(loop->net->parameters, loop->live, loop->net->n_parameters * sizeof(float));
    return RK_OK;
}

rk_status rk_loop_run(const rk_course *course, size_t member, rk_loop *loop) {
    *loop = (rk_loop){.course = course, .member = member};
    rk_random random = rk_random_stream(option(loop, "seed"), "member", member);
    loop->seed = rk_random_bits(&random);
    RK_TRY(set_up(loop));
    if (!course->recipe.layers)
        RK_TRY(keep_best(loop));
    while (loop->n_epochs < option(loop, "epochs") && !is_out_of_patience(loop)) {
        RK_TRY(train_epoch(loop));
        RK_TRY(conclude_epoch(loop));
    }
    return RK_OK;
}

void rk_loop_close(rk_loop *loop) {
    rk_engine_free(loop->engine);
    rk_net_free(loop->net);
    rk_arena_free(&loop->arena);
}
