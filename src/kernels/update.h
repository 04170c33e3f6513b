/* Applying gradients. */
#ifndef RK_KERNELS_UPDATE_H
#define RK_KERNELS_UPDATE_H

#include "kernels/family.h"

typedef enum { RK_ADAM, RK_RMSPROP, RK_ADAMAX } rk_optimizer;

/* A gradient in parts, one from each block of the batch, which are added in order. */
typedef struct {
    const float *first;
    size_t n_parts, stride;
} rk_parts;

typedef struct {
    void (*add)(rk_parts parts, size_t count, float *sum);
    void (*apply)(rk_optimizer optimizer, float rate, rk_parts gradient, size_t count, float *parameters,
                  float *first_moments, float *second_moments);
} rk_update_kernels;
RK_DECLARE_FAMILY(rk_update_kernels)

#endif
