#include "aes/cipher.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

const uint8_t rk_aes_shift_rows[16] = {0, 5, 10, 15, 4, 9, 14, 3, 8, 13, 2, 7, 12, 1, 6, 11};

static const uint8_t round_constants[10] = {1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36};
static rk_aes_tables tables;
static uint32_t mixed[256]; /* MixColumns of the column (S[x], 0, 0, 0), its first byte lowest */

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
        uint32_t once = tables.sbox[x], twice = times_two(tables.sbox[x]);
        mixed[x] = twice | once << 8 | once << 16 | (once ^ twice) << 24;
        tables.inverse_sbox[tables.sbox[x]] = tables.identity[x] = (uint8_t)x;
    }
}

const rk_aes_tables *rk_aes_get_tables(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    return &tables;
}

static inline uint32_t load_word(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void store_word(uint8_t *bytes, uint32_t word) {
    memcpy(bytes,
           (uint8_t[]){(uint8_t)word, (uint8_t)(word >> 8), (uint8_t)(word >> 16), (uint8_t)(word >> 24)}, 4);
}

static inline uint32_t rotate(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

/* The S-box of row 0 of the first word, row 1 of the second, and so on. */
static inline uint32_t substitute(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    const uint8_t *sbox = tables.sbox;
    return load_word((uint8_t[]){sbox[a & 255], sbox[b >> 8 & 255], sbox[c >> 16 & 255], sbox[d >> 24]});
}

/* What a word of the schedule differs by from the word one key length before it. */
static inline uint32_t schedule_step(uint32_t previous, size_t round, size_t within, size_t n_key_words) {
    if (within != 0 && !(n_key_words == 8 && within == 4))
        return previous;
    previous = substitute(previous, previous, previous, previous);
    return within == 0 ? rotate(previous, 24) ^ round_constants[round] : previous;
}

void rk_aes_expand(const uint8_t *key, size_t key_size, rk_aes_schedule *schedule) {
    assert(key_size == 16 || key_size == 24 || key_size == 32);
    rk_aes_get_tables();
    uint8_t *bytes = (uint8_t *)schedule->round_keys;
    schedule->n_rounds = key_size / 4 + 6;
    memcpy(bytes, key, key_size);
    uint32_t word = load_word(key + key_size - 4);
    for (size_t at = key_size, end = 16 * (schedule->n_rounds + 1), round = 0; at < end; round++) {
        for (size_t within = 0; within < key_size / 4 && at < end; within++, at += 4) {
            word = load_word(bytes + at - key_size) ^ schedule_step(word, round, within, key_size / 4);
            store_word(bytes + at, word);
        }
    }
}

void rk_aes_unwind(const uint8_t last[16], uint8_t key[16]) {
    rk_aes_get_tables();
    uint32_t words[4] = {load_word(last), load_word(last + 4), load_word(last + 8), load_word(last + 12)};
    for (size_t round = 10; round-- > 0;)
        for (size_t within = 4; within-- > 0;)
            words[within] ^= schedule_step(words[(within + 3) % 4], round, within, 4);
    for (size_t i = 0; i < 4; i++)
        store_word(key + 4 * i, words[i]);
}

static inline uint32_t mix(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return mixed[a & 255] ^ rotate(mixed[b >> 8 & 255], 8) ^ rotate(mixed[c >> 16 & 255], 16) ^
           rotate(mixed[d >> 24], 24);
}

void rk_aes_encrypt(const rk_aes_schedule *schedule, const uint8_t plaintext[16], uint8_t ciphertext[16]) {
    uint32_t s[4];
    for (size_t i = 0; i < 4; i++)
        s[i] = load_word(plaintext + 4 * i) ^ load_word(schedule->round_keys[0] + 4 * i);
    for (size_t round = 1; round < schedule->n_rounds; round++) {
        const uint8_t *key = schedule->round_keys[round];
        uint32_t a = s[0], b = s[1], c = s[2], d = s[3];
        s[0] = mix(a, b, c, d) ^ load_word(key);
        s[1] = mix(b, c, d, a) ^ load_word(key + 4);
        s[2] = mix(c, d, a, b) ^ load_word(key + 8);
        s[3] = mix(d, a, b, c) ^ load_word(key + 12);
    }
    for (size_t i = 0; i < 4; i++)
        store_word(ciphertext + 4 * i, substitute(s[i], s[(i + 1) % 4], s[(i + 2) % 4], s[(i + 3) % 4]) ^
                                           load_word(schedule->round_keys[schedule->n_rounds] + 4 * i));
}
