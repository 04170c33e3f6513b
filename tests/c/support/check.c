#include "support/check.h"
#include "base/cpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void check_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_fails(rk_status status, rk_status expected, const char *words, const char *file, int line) {
    if (status != expected || !strstr(rk_last_error(), words))
        check_fail(file, line, "expected status %d with '%s', got %d: %s", expected, words, status,
                   status == RK_OK ? "" : rk_last_error());
}

void check_near(double value, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(value - expected) <= tolerance))
        check_fail(file, line, "%.10g is not within %.3g of %.10g", value, tolerance, expected);
}

void require_isa(void) {
    if (rk_cpu_check() != RK_OK)
        exit(77);
}
