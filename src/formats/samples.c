/* An array as the source of a set's samples. */
#include "formats/assemble.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 << 20, TILE = 32 };

typedef struct {
    rk_catalog *catalog;
    rk_array array;
    bool widened; /* to float64 */
} reader;

static bool find_dtype(rk_element element, rk_dtype *dtype) {
    static const char kinds[RK_N_DTYPES] = {
        [RK_INT8] = 'i',  [RK_UINT8] = 'u',   [RK_INT16] = 'i',   [RK_UINT16] = 'u',
        [RK_INT32] = 'i', [RK_FLOAT16] = 'f', [RK_FLOAT32] = 'f', [RK_FLOAT64] = 'f'};
    for (*dtype = 0; *dtype < RK_N_DTYPES; (*dtype)++)
        if (kinds[*dtype] == element.kind && rk_dtype_size(*dtype) == element.size)
            return true;
    *dtype = RK_FLOAT64;
    return false;
}

static void swap_order(char *row, size_t count, size_t size) {
    for (char *item = row; item < row + count * size; item += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            char byte = item[low];
            item[low] = item[high];
            item[high] = byte;
        }
    }
}

/* From the end, as the wider values overwrite the stored ones. */
static void widen(char *row, size_t count, rk_element element) {
    while (count--) {
        double value = rk_element_value(element, row + count * element.size);
        memcpy(row + count * sizeof value, &value, sizeof value);
    }
}

static rk_status read_samples(void *state, const rk_region *region) {
    const reader *from = state;
    rk_element element = from->array.element;
    RK_TRY(rk_array_read(&from->array, region));
    for (size_t i = 0; (from->widened || element.swapped) && i < region->n_traces; i++) {
        if (from->widened)
            widen(region->out + i * region->pitch, region->n_samples, element);
        else
            swap_order(region->out + i * region->pitch, region->n_samples, element.size);
    }
    return RK_OK;
}

static void close_samples(void *state) { rk_catalog_release(((reader *)state)->catalog); }

static inline void transpose_as(const char *from, size_t n_lines, size_t length, char *to, size_t size) {
    for (size_t tile = 0; tile < n_lines; tile += TILE)
        for (size_t column = 0; column < length; column++)
            for (size_t line = tile; line < rk_min(tile + TILE, n_lines); line++)
                memcpy(to + (column * n_lines + line) * size, from + (line * length + column) * size, size);
}

/* A constant size makes each copy one instruction. */
static void transpose(const char *from, size_t n_lines, size_t length, char *to, size_t size) {
    if (size == 1)
        transpose_as(from, n_lines, length, to, 1);
    else if (size == 2)
        transpose_as(from, n_lines, length, to, 2);
    else if (size == 4)
        transpose_as(from, n_lines, length, to, 4);
    else
        transpose_as(from, n_lines, length, to, 8);
}

/* A trace that is a stored column would cost a read for each sample, so the array is turned over once, a
 * block of columns at a time. */
static rk_status turn_over(rk_catalog *catalog, rk_array *array, rk_arena *scratch) {
    size_t size = array->element.size, trace_bytes = array->n_lines * size, offset = catalog->spool.blob.size;
    size_t budget = rk_min(BLOCK_BYTES, catalog->memory_limit / 4);
    size_t step = rk_min(rk_max(budget / trace_bytes, 1), array->line_length);
    char *stored = rk_arena_take(scratch, step, trace_bytes),
         *turned = rk_arena_take(scratch, step, trace_bytes);
    RK_TRY(rk_arena_check(scratch));
    for (size_t first = 0; first < array->line_length; first += step) {
        size_t count = rk_min(step, array->line_length - first);
        RK_TRY(rk_progress_report(catalog->options, "reading", (double)first, (double)array->line_length));
        RK_TRY(rk_array_read(array, &(rk_region){0, array->n_lines, first, count, stored, count * size}));
        transpose(stored, array->n_lines, count, turned, size);
        RK_TRY(rk_spool_append(&catalog->spool, turned, count * trace_bytes));
    }
    *array = (rk_array){.n_lines = array->line_length,
                        .line_length = array->n_lines,
                        .element = array->element,
                        .blob = &catalog->spool.blob,
                        .offset = offset,
                        .pitch = trace_bytes};
    return RK_OK;
}

rk_status rk_array_samples(rk_catalog *catalog, const char *name, const rk_array *array, bool by_line,
                           rk_traces **traces) {
    reader *from = rk_arena_copy(&catalog->arena, &(reader){catalog, *array}, sizeof *from);
    RK_TRY(rk_arena_check(&catalog->arena));
    rk_dtype dtype;
    from->widened = !find_dtype(array->element, &dtype);
    size_t shape[2] = {array->n_lines, array->line_length};
    catalog->n_owners++;
    rk_traces *made;
    RK_TRY(rk_traces_create(name, shape[!by_line], shape[by_line], dtype,
                            (rk_source){read_samples, close_samples, from}, &made));
    made->format = array->format;
    rk_arena scratch = {0};
    rk_status status = by_line ? RK_OK : turn_over(catalog, &from->array, &scratch);
    rk_arena_free(&scratch);
    return rk_traces_finish(made, status, traces);
}
