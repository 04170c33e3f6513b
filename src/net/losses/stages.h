/* A loss as stages of a plan, which replace the network's outputs by their gradient. */
#ifndef RK_NET_LOSSES_STAGES_H
#define RK_NET_LOSSES_STAGES_H

#include "kernels/scores.h"
#include "net/cpu/plan.h"

/* A block's share of up to two sums, on a cache line of its own. */
typedef struct {
    _Alignas(RK_ALIGNMENT) double value;
    double other;
} rk_loss_sums;

/* The first member of each loss's own state. */
typedef struct {
    rk_loss settings;
    rk_buffer *outputs;
    size_t n_outputs;
    const rk_score_kernels *kernels;
    rk_loss_sums *sums; /* [n_blocks]; the values add up to the loss */
} rk_loss_state;

typedef struct {
    const char *name;
    size_t state_size;
    void (*build)(rk_plan *plan, rk_loss_state *state);
    bool gives_posteriors;
    bool takes_scores, takes_single; /* an output for each class; one for all */
    size_t least_batch;
} rk_loss_type;

extern const rk_loss_type rk_nll_loss, rk_cer_loss, rk_ranking_loss, rk_geea_loss, rk_correlation_loss;

rk_status rk_plan_loss(rk_plan *plan, const rk_loss *loss, rk_buffer *outputs, rk_loss_state **state);

/* The loss of the batch just run. */
double rk_loss_value(const rk_loss_state *state, const rk_plan *plan);

/* A part's sums, cleared if it starts its block. */
rk_loss_sums *rk_loss_part_sums(const rk_loss_state *state, const rk_part *part);

/* For serial stages, which know the whole value. */
void rk_loss_set_value(const rk_loss_state *state, const rk_plan *plan, double value);

/* Each lane's true class and its score, and a gain that is 0 in dead lanes. */
typedef struct {
    size_t n_live;
    size_t at[RK_MAX_LANES]; /* within the tile */
    float scores[RK_MAX_LANES], gains[RK_MAX_LANES];
} rk_truths;

void rk_truths_find(const rk_plan *plan, size_t tile, const float *scores, float gain, rk_truths *truths);

/* Between a tile's scores by class and its 256 by key offset. The way back adds up the offsets of each class,
 * and overwrites `by_offset`. `scratch` is 256 vectors. */
void rk_scores_to_offsets(const rk_plan *plan, size_t tile, const float *by_class, float *by_offset,
                          float *scratch);
void rk_scores_from_offsets(const rk_plan *plan, size_t tile, float *by_offset, float *by_class,
                            float *scratch);

/* The single output of trace i of the batch. */
static inline float *rk_single_output(const rk_loss_state *state, const rk_plan *plan, size_t i) {
    return rk_tile(state->outputs, i / plan->lanes) + i % plan->lanes;
}

#endif
