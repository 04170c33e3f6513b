/* Tied outputs: for each group of inputs a dense layer whose weights, the means m(v), follow from a few. */
#include "net/cpu/operations.h"

typedef struct {
    rk_site site;
    size_t n_groups, rank, n_terms;
    float *terms;  /* [n_terms][256] each value's centred bits, or their sum */
    float *means;  /* [group][rank][256] */
    float *biases; /* [group][256] */
} tied_operation;

static rk_offer offer(const rk_request *request) {
    const rk_layer *layer = request->layer;
    return (rk_offer){layer->kind == RK_LAYER_BITS || layer->kind == RK_LAYER_WEIGHT,
                      RK_N_VALUES * (double)layer->out.length * (3 + 2.0 * (double)layer->units)};
}

static void find_means(void *operation, const rk_part *part) {
    const tied_operation *op = operation;
    const rk_plan *plan = part->plan;
    for (size_t group = 0; group < op->n_groups; group++) {
        float *means = op->means + group * op->rank * RK_N_VALUES, *biases = op->biases + group * RK_N_VALUES;
        const float *kernel = plan->net->parameters + op->site.layer->kernel + group * op->n_terms * op->rank;
        plan->matrix->gemm(&(rk_gemm){
            op->rank, RK_N_VALUES, kernel, op->terms, means, .a_row = 1, .b_vector = (ptrdiff_t)plan->lanes,
            .c_row = RK_N_VALUES, .c_vector = (ptrdiff_t)plan->lanes,
            .inner = {op->n_terms, (ptrdiff_t)op->rank, RK_N_VALUES}, .outer = {1}});
        for (size_t v = 0; v < RK_N_VALUES; v++) {
            float square = 0;
            for (size_t r = 0; r < op->rank; r++)
                square += means[r * RK_N_VALUES + v] * means[r * RK_N_VALUES + v];
            biases[v] = -0.5F * square;
        }
    }
}

static float *inputs_of(const tied_operation *op, const rk_part *part, size_t group) {
    return rk_tile(op->site.in, part->first) + group * op->rank * part->plan->lanes;
}

static float *scores_of(const tied_operation *op, const rk_part *part, size_t group) {
    return rk_tile(op->site.out, part->first) + group * RK_N_VALUES * part->plan->lanes;
}

static void forward(void *operation, const rk_part *part) {
    const tied_operation *op = operation;
    size_t lanes = part->plan->lanes;
    for (size_t group = 0; group < op->n_groups; group++)
        part->plan->matrix->gemm(&(rk_gemm){
            RK_N_VALUES, (part->end - part->first) * lanes, op->means + group * op->rank * RK_N_VALUES,
            inputs_of(op, part, group), scores_of(op, part, group), .a_row = 1,
            .b_vector = (ptrdiff_t)op->site.in->stride, .c_row = (ptrdiff_t)lanes,
            .c_vector = (ptrdiff_t)op->site.out->stride, .inner = {op->rank, RK_N_VALUES, (ptrdiff_t)lanes},
            .outer = {1}, op->biases + group * RK_N_VALUES});
}

static void kernel_gradient(void *operation, const rk_part *part) {
    const tied_operation *op = operation;
    const rk_plan *plan = part->plan;
    size_t lanes = plan->lanes, n_tiles = part->end - part->first;
    float *totals = part->scratch, *by_mean = totals + RK_N_VALUES, *rest = by_mean + op->rank * RK_N_VALUES;
    for (size_t group = 0; group < op->n_groups; group++) {
        const float *dy = scores_of(op, part, group), *means = op->means + group * op->rank * RK_N_VALUES;
        rk_kernel_gradient job = {
            inputs_of(op, part, group),
            dy,
            op->rank,
            RK_N_VALUES,
            .positions = {1},
            .tiles = {n_tiles, (ptrdiff_t)op->site.in->stride, (ptrdiff_t)op->site.out->stride},
            lanes,
            by_mean,
            RK_N_VALUES};
        rk_kernel_gradient_run(plan, &job, rest);
        plan->matrix->channel_sums(dy, 1, RK_N_VALUES, (rk_loop){n_tiles, job.tiles.b}, false, totals);
        for (size_t i = 0; i < op->rank * RK_N_VALUES; i++)
            by_mean[i] -= totals[i % RK_N_VALUES] * means[i];
        float *gradient =
            rk_plan_gradient(plan, part->index, op->site.layer->kernel + group * op->n_terms * op->rank);
        plan->matrix->dots(&(rk_dots){
            op->n_terms, op->rank, op->terms, by_mean, gradient, .a_row = RK_N_VALUES,
            .b_column = RK_N_VALUES, .c_row = (ptrdiff_t)op->rank,
            .inner = {RK_N_VALUES / lanes, (ptrdiff_t)lanes, (ptrdiff_t)lanes}, .outer = {1}, !part->fresh});
    }
}

static void input_gradient(void *operation, const rk_part *part) {
    const tied_operation *op = operation;
    size_t lanes = part->plan->lanes;
    for (size_t group = 0; group < op->n_groups; group++)
        part->plan->matrix->gemm(&(rk_gemm){
            op->rank, (part->end - part->first) * lanes, op->means + group * op->rank * RK_N_VALUES,
            scores_of(op, part, group), inputs_of(op, part, group), .a_row = RK_N_VALUES,
            .b_vector = (ptrdiff_t)op->site.out->stride, .c_row = (ptrdiff_t)lanes,
            .c_vector = (ptrdiff_t)op->site.in->stride, .inner = {RK_N_VALUES, 1, (ptrdiff_t)lanes},
            .outer = {1}});
}

static rk_status build(rk_plan *plan, const rk_site *site) {
    const rk_layer *layer = site->layer;
    size_t n_groups = layer->out.length, n_terms = layer->kind == RK_LAYER_BITS ? 8 : 1;
    tied_operation *op = RK_NEW(&plan->arena, tied_operation, 1);
    float *terms = RK_NEW(&plan->arena, float, n_terms *RK_N_VALUES);
    RK_TRY(rk_arena_check(&plan->arena));
    for (size_t v = 0; v < RK_N_VALUES; v++)
        for (size_t bit = 0; bit < 8; bit++)
            terms[bit % n_terms * RK_N_VALUES + v] += (float)(v >> bit & 1) - 0.5F;
    *op = (tied_operation){*site,
                           n_groups,
                           layer->units,
                           n_terms,
                           terms,
                           RK_NEW(&plan->arena, float, n_groups * layer->units * RK_N_VALUES),
                           RK_NEW(&plan->arena, float, n_groups *RK_N_VALUES)};
    rk_plan_need_scratch(plan,
                         (1 + op->rank) * RK_N_VALUES + rk_kernel_gradient_scratch(RK_N_VALUES, plan->lanes));
    rk_plan_add(&plan->prepare, (rk_stage){find_means, op, RK_SERIAL});
    rk_plan_add(&plan->forward, (rk_stage){forward, op});
    rk_stage stages[] = {{kernel_gradient, op, .training_only = true}, {input_gradient, op}};
    rk_plan_add_backward(plan, stages, site->input_gradient ? 2 : 1);
    rk_plan_update_later(plan, layer->kernel, n_groups * n_terms * op->rank, 0);
    return RK_OK;
}

const rk_operation rk_tied_operation = {offer, build};
