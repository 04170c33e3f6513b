/* Puts a network to the validation traces, for the stopping rules. */
#ifndef RK_TRAIN_EXAMINER_H
#define RK_TRAIN_EXAMINER_H

#include "train/course.h"

typedef struct {
    const rk_course *course;
    rk_calibration calibration;
    float *outputs[RK_N_SIDES], *scores[RK_N_SIDES]; /* NULL for a side that nothing asks for */
    rk_examination examination;
} rk_examiner;

rk_status rk_examiner_open(const rk_course *course, const rk_net *net, rk_arena *arena,
                           rk_examiner *examiner);

/* Writes measures[n_rules]. Fails with RK_ERROR_FAILED if the outputs are not finite. */
rk_status rk_examiner_measure(rk_examiner *examiner, rk_engine *engine, rk_measure *measures);

/* The network's outputs, with the same check, and unless `scores` is NULL the scores that the rules take. */
rk_status rk_examiner_answer(const rk_examiner *examiner, const rk_examples *examples, rk_engine *engine,
                             float *outputs, float *scores);

#endif
