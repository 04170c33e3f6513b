/* The start of every program: what a thread knows of the model that it works for, and the kernel. */

typedef struct {
    GLOBAL const rk_gpu_job *job;
    GLOBAL float *work;
    GLOBAL const unsigned char *traces;
    uint step, first, n; /* the batch: its number, its first row and its size */
    uint training;
    uint thread, n_threads; /* among all that work for this model */
} model;

typedef struct {
    float x, y;
} pair;

INLINE pair both(float x, float y) {
    pair made = {x, y};
    return made;
}

INLINE GLOBAL const rk_gpu_tables *tables_of(model m) { return (GLOBAL const rk_gpu_tables *)(m.work + TABLES_AT); }

INLINE GLOBAL const rk_gpu_row *row_of(model m, uint trace) {
    return (GLOBAL const rk_gpu_row *)(m.work + ROWS_AT) + m.first + trace;
}

INLINE uint rival_class(model m, uint trace, uint offset) {
    GLOBAL const rk_gpu_row *row = row_of(m, trace);
    return tables_of(m)->class_of[tables_of(m)->table[row->a ^ offset] ^ row->b];
}

/* The offset under which a trace has this value. */
INLINE uint offset_of(model m, uint trace, uint value) {
    GLOBAL const rk_gpu_row *row = row_of(m, trace);
    return tables_of(m)->inverse[value ^ row->b] ^ row->a;
}

/* How much more often a class occurs under this offset than under the true key. */
INLINE float excess(model m, uint offset, uint c) {
    uint n_classes = m.job->n_classes;
    GLOBAL const float *frequencies = m.work + FREQUENCIES_AT;
    return m.job->skewed && c < n_classes ? frequencies[offset * n_classes + c] - frequencies[c] : 0;
}

INLINE float per_trace(model m, float total) { return total * vrecip((float)m.n); }

/* The planner writes it. */
INLINE void run_phase(model m, uint phase);

/* The only barrier of the program stands in a loop whose bounds all threads share. */
KERNEL void run(GLOBAL unsigned char *heap, GLOBAL const unsigned char *traces, rk_gpu_launch launch) {
    model m;
    m.job = (GLOBAL const rk_gpu_job *)(heap + (size_t)launch.jobs * RK_GPU_GRAIN) + BLOCK / launch.n_blocks;
    m.work = (GLOBAL float *)(heap + (size_t)m.job->work * RK_GPU_GRAIN);
    m.traces = traces;
    m.training = m.job->training;
    m.thread = BLOCK % launch.n_blocks * BLOCK_SIZE + THREAD;
    m.n_threads = launch.n_blocks * BLOCK_SIZE;
    for (uint round = launch.first_round; round < launch.first_round + launch.n_rounds; round++) {
        m.step = m.job->first_step + round / launch.n_phases;
        m.first = m.step * BATCH;
        m.n = least(BATCH, m.job->n_rows - m.first);
        if (m.first < m.job->n_rows)
            run_phase(m, round % launch.n_phases);
        BARRIER();
    }
}
