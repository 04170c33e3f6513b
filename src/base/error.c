#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[RK_ERROR_SIZE];

void rk_error_set(const char *format, ...) {
    char fresh[RK_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh, sizeof fresh, format, arguments);
    va_end(arguments);
    memcpy(message, fresh, sizeof message);
}

const char *rk_last_error(void) { return message; }

const char *rk_version(void) { return RK_VERSION; }
