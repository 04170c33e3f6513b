#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, HUGE_FROM = 4 << 20 };

struct rk_block {
    struct rk_block *next;
};

/* Large arrays are read in random order, where small pages cost a TLB miss a row. */
static void prefer_huge_pages(char *start, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t lead = -(uintptr_t)start % PAGE;
    if (size >= HUGE_FROM)
        madvise(start + lead, size - lead, MADV_HUGEPAGE);
#endif
}

void *rk_arena_take(rk_arena *arena, size_t count, size_t item_size) {
    size_t size = rk_product(count, item_size), extra = sizeof(struct rk_block) + 2 * (size_t)RK_ALIGNMENT;
    struct rk_block *block = size <= PTRDIFF_MAX - extra ? calloc(1, size + extra) : NULL;
    if (!block) {
        if (!arena->refused)
            arena->refused = rk_max(size, 1);
        return NULL;
    }
    char *start = (char *)(block + 1);
    start += -(uintptr_t)start % RK_ALIGNMENT;
    prefer_huge_pages(start, size);
    block->next = arena->blocks;
    arena->blocks = block;
    return start;
}

void *rk_arena_copy(rk_arena *arena, const void *data, size_t size) {
    void *copy = rk_arena_take(arena, size, 1);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *rk_arena_format(rk_arena *arena, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)rk_vformat(NULL, 0, format, arguments) + 1;
    char *text = rk_arena_take(arena, size, 1);
    if (text)
        rk_vformat(text, size, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

void rk_arena_free(rk_arena *arena) {
    struct rk_block *block = arena->blocks;
    *arena = (rk_arena){0};
    while (block) {
        struct rk_block *next = block->next;
        free(block);
        block = next;
    }
}

void *rk_arena_object(size_t size) {
    rk_arena arena = {0};
    rk_arena *object = rk_arena_take(&arena, 1, size);
    if (object)
        *object = arena;
    else
        rk_error_set("out of memory");
    return object; // NOLINT(clang-analyzer-unix.Malloc): the object holds its own block
}

void rk_free(void *memory) { free(memory); }
