/* Prints one core's float32 peak in GFLOP/s. Build it for the machine at hand, with -march=native. */
#include <stdio.h>
#include <time.h>

#ifdef __AVX512F__
enum { BYTES = 64 };
#elif defined(__AVX__)
enum { BYTES = 32 };
#else
enum { BYTES = 16 };
#endif
enum { CHAINS = 12, ROUNDS = 100000000 };

typedef float vector __attribute__((vector_size(BYTES)));

int main(int argc, char **argv) {
    (void)argv;
    vector sums[CHAINS], step = (vector){0} + (float)argc, total = {0};
    for (int i = 0; i < CHAINS; i++)
        sums[i] = step * (float)i;
    clock_t start = clock();
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * 0.999F + step;
    }
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    for (int i = 0; i < CHAINS; i++)
        total += sums[i];
    printf("%.1f\n", 2.0 * ROUNDS * CHAINS * BYTES / sizeof(float) / seconds / 1e9);
    return total[0] < 0; /* so that the sums are needed */
}
