#include "formats/hdf5_array.h"

#include <stdlib.h>
#include <string.h>

enum { STRING_SIZE = 192 }; /* holds 32 bytes as "0x00, " each */

static bool is_plain_number(hid_t type) {
    size_t size = H5Tget_size(type);
    bool sized = size == 2 || size == 4 || size == 8 || (size == 1 && H5Tget_class(type) == H5T_INTEGER);
    if (!sized || H5Tget_precision(type) != 8 * size)
        return false;
    size_t bias = size == 2 ? 15 : size == 4 ? 127 : 1023;
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_ebias(type) == bias;
}

size_t rk_hdf5_element(hid_t type, rk_array *array, bool *variable) {
    H5T_class_t class = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    if (class == H5T_ARRAY) {
        hid_t base = H5Tget_super(type);
        size_t count = rk_hdf5_element(base, array, variable) * size / rk_max(H5Tget_size(base), 1);
        H5Tclose(base);
        return count;
    }
    *variable = class == H5T_STRING && H5Tis_variable_str(type) > 0;
    if (class == H5T_STRING || class == H5T_OPAQUE) {
        array->element = (rk_element){'t', *variable ? STRING_SIZE : size, 1};
    } else if ((class == H5T_INTEGER || class == H5T_FLOAT) && is_plain_number(type)) {
        int kind = class == H5T_FLOAT ? 'f' : H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
        array->element = (rk_element){(char)kind, size, 0, size > 1 && H5Tget_order(type) == H5T_ORDER_BE};
    } else {
        array->defect = "has a type that is neither integer, real nor text";
    }
    return 1;
}

static hid_t select_region(const rk_hdf5_source *source, const rk_region *region, hid_t *memory) {
    hsize_t start[H5S_MAX_RANK + 1] = {0}, count[H5S_MAX_RANK + 1];
    for (size_t axis = 0; axis < source->rank; axis++)
        count[axis] = 1;
    start[source->axes[0]] = region->first;
    count[source->axes[0]] = region->n_traces;
    start[source->axes[1]] = region->start;
    count[source->axes[1]] = region->n_samples;
    hid_t space = H5Dget_space(source->dataset);
    if (source->rank)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    /* With the same rank on both sides the library copies runs, not single values. */
    *memory = H5Screate_simple((int)source->rank, count, NULL);
    return space;
}

/* Into `values`, with no gaps. */
static rk_status read_values(const rk_array *array, const rk_region *region, void *values) {
    const rk_hdf5_source *source = array->state;
    rk_status status = RK_OK;
    rk_hdf5_enter();
    hid_t memory, space = select_region(source, region, &memory);
    if (H5Dread(source->dataset, source->type, memory, space, H5P_DEFAULT, values) < 0)
        status = RK_FAIL(RK_ERROR_DATA, "%s: cannot read %s, which is damaged: %s", array->file, array->name,
                         rk_hdf5_cause());
    H5Sclose(memory);
    H5Sclose(space);
    rk_hdf5_leave();
    return status;
}

static void copy_strings(char **strings, size_t length, size_t start, const rk_region *region) {
    for (size_t i = 0; i < region->n_traces; i++) {
        for (size_t j = 0; j < region->n_samples; j++) {
            const char *string = strings[i * length + start + j];
            char *out = memset(region->out + i * region->pitch + j * STRING_SIZE, 0, STRING_SIZE);
            if (string)
                memcpy(out, string, strnlen(string, STRING_SIZE));
        }
    }
    for (size_t i = 0; i < region->n_traces * length; i++)
        free(strings[i]);
}

rk_status rk_hdf5_read(const rk_array *array, const rk_region *region) {
    const rk_hdf5_source *source = array->state;
    size_t size = source->variable ? sizeof(char *) : array->element.size;
    size_t length = source->whole_lines ? array->line_length : region->n_samples;
    size_t start = source->whole_lines ? region->start : 0;
    if (!source->variable && length == region->n_samples && region->pitch == length * size)
        return read_values(array, region, region->out);
    void *values = calloc(region->n_traces, length * size);
    rk_status status =
        values ? read_values(array, region, values) : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    if (status == RK_OK && source->variable)
        copy_strings(values, length, start, region);
    else if (status == RK_OK)
        rk_read_memory(
            &(rk_matrix){values, length * size, size},
            &(rk_region){0, region->n_traces, start, region->n_samples, region->out, region->pitch});
    free(values);
    return status;
}
