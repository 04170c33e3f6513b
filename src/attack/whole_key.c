#include "attack/whole_key.h"
#include "aes/cipher.h"
#include "attack/histogram.h"
#include "attack/scores.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static bool key_varies(const rk_traces *traces) {
    const uint8_t *keys = traces->fields[RK_FIELD_KEY];
    size_t size = traces->widths[RK_FIELD_KEY];
    return keys && memcmp(keys, keys + size, (traces->n_traces - 1) * size) != 0;
}

/* scores[16][256] by guess; by offset where the key varies. */
static void total_scores(const rk_evidence bytes[16], bool by_offset, double *scores) {
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        double totals[RK_N_VALUES] = {0};
        size_t origin = 0;
        if (bytes[j].scores) {
            rk_scores surveyed;
            rk_scores_survey(bytes[j].scores, &bytes[j].rivals, &surveyed);
            rk_scores_total(&surveyed, totals);
            origin = bytes[j].key_bytes && !by_offset ? bytes[j].key_bytes[0] : 0;
        }
        for (size_t e = 0; e < RK_N_VALUES; e++)
            scores[j * RK_N_VALUES + (e ^ origin)] = totals[e];
    }
}

/* Why guesses cannot be checked; NULL if they can. */
static const char *obstacle(const rk_traces *traces) {
    if (traces->fields[RK_FIELD_KEY])
        return key_varies(traces)                   ? "the key differs from trace to trace"
               : traces->widths[RK_FIELD_KEY] != 16 ? "one round key is only part of a key of over 128 bits"
                                                    : NULL;
    return traces->fields[RK_FIELD_PLAINTEXT] && traces->fields[RK_FIELD_CIPHERTEXT]
               ? NULL
               : "the traces have no plaintext with its ciphertext to check a guess against";
}

/* A known key only makes the encryption that guesses are checked against, so the file needs no ciphertext. */
static rk_status search_keys(const double *scores, const rk_traces *traces, const rk_options *options,
                             rk_pool *pool, rk_whole_key *whole) {
    uint8_t plaintext[16] = {0}, ciphertext[16];
    if (traces->fields[RK_FIELD_KEY]) {
        rk_aes_schedule schedule;
        rk_aes_expand(traces->fields[RK_FIELD_KEY], 16, &schedule);
        rk_aes_encrypt(&schedule, plaintext, ciphertext);
    } else {
        memcpy(plaintext, traces->fields[RK_FIELD_PLAINTEXT], 16);
        memcpy(ciphertext, traces->fields[RK_FIELD_CIPHERTEXT], 16);
    }
    RK_TRY(
        rk_key_search_run(scores, whole->last_round, plaintext, ciphertext, options, pool, &whole->search));
    double n_tried = (double)whole->search.n_tried;
    if (!whole->search.found)
        rk_format(whole->outcome, sizeof whole->outcome,
                  "None of the %.0f likeliest keys encrypts a known plaintext to its ciphertext.", n_tried);
    else if (n_tried == 1)
        strcpy(whole->outcome, "The likeliest key encrypts a known plaintext to its ciphertext.");
    else
        rk_format(whole->outcome, sizeof whole->outcome,
                  "Enumeration found, at try %.0f, a key that encrypts a known plaintext to its ciphertext.",
                  n_tried);
    return RK_OK;
}

rk_status rk_whole_key_rank(const rk_evidence bytes[16], size_t n_traces, const rk_options *options,
                            rk_pool *pool, rk_whole_key *whole) {
    double scores[RK_KEY_BYTES * RK_N_VALUES];
    total_scores(bytes, true, scores);
    RK_TRY(rk_key_rank_find(scores, (uint8_t[RK_KEY_BYTES]){0}, &whole->rank));
    return rk_key_curve_sample(bytes, n_traces, rk_options_size(options, "seed"), pool, &whole->curve);
}

rk_status rk_whole_key_attack(const rk_evidence bytes[16], const rk_traces *traces, const rk_options *options,
                              rk_pool *pool, rk_whole_key *whole) {
    double scores[RK_KEY_BYTES * RK_N_VALUES];
    *whole = (rk_whole_key){.rank = {NAN, NAN, NAN}};
    for (size_t j = 0; j < RK_KEY_BYTES; j++)
        whole->last_round |= bytes[j].scores && bytes[j].target->last_round;
    if (traces->fields[RK_FIELD_KEY])
        RK_TRY(rk_whole_key_rank(bytes, traces->n_traces, options, pool, whole));
    const char *why_not = obstacle(traces);
    if (why_not) {
        rk_format(whole->outcome, sizeof whole->outcome, "No keys were tried: %s.", why_not);
        return RK_OK;
    }
    total_scores(bytes, false, scores);
    return search_keys(scores, traces, options, pool, whole);
}
