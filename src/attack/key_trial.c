/* The table-driven cipher of Daemen and Rijmen, "The Design of Rijndael", section 4.2. */
#include "attack/key_trial.h"
#include "aes/cipher.h"

#define UNROLL _Pragma("GCC unroll 10")

enum { N_ROUNDS = 10 };

static uint32_t word_at(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static uint32_t doubled(uint32_t byte) { return (byte << 1 ^ (byte >> 7) * 0x1b) & 0xff; }

void rk_key_trial_prepare(rk_key_trial *trial, bool last_round, const uint8_t plaintext[16],
                          const uint8_t ciphertext[16]) {
    trial->last_round = last_round;
    for (size_t i = 0; i < 4; i++) {
        trial->plaintext[i] = word_at(plaintext + 4 * i);
        trial->ciphertext[i] = word_at(ciphertext + 4 * i);
    }
    for (size_t x = 0; x < 256; x++) {
        uint32_t s = trial->sbox[x] = rk_aes_get_tables()->sbox[x];
        uint32_t column = doubled(s) | s << 8 | s << 16 | (doubled(s) ^ s) << 24;
        for (size_t row = 0; row < 4; row++, column = column << 8 | column >> 24)
            trial->rounds[row][x] = column;
    }
}

/* SubBytes of row r of the r-th argument. */
static inline uint32_t substitute(const uint32_t *sbox, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return sbox[a & 0xff] | sbox[b >> 8 & 0xff] << 8 | sbox[c >> 16 & 0xff] << 16 | sbox[d >> 24] << 24;
}

/* What the first word of round key `round` + 1 differs by from that of `round`, whose last word is given. */
static inline uint32_t schedule_step(const rk_key_trial *trial, uint32_t last, size_t round) {
    uint32_t rotated = last >> 8 | last << 24, constant = round < 8 ? 1U << round : 0x1bU << (round - 8);
    return substitute(trial->sbox, rotated, rotated, rotated, rotated) ^ constant;
}

static inline void expand(const rk_key_trial *trial, const uint8_t *candidate, uint32_t keys[][4]) {
    UNROLL for (size_t i = 0; i < 4; i++) keys[trial->last_round ? N_ROUNDS : 0][i] =
        word_at(candidate + 4 * i);
    if (trial->last_round) {
        UNROLL for (size_t round = N_ROUNDS; round > 0; round--) {
            UNROLL for (size_t i = 1; i < 4; i++) keys[round - 1][i] = keys[round][i] ^ keys[round][i - 1];
            keys[round - 1][0] = keys[round][0] ^ schedule_step(trial, keys[round - 1][3], round - 1);
        }
    } else {
        UNROLL for (size_t round = 0; round < N_ROUNDS; round++) {
            keys[round + 1][0] = keys[round][0] ^ schedule_step(trial, keys[round][3], round);
            UNROLL for (size_t i = 1; i < 4; i++) keys[round + 1][i] =
                keys[round][i] ^ keys[round + 1][i - 1];
        }
    }
}

static inline bool fits(const rk_key_trial *trial, const uint8_t *candidate) {
    uint32_t keys[N_ROUNDS + 1][4], s[4], next[4];
    expand(trial, candidate, keys);
    UNROLL for (size_t i = 0; i < 4; i++) s[i] = trial->plaintext[i] ^ keys[0][i];
    UNROLL for (size_t round = 1; round < N_ROUNDS; round++) {
        UNROLL for (size_t i = 0; i < 4; i++) {
            next[i] = trial->rounds[0][s[i] & 0xff] ^ trial->rounds[1][s[(i + 1) % 4] >> 8 & 0xff] ^
                      trial->rounds[2][s[(i + 2) % 4] >> 16 & 0xff] ^ trial->rounds[3][s[(i + 3) % 4] >> 24];
        }
        UNROLL for (size_t i = 0; i < 4; i++) s[i] = next[i] ^ keys[round][i];
    }
    for (size_t i = 0; i < 4; i++) {
        uint32_t column = substitute(trial->sbox, s[i], s[(i + 1) % 4], s[(i + 2) % 4], s[(i + 3) % 4]);
        if ((column ^ keys[N_ROUNDS][i]) != trial->ciphertext[i])
            return false;
    }
    return true;
}

size_t rk_key_trial_find(const rk_key_trial *trial, const uint8_t *candidates, size_t n_candidates) {
    size_t i = 0;
    while (i < n_candidates && !fits(trial, candidates + 16 * i))
        i++;
    return i;
}
