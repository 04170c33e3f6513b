/* Whole-key rank and enumeration, against a count of every key where only three bytes are in doubt. */
#include "aes/cipher.h"
#include "attack/whole_key.h"
#include "base/random.h"
#include "support/check.h"
#include "support/device.h"

#include <math.h>
#include <string.h>

enum { N_GUESSES = 40 };
static const size_t open_bytes[3] = {1, 7, 15};
static const uint8_t plaintext[16] = "any sixteen byte";

/* Each open byte has N_GUESSES possible values; all else is ruled out. */
static void draw_scores(uint64_t seed, double scores[16][256], uint8_t key[16]) {
    rk_random random = rk_random_stream(seed, "test scores", 0);
    for (size_t j = 0; j < 16; j++) {
        key[j] = (uint8_t)rk_random_below(&random, N_GUESSES);
        for (size_t guess = 0; guess < 256; guess++)
            scores[j][guess] = guess == key[j] ? 5 : -INFINITY;
    }
    for (size_t i = 0; i < 3; i++)
        for (size_t guess = 0; guess < N_GUESSES; guess++)
            scores[open_bytes[i]][guess] = 3 * rk_random_normal(&random);
}

static double count_rank(double scores[16][256], const uint8_t key[16]) {
    const double *a = scores[open_bytes[0]], *b = scores[open_bytes[1]], *c = scores[open_bytes[2]];
    double own = a[key[open_bytes[0]]] + b[key[open_bytes[1]]] + c[key[open_bytes[2]]], rank = 1;
    for (size_t i = 0; i < (size_t)N_GUESSES * N_GUESSES * N_GUESSES; i++)
        rank += a[i % N_GUESSES] + b[i / N_GUESSES % N_GUESSES] + c[i / N_GUESSES / N_GUESSES] > own;
    return rank;
}

static rk_key_search search_for(double scores[16][256], const uint8_t round_key[16], bool last_round,
                                const char *bits, const char *threads) {
    uint8_t key[16], ciphertext[16];
    rk_aes_schedule schedule;
    rk_options *options;
    rk_key_search search;
    memcpy(key, round_key, 16);
    if (last_round)
        rk_aes_unwind(round_key, key);
    rk_aes_expand(key, 16, &schedule);
    rk_aes_encrypt(&schedule, plaintext, ciphertext);
    assert_ok(rk_options_create(&options));
    assert_ok(rk_options_set(options, "enumerate", bits));
    assert_ok(rk_options_set(options, "threads", threads));
    assert_ok(rk_key_enumerate(*scores, last_round, plaintext, ciphertext, options, &search));
    rk_options_free(options);
    assert_int_equal(search.found, memcmp(search.key, key, 16) == 0);
    return search;
}

TEST(bounds_hold_the_counted_rank) {
    for (uint64_t seed = 0; seed < 10; seed++) {
        double scores[16][256];
        uint8_t key[16];
        rk_key_rank rank;
        draw_scores(seed, scores, key);
        assert_ok(rk_key_rank_find(*scores, key, &rank));
        double counted = log2(count_rank(scores, key));
        assert_true(rank.low <= counted && counted <= rank.high && rank.high - rank.low < 0.1);
        assert_near(rank.log2, counted, 0.02);
    }
}

TEST(ties_count_half) {
    double scores[16][256] = {0};
    uint8_t key[16] = {0};
    rk_key_rank rank;
    assert_ok(rk_key_rank_find(*scores, key, &rank));
    assert_true(rank.low == 127 && rank.log2 == 127 && rank.high == 127);
    for (size_t j = 1; j < 16; j++)
        scores[j][0] = 1e-3;
    assert_ok(rk_key_rank_find(*scores, key, &rank));
    assert_true(rank.low == rank.high && rank.log2 == log2(128.5));
    scores[3][0] = -INFINITY;
    assert_ok(rk_key_rank_find(*scores, key, &rank));
    assert_near(rank.log2, 128, 0.01);
    scores[3][9] = NAN;
    assert_fails(rk_key_rank_find(*scores, key, &rank), RK_ERROR_DATA, "byte 3, guess 9");
}

TEST(enumeration_finds_the_keys_within_its_budget_and_no_others) {
    size_t n_found = 0;
    for (uint64_t seed = 0; seed < 24; seed++) {
        double scores[16][256];
        uint8_t key[16];
        draw_scores(seed, scores, key);
        double rank = count_rank(scores, key);
        rk_key_search search = search_for(scores, key, seed % 2, "15", "1");
        assert_int_equal(search.found, rank <= 1 << 15);
        assert_true(search.found ? (double)search.n_tried < 2.1 * rank : search.n_tried == 1 << 15);
        n_found += search.found;
    }
    assert_in_range(n_found, 6, 18);
}

TEST(enumeration_covers_bytes_with_no_scores_and_ends_with_the_possible_keys) {
    double scores[16][256] = {0};
    uint8_t key[16] = {[4] = 200, [9] = 255};
    for (size_t j = 0; j < 16; j++)
        scores[j][0] = j == 4 || j == 9 ? 0 : 1e20;
    rk_key_search alone = search_for(scores, key, true, "16", "1"),
                  shared = search_for(scores, key, true, "16", "3");
    assert_true(alone.found && shared.found && alone.n_tried == shared.n_tried);

    draw_scores(1, scores, key);
    key[0] ^= 1;
    assert_int_equal(search_for(scores, key, false, "24", "2").n_tried, N_GUESSES * N_GUESSES * N_GUESSES);
}

TEST(the_curve_falls_to_the_bytes_that_were_not_attacked) {
    rk_arena arena = {0};
    rk_key_evidence evidence = {.n_traces = 12};
    rk_key_curve curve;
    for (size_t j = 0; j < 15; j++)
        evidence.bytes[j] = device_measure(&arena, (test_device){"sbox", "hw", j, 12, 4, (uint8_t)j, 1});
    assert_ok(rk_key_curve_sample(&evidence, 24, 1, NULL, &curve));
    assert_int_equal(curve.n_points, 12);
    assert_near(curve.median[0], 15 * (8 - 2.54) + 7, 6); /* a weight tells 2.54 bits */
    assert_true(curve.low[0] < curve.median[0] && curve.median[0] < curve.high[0]);
    assert_near(curve.high[11], log2(128.5), 1e-9);
    rk_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_hold_the_counted_rank),
        cmocka_unit_test(ties_count_half),
        cmocka_unit_test(enumeration_finds_the_keys_within_its_budget_and_no_others),
        cmocka_unit_test(enumeration_covers_bytes_with_no_scores_and_ends_with_the_possible_keys),
        cmocka_unit_test(the_curve_falls_to_the_bytes_that_were_not_attacked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
