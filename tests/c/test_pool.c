#include "base/pool.h"
#include "base/random.h"
#include "net/cpu/pace.h"
#include "support/check.h"

#include <stdatomic.h>
#include <unistd.h>

enum { MOST_TASKS = 40 };

static void count(void *context, size_t task, size_t worker) {
    (void)worker;
    ((atomic_int *)context)[task]++;
}

TEST(every_task_runs_once_whether_workers_spin_or_sleep) {
    rk_random random = rk_random_stream(1, "test", 0);
    for (size_t n_threads = 1; n_threads <= 5; n_threads += 2) {
        rk_pool *pool;
        assert_ok(rk_pool_create(n_threads, &pool));
        for (size_t run = 0; run < 300; run++) {
            atomic_int counts[MOST_TASKS] = {0};
            size_t n_tasks = rk_random_below(&random, MOST_TASKS);
            if (run % 50 == 0)
                usleep(2000);
            rk_pool_run(pool, n_tasks, count, counts);
            for (size_t i = 0; i < MOST_TASKS; i++)
                assert_int_equal(counts[i], i < n_tasks);
        }
        rk_pool_free(pool);
    }
}

static rk_status fail_late(void *context, size_t task, size_t worker) {
    (void)context, (void)worker;
    usleep(task == 7 ? 5000 : 100);
    return task < 7 ? RK_OK : RK_FAIL(RK_ERROR_DATA, "task %zu", task);
}

TEST(the_lowest_failure_reaches_the_caller) {
    rk_pool *pool;
    assert_ok(rk_pool_create(4, &pool));
    assert_fails(rk_pool_try(pool, 30, fail_late, NULL), RK_ERROR_DATA, "task 7");
    assert_ok(rk_pool_try(pool, 7, fail_late, NULL));
    rk_pool_free(pool);
}

/* The made-up time that 50,000 steps take, over the least possible. */
static double slowdown(rk_pace *pace, double together, double alone) {
    double total = 0;
    for (size_t step = 0; step < 50000; step++) {
        double seconds = pace->alone != pace->probing ? alone : together;
        rk_pace_count(pace, NULL, 50, seconds);
        total += seconds;
    }
    return total / (50000 * (together < alone ? together : alone));
}

TEST(the_pace_follows_whichever_way_is_faster) {
    rk_pace pace = {0};
    assert_near(slowdown(&pace, 100e-6, 190e-6), 1, 0.03);
    assert_near(slowdown(&pace, 2000e-6, 190e-6), 1, 0.03);
    assert_near(slowdown(&pace, 100e-6, 190e-6), 1, 0.15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once_whether_workers_spin_or_sleep),
        cmocka_unit_test(the_lowest_failure_reaches_the_caller),
        cmocka_unit_test(the_pace_follows_whichever_way_is_faster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
