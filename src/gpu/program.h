/* A network, a batch size and a loss, as source code for either kind of device. */
#ifndef RK_GPU_PROGRAM_H
#define RK_GPU_PROGRAM_H

#include "net/engine.h"

enum { RK_GPU_MAX_THREADS = 512, RK_GPU_MAX_JOBS = 512 };

typedef struct {
    rk_arena arena;
    const char *source; /* equal for engines that can share a launch */
    size_t batch;
    bool trains;
    size_t n_phases, n_prediction_phases;
    size_t *n_items; /* [n_phases] the most threads that each can use */
    double work;     /* of a step: roughly its loads and calls */

    /* The workspace, in floats. It starts with the parameters; in training their gradient and two moments
     * follow, each `span` further on. */
    size_t size, span;
    size_t scaling;     /* [2][n_samples] centres and gains */
    size_t tables;      /* an rk_gpu_tables */
    size_t frequencies; /* [256][n_classes] */
    size_t rows;        /* [max_rows] of rk_gpu_row */
    size_t results;     /* a loss for each step, or [max_predictions][n_outputs] */
    size_t jobs;        /* [RK_GPU_MAX_JOBS] of rk_gpu_job, for the launches that this engine leads */
    size_t max_rows, max_predictions; /* of a job: both are whole batches */
} rk_gpu_program;

/* The text of the templates in kernels/, which a program picks from. */
extern const char rk_gpu_templates[];

/* Release it with rk_arena_free(&program->arena), even after a failure. */
rk_status rk_gpu_program_make(const rk_net *net, const rk_engine_setup *setup, rk_gpu_program *program);

#endif
