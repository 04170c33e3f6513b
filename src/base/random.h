/* Seeded random numbers (xoshiro256++), the same on every machine. Not for secrets. */
#ifndef RK_BASE_RANDOM_H
#define RK_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state[4];
} rk_random;

/* An independent stream for each seed, purpose ("shuffle") and index. Work that is spread over threads takes
 * a stream for each task, so that its result does not depend on their number. */
rk_random rk_random_stream(uint64_t seed, const char *purpose, uint64_t index);

static inline uint64_t rk_rotate(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }

static inline uint64_t rk_random_bits(rk_random *random) {
    uint64_t *s = random->state, result = rk_rotate(s[0] + s[3], 23) + s[0], carry = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= carry;
    s[3] = rk_rotate(s[3], 45);
    return result;
}

/* In [0, limit), with a bias under limit / 2^64. */
static inline size_t rk_random_below(rk_random *random, size_t limit) {
    return (size_t)((unsigned __int128)rk_random_bits(random) * limit >> 64);
}

/* In [0, 1). */
static inline double rk_random_uniform(rk_random *random) {
    return (double)(rk_random_bits(random) >> 11) * 0x1p-53;
}

double rk_random_normal(rk_random *random);
void rk_random_normals(rk_random *random, float *values, size_t count);

/* Fills `order` with a random permutation of 0 .. count - 1. */
void rk_random_order(rk_random *random, uint32_t *order, size_t count);

#endif
