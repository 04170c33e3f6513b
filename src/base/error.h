/* Raising and passing on errors. A message gives the value, the limit and the remedy, in lower case. */
#ifndef RK_BASE_ERROR_H
#define RK_BASE_ERROR_H

#include "rankle/status.h"

#define RK_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define RK_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { RK_ERROR_SIZE = 1024 };

/* Sets this thread's message. rk_last_error() may be among the arguments. */
RK_PRINTF(1) void rk_error_set(const char *format, ...);

/* `return RK_FAIL(RK_ERROR_DATA, "%s: ...", path);` A macro, so that analysers see the status. */
#define RK_FAIL(status, ...) (rk_error_set(__VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. */
#define RK_TRY(call)               \
    do {                           \
        rk_status tried_ = (call); \
        if (tried_ != RK_OK)       \
            return tried_;         \
    } while (0)

#endif
