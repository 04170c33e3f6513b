/* An array as the source of a set's samples. */
#include "formats/assemble.h"

#include <string.h>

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

rk_status rk_array_samples(rk_catalog *catalog, const char *name, const rk_array *array, bool by_line,
                           rk_traces **traces) {
    if (array->element.kind == 't')
        return RK_FAIL(RK_ERROR_DATA, "%s: the array %s holds text, not numbers", name, array->name);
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
    return rk_traces_finish(made, by_line ? RK_OK : rk_array_turn(catalog, &from->array), traces);
}
