/* Pooling over windows of a tile[position][channel][lanes]: by maximum, or by mean with any stride. */
#ifndef RK_KERNELS_WINDOW_H
#define RK_KERNELS_WINDOW_H

#include "kernels/family.h"

typedef struct {
    size_t length, n_windows, n_channels, width, stride;
    bool maximum;
    /* By channel, or NULL. Where one is negative the minimum is taken, as a later scale by it turns that into
     * the maximum. */
    const float *signs;
} rk_windows;

typedef struct {
    /* `winners`, shaped like `y`, receives each maximum's place in its window, the first of equals. It may be
     * NULL if no gradient is wanted. */
    void (*forward)(const rk_windows *windows, const float *x, float *y, float *winners);
    void (*backward)(const rk_windows *windows, const float *dy, const float *winners, float *dx);
} rk_window_kernels;
RK_DECLARE_FAMILY(rk_window_kernels)

#endif
