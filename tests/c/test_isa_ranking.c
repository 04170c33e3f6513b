/* Attacks that share a walk against the plain sum of each. */
#include "attack/effort.h"
#include "attack/orders.h"
#include "support/check.h"
#include "support/device.h"

#include <math.h>

enum { N_TRACES = 150 };

static double plain_rank(const rk_evidence *evidence, const uint32_t *rows, size_t count) {
    const rk_rivals *rivals = &evidence->rivals;
    long double sums[256] = {0};
    double rank = 1;
    for (size_t i = 0; i < count; i++)
        for (size_t e = 0; e < 256; e++)
            sums[e] +=
                evidence->scores[rows[i] * rivals->model->n_classes + rk_rival_class(rivals, rows[i], e)];
    for (size_t e = 1; e < 256; e++)
        rank += sums[e] > sums[0] ? 1 : sums[e] == sums[0] ? 0.5 : 0;
    return rank;
}

static void check_walk(rk_arena *arena, const rk_evidence *evidence, size_t n_slots) {
    rk_scores scores;
    rk_key_table table;
    rk_grid grid;
    rk_walks walks;
    rk_scores_survey(evidence->scores, &evidence->rivals, &scores);
    assert_ok(rk_key_table_make(arena, &scores, NULL, &table));
    assert_ok(rk_grid_make(arena, 2, N_TRACES, &grid));
    rk_tally *tally = rk_tallies_take(arena, 1, grid.n_points);
    assert_ok(rk_walks_plan(arena, &table, N_TRACES, grid, 5, 1, 1, &walks));
    assert_int_equal(walks.n_slots, n_slots);
    rk_random random = rk_random_stream(1, "test", 0);
    rk_walks_run(&walks, NULL, n_slots, &random, 0, tally);
    for (size_t p = 0; p < grid.n_points; p++) {
        double sum = 0;
        for (size_t slot = 0; slot < n_slots; slot++)
            sum += plain_rank(evidence, walks.rows + slot * (N_TRACES / n_slots), (size_t)grid.counts[p]);
        assert_near(tally->ranks[p], sum, 0);
    }
}

/* Hamming weights tie on the first few traces, and the ties must survive the differences of running sums. */
TEST(shared_walks_give_the_ranks_of_separate_attacks) {
    rk_arena arena = {0};
    rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "hw", 2, N_TRACES, 0.3, 7, 1});
    check_walk(&arena, &evidence, 5);
    rk_arena_free(&arena);
}

TEST(extreme_scores_get_a_walk_each) {
    const float extremes[] = {-INFINITY, -1e12F};
    for (size_t i = 0; i < RK_COUNT(extremes); i++) {
        rk_arena arena = {0};
        rk_evidence evidence = device_measure(&arena, (test_device){"sbox", "hw", 2, N_TRACES, 0.3, 7, 2});
        for (size_t trace = 0; trace < N_TRACES; trace += 40)
            ((float *)evidence.scores)[9 * trace + 3] = extremes[i];
        check_walk(&arena, &evidence, 1);
        rk_arena_free(&arena);
    }
}

int main(void) {
    require_isa();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_walks_give_the_ranks_of_separate_attacks),
        cmocka_unit_test(extreme_scores_get_a_walk_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
