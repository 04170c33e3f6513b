/* The ways in which scores can seem to give a key that they do not. */
#include "attack/effort.h"
#include "attack/evidence.h"
#include "attack/significance.h"
#include "support/check.h"
#include "support/device.h"

#include <math.h>
#include <string.h>

static rk_attack *attack_with(const rk_evidence *evidence, rk_pool *pool) {
    rk_options *options;
    rk_attack *attack;
    assert_ok(rk_options_create(&options));
    assert_ok(rk_options_set(options, "orders", "40"));
    assert_ok(rk_attack_evidence(evidence, options, pool, &attack));
    rk_options_free(options);
    return attack;
}

static void check_verdict(const rk_evidence *evidence, rk_verdict verdict, const char *words) {
    rk_attack *attack = attack_with(evidence, NULL);
    assert_int_equal(attack->verdict, verdict);
    assert_non_null(strstr(attack->reason, words));
    rk_attack_free(attack);
}

TEST(the_wrong_key_control_decides_between_recovered_and_unproven) {
    rk_arena arena = {0};
    rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "hw", 2, 200, 1, 0x2b, 1});
    check_verdict(&evidence, RK_RECOVERED, "passes the controls");
    evidence.wrong_key_control = RK_CONTROL_MISSING;
    check_verdict(&evidence, RK_UNPROVEN, "rankle evaluate");
    evidence.wrong_key_control = RK_CONTROL_FAILED;
    check_verdict(&evidence, RK_UNPROVEN, "could not tell");
    evidence.wrong_key_control = RK_CONTROL_PASSED;
    check_verdict(&evidence, RK_RECOVERED, "passes the controls");

    bool seen[256] = {[0x2c] = true};
    assert_false(rk_evidence_needs_control(&evidence, seen));
    seen[0x2b] = true;
    assert_true(rk_evidence_needs_control(&evidence, seen));
    memset(seen, true, sizeof seen);
    assert_false(rk_evidence_needs_control(&evidence, seen));
    rk_arena_free(&arena);
}

/* The scores are the log frequencies of the classes under the key, with minus infinity for those that never
 * occur: summed plainly, they name the key within a few traces. */
TEST(class_frequencies_do_not_vote) {
    rk_arena arena = {0};
    rk_evidence evidence = device_measure(&arena, (test_device){"last-round", "id", 0, 300, 0, 0x51, 2});
    assert_non_null(evidence.rivals.frequencies);
    for (size_t i = 0; i < 300 * 256; i++)
        ((float *)evidence.scores)[i] = logf(evidence.rivals.frequencies[i % 256]);
    rk_attack *attack = attack_with(&evidence, NULL);
    assert_true(attack->skew_corrected && isinf(attack->traces_to_key.value));
    assert_near(attack->guessing_entropy.value, 128.5, 0);
    assert_near(attack->entropy.value[30], 128.5, 30);
    assert_near(attack->z, 0, 0);
    assert_int_equal(attack->best_guess, -1);
    rk_attack_free(attack);
    rk_arena_free(&arena);
}

static double z_of(const rk_evidence *evidence) {
    double z;
    assert_ok(rk_significance(evidence->scores, &evidence->rivals, 0, evidence->texts, &z));
    return z;
}

TEST(z_of_noise_is_standard_normal) {
    double sum = 0, squares = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        rk_arena arena = {0};
        rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "hw", 0, 200, 0, 1, seed});
        double z = z_of(&evidence);
        sum += z;
        squares += z * z;
        rk_arena_free(&arena);
    }
    assert_near(sum / 400, 0, 0.15);
    assert_near(squares / 400, 1, 0.2);
}

TEST(one_overconfident_score_is_not_significant) {
    rk_arena arena = {0};
    rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "id", 0, 500, 0, 1, 3});
    float *scores = (float *)evidence.scores;
    for (size_t i = 0; i < 500 * 256; i++)
        scores[i] = sinf((float)i);
    scores[rk_rival_class(&evidence.rivals, 0, 0)] = 1e4F;
    check_verdict(&evidence, RK_UNPROVEN, "noise could have put it there");
    rk_arena_free(&arena);
}

TEST(repeating_traces_does_not_raise_z) {
    rk_arena arena = {0};
    rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "hw", 0, 400, 0.3, 1, 4}),
                once = evidence;
    once.rivals.n_traces = 40;
    for (size_t i = 40; i < 400; i++) {
        memcpy((float *)evidence.scores + 9 * i, evidence.scores + 9 * (i % 40), 9 * sizeof(float));
        memcpy((uint8_t *)evidence.texts + 16 * i, evidence.texts + 16 * (i % 40), 16);
        ((uint8_t *)evidence.rivals.a)[i] = evidence.rivals.a[i % 40];
    }
    assert_true(z_of(&once) > 1);
    assert_near(z_of(&evidence), z_of(&once), 0.05);
    rk_arena_free(&arena);
}

TEST(shuffles_count_how_often_the_key_ranks_first) {
    rk_arena arena = {0};
    size_t n_first, total = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "hw", 0, 40, 3, 1, seed});
        assert_ok(rk_shuffle_control(evidence.scores, &evidence.rivals, 0, seed, NULL, &n_first));
        total += n_first;
    }
    assert_in_range(total, 1, 20); /* 2000 / 256 are expected */

    rk_attack attack = {
        .key_known = true, .guessing_entropy = {1}, .significant = true, .n_shuffles_first = 3};
    rk_attack_judge(&attack);
    assert_int_equal(attack.verdict, RK_UNPROVEN);
    assert_non_null(strstr(attack.reason, "shuffles"));
    rk_arena_free(&arena);
}

TEST(figures_do_not_depend_on_the_threads) {
    rk_arena arena = {0};
    rk_pool *pool;
    rk_effort effort;
    assert_ok(rk_pool_create(3, &pool));
    rk_evidence evidence = device_measure(&arena, (test_device){"last-round", "hw", 11, 2100, 0.5, 3, 6});
    rk_attack *alone = attack_with(&evidence, NULL), *shared = attack_with(&evidence, pool);
    char *first, *second;
    assert_ok(rk_attack_json(alone, &first));
    assert_ok(rk_attack_json(shared, &second));
    assert_string_equal(first, second);
    assert_ok(rk_effort_sample(evidence.scores, &evidence.rivals, 40, 1, pool, &effort));
    assert_near(effort.traces_to_key / alone->traces_to_key.value, 1, 0.25); /* from 40 other orders */
    assert_near(effort.traces_to_90 / alone->traces_to_90.value, 1, 0.25);
    rk_free(first);
    rk_free(second);
    rk_attack_free(alone);
    rk_attack_free(shared);
    rk_pool_free(pool);
    rk_arena_free(&arena);
}

TEST(one_to_three_traces_are_attacked) {
    for (size_t n_traces = 1; n_traces <= 3; n_traces++) {
        rk_arena arena = {0};
        rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "hw", 5, n_traces, 2, 3, 7});
        rk_attack *attack = attack_with(&evidence, NULL);
        char *svg;
        assert_int_equal(attack->n_points, n_traces);
        assert_int_not_equal(attack->verdict, RK_RECOVERED);
        assert_ok(rk_attack_svg(attack, &svg));
        assert_null(strstr(svg, "nan"));
        rk_free(svg);
        rk_attack_free(attack);
        rk_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_wrong_key_control_decides_between_recovered_and_unproven),
        cmocka_unit_test(class_frequencies_do_not_vote),
        cmocka_unit_test(z_of_noise_is_standard_normal),
        cmocka_unit_test(one_overconfident_score_is_not_significant),
        cmocka_unit_test(repeating_traces_does_not_raise_z),
        cmocka_unit_test(shuffles_count_how_often_the_key_ranks_first),
        cmocka_unit_test(figures_do_not_depend_on_the_threads),
        cmocka_unit_test(one_to_three_traces_are_attacked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
