/* Templates that read memory, or rearrange another term. */

/* What a writer left, in COUNT parts to be added. In 64 bits the address cannot wrap, so the compiler may
 * step it through a loop instead of working it out for each load. */
INLINE float array(model m, size_t row, size_t column) {
    GLOBAL const float *at = m.work + AT + row * COLUMNS + column;
    float sum = *at;
    for (size_t part = 1; part < COUNT; part++)
        sum += at[part * SIZE];
    return sum;
}

/* Makes FEWER rows of MANY by adding. */
INLINE float fold(model m, uint row, uint column) {
    float sum = 0;
    for (uint i = 0; i < COUNT; i++)
        sum += row + i * FEWER < MANY ? TERM(m, row + i * FEWER, column) : 0;
    return sum;
}

INLINE float zero(model m, uint row, uint column) { return 0; }

/* To add up a single term. */
INLINE pair alone(model m, uint row, uint column) { return both(TERM(m, row, column), 0); }

/* The log of the summed exponentials of COUNT columns, STEP apart and below COLUMNS. */
INLINE float log_sum(model m, uint row, uint column) {
    float largest = TERM(m, row, column), sum = 0;
    for (uint i = 1; i < COUNT; i++)
        largest = column + i * STEP < COLUMNS ? vmax(largest, TERM(m, row, column + i * STEP)) : largest;
    for (uint i = 0; i < COUNT; i++)
        sum += column + i * STEP < COLUMNS ? vexp(TERM(m, row, column + i * STEP) - largest) : 0;
    return largest + vlog(sum);
}

INLINE float softmax(model m, uint row, uint column) { return vexp(TERM(m, row, column) - LOG_SUM(m, row, 0)); }

/* The batch: a row for each sample of each trace. SCALING has the centres, then the gains. */
INLINE float gather(model m, uint row, uint column) {
    GLOBAL const rk_gpu_row *source = row_of(m, row / LENGTH);
    GLOBAL const unsigned char *samples = m.traces + (size_t)m.job->samples * RK_GPU_GRAIN;
    GLOBAL const pair *moments = (GLOBAL const pair *)(m.traces + (size_t)m.job->moments * RK_GPU_GRAIN);
    uint t = row % LENGTH, dtype = m.job->dtype;
    int shifted = (int)t + source->shift;
    size_t at = (size_t)source->trace * LENGTH + (shifted < 0 ? 0 : least((uint)shifted, LENGTH - 1));
    float x = dtype == INT8     ? (float)((GLOBAL const signed char *)samples)[at]
              : dtype == UINT8  ? (float)samples[at]
              : dtype == INT16  ? (float)((GLOBAL const short *)samples)[at]
              : dtype == UINT16 ? (float)((GLOBAL const unsigned short *)samples)[at]
                                : ((GLOBAL const float *)samples)[at];
    x = (x - moments[source->trace].x) * moments[source->trace].y;
    return (x - SCALING(m, 0, t)) * SCALING(m, 1, t);
}
