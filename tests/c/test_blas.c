#include "base/blas.h"
#include "base/pool.h"
#include "support/check.h"

#include <stdatomic.h>

enum { SIDE = 6, DEPTH = 112, N_TASKS = 4, N_PRODUCTS = 10000 };

static void multiply(void *context, size_t task, __attribute__((unused)) size_t worker) {
    atomic_int *n_wrong = context;
    double a[SIDE * DEPTH], product[SIDE * SIDE], value = (double)task + 1;
    for (size_t i = 0; i < RK_COUNT(a); i++)
        a[i] = value;
    for (size_t i = 0; i < N_PRODUCTS; i++) {
        rk_blas_enter();
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, SIDE, SIDE, DEPTH, 1, a, DEPTH, a, DEPTH, 0,
                    product, SIDE);
        *n_wrong +=
            product[i % RK_COUNT(product)] != DEPTH * value * value || openblas_get_num_threads() != 1;
        rk_blas_leave();
    }
}

TEST(products_are_right_from_several_threads_and_the_host_keeps_its_count) {
    openblas_set_num_threads(2);
    int host_threads = openblas_get_num_threads();
    atomic_int n_wrong = 0;
    rk_pool *pool;
    assert_ok(rk_pool_create(N_TASKS, &pool));
    rk_pool_run(pool, N_TASKS, multiply, &n_wrong);
    rk_pool_free(pool);
    assert_int_equal(n_wrong, 0);
    assert_int_equal(openblas_get_num_threads(), host_threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_right_from_several_threads_and_the_host_keeps_its_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
