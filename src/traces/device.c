#include "traces/device.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Noise is drawn in blocks with a stream each, so that a window costs only its own samples. */
enum { BLOCK = 256, N_TAPS = 3, LEVELS_A_DRAW = 5, N_DRAWS = (BLOCK + N_TAPS + 3) / LEVELS_A_DRAW };

/* Their squares add up to 1. */
static const float taps[N_TAPS] = {0.8F, 0.48F, 0.36F};

/* The levels are evenly spaced quantiles of the normal distribution, each by Newton's method from the last.
 */
void rk_device_tune(rk_device *device, double deviation) {
    for (size_t t = 0; t < RK_PULSE; t++)
        device->pulse[t] = (float)(exp(-(double)t / 4) * cos((double)t / 2.2));
    double x = 0;
    for (size_t i = 0; i < RK_NOISE_LEVELS / 2; i++) {
        for (int step = 0; step < 5; step++)
            x -= (erf(x / sqrt(2)) / 2 - ((double)i + 0.5) / RK_NOISE_LEVELS) * sqrt(2 * M_PI) *
                 exp(x * x / 2);
        device->noise[2 * i] = (float)(x * deviation);
        device->noise[2 * i + 1] = (float)(-x * deviation);
    }
}

static void add_pulse(float *restrict signal, const float *restrict pulse, float height) {
    for (size_t t = 0; t < RK_PULSE; t++)
        signal[t] += height * pulse[t];
}

/* Samples start .. end - 1, into an array with RK_PULSE spare places on each side. */
static void draw_signal(const rk_device *device, size_t trace, size_t start, size_t end, float *signal) {
    rk_random random = rk_random_stream(device->seed, "jitter", device->first + trace);
    start += device->shifts[trace];
    end += device->shifts[trace];
    size_t cycle = device->jitter || start < RK_PULSE ? 0 : (start - RK_PULSE) / RK_CYCLE, next = 0;
    for (size_t at = cycle * RK_CYCLE; at < end && cycle < device->n_cycles; cycle++) {
        float height = device->clock[cycle];
        for (; next < device->n_leaks && device->leaks[next].cycle <= cycle; next++)
            if (device->leaks[next].cycle == cycle)
                height += device->leaks[next].height[device->values[trace][device->leaks[next].value]];
        if (at + RK_PULSE > start)
            add_pulse(signal + (at + RK_PULSE - start), device->pulse, height);
        at += RK_CYCLE - device->jitter +
              (device->jitter ? rk_random_below(&random, 2 * device->jitter + 1) : 0);
    }
}

static void record_block(const rk_device *device, rk_random *random, const float *restrict signal, float gain,
                         int8_t *restrict out) {
    float white[N_DRAWS * LEVELS_A_DRAW];
    for (size_t i = 0; i < N_DRAWS; i++) {
        uint64_t bits = rk_random_bits(random);
#pragma GCC unroll 5
        for (size_t j = 0; j < LEVELS_A_DRAW; j++)
            white[i * LEVELS_A_DRAW + j] = device->noise[bits >> (12 * j) & (RK_NOISE_LEVELS - 1)];
    }
    for (size_t t = 0; t < BLOCK; t++) {
        float x = signal[t] + taps[0] * white[t + 2] + taps[1] * white[t + 1] + taps[2] * white[t];
        int16_t level = (int16_t)((int32_t)(x * gain + 4096.5F) - 4096);
        level = (int16_t)(level < INT8_MIN ? INT8_MIN : level);
        out[t] = (int8_t)(level > INT8_MAX ? INT8_MAX : level);
    }
}

rk_status rk_device_read(void *state, const rk_region *region) {
    const rk_device *device = state;
    size_t start = region->start / BLOCK * BLOCK, last = region->start + region->n_samples;
    size_t end = rk_round_up(last, BLOCK), bytes = (end - start + 2 * (size_t)RK_PULSE) * sizeof(float);
    float *signal = malloc(bytes);
    if (!signal)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    for (size_t i = 0; i < region->n_traces; i++) {
        size_t number = device->first + region->first + i;
        float gain = device->scale * (1 + device->drift * (float)number / (float)device->n_total);
        draw_signal(device, region->first + i, start, end, memset(signal, 0, bytes));
        for (size_t at = start; at < end; at += BLOCK) {
            rk_random random = rk_random_stream(device->seed, "", (uint64_t)number << 32 | at / BLOCK);
            int8_t block[BLOCK];
            record_block(device, &random, signal + RK_PULSE + at - start, gain, block);
            size_t from = rk_max(at, region->start), to = rk_min(at + BLOCK, last);
            memcpy(region->out + i * region->pitch + from - region->start, block + from - at, to - from);
        }
    }
    free(signal);
    return RK_OK;
}
