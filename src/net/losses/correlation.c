/* The correlation loss (Robyns, Quax, Lamotte): 1 - corr(y, class number) over the batch. */
#include "net/losses/stages.h"

#include <math.h>

double rk_mean_class(const rk_leakage_model *model) {
    double mean = 0;
    for (size_t c = 0; c < model->n_classes; c++)
        mean += (double)c * model->prior[c];
    return mean;
}

void rk_correlation_scores(const float *outputs, size_t n_traces, const rk_leakage_model *model,
                           float *scores) {
    double sum = 0, mean_class = rk_mean_class(model);
    for (size_t i = 0; i < n_traces; i++)
        sum += outputs[i];
    for (size_t i = 0; i < n_traces; i++)
        for (size_t c = 0; c < model->n_classes; c++)
            *scores++ = (float)((outputs[i] - sum / (double)n_traces) * ((double)c - mean_class));
}

static double class_at(const rk_plan *plan, size_t i) {
    return rk_rival_class(plan->batch.rivals, rk_plan_row(plan, 0, i), 0);
}

static void correlate(void *operation, const rk_part *part) {
    const rk_loss_state *state = operation;
    const rk_plan *plan = part->plan;
    size_t n_traces = plan->batch.n_traces;
    double mean_y = 0, mean_h = 0, yy = 0, hh = 0, yh = 0;
    for (size_t i = 0; i < n_traces; i++) {
        mean_y += *rk_single_output(state, plan, i);
        mean_h += class_at(plan, i);
    }
    mean_y /= (double)n_traces;
    mean_h /= (double)n_traces;
    for (size_t i = 0; i < n_traces; i++) {
        double y = *rk_single_output(state, plan, i) - mean_y, h = class_at(plan, i) - mean_h;
        yy += y * y;
        hh += h * h;
        yh += y * h;
    }
    /* Where either side is constant the correlation counts as 0, with no gradient. */
    double gain = yy * hh == 0 ? 0 : 1 / sqrt(yy * hh), slope = yy == 0 ? 0 : yh / yy;
    rk_loss_set_value(state, plan, 1 - yh * gain);
    for (size_t i = 0; i < plan->batch.n_tiles * plan->lanes; i++) {
        float *y = rk_single_output(state, plan, i);
        *y = i < n_traces ? (float)(gain * (slope * (*y - mean_y) - (class_at(plan, i) - mean_h))) : 0;
    }
}

static void build(rk_plan *plan, rk_loss_state *state) {
    rk_plan_add(&plan->loss, (rk_stage){correlate, state, RK_SERIAL});
}

const rk_loss_type rk_correlation_loss = {"cor", sizeof(rk_loss_state), build, .takes_single = true,
                                          .least_batch = 3};
