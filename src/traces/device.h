/* A simulated device. Each clock cycle draws a decaying pulse of current, whose height is the cycle's own
 * plus the leakage of the values that it handles; coloured Gaussian noise is added, and an 8-bit scope
 * records it. */
#ifndef RK_TRACES_DEVICE_H
#define RK_TRACES_DEVICE_H

#include "aes/target.h"
#include "traces/traces.h"

enum { RK_CYCLE = 10, RK_PULSE = 16, RK_NOISE_LEVELS = 4096, RK_MAX_LEAKS = 48 };

/* Each trace has 16 bytes of each. */
typedef enum { RK_VALUE_PLAINTEXT, RK_VALUE_TARGET, RK_VALUE_MASK, RK_N_VALUE_KINDS } rk_value_kind;

typedef struct {
    size_t cycle;
    size_t value; /* 16 * kind + byte */
    float height[RK_N_VALUES];
} rk_leak;

typedef struct {
    rk_arena arena;
    uint64_t seed; /* of what differs from trace to trace */
    size_t desync, jitter;
    size_t first, n_total; /* the part's place among all the device's traces */
    float scale, drift;
    float pulse[RK_PULSE], noise[RK_NOISE_LEVELS];
    float *clock; /* [n_cycles] */
    size_t n_cycles;
    rk_leak leaks[RK_MAX_LEAKS]; /* in order of cycle */
    size_t n_leaks;
    uint8_t (*values)[RK_N_VALUE_KINDS * 16]; /* a row for each trace */
    uint32_t *shifts;
} rk_device;

/* Fills `pulse`, and `noise` for this deviation. */
void rk_device_tune(rk_device *device, double deviation);

/* The source of its int8 samples. A sample is the same in every region that holds it. */
rk_status rk_device_read(void *state, const rk_region *region);

#endif
