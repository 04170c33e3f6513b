/* Glowacz, Grosso, Poussier, Schueth and Standaert, "Simpler and more efficient rank estimation", FSE 2015.
 * Only keys that score about as well as the true one or better matter, so all bins are spent on those. */
#include "attack/histogram.h"
#include "base/memory.h"
#include "kernels/ranking.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    FINE_RESOLUTION = 1 << 15,
    SLACK = RK_KEY_BYTES / 2 /* bins by which rounding each byte can move a key */
};

rk_status rk_deficits_find(const double *scores, rk_deficits *deficits) {
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        const double *byte = scores + 256 * j;
        double best = -INFINITY;
        for (size_t guess = 0; guess < 256; guess++) {
            if (!(byte[guess] < INFINITY))
                return RK_FAIL(
                    RK_ERROR_DATA,
                    "the score of byte %zu, guess %zu is %g; scores must be finite or minus infinity", j,
                    guess, byte[guess]);
            best = fmax(best, byte[guess]);
        }
        for (size_t guess = 0; guess < 256; guess++)
            deficits->of[j][guess] = byte[guess] == best ? 0 : best - byte[guess];
    }
    return RK_OK;
}

/* Directly, as a Fourier transform would lose the small counts beside the large. */
void rk_bins_convolve(const rk_bins *bins, size_t n_bins, double *counts) {
    double *before = counts + n_bins;
    size_t length = 1;
    memset(counts, 0, n_bins * sizeof *counts);
    counts[0] = 1;
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        size_t known = length;
        memcpy(before, counts, known * sizeof *counts);
        memset(counts, 0, known * sizeof *counts);
        for (size_t guess = 0; guess < 256; guess++) {
            size_t bin = bins->of[j][guess];
            if (bin >= n_bins)
                continue;
            size_t reach = rk_min(known, n_bins - bin);
            rk_ranking_kernels_get()->add_shifted(before, reach, counts + bin);
            length = rk_max(length, bin + reach);
        }
    }
}

/* A key that is ruled out ties with all others that are. */
static rk_key_rank rank_ruled_out(const rk_deficits *deficits) {
    double possible = 1;
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        double count = 0;
        for (size_t guess = 0; guess < 256; guess++)
            count += isfinite(deficits->of[j][guess]) != 0;
        possible *= count;
    }
    double rank = log2((possible + 0x1p128) / 2);
    return (rk_key_rank){rank, rank, rank};
}

rk_key_rank rk_deficits_rank(const rk_deficits *deficits, const uint8_t key[16], size_t resolution,
                             double *scratch) {
    double total = 0, n_equal = 1;
    for (size_t j = 0; j < RK_KEY_BYTES; j++)
        total += deficits->of[j][key[j]];
    if (isinf(total))
        return rank_ruled_out(deficits);

    /* Bins are centred on the key's own scores, so that it has no rounding error and its ties stay with it.
     */
    double width = fmax(total / (double)resolution, DBL_MIN);
    rk_bins bins;
    size_t own = 0;
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        double deficit = deficits->of[j][key[j]], place = rint(deficit / width), equal = 0;
        for (size_t guess = 0; guess < 256; guess++) {
            bins.of[j][guess] = (uint32_t)fmin(place + rint((deficits->of[j][guess] - deficit) / width), 1e9);
            equal += deficits->of[j][guess] == deficit;
        }
        own += (size_t)place;
        n_equal *= equal;
    }
    rk_bins_convolve(&bins, own + SLACK + 1, scratch);

    double surely_above = 0, likely = 0.5, perhaps = 0;
    for (size_t b = 0; b <= own + SLACK; b++) {
        surely_above += b + SLACK < own ? scratch[b] : 0;
        likely += b < own ? scratch[b] : b == own ? scratch[b] / 2 : 0;
        perhaps += scratch[b];
    }
    double ties = (n_equal - 1) / 2;
    return (rk_key_rank){log2(likely), log2(1 + surely_above + ties), log2(perhaps - ties)};
}

rk_status rk_key_rank_find(const double *scores, const uint8_t round_key[16], rk_key_rank *rank) {
    rk_deficits deficits;
    RK_TRY(rk_deficits_find(scores, &deficits));
    rk_arena arena = {0};
    double *scratch = RK_NEW(&arena, double, RK_RANK_SCRATCH(FINE_RESOLUTION));
    RK_TRY(rk_arena_check(&arena));
    *rank = rk_deficits_rank(&deficits, round_key, FINE_RESOLUTION, scratch);
    rk_arena_free(&arena);
    return RK_OK;
}
