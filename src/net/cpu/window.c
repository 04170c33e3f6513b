/* Max pooling, and average pooling whose windows overlap or leave gaps. */
#include "kernels/window.h"
#include "net/cpu/operations.h"

typedef struct {
    rk_site site;
    rk_windows windows;
    rk_buffer *winners; /* NULL unless a maximum needs its gradient */
} window_operation;

static rk_offer offer(const rk_request *request) {
    const rk_layer *layer = request->layer;
    return (rk_offer){layer->kind == RK_LAYER_MAXPOOL || layer->kind == RK_LAYER_AVGPOOL,
                      4.0 * (double)(layer->out.length * layer->out.channels * layer->width)};
}

static void forward(void *operation, const rk_part *part) {
    const window_operation *op = operation;
    for (size_t tile = part->first; tile < part->end; tile++)
        rk_window_kernels_get()->forward(&op->windows, rk_tile(op->site.in, tile),
                                         rk_tile(op->site.out, tile),
                                         op->winners ? rk_tile(op->winners, tile) : NULL);
}

static void backward(void *operation, const rk_part *part) {
    const window_operation *op = operation;
    for (size_t tile = part->first; tile < part->end; tile++)
        rk_window_kernels_get()->backward(&op->windows, rk_tile(op->site.out, tile),
                                          op->winners ? rk_tile(op->winners, tile) : NULL,
                                          rk_tile(op->site.in, tile));
}

static rk_status build(rk_plan *plan, const rk_site *site) {
    const rk_layer *layer = site->layer;
    window_operation *op = RK_NEW(&plan->arena, window_operation, 1);
    RK_TRY(rk_arena_check(&plan->arena));
    op->site = *site;
    op->windows = (rk_windows){layer->in.length, layer->out.length, layer->in.channels,
                               layer->width,     layer->stride,     layer->kind == RK_LAYER_MAXPOOL};
    rk_plan_add(&plan->forward, (rk_stage){forward, op});
    if (site->input_gradient) {
        op->winners = op->windows.maximum ? rk_plan_buffer(plan, layer->out) : NULL;
        rk_plan_add_backward(plan, &(rk_stage){backward, op}, 1);
    }
    return RK_OK;
}

const rk_operation rk_window_operation = {offer, build};
