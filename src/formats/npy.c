/* NumPy's .npy: a magic string, a version, a length, a Python dictionary as text, then the elements. */
#include "base/text.h"
#include "formats/formats.h"

#include <string.h>

enum { PREAMBLE = 12, LONGEST_HEADER = 16384, MAX_RANK = 32 };

static const char *skip_spaces(const char *at) { return at + strspn(at, " \t\r\n"); }

/* What follows `'key':`, or NULL. */
static const char *find_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at)
        return NULL;
    at += strlen(key);
    at = *at == '\'' || *at == '"' ? skip_spaces(at + 1) : "";
    return *at == ':' ? skip_spaces(at + 1) : NULL;
}

static bool parse_shape(const char *at, size_t dims[MAX_RANK], size_t *rank) {
    if (*at != '(')
        return false;
    for (*rank = 0, at = skip_spaces(at + 1); *at != ')'; (*rank)++) {
        if (*rank == MAX_RANK || !rk_scan_size(&at, &dims[*rank]))
            return false;
        at = skip_spaces(at + (*at == 'L')); /* as Python 2 wrote long integers */
        at = skip_spaces(at + (*at == ','));
    }
    return true;
}

/* Returns a defect, or NULL. */
static const char *parse_type(const char *at, rk_element *element) {
    if (*at != '\'' && *at != '"')
        return "has named fields; save each as an array of its own";
    at++;
    element->swapped = *at == '>';
    at += *at && strchr("<>|=", *at);
    char kind = *at;
    at += kind != '\0';
    if (kind == 'O')
        return "is a pickle, which is never loaded; save it as plain numbers of one length";
    size_t size = 0;
    rk_scan_size(&at, &size);
    if (kind == 'S' || kind == 'V' || kind == 'U') {
        size_t unit = kind == 'U' ? 4 : 1;
        *element = (rk_element){'t', rk_product(size, unit), unit, element->swapped};
        return NULL;
    }
    *element = (rk_element){(char)(kind == 'b' ? 'u' : kind), size, 0, element->swapped && size > 1};
    bool sized = size == 2 || size == 4 || size == 8 || (size == 1 && kind != 'f');
    return sized && kind && strchr("biuf", kind) ? NULL : "has a type that is neither integer, real nor text";
}

static rk_status parse_header(const rk_blob *blob, const char *header, rk_array *array) {
    const char *type = find_value(header, "descr"), *order = find_value(header, "fortran_order");
    const char *shape = find_value(header, "shape");
    size_t dims[MAX_RANK], stored[MAX_RANK], rank;
    if (!type || !order || !shape || !parse_shape(shape, dims, &rank))
        return RK_FAIL(RK_ERROR_DATA, "%s has a damaged NumPy header", blob->name);
    array->column_major = *order == 'T' && rank > 1;
    for (size_t axis = 0; axis < rank; axis++)
        stored[axis] = dims[array->column_major ? rank - 1 - axis : axis];
    array->defect = parse_type(type, &array->element);
    rk_array_shape(array, stored, rank, NULL);
    return RK_OK;
}

rk_status rk_read_npy(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    uint8_t start[PREAMBLE];
    RK_TRY(rk_blob_read(blob, 0, sizeof start, start));
    if (memcmp(start, "\x93NUMPY", 6) != 0 || start[6] < 1 || start[6] > 3)
        return RK_FAIL(RK_ERROR_DATA, "%s is not a NumPy array of version 1, 2 or 3", blob->name);
    size_t length_size = start[6] == 1 ? 2 : 4, offset = 8 + length_size;
    size_t length = (size_t)rk_element_value((rk_element){'u', length_size}, start + 8);
    char header[LONGEST_HEADER + 1];
    if (length > LONGEST_HEADER)
        return RK_FAIL(RK_ERROR_DATA, "%s has a header of %zu bytes, over the limit of %d", blob->name,
                       length, LONGEST_HEADER);
    RK_TRY(rk_blob_read(blob, offset, length, header));
    header[length] = '\0';
    rk_array array = {stem, .blob = blob, .offset = offset + length};
    RK_TRY(parse_header(blob, header, &array));
    return rk_catalog_add(catalog, array);
}
