/* Trying many AES-128 keys on one plaintext. Each key is used once, so its schedule is half of the work. */
#ifndef RK_ATTACK_KEY_TRIAL_H
#define RK_ATTACK_KEY_TRIAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Words hold a column of the state, with its first byte lowest. */
typedef struct {
    bool last_round; /* the candidates are last round keys */
    uint32_t plaintext[4], ciphertext[4];
    uint32_t sbox[256];
    uint32_t rounds[4][256]; /* SubBytes and MixColumns of a byte in each row */
} rk_key_trial;

void rk_key_trial_prepare(rk_key_trial *trial, bool last_round, const uint8_t plaintext[16],
                          const uint8_t ciphertext[16]);

/* The first of candidates[n_candidates][16] that gives the ciphertext; n_candidates if none does. */
size_t rk_key_trial_find(const rk_key_trial *trial, const uint8_t *candidates, size_t n_candidates);

#endif
