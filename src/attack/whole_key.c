#include "attack/whole_key.h"
#include "aes/cipher.h"
#include "attack/histogram.h"
#include "attack/scores.h"
#include "base/text.h"
#include "traces/labels.h"

#include <math.h>
#include <string.h>

typedef double key_scores[RK_KEY_BYTES * RK_N_VALUES];

static rk_status total_by_offset(const rk_key_evidence *evidence, key_scores totals) {
    if (evidence->crosstalk)
        return rk_crosstalk_attack(evidence->crosstalk, evidence->bytes, NULL, evidence->n_traces, totals);
    memset(totals, 0, sizeof(key_scores));
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        rk_scores surveyed;
        if (!evidence->bytes[j].scores)
            continue;
        rk_scores_survey(evidence->bytes[j].scores, &evidence->bytes[j].rivals, &surveyed);
        rk_scores_total(&surveyed, totals + j * RK_N_VALUES);
    }
    return RK_OK;
}

static rk_status total_by_guess(const rk_key_evidence *evidence, key_scores totals) {
    key_scores by_offset;
    RK_TRY(total_by_offset(evidence, by_offset));
    for (size_t i = 0; i < RK_COUNT(by_offset); i++) {
        const uint8_t *key_bytes = evidence->bytes[i / RK_N_VALUES].key_bytes;
        totals[i ^ (key_bytes ? key_bytes[0] : 0)] = by_offset[i];
    }
    return RK_OK;
}

static rk_key_evidence take_apart(rk_key_evidence evidence) {
    evidence.crosstalk = NULL;
    return evidence;
}

/* Why guesses cannot be checked; NULL if they can. */
static const char *obstacle(const rk_traces *traces) {
    if (traces->fields[RK_FIELD_KEY])
        return !rk_traces_key_fixed(traces)         ? "the key differs from trace to trace"
               : traces->widths[RK_FIELD_KEY] != 16 ? "one round key is only part of a key of over 128 bits"
                                                    : NULL;
    return traces->fields[RK_FIELD_PLAINTEXT] && traces->fields[RK_FIELD_CIPHERTEXT]
               ? NULL
               : "the traces have no plaintext with its ciphertext to check a guess against";
}

/* A known key only makes the encryption that guesses are checked against, so the file needs no ciphertext. */
static rk_status search_keys(const rk_key_evidence *evidence, const rk_traces *traces,
                             const rk_options *options, rk_pool *pool, rk_whole_key *whole) {
    uint8_t plaintext[16] = {0}, ciphertext[16];
    if (traces->fields[RK_FIELD_KEY]) {
        rk_aes_schedule schedule;
        rk_aes_expand(traces->fields[RK_FIELD_KEY], 16, &schedule);
        rk_aes_encrypt(&schedule, plaintext, ciphertext);
    } else {
        memcpy(plaintext, traces->fields[RK_FIELD_PLAINTEXT], 16);
        memcpy(ciphertext, traces->fields[RK_FIELD_CIPHERTEXT], 16);
    }
    key_scores scores;
    RK_TRY(total_by_guess(evidence, scores));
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

rk_status rk_whole_key_rank(const rk_key_evidence *evidence, const rk_options *options, rk_pool *pool,
                            rk_whole_key *whole) {
    key_scores scores;
    uint64_t seed = rk_options_size(options, "seed");
    rk_key_evidence apart = take_apart(*evidence);
    RK_TRY(total_by_offset(whole->subtracted ? evidence : &apart, scores));
    RK_TRY(rk_key_rank_find(scores, (uint8_t[RK_KEY_BYTES]){0}, &whole->rank));
    if (!whole->subtracted)
        return rk_key_curve_sample(&apart, whole->reach, seed, pool, &whole->curve);
    RK_TRY(rk_key_curve_sample(&apart, whole->reach, seed, pool, &whole->apart));
    return rk_key_curve_sample(evidence, whole->reach, seed, pool, &whole->curve);
}

/* Subtraction rests on a model of its own, which may suit the attacked device less than the bytes' models do.
 */
static rk_status search_both_ways(const rk_key_evidence *evidence, const rk_traces *traces,
                                  const rk_options *options, rk_pool *pool, rk_whole_key *whole) {
    RK_TRY(search_keys(evidence, traces, options, pool, whole));
    if (whole->search.found || !evidence->crosstalk)
        return RK_OK;
    rk_key_evidence apart = take_apart(*evidence);
    RK_TRY(search_keys(&apart, traces, options, pool, whole));
    whole->subtracted = !whole->search.found;
    return RK_OK;
}

rk_status rk_whole_key_attack(const rk_key_evidence *evidence, const rk_traces *traces,
                              const rk_options *options, rk_pool *pool, rk_whole_key *whole) {
    *whole = (rk_whole_key){.rank = {NAN, NAN, NAN},
                            .subtracted = evidence->crosstalk,
                            .reach = rk_options_size(options, "enumerate")};
    for (const rk_evidence *byte = evidence->bytes; byte < evidence->bytes + RK_KEY_BYTES; byte++)
        whole->last_round |= byte->scores && byte->target->last_round;
    const char *why_not = obstacle(traces);
    if (why_not)
        rk_format(whole->outcome, sizeof whole->outcome, "No keys were tried: %s.", why_not);
    else
        RK_TRY(search_both_ways(evidence, traces, options, pool, whole));
    return traces->fields[RK_FIELD_KEY] ? rk_whole_key_rank(evidence, options, pool, whole) : RK_OK;
}
