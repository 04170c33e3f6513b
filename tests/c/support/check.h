/* cmocka, and the assertions that all C tests share. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
#define assert_fails(call, status, words) check_fails(call, status, words, __FILE__, __LINE__)
#define assert_near(value, expected, tolerance) check_near(value, expected, tolerance, __FILE__, __LINE__)

/* Reports a failure and leaves the test. */
__attribute__((noreturn)) RK_PRINTF(3) void check_fail(const char *file, int line, const char *format, ...);

static inline void check_ok(rk_status status, const char *file, int line) {
    if (status != RK_OK)
        check_fail(file, line, "failed: %s", rk_last_error());
}

/* The call must fail with this status and a message that holds `words`. */
void check_fails(rk_status status, rk_status expected, const char *words, const char *file, int line);

/* NaN fails. */
void check_near(double value, double expected, double tolerance, const char *file, int line);

/* For test_isa_*.c: ends the program as skipped if this processor lacks the set in RANKLE_ISA. */
void require_isa(void);

#endif
