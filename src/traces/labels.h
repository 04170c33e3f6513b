/* From a set's metadata to the rival table of a target. Arrays are taken from `arena` or belong to the set.
 */
#ifndef RK_TRACES_LABELS_H
#define RK_TRACES_LABELS_H

#include "aes/cipher.h"
#include "aes/rivals.h"
#include "traces/traces.h"

/* For a walk over traces 0, 1, 2, ... of a set with keys: brings `schedule` up to date for `trace`. */
void rk_traces_next_key(const rk_traces *traces, size_t trace, rk_aes_schedule *schedule);

/* Whether the set has keys, and the same in every trace. */
bool rk_traces_key_fixed(const rk_traces *traces);

/* The target's value, from a trace's text and round key. */
static inline uint8_t rk_target_value(const rk_target *target, const uint8_t text[16], const uint8_t key[16],
                                      size_t byte) {
    return rk_target_table(target)[text[byte] ^ key[byte]] ^
           (target->transition ? text[rk_aes_shift_rows[byte]] : 0);
}

/* One end of the cipher: plaintexts and first round keys, or ciphertexts and last round keys. */
typedef struct {
    const uint8_t *texts; /* [n_traces][16], or NULL */
    const uint8_t *keys;  /* [n_traces][16], or NULL */
} rk_round;

/* A missing ciphertext follows from plaintext and key. */
rk_status rk_traces_round(const rk_traces *traces, rk_arena *arena, bool last, rk_round *round);

/* What a set's labels were computed from. */
typedef struct {
    const rk_target *target; /* NULL if the texts do not tell, as under varying keys */
    size_t byte;
    uint8_t key; /* that byte of the target's round key */
    bool weights;
} rk_label_source;

/* From labels and texts alone. A set with no key, as AES_HD is published, can be used for that byte only. */
rk_label_source rk_traces_label_source(const rk_traces *traces);

typedef struct {
    rk_rivals rivals;
    const uint8_t *texts;     /* [n_traces][16], those that the target reads */
    const uint8_t *key_bytes; /* [n_traces], of the target's round key; NULL if the key is unknown */
    bool key_fixed;           /* known, and the same in every trace */
    /* The set has only labels. They are taken as this target's values, under uniform texts and a key byte of
     * 0 that are made up: figures hold, a key does not. */
    bool simulated;
} rk_labelling;

/* With `need_key`, as for profiling, a set with neither key nor labels is refused. Labels stand in for
 * a missing key, except to attack a set whose plaintexts and ciphertexts can confirm a guess. */
rk_status rk_traces_label(const rk_traces *traces, rk_arena *arena, const rk_target *target, size_t byte,
                          const rk_leakage_model *model, bool need_key, rk_labelling *labelling);

/* For a set that is still being made: stores the target's values as its labels. */
rk_status rk_traces_attach_labels(rk_traces *traces, const rk_target *target, size_t byte);

#endif
