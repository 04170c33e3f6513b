/* The rival table's kernel against its definition. */
#include "aes/rivals.h"
#include "base/random.h"
#include "support/check.h"

enum { N_TRACES = 300 };

static void check_gather(const rk_rivals *rivals, rk_arena *arena) {
    float *by_class = RK_NEW(arena, float, rivals->model->n_classes), by_offset[RK_N_VALUES];
    assert_ok(rk_arena_check(arena));
    for (size_t c = 0; c < rivals->model->n_classes; c++)
        by_class[c] = (float)c;
    for (size_t i = 0; i < N_TRACES; i++) {
        rk_rivals_gather(rivals, i, by_class, by_offset);
        for (size_t e = 0; e < RK_N_VALUES; e++)
            assert_near(by_offset[e], rk_rival_class(rivals, i, e), 0);
    }
}

TEST(each_offset_gets_the_score_of_its_class) {
    static uint8_t texts[N_TRACES * 16];
    const char *models[] = {"id", "hw", "bit5"};
    rk_random random = rk_random_stream(3, "test", 0);
    for (size_t i = 0; i < sizeof texts; i++)
        texts[i] = (uint8_t)rk_random_bits(&random);
    rk_arena arena = {0};
    for (size_t target = 0; target < RK_N_TARGETS; target++) {
        for (size_t model = 0; model < RK_COUNT(models); model++) {
            rk_rivals rivals;
            assert_ok(rk_rivals_make(&arena, &rk_targets[target], 7, rk_leakage_model_find(models[model]),
                                     texts, NULL, N_TRACES, &rivals));
            check_gather(&rivals, &arena);
        }
    }
    rk_arena_free(&arena);
}

int main(void) {
    require_isa();
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_offset_gets_the_score_of_its_class)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
