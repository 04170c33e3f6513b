#include "net/loss.h"
#include "rankle/loss.h"
#include "traces/labels.h"

struct rk_criterion {
    rk_arena arena;
    rk_loss loss;
    rk_rivals rivals;
};

static rk_status label(rk_criterion *criterion, const rk_traces *traces, const rk_options *options) {
    const char *target = rk_options_get(options, "target"), *leakage = rk_options_get(options, "leakage");
    if (!target)
        return RK_FAIL(RK_ERROR_USAGE, "a loss needs the target that the network learns, such as sbox");
    size_t byte;
    RK_TRY(rk_options_one_byte(options, &byte));
    rk_traces *view;
    RK_TRY(rk_traces_select(traces, options, RK_SELECT_KEY, &view));
    rk_labelling labelling;
    rk_status status = rk_traces_label(view, &criterion->arena, rk_target_find(target), byte,
                                       rk_leakage_model_find(leakage ? leakage : "id"), true, &labelling);
    if (status == RK_OK)
        criterion->rivals = labelling.rivals;
    rk_traces_free(view);
    return status;
}

rk_status rk_criterion_create(const rk_traces *traces, const rk_options *options, rk_criterion **criterion) {
    rk_criterion *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    made->loss = (rk_loss){rk_arena_format(&made->arena, "%s", rk_options_get(options, "loss")),
                           rk_options_real(options, "alpha"), rk_options_size(options, "group"),
                           rk_options_real(options, "q")};
    rk_status status = rk_arena_check(&made->arena);
    if (status == RK_OK)
        status = label(made, traces, options);
    if (status == RK_OK)
        *criterion = made;
    else
        rk_criterion_free(made);
    return status;
}

void rk_criterion_free(rk_criterion *criterion) {
    if (criterion)
        rk_arena_free(&criterion->arena);
}

/* The batch keeps the class frequencies of the whole set. */
static rk_status pick_rows(const rk_rivals *all, const int64_t *rows, size_t n_traces, rk_arena *arena,
                           rk_rivals *batch) {
    uint8_t *a = RK_NEW(arena, uint8_t, n_traces), *b = RK_NEW(arena, uint8_t, n_traces);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < n_traces; i++) {
        if (rows[i] < 0 || (uint64_t)rows[i] >= all->n_traces)
            return RK_FAIL(RK_ERROR_USAGE, "the batch names trace %lld, but the set has %zu traces",
                           (long long)rows[i], all->n_traces);
        a[i] = all->a[rows[i]];
        b[i] = all->b[rows[i]];
    }
    *batch = (rk_rivals){n_traces, a, b, all->table, all->model, all->frequencies};
    return RK_OK;
}

rk_status rk_criterion_evaluate(const rk_criterion *criterion, const int64_t *rows, size_t n_traces,
                                const float *outputs, size_t n_outputs, double *value, float *gradient) {
    if (n_traces == 0)
        return RK_FAIL(RK_ERROR_USAGE, "the batch is empty");
    RK_TRY(rk_loss_check(&criterion->loss, n_outputs, criterion->rivals.model, n_traces));
    rk_arena arena = {0};
    rk_rivals batch;
    rk_status status = pick_rows(&criterion->rivals, rows, n_traces, &arena, &batch);
    if (status == RK_OK)
        status = rk_loss_evaluate(&criterion->loss, outputs, n_outputs, &batch, value, gradient);
    rk_arena_free(&arena);
    return status;
}
