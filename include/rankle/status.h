/* Errors, and the conventions of the whole API.
 *
 * - A function that can fail returns rk_status and leaves its outputs unset on failure. The library never
 *   prints, exits or aborts on bad input.
 * - An object has one owner, who releases it with its rk_*_free function; these accept NULL.
 * - Arrays are row-major. Sizes are named n_traces, n_samples, n_classes; bytes and samples count from 0.
 * - Objects passed as const may be shared between threads. Others belong to one thread at a time. */
#ifndef RANKLE_STATUS_H
#define RANKLE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define RK_API extern "C" __attribute__((visibility("default")))
#else
#define RK_API __attribute__((visibility("default")))
#endif

typedef enum {
    RK_OK,
    RK_ERROR_USAGE,  /* a wrong call: an unknown option, a value out of range */
    RK_ERROR_DATA,   /* a file or array whose content cannot be used */
    RK_ERROR_IO,     /* the system refused a read or a write */
    RK_ERROR_MEMORY, /* out of memory, or over the `memory` option */
    RK_ERROR_FAILED, /* the job ran and failed, as a diverging training does */
    RK_CANCELLED,    /* the progress callback asked to stop */
    RK_UNFINISHED    /* a shard did its share of the work; the result awaits the other shards */
} rk_status;

/* The cause of this thread's latest failure, and its remedy. Valid until the thread's next call. */
RK_API const char *rk_last_error(void);

/* "MAJOR.MINOR.PATCH". */
RK_API const char *rk_version(void);

/* The instruction set that the kernels use: "avx512", "avx2", "neon" or "portable". */
RK_API const char *rk_instruction_set(void);

/* Releases a string or plain array that the library returned. */
RK_API void rk_free(void *memory);

#endif
