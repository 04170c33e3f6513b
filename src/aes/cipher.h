/* AES encryption and its key schedule (FIPS 197), for keys of 16, 24 or 32 bytes. Not constant-time: it
 * labels traces and checks guesses, and guards no secret. */
#ifndef RK_AES_CIPHER_H
#define RK_AES_CIPHER_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t sbox[256], inverse_sbox[256], identity[256];
} rk_aes_tables;

const rk_aes_tables *rk_aes_get_tables(void);

/* ShiftRows moves byte rk_aes_shift_rows[j] to byte j. */
extern const uint8_t rk_aes_shift_rows[16];

typedef struct {
    size_t n_rounds;
    uint8_t round_keys[15][16];
} rk_aes_schedule;

void rk_aes_expand(const uint8_t *key, size_t key_size, rk_aes_schedule *schedule);
void rk_aes_encrypt(const rk_aes_schedule *schedule, const uint8_t plaintext[16], uint8_t ciphertext[16]);

/* The AES-128 key whose last round key is `last`. */
void rk_aes_unwind(const uint8_t last[16], uint8_t key[16]);

#endif
