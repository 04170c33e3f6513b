/* The rival table: which class would trace i have under its own key byte XOR e? Losses, metrics and attacks
 * all ask this one question. Offset 0 is the true key; where the key is unknown, e is the guess itself. */
#ifndef RK_AES_RIVALS_H
#define RK_AES_RIVALS_H

#include "aes/target.h"
#include "base/memory.h"

/* A view: copying it is free, and it owns nothing. */
typedef struct {
    size_t n_traces;
    const uint8_t *a; /* [n_traces] the text byte XOR the trace's key byte */
    const uint8_t *b; /* [n_traces] the partner byte */
    const uint8_t *table;
    const rk_leakage_model *model;
    /* NULL where every key gives the classes the same frequencies. Otherwise they would vote for a key by
     * themselves, and this is [256][n_classes]: each class's share of the traces under offset e. */
    const float *frequencies;
} rk_rivals;

static inline uint8_t rk_rival_value(const rk_rivals *rivals, size_t trace, size_t offset) {
    return rivals->table[rivals->a[trace] ^ offset] ^ rivals->b[trace];
}

static inline uint8_t rk_rival_class(const rk_rivals *rivals, size_t trace, size_t offset) {
    return rivals->model->class_of[rk_rival_value(rivals, trace, offset)];
}

/* `texts` is [n_traces][16], plaintexts or ciphertexts as the target asks. `key_bytes` is [n_traces], from
 * the target's round key, or NULL if unknown. The arrays are taken from `arena`. */
rk_status rk_rivals_make(rk_arena *arena, const rk_target *target, size_t byte, const rk_leakage_model *model,
                         const uint8_t *texts, const uint8_t *key_bytes, size_t n_traces, rk_rivals *rivals);

/* Sets `frequencies` from the other fields, for tables put together or changed by hand. */
rk_status rk_rivals_find_skew(rk_arena *arena, rk_rivals *rivals);

/* Traces first .. first + n_traces - 1, with the frequencies of the whole. */
rk_rivals rk_rivals_slice(const rk_rivals *rivals, size_t first, size_t n_traces);

/* by_offset[e] = by_class[class of `trace` under e]. */
void rk_rivals_gather(const rk_rivals *rivals, size_t trace, const float *by_class, float *by_offset);

#endif
