#include "aes/cipher.h"
#include "aes/rivals.h"
#include "base/random.h"
#include "base/text.h"
#include "support/check.h"

TEST(encrypts_the_examples_of_fips_197) {
    const char *expected[] = {"69c4e0d86a7b0430d8cdb78070b4c55a", "dda97ca4864cdfe06eaf70a0ec0d7191",
                              "8ea2b7ca516745bfeafc49904b496089"};
    uint8_t key[32], plaintext[16], ciphertext[16];
    for (size_t i = 0; i < 32; i++) {
        key[i] = (uint8_t)i;
        plaintext[i / 2] = (uint8_t)(i / 2 * 0x11);
    }
    for (size_t i = 0; i < 3; i++) {
        rk_aes_schedule schedule;
        char hex[33];
        rk_aes_expand(key, 16 + 8 * i, &schedule);
        rk_aes_encrypt(&schedule, plaintext, ciphertext);
        rk_hex_encode(ciphertext, 16, hex);
        assert_string_equal(hex, expected[i]);
    }
}

TEST(the_last_round_key_gives_back_the_key) {
    rk_random random = rk_random_stream(1, "test", 0);
    for (size_t trial = 0; trial < 100; trial++) {
        uint8_t key[16], found[16];
        for (size_t j = 0; j < 16; j++)
            key[j] = (uint8_t)rk_random_bits(&random);
        rk_aes_schedule schedule;
        rk_aes_expand(key, 16, &schedule);
        rk_aes_unwind(schedule.round_keys[10], found);
        assert_memory_equal(found, key, 16);
    }
}

TEST(class_frequencies_are_kept_only_where_they_depend_on_the_key) {
    enum { N = 2000 };
    static uint8_t texts[N][16];
    rk_random random = rk_random_stream(2, "test", 0);
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < 16; j++)
            texts[i][j] = (uint8_t)rk_random_below(&random, j == 3 ? 128 : 256);
    rk_arena arena = {0};
    for (size_t byte = 0; byte < 16; byte++) {
        rk_rivals first, last;
        const rk_leakage_model *weight = rk_leakage_model_find("hw");
        assert_ok(rk_rivals_make(&arena, rk_target_find("sbox"), byte, weight, texts[0], NULL, N, &first));
        assert_ok(
            rk_rivals_make(&arena, rk_target_find("last-round"), byte, weight, texts[0], NULL, N, &last));
        assert_int_equal(first.frequencies != NULL, byte == 3);
        assert_int_equal(last.frequencies != NULL, byte == 3 || byte % 4 == 0);
    }
    rk_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encrypts_the_examples_of_fips_197),
        cmocka_unit_test(the_last_round_key_gives_back_the_key),
        cmocka_unit_test(class_frequencies_are_kept_only_where_they_depend_on_the_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
