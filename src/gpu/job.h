/* What the host tells the kernel. Both compile this file, so it includes nothing and keeps to types whose
 * layout they agree on. A place in a buffer is an offset in grains. */
#ifndef RK_GPU_JOB_H
#define RK_GPU_JOB_H

#define RK_GPU_GRAIN 256 /* bytes */
#define RK_GPU_MAX_STEPS 1024

/* One engine's run of steps. */
typedef struct {
    unsigned work;             /* its workspace, in the first buffer */
    unsigned moments, samples; /* in the second: a mean and a gain for each trace, and the packed traces */
    unsigned dtype;
    unsigned n_rows, first_step;
    unsigned training, optimizer;
    unsigned n_classes, skewed;
    float alpha, q;
    float middle; /* the prior's mean class */
} rk_gpu_job;

/* These two lie in the workspace. */
typedef struct {
    unsigned trace;
    int shift;
    unsigned char a, b, spare[2];
} rk_gpu_row;

typedef struct {
    unsigned char table[256], inverse[256], class_of[256];
    unsigned char members[256]; /* the values, sorted by class */
    unsigned starts[257];       /* where each class starts among them */
    float rates[RK_GPU_MAX_STEPS];
} rk_gpu_tables;

/* One launch: `n_rounds` phases in a row, for each job of a list. More than one round needs a job to have a
 * single block, since only the threads of a block can wait for each other. */
typedef struct {
    unsigned jobs;        /* the list, in the first buffer */
    unsigned n_blocks;    /* for each job */
    unsigned first_round; /* the step, counted from the job's first, times n_phases, plus the phase */
    unsigned n_rounds, n_phases;
} rk_gpu_launch;

#endif
