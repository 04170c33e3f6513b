/* NumPy's .npy: a magic string, a version, a length, a Python dictionary as text, then the elements. */
#include "base/text.h"
#include "formats/formats.h"

#include <string.h>

enum { PREAMBLE = 12, LONGEST_HEADER = 16384, MAX_RANK = 32, NAME_SIZE = 512 };

static const char *skip_spaces(const char *at) { return at + strspn(at, " \t\r\n"); }
static const char *skip_comma(const char *at) { return at + strspn(at, " \t\r\n,"); }

/* What follows `'key':`, or NULL. */
static const char *find_value(const char *header, const char *key) {
    for (const char *at = header; (at = strstr(at, key));) {
        at += strlen(key);
        const char *colon = *at == '\'' || *at == '"' ? skip_spaces(at + 1) : "";
        if (*colon == ':')
            return skip_spaces(colon + 1);
    }
    return NULL;
}

static bool parse_shape(const char *at, size_t dims[MAX_RANK], size_t *rank) {
    if (*at != '(')
        return false;
    for (*rank = 0, at = skip_spaces(at + 1); *at != ')'; (*rank)++) {
        if (*rank == MAX_RANK || !rk_scan_size(&at, &dims[*rank]))
            return false;
        at = skip_comma(at + (*at == 'L')); /* as Python 2 wrote long integers */
    }
    return true;
}

/* Returns a defect, or NULL. */
static const char *parse_type(const char *at, rk_element *element) {
    const char *unknown_type = "has a type that is neither integer, real nor text";
    if (*at != '\'' && *at != '"')
        return unknown_type;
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
    return sized && kind && strchr("biuf", kind) ? NULL : unknown_type;
}

/* Reads "('name', 'type')" or "('name', 'type', (16,))" into an array of one line, and moves past it. */
static bool parse_field(const char **cursor, const char *stem, char name[NAME_SIZE], rk_array *field) {
    const char *at = *cursor, *quote = strncmp(at, "('", 2) == 0 ? strchr(at + 2, '\'') : NULL;
    if (!quote)
        return false;
    rk_format(name, NAME_SIZE, "%s/%.*s", stem, (int)(quote - at - 2), at + 2);
    at = skip_comma(quote + 1);
    if (parse_type(at, &field->element) || !(quote = strchr(at + 1, '\'')))
        return false;
    at = skip_comma(quote + 1);
    size_t dims[MAX_RANK], rank = 0;
    if (*at == '(' && !parse_shape(at, dims, &rank))
        return false;
    at = *at == '(' ? strchr(at, ')') + 1 : at;
    for (field->line_length = 1; rank--;)
        field->line_length = rk_product(field->line_length, dims[rank]);
    *cursor = skip_comma(at + (*at == ')'));
    return *at == ')';
}

/* Records, as ASCAD's metadata is once it is saved by NumPy: each field is an array. The first pass finds the
 * size of a record. */
static rk_status add_records(rk_catalog *catalog, rk_array records, const char *fields) {
    char name[NAME_SIZE];
    rk_array field = records;
    field.name = name;
    for (const char *at = skip_spaces(fields + 1); *at != ']' || field.pitch == 0;) {
        if (records.line_length != 1 || !parse_field(&at, records.name, name, &field) ||
            __builtin_add_overflow(field.pitch, rk_product(field.line_length, field.element.size),
                                   &field.pitch)) {
            records.defect =
                "has fields that are not plain numbers or text; save each as an array of its own";
            return rk_catalog_add(catalog, records);
        }
    }
    RK_TRY(rk_blob_require(records.blob, records.offset, rk_product(records.n_lines, field.pitch)));
    for (const char *at = skip_spaces(fields + 1); parse_field(&at, records.name, name, &field);) {
        RK_TRY(rk_catalog_add(catalog, field));
        field.offset += field.line_length * field.element.size;
    }
    return RK_OK;
}

static rk_status add_array(rk_catalog *catalog, rk_array array, const char *header) {
    const char *type = find_value(header, "descr"), *order = find_value(header, "fortran_order");
    const char *shape = find_value(header, "shape");
    size_t dims[MAX_RANK], stored[MAX_RANK], rank;
    if (!type || !order || !shape || !parse_shape(shape, dims, &rank))
        return RK_FAIL(RK_ERROR_DATA, "%s has a damaged NumPy header", array.blob->name);
    array.column_major = *order == 'T' && rank > 1;
    for (size_t axis = 0; axis < rank; axis++)
        stored[axis] = dims[array.column_major ? rank - 1 - axis : axis];
    array.defect = *type == '[' ? NULL : parse_type(type, &array.element);
    rk_array_shape(&array, stored, rank, NULL);
    return *type == '[' ? add_records(catalog, array, type) : rk_catalog_add(catalog, array);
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
    return add_array(catalog, (rk_array){stem, .blob = blob, .offset = offset + length}, header);
}
