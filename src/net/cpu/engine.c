/* The CPU engine: plans a network, and runs the plan a batch at a time. */
#include "base/cpu.h"
#include "net/cpu/operations.h"
#include "net/cpu/pace.h"
#include "net/losses/stages.h"
#include "net/optimizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRACES_A_THREAD = 128, PREDICTION_FLOATS = 16 << 20 };

typedef struct {
    rk_engine base;
    rk_plan plan;
    size_t batch, n_steps;
    rk_buffer *input, *output;
    rk_loss_state *loss;
    rk_schedule step, prediction;
    rk_pace pace;
} cpu_engine;

static rk_status train(rk_engine *base, const rk_steps *steps, double *loss) {
    cpu_engine *engine = (cpu_engine *)base;
    rk_plan *plan = &engine->plan;
    if (!plan->trains)
        return RK_FAIL(RK_ERROR_USAGE, "this engine was not planned for training");
    double total = 0, before = rk_seconds();
    const float *rate = steps->rates;
    for (size_t first = 0; first < steps->n_rows; first += engine->batch) {
        size_t count = rk_min(engine->batch, steps->n_rows - first), n_ahead = steps->n_rows - first - count;
        rk_plan_set_batch(plan, (rk_batch){steps->feed, steps->rivals, steps->rows + first,
                                           steps->shifts ? steps->shifts + first : NULL, .n_traces = count,
                                           n_ahead, .training = true,
                                           rk_optimizer_rate(plan->optimizer, *rate++, ++engine->n_steps),
                                           n_ahead ? NULL : steps->gradient});
        rk_plan_run(plan, &engine->step);
        total += rk_loss_value(engine->loss, plan) * (double)count;
        if (rk_pool_size(plan->pool) > 1) {
            double now = rk_seconds();
            rk_pace_count(&engine->pace, plan->pool, count, now - before);
            before = now;
        }
    }
    rk_pool_work_alone(plan->pool, false);
    *loss = total / (double)steps->n_rows;
    return RK_OK;
}

static void write_outputs(void *operation, const rk_part *part) {
    const rk_plan *plan = part->plan;
    size_t n_outputs = plan->net->n_outputs;
    for (size_t tile = part->first; tile < part->end; tile++)
        plan->matrix->to_rows(rk_tile(operation, tile), n_outputs,
                              plan->batch.outputs + rk_plan_row(plan, tile, 0) * n_outputs, n_outputs,
                              rk_plan_live(plan, tile));
}

static rk_status predict(rk_engine *base, const rk_feed *feed, float *outputs) {
    cpu_engine *engine = (cpu_engine *)base;
    rk_plan *plan = &engine->plan;
    size_t most = plan->n_tiles * plan->lanes;
    rk_pool_work_alone(plan->pool, engine->pace.alone);
    for (size_t first = 0; first < feed->n_traces; first += most) {
        rk_plan_set_batch(plan, (rk_batch){feed, .first_row = first, rk_min(most, feed->n_traces - first),
                                           .outputs = outputs});
        if (first == 0)
            rk_plan_run(plan, &plan->prepare);
        rk_plan_run(plan, &engine->prediction);
    }
    rk_pool_work_alone(plan->pool, false);
    return RK_OK;
}

rk_status rk_engine_saliency(rk_engine *engine, const rk_feed *feed, const rk_rivals *rivals,
                             double *saliency) {
    cpu_engine *own = (cpu_engine *)engine;
    rk_plan *plan = &own->plan;
    if (engine->train != train || plan->trains || !own->loss)
        return RK_FAIL(RK_ERROR_USAGE, "this engine was not planned for input gradients");
    memset(saliency, 0, plan->net->n_samples * sizeof *saliency);
    for (size_t first = 0; first < feed->n_traces; first += own->batch) {
        size_t count = rk_min(own->batch, feed->n_traces - first);
        rk_plan_set_batch(plan, (rk_batch){feed, rivals, .first_row = first, count});
        rk_plan_run(plan, &own->step);
        for (size_t tile = 0; tile < plan->batch.n_tiles; tile++) {
            const float *gradient = rk_tile(own->input, tile);
            for (size_t t = 0; t < plan->net->n_samples; t++) {
                float sum = 0;
                for (size_t lane = 0; lane < plan->lanes; lane++)
                    sum += fabsf(*gradient++);
                saliency[t] += sum * ((double)count / (double)feed->n_traces);
            }
        }
    }
    return RK_OK;
}

static void release(rk_engine *base) {
    rk_arena_free(&((cpu_engine *)base)->plan.arena);
    free(base);
}

static rk_schedule join(rk_plan *plan, const rk_schedule *parts, size_t n_parts) {
    size_t count = 0;
    for (size_t i = 0; i < n_parts; i++)
        count += parts[i].count;
    rk_schedule whole = {RK_NEW(&plan->arena, rk_stage, count)};
    for (size_t i = 0; whole.stages && i < n_parts; i++)
        for (size_t j = 0; j < parts[i].count; j++)
            rk_plan_add(&whole, parts[i].stages[j]);
    return whole;
}

/* As many traces as keep the activations within bounds, but a tile for each thread. */
static size_t prediction_batch(const rk_net *net, const rk_pool *pool) {
    size_t floats = net->n_samples;
    for (size_t i = 0; i < net->n_layers; i++)
        floats += net->layers[i].out.length * net->layers[i].out.channels;
    size_t n_threads = rk_min(rk_pool_size(pool), 16);
    return rk_max(RK_MAX_LANES * n_threads,
                  rk_min(TRACES_A_THREAD * rk_max(n_threads, 2), PREDICTION_FLOATS / floats));
}

static rk_status build(cpu_engine *engine, const rk_engine_setup *setup) {
    rk_plan *plan = &engine->plan;
    const rk_net *net = plan->net;
    plan->trains = setup->batch > 0 && !setup->input_gradient;
    engine->batch = setup->batch ? setup->batch : prediction_batch(net, setup->pool);
    if (plan->trains)
        RK_TRY(rk_optimizer_find(setup->optimizer, &plan->optimizer));
    RK_TRY(rk_plan_start(plan, engine->batch, net->n_layers + 1, setup->pool));
    RK_TRY(rk_plan_input(plan, &engine->input));
    RK_TRY(rk_plan_layers(plan, engine->input, setup->input_gradient, &engine->output));
    if (plan->trains || setup->input_gradient)
        RK_TRY(rk_plan_loss(plan, &setup->loss, engine->output, &engine->loss));

    rk_stage update = plan->trains ? rk_plan_updates(plan) : (rk_stage){0},
             write = {write_outputs, engine->output};
    rk_schedule step[] = {plan->prepare, plan->forward, plan->loss, plan->backward, {&update, 1}};
    engine->step = join(plan, step, plan->trains ? RK_COUNT(step) : RK_COUNT(step) - 1);
    engine->prediction = join(plan, (rk_schedule[]){plan->forward, {&write, 1}}, 2);
    return rk_plan_finish(plan);
}

rk_status rk_engine_create(rk_net *net, const rk_engine_setup *setup, rk_engine **engine) {
    cpu_engine *made = calloc(1, sizeof *made);
    if (!made)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    made->base = (rk_engine){train, predict, release};
    made->plan.net = net;
    rk_status status = build(made, setup);
    if (status == RK_OK)
        *engine = &made->base;
    else
        release(&made->base);
    return status;
}
