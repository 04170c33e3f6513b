/* MATLAB 5 to 7 files, through matio. A variable is read whole, as compression allows nothing else;
 * version 7.3 is HDF5 and streams. */
#include "formats/formats.h"
#include "formats/roles.h"

#include <matio.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { HEADER_SIZE = 128, TAG_SIZE = 8, MAX_RANK = 32, MAX_DEPTH = 4 };

/* matio reports damage only to its log, and by default prints it. */
static _Thread_local char complaint[200];

static void note_complaint(int level, char *message) {
    if (level <= MATIO_LOG_LEVEL_CRITICAL)
        snprintf(complaint, sizeof complaint, "%s", message);
}

static void capture_log(void) { Mat_LogInitFunc("rankle", note_complaint); }

static rk_status refuse(const rk_catalog *catalog) {
    return RK_FAIL(RK_ERROR_DATA, "%s is damaged or truncated: %s", catalog->file,
                   *complaint ? complaint : "matio cannot read it");
}

/* matio fills the missing end of a truncated variable with whatever memory held. */
static rk_status check_lengths(const rk_blob *blob) {
    char header[HEADER_SIZE], tag[TAG_SIZE];
    RK_TRY(rk_blob_read(blob, 0, sizeof header, header));
    rk_element length = {'u', 4, 0, header[HEADER_SIZE - 2] == 'M'};
    for (size_t at = HEADER_SIZE, count = 0; (at < blob->size || count == 0) && count <= RK_MAX_ARRAYS;
         count++) {
        RK_TRY(rk_blob_read(blob, at, sizeof tag, tag));
        size_t size = TAG_SIZE + (size_t)rk_element_value(length, tag + 4);
        RK_TRY(rk_blob_require(blob, at, size));
        at += size;
    }
    return RK_OK;
}

static rk_element element_of(const matvar_t *variable) {
    size_t size = variable->isComplex ? 0 : Mat_SizeOf(variable->data_type);
    switch (variable->class_type) {
    case MAT_C_DOUBLE:
    case MAT_C_SINGLE:
        return (rk_element){'f', size};
    case MAT_C_INT8:
    case MAT_C_INT16:
    case MAT_C_INT32:
    case MAT_C_INT64:
        return (rk_element){'i', size};
    case MAT_C_UINT8:
    case MAT_C_UINT16:
    case MAT_C_UINT32:
    case MAT_C_UINT64:
        return (rk_element){'u', size};
    case MAT_C_CHAR:
        return (rk_element){'t', size, size};
    default:
        return (rk_element){0};
    }
}

static rk_status add_variable(rk_catalog *catalog, matvar_t *variable, const char *name, size_t depth) {
    size_t count = 1, rank = (size_t)variable->rank, stored[MAX_RANK];
    if (rank > MAX_RANK || !variable->dims)
        return RK_OK;
    for (size_t axis = 0; axis < rank; axis++)
        count = rk_product(count, stored[axis] = variable->dims[rank - 1 - axis]);
    if (variable->class_type == MAT_C_STRUCT && count == 1 && depth < MAX_DEPTH) {
        char *const *names = Mat_VarGetStructFieldnames(variable);
        for (size_t i = 0; names && variable->data && i < Mat_VarGetNumberOfFields(variable); i++) {
            matvar_t *field = Mat_VarGetStructFieldByIndex(variable, i, 0);
            char path[512];
            snprintf(path, sizeof path, "%s/%s", name, names[i] ? names[i] : "");
            RK_TRY(field ? add_variable(catalog, field, path, depth + 1) : RK_OK);
        }
        return RK_OK;
    }
    rk_array array = {name, .column_major = true, .element = element_of(variable),
                      .read = rk_array_read_memory, .state = variable->data};
    rk_array_shape(&array, stored, rank, NULL);
    if (!array.element.size || !variable->data || rk_product(count, array.element.size) > variable->nbytes)
        array.defect = "is not a matrix of real numbers or text";
    return rk_catalog_add(catalog, array);
}

static void free_variable(void *variable) { Mat_VarFree(variable); }

static rk_status check_size(const rk_catalog *catalog, const rk_blob *blob, matvar_t *variable,
                            size_t *total) {
    size_t count = 1;
    for (int axis = 0; variable->dims && axis < variable->rank; axis++)
        count = rk_product(count, variable->dims[axis]);
    if (variable->class_type != MAT_C_SPARSE && count / RK_MAX_INFLATION > blob->size)
        return RK_FAIL(RK_ERROR_DATA, "%s claims more data for a variable than it holds", blob->name);
    *total += Mat_VarGetSize(variable);
    if (*total > catalog->memory_limit)
        return RK_FAIL(RK_ERROR_MEMORY,
                       "%s must be read whole, which takes over the limit of %.4g MB; save it with -v7.3 or "
                       "raise --memory",
                       blob->name, (double)catalog->memory_limit / 1e6);
    return RK_OK;
}

static rk_status add_variables(rk_catalog *catalog, const rk_blob *blob, mat_t *file, const char *stem) {
    size_t total = 0, count = 0;
    for (matvar_t *variable; (variable = Mat_VarReadNextInfo(file)); count++) {
        rk_status status = check_size(catalog, blob, variable, &total);
        Mat_VarFree(variable);
        RK_TRY(status);
    }
    Mat_Rewind(file);
    for (size_t i = 0; i < count && !*complaint; i++) {
        matvar_t *variable = Mat_VarReadNext(file);
        if (!variable)
            return refuse(catalog);
        RK_TRY(rk_catalog_defer(catalog, free_variable, variable));
        /* Of a file with one variable, its name or the file's may be the telling one. */
        const char *own = variable->name ? variable->name : "";
        bool borrows = count == 1 && variable->class_type != MAT_C_STRUCT && !rk_name_is_telling(own);
        RK_TRY(add_variable(catalog, variable, borrows && rk_name_is_telling(stem) ? stem : own, 0));
    }
    return *complaint ? refuse(catalog) : RK_OK;
}

rk_status rk_read_matlab(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, capture_log);
    RK_TRY(check_lengths(blob));
    *complaint = '\0';
    mat_t *file = Mat_Open(blob->name, MAT_ACC_RDONLY);
    if (!file)
        return refuse(catalog);
    rk_status status = add_variables(catalog, blob, file, stem);
    Mat_Close(file);
    return status;
}
