#include "formats/csv_numbers.h"

#include <string.h>

static const rk_element elements[RK_N_STORES] = {{'i', 1}, {'i', 2}, {'f', 4}, {'f', 8}};

static void put(char *out, size_t at, rk_store store, double value) {
    if (store == RK_STORE_INT8)
        memcpy(out + at, &(int8_t){(int8_t)value}, 1);
    else if (store == RK_STORE_INT16)
        memcpy(out + 2 * at, &(int16_t){(int16_t)value}, 2);
    else if (store == RK_STORE_FLOAT32)
        memcpy(out + 4 * at, &(float){(float)value}, 4);
    else
        memcpy(out + 8 * at, &value, 8);
}

rk_status rk_numbers_append(rk_numbers *numbers, double *values, size_t n_rows, rk_store store) {
    store = numbers->store = store > numbers->store ? store : numbers->store;
    if (numbers->runs[store].n_rows == 0) {
        numbers->runs[store].first = numbers->n_rows;
        numbers->runs[store].offset = numbers->spool->blob.size;
    }
    numbers->runs[store].n_rows += n_rows;
    numbers->n_rows += n_rows;
    size_t count = n_rows * numbers->n_columns;
    for (size_t i = 0; i < count; i++)
        put((char *)values, i, store, values[i]);
    return count ? rk_spool_append(numbers->spool, values, count * elements[store].size) : RK_OK;
}

static rk_status read_run(const rk_numbers *numbers, rk_store store, size_t column, const rk_region *region) {
    size_t first = numbers->runs[store].first, size = elements[store].size, pitch = numbers->n_columns * size;
    size_t from = rk_max(first, region->first);
    size_t to = rk_min(first + numbers->runs[store].n_rows, region->first + region->n_traces);
    if (from >= to)
        return RK_OK;
    rk_strips strips = {numbers->runs[store].offset + (from - first) * pitch + column * size,
                        region->n_samples * size,
                        to - from,
                        pitch,
                        region->out + (from - region->first) * region->pitch,
                        region->pitch};
    RK_TRY(numbers->spool->blob.read(&numbers->spool->blob, &strips));
    for (size_t i = 0; store != numbers->store && i < strips.count; i++) {
        char *row = strips.out + i * strips.out_pitch;
        for (size_t t = region->n_samples; t--;)
            put(row, t, numbers->store, rk_element_value(elements[store], row + t * size));
    }
    return RK_OK;
}

static rk_status read_numbers(const rk_array *array, const rk_region *region) {
    for (rk_store store = 0; store < RK_N_STORES; store++)
        RK_TRY(read_run(array->state, store, array->offset + region->start, region));
    return RK_OK;
}

rk_array rk_numbers_array(rk_numbers *numbers, const char *name, size_t first, size_t count) {
    return (rk_array){name,
                      .n_lines = numbers->n_rows,
                      .line_length = count,
                      .element = elements[numbers->store],
                      .read = read_numbers,
                      .offset = first,
                      .state = numbers};
}
