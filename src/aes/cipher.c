#include "aes/cipher.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

const uint8_t rk_aes_shift_rows[16] = {0, 5, 10, 15, 4, 9, 14, 3, 8, 13, 2, 7, 12, 1, 6, 11};

static const uint8_t round_constants[10] = {1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36};
static rk_aes_tables tables;

static uint8_t times_two(uint8_t x) { return (uint8_t)(x << 1 ^ (x >> 7) * 0x1b); }

/* The S-box is an affine map of the inverse in GF(2^8), whose nonzero elements are the powers of 3. */
static void make_tables(void) {
    uint8_t powers[255] = {1}, inverses[256] = {0};
    for (size_t i = 1; i < 255; i++)
        powers[i] = powers[i - 1] ^ times_two(powers[i - 1]);
    for (size_t i = 0; i < 255; i++)
        inverses[powers[i]] = powers[(255 - i) % 255];
    for (size_t x = 0; x < 256; x++) {
        unsigned spread = 0;
        for (int shift = 0; shift < 5; shift++)
            spread ^= (unsigned)inverses[x] << shift;
        tables.sbox[x] = (uint8_t)(spread ^ spread >> 8 ^ 0x63);
        tables.inverse_sbox[tables.sbox[x]] = tables.identity[x] = (uint8_t)x;
    }
}

const rk_aes_tables *rk_aes_get_tables(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    return &tables;
}

/* What byte `at` of the schedule differs by from the byte one key length before it. */
static uint8_t schedule_step(const uint8_t *bytes, size_t at, size_t key_size) {
    size_t within = at % key_size;
    if (within < 4)
        return tables.sbox[bytes[at - within - 4 + (within + 1) % 4]] ^
               (within == 0 ? round_constants[at / key_size - 1] : 0);
    return key_size == 32 && within / 4 == 4 ? tables.sbox[bytes[at - 4]] : bytes[at - 4];
}

void rk_aes_expand(const uint8_t *key, size_t key_size, rk_aes_schedule *schedule) {
    assert(key_size == 16 || key_size == 24 || key_size == 32);
    rk_aes_get_tables();
    uint8_t *bytes = (uint8_t *)schedule->round_keys;
    schedule->n_rounds = key_size / 4 + 6;
    memcpy(bytes, key, key_size);
    for (size_t at = key_size; at < 16 * (schedule->n_rounds + 1); at++)
        bytes[at] = bytes[at - key_size] ^ schedule_step(bytes, at, key_size);
}

void rk_aes_unwind(const uint8_t last[16], uint8_t key[16]) {
    rk_aes_get_tables();
    uint8_t bytes[11 * 16];
    memcpy(bytes + sizeof bytes - 16, last, 16);
    for (size_t at = sizeof bytes - 1; at >= 16; at--)
        bytes[at - 16] = bytes[at] ^ schedule_step(bytes, at, 16);
    memcpy(key, bytes, 16);
}

static void mix_column(uint8_t column[4]) {
    uint8_t first = column[0], total = column[0] ^ column[1] ^ column[2] ^ column[3];
    for (size_t i = 0; i < 4; i++)
        column[i] ^= total ^ times_two(column[i] ^ (i < 3 ? column[i + 1] : first));
}

void rk_aes_encrypt(const rk_aes_schedule *schedule, const uint8_t plaintext[16], uint8_t ciphertext[16]) {
    uint8_t state[16], next[16];
    for (size_t j = 0; j < 16; j++)
        state[j] = plaintext[j] ^ schedule->round_keys[0][j];
    for (size_t round = 1; round <= schedule->n_rounds; round++) {
        for (size_t j = 0; j < 16; j++)
            next[j] = tables.sbox[state[rk_aes_shift_rows[j]]];
        for (size_t j = 0; j < 16 && round < schedule->n_rounds; j += 4)
            mix_column(next + j);
        for (size_t j = 0; j < 16; j++)
            state[j] = next[j] ^ schedule->round_keys[round][j];
    }
    memcpy(ciphertext, state, 16);
}
