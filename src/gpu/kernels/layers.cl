/* Templates of the layers. A tensor has a row for each position of each trace, and a column for each channel.
 * SLOPE is the loss's gradient by the layer's outputs; a template named *_back gives it by the inputs. */

/* Convolutions and dense layers. */

/* Row t of a trace holds all that the kernel sees at position t. SOURCE has a row for each trace, in which a
 * window is contiguous. Before the start, an unsigned place wraps past the end. */
INLINE float window(model m, uint row, size_t k) {
    int start = ((int)(row % LENGTH * STRIDE) - PAD) * CHANNELS;
    if (PADDED && (uint)start + (uint)k >= SOURCE_LENGTH * CHANNELS)
        return 0;
    return SOURCE(m, row / LENGTH, (size_t)start + k);
}

/* The same with STRIDE - 1 zeros between the source's positions, for the gradient of a strided convolution. */
INLINE float spaced_window(model m, uint row, uint k) {
    uint position = row % LENGTH + k / CHANNELS - PAD;
    if (position / STRIDE >= SOURCE_LENGTH || position % STRIDE)
        return 0;
    return SOURCE(m, row / LENGTH, position / STRIDE * CHANNELS + k % CHANNELS);
}

/* For a kernel so small that computing an output again is cheaper than storing it. */
INLINE float narrow_output(model m, uint row, uint c) {
    float sum = BIAS(m, 0, c);
    UNROLL for (uint k = 0; k < COUNT; k++) sum = vfma(WINDOW(m, row, k), KERNEL_OF(m, k, c), sum);
    return sum;
}

/* The windows transposed, over a row of ones that yields the gradient of the bias. */
INLINE float window_and_one(model m, uint k, uint row) {
    float x = WINDOW(m, row, least(k, DEPTH - 1));
    return k < DEPTH ? x : 1;
}

/* [width][in][out] as [width, reversed][out][in]. */
INLINE float flip(model m, uint row, uint c) {
    return KERNEL_OF(m, (WIDTH - 1 - row / UNITS) * CHANNELS + c, row % UNITS);
}

/* Activations. */

INLINE float activation(model m, uint row, uint c) { return FUNCTION(INPUT(m, row, c)); }

INLINE float activation_back(model m, uint row, uint c) { return SLOPE(m, row, c) * FUNCTION(OUTPUT(m, row, c)); }

/* Batch norm. */

/* Moments are taken around the first value, where a large mean cannot drown the variance. */
INLINE pair norm_moments(model m, uint row, uint c) {
    float deviation = INPUT(m, row, c) - INPUT(m, 0, c);
    return both(deviation, deviation * deviation);
}

/* Four rows: the mean, the variance, the inverse deviation, and that times gamma. */
INLINE float norm_statistics(model m, uint row, uint c) {
    float mean = MOVING(m, 0, c), variance = MOVING(m, 1, c);
    if (m.training) {
        float share = per_trace(m, 1.0F / LENGTH), offset = MOMENTS(m, 0, c) * share;
        mean = INPUT(m, 0, c) + offset;
        variance = vmax(0, MOMENTS(m, 1, c) * share - offset * offset);
    }
    float inverse = vrecip(vsqrt(variance + RK_BN_EPSILON));
    return row == 0 ? mean : row == 1 ? variance : row == 2 ? inverse : inverse * GAMMA(m, 0, c);
}

INLINE float norm_output(model m, uint row, uint c) {
    return vfma(INPUT(m, row, c) - STATISTICS(m, 0, c), STATISTICS(m, 3, c), BETA(m, 0, c));
}

INLINE float norm_moving(model m, uint row, uint c) {
    return vfma(STATISTICS(m, row, c) - MOVING(m, row, c), 1 - RK_BN_MOMENTUM, MOVING(m, row, c));
}

/* These add up to the gradients of gamma and beta. */
INLINE pair norm_gradients(model m, uint row, uint c) {
    float slope = SLOPE(m, row, c);
    return both(slope * (INPUT(m, row, c) - STATISTICS(m, 0, c)) * STATISTICS(m, 2, c), slope);
}

INLINE float norm_back(model m, uint row, uint c) {
    float normal = (INPUT(m, row, c) - STATISTICS(m, 0, c)) * STATISTICS(m, 2, c);
    float through_statistics = vfma(normal, GRADIENTS(m, 0, c), GRADIENTS(m, 1, c));
    return STATISTICS(m, 3, c) * vfma(through_statistics, -per_trace(m, 1.0F / LENGTH), SLOPE(m, row, c));
}

/* Pools. */

INLINE float average(model m, uint row, uint c) {
    uint start = row / LENGTH * IN_LENGTH + row % LENGTH * STRIDE;
    float sum = 0;
    for (uint k = 0; k < COUNT; k++)
        sum += INPUT(m, start + k, c);
    return sum * (1.0F / COUNT);
}

/* The largest input, or with PLACE where it first stands in the window. */
INLINE float maximum(model m, uint row, uint c) {
    uint start = row / LENGTH * IN_LENGTH + row % LENGTH * STRIDE, place = 0;
    float largest = INPUT(m, start, c);
    for (uint k = 1; k < COUNT; k++) {
        float x = INPUT(m, start + k, c);
        place = x > largest ? k : place;
        largest = x > largest || x != x ? x : largest;
    }
    return PLACE ? (float)place : largest;
}

/* What an output passes back to place k of its window. */
INLINE float average_share(model m, uint row, uint c, uint k) { return SLOPE(m, row, c) * (1.0F / WIDTH); }

INLINE float maximum_share(model m, uint row, uint c, uint k) {
    return PLACES(m, row, c) == (float)k ? SLOPE(m, row, c) : 0;
}

/* An input lies in at most COUNT windows. Before the first, `t` wraps past the last. */
INLINE float pool_back(model m, uint row, uint c) {
    float sum = 0;
    for (uint i = 0; i < COUNT; i++) {
        uint t = row % IN_LENGTH / STRIDE - i, k = row % IN_LENGTH % STRIDE + i * STRIDE;
        float share = SHARE(m, row / IN_LENGTH * LENGTH + least(t, LENGTH - 1), c, k);
        sum += t < LENGTH && k < WIDTH ? share : 0;
    }
    return sum;
}
