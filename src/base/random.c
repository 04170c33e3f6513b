#include "base/random.h"

#include <math.h>

/* One step of SplitMix64. */
static uint64_t mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

rk_random rk_random_stream(uint64_t seed, const char *purpose, uint64_t index) {
    uint64_t x = mix(seed);
    for (; *purpose; purpose++)
        x = mix(x ^ (unsigned char)*purpose);
    x ^= mix(index);
    rk_random random;
    for (int i = 0; i < 4; i++)
        random.state[i] = x = mix(x);
    return random;
}

/* Marsaglia's polar method. */
static void normal_pair(rk_random *random, double pair[2]) {
    double u, v, radius;
    do {
        u = 2 * rk_random_uniform(random) - 1;
        v = 2 * rk_random_uniform(random) - 1;
        radius = u * u + v * v;
    } while (radius >= 1 || radius == 0);
    double scale = sqrt(-2 * log(radius) / radius);
    pair[0] = u * scale;
    pair[1] = v * scale;
}

double rk_random_normal(rk_random *random) {
    double pair[2];
    normal_pair(random, pair);
    return pair[0];
}

void rk_random_normals(rk_random *random, float *values, size_t count) {
    double pair[2];
    for (size_t i = 0; i < count; i++) {
        if (i % 2 == 0)
            normal_pair(random, pair);
        values[i] = (float)pair[i % 2];
    }
}

void rk_random_order(rk_random *random, uint32_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t j = rk_random_below(random, i + 1);
        order[i] = (uint32_t)i;
        order[i] = order[j];
        order[j] = (uint32_t)i;
    }
}
