#include "gpu/program.h"
#include "base/text.h"
#include "gpu/job.h"
#include "gpu/terms.h"

#include <assert.h>
#include <string.h>

enum {
    MAX_INLINE_COST = 24, /* a dearer term is stored between two layers, which also bounds the code's size */
    JOB_ROWS = 1 << 16,
    JOB_OUTPUTS = 1 << 19,
    PREDICTION_BATCH = 512,
    PREDICTION_FLOATS = 1 << 26
};

static size_t prediction_batch(const rk_net *net) {
    size_t n_floats = net->n_samples;
    for (size_t i = 0; i < net->n_layers; i++)
        n_floats += net->layers[i].out.length * net->layers[i].out.channels;
    return rk_max(1, rk_min(PREDICTION_BATCH, PREDICTION_FLOATS / n_floats));
}

static size_t whole_batches(size_t n_rows, size_t batch) {
    return batch * rk_max(1, rk_min(n_rows / batch, RK_GPU_MAX_STEPS));
}

static size_t reserve_bytes(rk_gpu_plan *plan, size_t count, size_t size) {
    return rk_gpu_plan_reserve(plan, rk_ceil_div(rk_product(count, size), sizeof(float)));
}

static void lay_out(rk_gpu_plan *plan, const rk_net *net, const rk_engine_setup *setup) {
    rk_gpu_program *program = plan->program;
    rk_gpu_plan_reserve(plan, net->n_parameters);
    program->span = program->size;
    rk_gpu_plan_reserve(plan, program->trains ? 3 * program->span : 0);
    program->max_rows = whole_batches(JOB_ROWS, program->batch);
    program->max_predictions = whole_batches(rk_min(JOB_ROWS, JOB_OUTPUTS / net->n_outputs), program->batch);
    program->scaling = rk_gpu_plan_reserve(plan, 2 * net->n_samples);
    program->tables = reserve_bytes(plan, 1, sizeof(rk_gpu_tables));
    program->rows = reserve_bytes(plan, program->max_rows, sizeof(rk_gpu_row));
    program->jobs = reserve_bytes(plan, RK_GPU_MAX_JOBS, sizeof(rk_gpu_job));
    program->results =
        rk_gpu_plan_reserve(plan, rk_max(RK_GPU_MAX_STEPS, program->max_predictions * net->n_outputs));
    if (program->trains && strcmp(setup->loss.name, "geea") == 0)
        program->frequencies = rk_gpu_plan_reserve(plan, RK_N_VALUES * RK_N_VALUES);
}

static rk_term affordable(rk_gpu_plan *plan, rk_term term, rk_shape shape) {
    rk_extent rows = rk_each(shape.length);
    rk_gpu_plan_most(plan, rows);
    return plan->terms[term].cost > MAX_INLINE_COST ? rk_term_store(plan, term, rows, shape.channels) : term;
}

/* Returns the outputs, stored with a row for each trace. */
static rk_term plan_forward(rk_gpu_plan *plan, const rk_net *net, rk_gpu_node *nodes) {
    rk_term scaling = rk_term_at(plan, plan->program->scaling, net->n_samples);
    rk_term term = rk_term_define(plan, "gather SCALING=f%d LENGTH=%zuU INT8=%d UINT8=%d INT16=%d UINT16=%d",
                                  scaling, net->n_samples, RK_INT8, RK_UINT8, RK_INT16, RK_UINT16);
    plan->terms[term].cost = MAX_INLINE_COST / 2;
    assert(net->n_layers > 0);
    for (size_t i = 0; i < net->n_layers; i++) {
        const rk_layer *layer = &net->layers[i];
        nodes[i] = (rk_gpu_node){layer, affordable(plan, term, layer->in)};
        term = rk_layer_planners[layer->kind].forward(plan, &nodes[i]);
        if (i)
            nodes[i - 1].output = nodes[i].input;
    }
    rk_gpu_node *last = &nodes[net->n_layers - 1];
    last->output = rk_term_store(plan, term, rk_each(last->layer->out.length), last->layer->out.channels);
    return rk_term_view(plan, last->output, 0, net->n_outputs);
}

static void plan_backward(rk_gpu_plan *plan, const rk_net *net, rk_gpu_node *nodes, rk_term slope) {
    size_t first = net->n_layers;
    for (size_t i = 0; i < net->n_tensors; i++)
        first = rk_min(first, net->tensors[i].layer);
    size_t n_channels = net->layers[net->n_layers - 1].out.channels;
    slope = rk_term_view(plan, rk_term_store(plan, slope, rk_each(1), net->n_outputs), 0, n_channels);
    for (size_t i = net->n_layers; i-- > first;) {
        const rk_layer *layer = nodes[i].layer;
        nodes[i].passes_back = i > first;
        slope = rk_layer_planners[layer->kind].backward(plan, &nodes[i], affordable(plan, slope, layer->out));
    }
}

rk_status rk_gpu_program_make(const rk_net *net, const rk_engine_setup *setup, rk_gpu_program *program) {
    *program = (rk_gpu_program){.batch = setup->batch ? setup->batch : prediction_batch(net),
                                .trains = setup->batch};
    rk_loss_planner plan_loss = NULL;
    if (program->trains)
        RK_TRY(rk_loss_planner_find(setup->loss.name, &plan_loss));
    rk_gpu_node nodes[RK_MAX_LAYERS + 1];
    rk_gpu_plan plan;
    RK_TRY(rk_gpu_plan_begin(&plan, program, net->n_layers));
    lay_out(&plan, net, setup);

    char at[64];
    rk_term outputs = plan_forward(&plan, net, nodes);
    plan.condition = "!" RK_IF_TRAINING;
    rk_format(at, sizeof at, "%zuU+m.first*%zuU", program->results, net->n_outputs);
    rk_term_export(&plan, outputs, rk_each(1), net->n_outputs, at, false);
    program->n_prediction_phases = plan.terms[outputs].ready + 1;
    if (plan_loss) {
        plan.condition = RK_IF_TRAINING;
        rk_loss_terms loss = plan_loss(&plan, &setup->loss, outputs, net->n_outputs);
        rk_format(at, sizeof at, "%zuU+m.step", program->results);
        rk_term_export(&plan, loss.value, rk_fixed(1), 1, at, false);
        plan_backward(&plan, net, nodes, loss.slope);
    }
    return rk_gpu_plan_finish(&plan);
}
