/* Writing the program for one network.
 *
 * Everything in a step is a term: a function of a row and a column that writes nothing. A term is a template
 * of kernels/, with numbers and other terms bound to its words in capitals. The compiler inlines terms into
 * each other, which fuses layers; where that would repeat too much work, the term is stored.
 *
 * A step is a list of phases with a barrier after each. Each writer has its own array, and runs in the first
 * phase after those of all the arrays that it can reach through its terms. Parameters change in a last phase
 * of their own. So no phase reads what it writes, and no two threads write to one place.
 *
 * Nothing here fails on the spot: rk_gpu_plan_finish reports it. */
#ifndef RK_GPU_PLAN_H
#define RK_GPU_PLAN_H

#include "gpu/program.h"

#include <stdio.h>

typedef int rk_term;

/* A number of rows or columns. */
typedef struct {
    size_t count;
    bool per_trace; /* for each trace of the batch, which may be short */
} rk_extent;

static inline rk_extent rk_fixed(size_t count) { return (rk_extent){count, false}; }
static inline rk_extent rk_each(size_t count) { return (rk_extent){count, true}; }

typedef struct {
    size_t ready;                  /* the first phase that may use it */
    size_t cost;                   /* roughly the loads and calls of one evaluation */
    size_t at, n_parts, part_size; /* of an array; n_parts is 0 for other terms */
    const char *condition;         /* of a writer; NULL for other terms */
    size_t n_items;
    bool last;
} rk_term_info;

typedef struct {
    rk_gpu_program *program;
    FILE *text;
    char *buffer; /* of `text` */
    size_t length;
    rk_term_info *terms;
    size_t n_terms, capacity;
    const char *condition; /* when the writers that follow run, as an expression of the kernel */
    bool too_large;
} rk_gpu_plan;

#define RK_IF_TRAINING "m.training"

/* A plan that began must be finished, and must not move until then. */
rk_status rk_gpu_plan_begin(rk_gpu_plan *plan, rk_gpu_program *program, size_t n_layers);
rk_status rk_gpu_plan_finish(rk_gpu_plan *plan);

/* Reserves floats of the workspace, and returns where they start. */
size_t rk_gpu_plan_reserve(rk_gpu_plan *plan, size_t count);

/* The most that an extent can be. */
size_t rk_gpu_plan_most(rk_gpu_plan *plan, rk_extent extent);

/* Makes a term from "TEMPLATE WORD=VALUE ...", where the value of a term is "f%d". A template that loops
 * calls its count COUNT, which multiplies its cost. */
RK_PRINTF(2) rk_term rk_term_define(rk_gpu_plan *plan, const char *format, ...);

/* Schedules a writer, as early as it can run or in the last phase. `cost` is of one item. */
void rk_gpu_plan_run(rk_gpu_plan *plan, rk_term writer, size_t n_items, size_t cost, bool last);

#endif
