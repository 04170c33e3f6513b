/* One pass over a tile[position][channel][lanes] for a run of element-wise layers: a width-1 convolution of a
 * single channel, an activation, the sums of batch norm, and average pooling. Each part is optional. Batch
 * norm itself is a scale and a shift, which commute with the pooling and follow it. */
#ifndef RK_KERNELS_MAP_H
#define RK_KERNELS_MAP_H

#include "kernels/family.h"

typedef enum { RK_LINEAR, RK_SELU, RK_RELU, RK_TANH, RK_SIGMOID } rk_activation;

typedef struct {
    size_t length, n_channels, pool; /* before pooling; `pool` is 1 for none */
    rk_activation activation;
    const float *weights, *biases; /* by channel; NULL without the convolution */
} rk_map;

typedef struct {
    float *x;
    /* Where the forward pass leaves the activations for the backward pass: `x` itself, without the
     * convolution. With it they are worked out again if this is NULL. */
    float *activations;
    float *pooled; /* backward, its gradient */
    size_t n_live; /* lanes */
} rk_map_tile;

/* By channel: the gradient of an activation a is scale * dy / pool + constant + slope * a. */
typedef struct {
    const float *scale, *constant, *slope;
} rk_norm_gradient;

/* `scratch` is 4 vectors a channel. Sums are pairs, by channel, and are added to. */
typedef struct {
    /* `moments`, the sums of a and of a^2, may be NULL. */
    void (*forward)(const rk_map *map, const rk_map_tile *tile, double *moments, float *scratch);

    /* y = x * scales[c] + shifts[c] */
    void (*normalise)(const float *x, size_t length, size_t n_channels, const float *scales,
                      const float *shifts, float *y);

    /* The sums of dy and of dy * (x - means[c]). */
    void (*correlate)(const float *x, const float *dy, size_t length, size_t n_channels, const float *means,
                      double *sums, float *scratch);

    /* Replaces the activations in `x` by the input's gradient. With the convolution it leaves `x`, and
     * instead writes or adds the gradients of its weights and then its biases. `norm` may be NULL. */
    void (*backward)(const rk_map *map, const rk_map_tile *tile, const rk_norm_gradient *norm,
                     bool accumulate, float *gradient, float *scratch);
} rk_map_kernels;
RK_DECLARE_FAMILY(rk_map_kernels)

#endif
