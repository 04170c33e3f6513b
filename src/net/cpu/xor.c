/* The xor layer. The distribution of the XOR of two shares is a product under the Walsh-Hadamard transform.
 */
#include "kernels/scores.h"
#include "net/cpu/operations.h"

typedef struct {
    rk_site site;
    size_t n_pairs;
    rk_buffer *kept; /* for each pair: both transforms, and the slope of the logarithm */
} xor_operation;

static size_t count_pairs(const rk_layer *layer) {
    return layer->in.length * layer->in.channels / 2 / RK_N_VALUES;
}

static rk_offer offer(const rk_request *request) {
    return (rk_offer){request->layer->kind == RK_LAYER_XOR,
                      50.0 * RK_N_VALUES * (double)count_pairs(request->layer)};
}

static void forward(void *operation, const rk_part *part) {
    const xor_operation *op = operation;
    const rk_score_kernels *kernels = rk_score_kernels_get();
    size_t size = RK_N_VALUES * part->plan->lanes;
    float ones[RK_MAX_LANES], unused[RK_MAX_LANES];
    for (size_t lane = 0; lane < RK_MAX_LANES; lane++)
        ones[lane] = 1;
    for (size_t tile = part->first; tile < part->end; tile++) {
        for (size_t pair = 0; pair < op->n_pairs; pair++) {
            float *shares = rk_tile(op->site.in, tile) + 2 * pair * size,
                  *kept = rk_tile(op->kept, tile) + 3 * pair * size;
            for (size_t i = 0; i < 2; i++) {
                kernels->softmax(shares + i * size, RK_N_VALUES, ones, unused);
                kernels->hadamard(shares + i * size, NULL, kept + i * size);
            }
            kernels->hadamard(kept, kept + size, kept + 2 * size);
            kernels->log_share(kept + 2 * size, pair > 0, rk_tile(op->site.out, tile));
        }
    }
}

static void backward(void *operation, const rk_part *part) {
    const xor_operation *op = operation;
    const rk_score_kernels *kernels = rk_score_kernels_get();
    size_t size = RK_N_VALUES * part->plan->lanes;
    for (size_t tile = part->first; tile < part->end; tile++) {
        for (size_t pair = 0; pair < op->n_pairs; pair++) {
            float *shares = rk_tile(op->site.in, tile) + 2 * pair * size,
                  *kept = rk_tile(op->kept, tile) + 3 * pair * size;
            float *by_product = kept + 2 * size;
            kernels->hadamard(by_product, rk_tile(op->site.out, tile), by_product);
            for (size_t i = 0; i < 2; i++) {
                float *other = kept + (1 - i) * size;
                kernels->hadamard(other, by_product, other);
                kernels->softmax_gradient(shares + i * size, other);
            }
        }
    }
}

static rk_status build(rk_plan *plan, const rk_site *site) {
    xor_operation *op = RK_NEW(&plan->arena, xor_operation, 1);
    RK_TRY(rk_arena_check(&plan->arena));
    size_t n_pairs = count_pairs(site->layer);
    *op = (xor_operation){*site, n_pairs, rk_plan_buffer(plan, (rk_shape){3 * n_pairs, RK_N_VALUES})};
    rk_plan_add(&plan->forward, (rk_stage){forward, op});
    if (site->input_gradient)
        rk_plan_add_backward(plan, &(rk_stage){backward, op}, 1);
    return RK_OK;
}

const rk_operation rk_xor_operation = {offer, build};
