/* The 256 key offsets of one trace. */
#ifndef RK_KERNELS_RIVAL_H
#define RK_KERNELS_RIVAL_H

#include "kernels/family.h"

typedef struct {
    /* by_offset[e] = by_class[class_of[table[a ^ e] ^ b]]. With 256 classes, `class_of` is the identity. */
    void (*gather)(const float *by_class, size_t n_classes, const uint8_t *class_of, const uint8_t *table,
                   uint8_t a, uint8_t b, float *by_offset);

    /* With d = scores[e] - scores[0]: sums[e] += d and squares[e] += d * d. */
    void (*add_moments)(const float *scores, double *sums, double *squares);
} rk_rival_kernels;
RK_DECLARE_FAMILY(rk_rival_kernels)

#endif
