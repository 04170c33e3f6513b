/* Riscure's trace sets: a header of tag, length and value records, then each trace's title, data and samples.
 * All numbers are little-endian. */
#include "formats/formats.h"
#include "formats/roles.h"

#include <stdio.h>
#include <string.h>

enum {
    TAG_TRACES = 0x41,
    TAG_SAMPLES = 0x42,
    TAG_CODING = 0x43,
    TAG_DATA = 0x44,
    TAG_TITLE = 0x45,
    TAG_END = 0x5f,
    TAG_OFFSETS = 0x6b, /* of input, output and key */
    TAG_LENGTHS = 0x6e,
    TAG_SET_PARAMETERS = 0x76,
    TAG_TRACE_PARAMETERS = 0x77,
    MAX_RECORDS = 1024,
    MAX_PARAMETERS = 4096,
    TYPE_REAL = 0x10,
    TYPE_TEXT = 0x20
};

/* Reads past the end fail once; later ones give 0. */
typedef struct {
    const rk_blob *blob;
    size_t at;
    rk_status status;
} cursor;

typedef struct {
    rk_span records[256];
    size_t size, n_traces, title_size, data_size, trace_size;
} header;

static size_t take(cursor *from, size_t size) {
    uint64_t value = 0;
    if (from->status == RK_OK && size > sizeof value)
        from->status = RK_FAIL(RK_ERROR_DATA, "%s has a damaged TRS header: a number of %zu bytes",
                               from->blob->name, size);
    if (from->status == RK_OK)
        from->status = rk_blob_read(from->blob, from->at, size, &value);
    from->at += size;
    return from->status == RK_OK ? (size_t)value : 0;
}

static rk_span skip(cursor *from, size_t size) {
    if (from->status == RK_OK)
        from->status = rk_blob_require(from->blob, from->at, size);
    size_t start = from->at;
    from->at += from->status == RK_OK ? size : 0;
    return (rk_span){start, from->at};
}

bool rk_looks_like_trs(const uint8_t *head, size_t size) {
    for (size_t at = 0; at + 2 < size && head[at] >= TAG_TRACES && head[at] < 0x80 && head[at + 1] < 0x80;
         at += 2 + head[at + 1])
        if (head[at] == TAG_CODING && head[at + 1] == 1)
            return true;
    return false;
}

static rk_status find_records(const rk_blob *blob, header *found) {
    cursor from = {blob};
    for (size_t i = 0; i < MAX_RECORDS; i++) {
        size_t tag = take(&from, 1), length = take(&from, 1);
        found->records[tag] = skip(&from, length & 0x80 ? take(&from, length & 0x7f) : length);
        found->size = from.at;
        if (from.status != RK_OK || tag == TAG_END)
            return from.status;
    }
    return RK_FAIL(RK_ERROR_DATA, "%s is not a TRS file: its header does not end", blob->name);
}

/* 0 for an absent record. */
static size_t number(cursor *from, const header *found, size_t tag) {
    from->at = found->records[tag].start;
    return take(from, found->records[tag].end - from->at);
}

/* Samples and parameters share their type codes. The size is 0 for one that is unknown. */
static rk_element element_of(size_t type) {
    size_t size = type & 0xf;
    if (type == TYPE_TEXT)
        return (rk_element){'t', 1, 1};
    bool real = (type & 0xf0) == TYPE_REAL,
         known = size == 4 || size == 8 || (!real && (size == 1 || size == 2));
    return (rk_element){real ? 'f' : 'i', known ? size : 0};
}

static rk_status add_data(rk_catalog *catalog, const rk_blob *blob, const header *found, const char *name,
                          size_t offset, size_t count, rk_element element) {
    if (offset > found->data_size || rk_product(count, element.size) > found->data_size - offset)
        return RK_FAIL(RK_ERROR_DATA,
                       "%s has a damaged TRS header: %s lies beyond the %zu data bytes of a trace",
                       blob->name, name, found->data_size);
    return rk_catalog_add(catalog, (rk_array){name, .n_lines = found->n_traces, .line_length = count,
                                              .element = element, .blob = blob,
                                              .offset = found->size + found->title_size + offset,
                                              .pitch = found->trace_size});
}

static void take_name(cursor *from, char name[256]) {
    rk_span span = skip(from, take(from, 2));
    size_t length = rk_min(span.end - span.start, 255);
    if (from->status == RK_OK)
        from->status = rk_blob_read(from->blob, span.start, length, name);
    name[from->status == RK_OK ? length : 0] = '\0';
}

/* Each has a name, a type and a count, then its offset in a trace's data or, for the whole set, its values.
 */
static rk_status add_parameters(rk_catalog *catalog, const rk_blob *blob, const header *found, size_t tag) {
    rk_span record = found->records[tag];
    cursor from = {blob, record.start};
    size_t n_parameters = record.end > record.start ? take(&from, 2) : 0;
    for (size_t i = 0; i < rk_min(n_parameters, MAX_PARAMETERS); i++) {
        char name[256];
        take_name(&from, name);
        rk_element element = element_of(take(&from, 1));
        size_t count = take(&from, 2);
        size_t offset =
            tag == TAG_TRACE_PARAMETERS ? take(&from, 2) : skip(&from, count * element.size).start;
        RK_TRY(from.status);
        if (from.at > record.end || element.size == 0)
            return RK_FAIL(RK_ERROR_DATA, "%s has a damaged TRS header at parameter %zu", blob->name, i);
        if (tag == TAG_TRACE_PARAMETERS)
            RK_TRY(add_data(catalog, blob, found, name, offset, count, element));
        else if (rk_name_role(name, RK_FIELD_KEY) && count >= 16)
            RK_TRY(rk_catalog_add(catalog, (rk_array){name, .n_lines = 1, .line_length = count,
                                                      .element = element, .blob = blob, .offset = offset}));
    }
    return from.status;
}

static bool has_role(const rk_catalog *catalog, size_t first, rk_role role) {
    for (size_t i = first; i < catalog->n_arrays; i++)
        if (rk_name_role(catalog->arrays[i]->name, role) == RK_NAME_IS)
            return true;
    return false;
}

/* The three ways of naming data bytes, from the newest. */
static rk_status add_fields(rk_catalog *catalog, const rk_blob *blob, const header *found) {
    const rk_element byte = {'u', 1};
    size_t first = catalog->n_arrays;
    RK_TRY(add_parameters(catalog, blob, found, TAG_TRACE_PARAMETERS));
    cursor from = {blob};
    for (rk_field field = 0; field <= RK_FIELD_KEY; field++) {
        size_t offset = number(&from, found, TAG_OFFSETS + field),
               length = number(&from, found, TAG_LENGTHS + field);
        RK_TRY(from.status);
        if (length && !has_role(catalog, first, (rk_role)field))
            RK_TRY(add_data(catalog, blob, found, rk_field_name(field), offset, length, byte));
    }
    if (!has_role(catalog, first, RK_FIELD_KEY))
        RK_TRY(add_parameters(catalog, blob, found, TAG_SET_PARAMETERS));
    return has_role(catalog, first, RK_ROLE_DATA)
               ? RK_OK
               : add_data(catalog, blob, found, "data", 0, found->data_size, byte);
}

rk_status rk_read_trs(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    (void)stem;
    header found = {0};
    RK_TRY(find_records(blob, &found));
    cursor from = {blob};
    size_t n_samples = number(&from, &found, TAG_SAMPLES), coding = number(&from, &found, TAG_CODING);
    found.n_traces = number(&from, &found, TAG_TRACES);
    found.title_size = number(&from, &found, TAG_TITLE);
    found.data_size = number(&from, &found, TAG_DATA);
    RK_TRY(from.status);
    rk_element element = element_of(coding);
    if (coding >= TYPE_TEXT || element.size == 0)
        return RK_FAIL(RK_ERROR_DATA, "%s has the sample coding 0x%zx, but TRS knows 0x1, 0x2, 0x4 and 0x14",
                       blob->name, coding);
    size_t sample_bytes = rk_product(n_samples, element.size), lead = found.title_size + found.data_size;
    RK_TRY(rk_blob_require(blob, found.title_size, found.data_size));
    RK_TRY(rk_blob_require(blob, lead, sample_bytes));
    found.trace_size = lead + sample_bytes;
    RK_TRY(rk_blob_require(blob, found.size, rk_product(found.n_traces, found.trace_size)));
    RK_TRY(rk_catalog_add(catalog, (rk_array){"traces", .n_lines = found.n_traces, .line_length = n_samples,
                                              .element = element, .blob = blob, .offset = found.size + lead,
                                              .pitch = found.trace_size}));
    return add_fields(catalog, blob, &found);
}
