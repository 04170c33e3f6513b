/* Checked sizes, and arenas: many zeroed, aligned arrays with one check and one release. */
#ifndef RK_BASE_MEMORY_H
#define RK_BASE_MEMORY_H

#include "base/error.h"

enum { RK_ALIGNMENT = 64 };

static inline size_t rk_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t rk_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t rk_ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }
static inline size_t rk_round_up(size_t a, size_t b) { return rk_ceil_div(a, b) * b; }

/* a * b, or SIZE_MAX on overflow, which no allocation and no limit admits. */
static inline size_t rk_product(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* Starts as {0}. */
typedef struct {
    struct rk_block *blocks;
    size_t refused; /* bytes of the first request that failed; 0 if none has */
} rk_arena;

/* `count` zeroed items, aligned to RK_ALIGNMENT and followed by that many spare bytes, so that a vector load
 * may straddle the end. NULL on failure, which the arena remembers. */
void *rk_arena_take(rk_arena *arena, size_t count, size_t item_size);
#define RK_NEW(arena, type, count) ((type *)rk_arena_take(arena, count, sizeof(type)))

void *rk_arena_copy(rk_arena *arena, const void *data, size_t size);
RK_PRINTF(2) char *rk_arena_format(rk_arena *arena, const char *format, ...);

/* Call before using what was taken. */
static inline rk_status rk_arena_check(const rk_arena *arena) {
    if (arena->refused)
        return RK_FAIL(RK_ERROR_MEMORY, "cannot allocate %.0f MB; use fewer traces or a narrower --window",
                       (double)arena->refused / 1e6);
    return RK_OK;
}

/* Releases everything and leaves the arena empty. The arena may lie in one of its own blocks. */
void rk_arena_free(rk_arena *arena);

/* A zeroed object of `size` bytes whose first member is the rk_arena that owns it; NULL, with the error set,
 * if memory is out. rk_arena_free(&object->arena) releases both. */
void *rk_arena_object(size_t size);

#endif
