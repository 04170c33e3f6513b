/* The training loop: one network through its epochs, keeping each stopping rule's best weights. */
#ifndef RK_TRAIN_LOOP_H
#define RK_TRAIN_LOOP_H

#include "train/examiner.h"

typedef struct {
    rk_arena arena;
    const rk_course *course;
    size_t member;
    uint64_t seed;
    rk_net *net;
    rk_engine *engine;
    rk_examiner examiner;

    size_t n_epochs; /* run so far */
    double *losses;  /* [n_epochs] */
    double *values;  /* [n_epochs][n_rules] */
    double n_passed;
    double first_loss; /* of the first step */

    bool has_best;
    rk_measure best[RK_MAX_RULES];
    size_t best_epochs[RK_MAX_RULES];
    float *best_weights[RK_MAX_RULES];

    uint32_t *rows;
    int32_t *shifts; /* NULL if traces are not shifted */
    float *rates;
    float *average, *live; /* NULL unless weights are averaged */
} rk_loop;

/* Close the loop whatever this returns. After RK_CANCELLED it still holds the best weights, if `has_best`. */
rk_status rk_loop_run(const rk_course *course, size_t member, rk_loop *loop);
void rk_loop_close(rk_loop *loop);

#endif
