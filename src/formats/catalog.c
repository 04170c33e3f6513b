#include "formats/catalog.h"
#include "kernels/convert.h"
#include "traces/load.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct rk_closer {
    void (*close)(void *);
    void *state;
    struct rk_closer *next;
};

rk_status rk_catalog_create(const rk_options *options, rk_catalog **catalog) {
    size_t limit;
    RK_TRY(rk_memory_limit(options, &limit));
    rk_catalog *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    made->options = options;
    made->memory_limit = limit;
    atomic_init(&made->n_owners, 1);
    *catalog = made;
    return RK_OK;
}

void rk_catalog_release(rk_catalog *catalog) {
    if (--catalog->n_owners)
        return;
    for (struct rk_closer *closer = catalog->closers; closer; closer = closer->next)
        closer->close(closer->state);
    rk_spool_close(&catalog->spool);
    rk_arena_free(&catalog->arena);
}

rk_status rk_catalog_defer(rk_catalog *catalog, void (*close)(void *), void *state) {
    struct rk_closer closer = {close, state, catalog->closers};
    struct rk_closer *copy = rk_arena_copy(&catalog->arena, &closer, sizeof closer);
    if (copy)
        catalog->closers = copy;
    else
        close(state);
    return rk_arena_check(&catalog->arena);
}

/* The list moves whenever its length is a power of two. */
void *rk_catalog_grow(rk_catalog *catalog, void *list, size_t count, size_t item_size) {
    if (count & (count - 1))
        return list;
    void *longer = rk_arena_take(&catalog->arena, 2 * count + 1, item_size);
    return longer && count ? memcpy(longer, list, count * item_size) : longer;
}

rk_status rk_catalog_open(rk_catalog *catalog, const char *path, const rk_blob **blob) {
    RK_TRY(rk_blob_file(&catalog->arena, path, blob));
    char absolute[PATH_MAX];
    const char *copy = rk_arena_format(&catalog->arena, "%s", realpath(path, absolute) ? absolute : path);
    const char **files = rk_catalog_grow(catalog, (void *)catalog->files, catalog->n_files, sizeof(char *));
    RK_TRY(rk_arena_check(&catalog->arena));
    catalog->files = files;
    files[catalog->n_files++] = copy;
    return RK_OK;
}

static rk_status check_extent(rk_array *array) {
    size_t line = rk_product(array->line_length, array->element.size);
    array->pitch = array->pitch ? array->pitch : line;
    if (!array->blob || array->defect || array->n_lines == 0)
        return RK_OK;
    size_t before_last = rk_product(array->n_lines - 1, array->pitch);
    return rk_blob_require(array->blob, array->offset, rk_min(before_last, SIZE_MAX - line) + line);
}

rk_status rk_catalog_add(rk_catalog *catalog, rk_array array) {
    if (catalog->n_arrays == RK_MAX_ARRAYS)
        return RK_FAIL(RK_ERROR_DATA, "%s: a set may have at most %d arrays; pack its traces into fewer",
                       catalog->file, RK_MAX_ARRAYS);
    RK_TRY(check_extent(&array));
    if (!array.defect && (array.n_lines == 0 || array.line_length == 0 || array.element.size == 0))
        array.defect = "is empty";
    array.name = rk_arena_format(&catalog->arena, "%s", array.name);
    array.file = catalog->file;
    array.format = catalog->format;
    array.unit = catalog->unit;
    rk_array *copy = rk_arena_copy(&catalog->arena, &array, sizeof array);
    rk_array **arrays =
        rk_catalog_grow(catalog, (void *)catalog->arrays, catalog->n_arrays, sizeof(rk_array *));
    RK_TRY(rk_arena_check(&catalog->arena));
    catalog->arrays = arrays;
    arrays[catalog->n_arrays++] = copy;
    return RK_OK;
}

void rk_array_shape(rk_array *array, const size_t *dims, size_t rank, size_t axes[2]) {
    size_t found[2] = {rank, rank}, n_found = 0;
    for (size_t axis = 0; axis < rank; axis++) {
        if (dims[axis] == 1 && rank != 2)
            continue;
        if (n_found == 2)
            array->defect = "has more than two dimensions";
        else
            found[n_found++] = axis;
    }
    array->n_lines = n_found > 0 ? dims[found[0]] : 1;
    array->line_length = n_found > 1 ? dims[found[1]] : 1;
    if (axes)
        memcpy(axes, found, sizeof found);
}

rk_status rk_array_read(const rk_array *array, const rk_region *region) {
    if (array->read)
        return array->read(array, region);
    size_t size = array->element.size;
    rk_strips strips = {array->offset + region->first * array->pitch + region->start * size,
                        region->n_samples * size,
                        region->n_traces,
                        array->pitch,
                        region->out,
                        region->pitch};
    return array->blob->read(array->blob, &strips);
}

rk_status rk_array_read_memory(const rk_array *array, const rk_region *region) {
    return rk_read_memory(&(rk_matrix){array->state, array->pitch, array->element.size}, region);
}

double rk_element_value(rk_element element, const void *stored) {
    union {
        uint8_t bytes[8];
        uint64_t bits;
        double f64;
        float f32;
    } value = {{0}};
    for (size_t i = 0; i < element.size; i++)
        value.bytes[i] = ((const uint8_t *)stored)[element.swapped ? element.size - 1 - i : i];
    if (element.kind == 'f' && element.size == 2) {
        float single;
        rk_convert_kernels_get()->to_float(value.bytes, RK_FLOAT16, 1, &single);
        return single;
    }
    if (element.kind == 'f')
        return element.size == 4 ? value.f32 : value.f64;
    /* Little-endian hosts only, as are all that the kernels are built for. */
    size_t spare = 64 - 8 * element.size;
    return element.kind == 'u' ? (double)value.bits : (double)((int64_t)(value.bits << spare) >> spare);
}
