/* Matrices of scores in .npy files. */
#include "base/output.h"
#include "formats/assemble.h"
#include "formats/formats.h"
#include "kernels/convert.h"
#include "rankle/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_SIZE = 128, BLOCK_BYTES = 1 << 20 };

static rk_status copy_as_floats(const rk_traces *matrix, float *values) {
    size_t width = matrix->n_samples, row = width * rk_dtype_size(matrix->dtype);
    size_t step = rk_ceil_div(BLOCK_BYTES, row);
    void *stored = malloc(step * row);
    rk_status status = stored && values ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "%s: out of memory", matrix->name);
    for (size_t first = 0; status == RK_OK && first < matrix->n_traces; first += step) {
        size_t count = rk_min(step, matrix->n_traces - first);
        status = rk_traces_read(matrix, first, count, 0, width, stored);
        if (status == RK_OK)
            rk_convert_kernels_get()->to_float(stored, matrix->dtype, count * width, values + first * width);
    }
    free(stored);
    return status;
}

static rk_status open_matrix(rk_catalog *catalog, const char *path, rk_traces **matrix) {
    const rk_blob *blob;
    RK_TRY(rk_catalog_open(catalog, path, &blob));
    RK_TRY(rk_read_npy(catalog, blob, path));
    const rk_array *array = catalog->arrays[0];
    if (array->defect || catalog->n_arrays > 1)
        return RK_FAIL(RK_ERROR_DATA, "%s %s", path,
                       array->defect ? array->defect : "holds records, not a matrix");
    return rk_array_samples(catalog, path, array, !array->column_major, matrix);
}

rk_status rk_npy_read(const char *path, float **values, size_t *n_rows, size_t *n_columns) {
    rk_options *options;
    rk_catalog *catalog;
    rk_traces *matrix;
    RK_TRY(rk_options_create(&options));
    rk_status status = rk_catalog_create(options, &catalog);
    if (status == RK_OK) {
        status = open_matrix(catalog, path, &matrix);
        rk_catalog_release(catalog);
    }
    rk_options_free(options);
    RK_TRY(status);
    float *made = malloc(matrix->n_traces * matrix->n_samples * sizeof *made);
    status = copy_as_floats(matrix, made);
    if (status == RK_OK) {
        *values = made;
        *n_rows = matrix->n_traces;
        *n_columns = matrix->n_samples;
    } else {
        free(made);
    }
    rk_traces_free(matrix);
    return status;
}

struct rk_npy_writer {
    rk_output output;
    size_t n_rows, n_columns;
};

static rk_status check_write(const rk_npy_writer *writer, bool written) {
    return written ? RK_OK
                   : RK_FAIL(RK_ERROR_IO, "cannot write %s: %s", writer->output.path, strerror(errno));
}

static rk_status write_header(const rk_npy_writer *writer) {
    char dictionary[HEADER_SIZE];
    snprintf(dictionary, sizeof dictionary, "{'descr': '<f4', 'fortran_order': False, 'shape': (%zu, %zu), }",
             writer->n_rows, writer->n_columns);
    FILE *stream = writer->output.stream;
    return check_write(writer, fseek(stream, 0, SEEK_SET) == 0 &&
                                   fprintf(stream, "\x93NUMPY\x01%c%c%c%-*s\n", 0, HEADER_SIZE - 10, 0,
                                           HEADER_SIZE - 11, dictionary) == HEADER_SIZE);
}

rk_status rk_npy_create(const char *path, size_t n_columns, rk_npy_writer **writer) {
    rk_npy_writer *made = calloc(1, sizeof *made);
    rk_status status = made ? rk_output_open(path, &made->output) : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    if (status != RK_OK) {
        free(made);
        return status;
    }
    made->n_columns = n_columns;
    status = write_header(made);
    if (status != RK_OK)
        return rk_npy_finish(made, status);
    *writer = made;
    return RK_OK;
}

rk_status rk_npy_append(rk_npy_writer *writer, const float *values, size_t n_rows) {
    size_t count = n_rows * writer->n_columns;
    writer->n_rows += n_rows;
    return check_write(writer, fwrite(values, sizeof *values, count, writer->output.stream) == count);
}

rk_status rk_npy_finish(rk_npy_writer *writer, rk_status status) {
    if (!writer)
        return status;
    status = rk_output_close(&writer->output, status == RK_OK ? write_header(writer) : status);
    free(writer);
    return status;
}
