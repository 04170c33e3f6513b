/* Sums of scores over the 256 key offsets, in double, and the ranks that they give. */
#ifndef RK_KERNELS_RANKING_H
#define RK_KERNELS_RANKING_H

#include "kernels/family.h"

/* A halt on a walk through the traces. Each of several overlapping attacks has a slot. */
typedef struct {
    uint32_t position; /* traces added so far */
    uint32_t slot;
    int32_t output; /* where the slot's rank goes; -1 to start the slot here */
} rk_stop;

typedef struct {
    /* sums[e] += table[rows[i]][e] for each i below n_rows. */
    void (*add_rows)(const float *table, const uint32_t *rows, size_t n_rows, double *sums);

    /* out[i] = values[i] - means[i] */
    void (*centre)(const float *values, const double *means, size_t count, float *out);

    /* sums[e] += row[e] and sizes[e] += |row[e]| */
    void (*add_with_sizes)(const float *row, double *sums, double *sizes);

    /* Adds table[rows[i]][256] in turn. At each stop, in rising order of position, ranks offset 0 by the rows
     * since its slot started: 1 + offsets above + ties / 2. `starts` is aligned scratch, [slots][256]. */
    void (*walk)(const float *table, const uint32_t *rows, const rk_stop *stops, size_t n_stops,
                 double *starts, float *ranks);

    /* to[i] += from[i]: a step of a convolution. */
    void (*add_shifted)(const double *from, size_t count, double *to);
} rk_ranking_kernels;
RK_DECLARE_FAMILY(rk_ranking_kernels)

#endif
