/* Scores of an imagined device that leaks its class number with Gaussian noise. */
#ifndef TESTS_DEVICE_H
#define TESTS_DEVICE_H

#include "attack/attack.h"

typedef struct {
    const char *target, *leakage;
    size_t byte, n_traces;
    double signal; /* a class's distance from the next, in deviations of the noise; 0 leaks nothing */
    uint8_t key;
    uint64_t seed;
} test_device;

/* The model always assumes a signal of at least 0.3. The arrays are taken from `arena`, and may be changed.
 */
rk_evidence device_measure(rk_arena *arena, test_device device);

#endif
