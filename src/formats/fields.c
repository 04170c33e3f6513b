/* An array as the bytes of a field. */
#include "base/text.h"
#include "formats/assemble.h"

#include <math.h>
#include <string.h>

/* The way its author saw it, unless only the other way fits. */
static bool runs_by_line(const rk_array *array, rk_role role, size_t n_traces) {
    bool natural = !array->column_major;
    if (rk_array_fits(array, role, natural) && rk_array_fits(array, role, !natural)) {
        size_t shape[2] = {array->n_lines, array->line_length};
        return shape[!natural] != n_traces && shape[natural] == n_traces ? !natural : natural;
    }
    return rk_array_fits(array, role, !natural) ? !natural : natural;
}

static size_t count_rows(const rk_array *array, rk_role role, size_t n_traces) {
    bool by_line = runs_by_line(array, role, n_traces);
    return !rk_array_fits(array, role, by_line) ? 0 : by_line ? array->n_lines : array->line_length;
}

size_t rk_pieces_count_rows(const rk_pieces *pieces, rk_role role) {
    size_t total = 0;
    for (size_t i = 0; i < pieces->count; i++)
        total += count_rows(pieces->arrays[i], role, 0);
    return total;
}

/* One trace's elements. */
typedef struct {
    const rk_array *array;
    size_t index, count, step;
    const char *first;
} row;

static rk_status decode_numbers(const row *from, rk_role role, uint8_t *out, size_t *width) {
    rk_element element = from->array->element;
    *width = role == RK_FIELD_DESYNC ? sizeof(uint32_t) : from->count;
    for (size_t j = 0; j < from->count; j++) {
        const char *stored = from->first + j * from->step;
        double value = element.size == 1 ? *(const uint8_t *)stored : rk_element_value(element, stored);
        double highest = role == RK_FIELD_DESYNC ? UINT32_MAX : UINT8_MAX;
        if (!(value >= 0 && value <= highest && value == floor(value)))
            return RK_FAIL(
                RK_ERROR_DATA, "%s: row %zu of %s holds %g, but the %s must be whole numbers from 0 to %.0f",
                from->array->file, from->index, from->array->name, value, rk_role_name(role), highest);
        if (role == RK_FIELD_DESYNC)
            memcpy(out, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
        else
            out[j] = (uint8_t)value;
    }
    return RK_OK;
}

/* Hex, or else the bytes themselves, as in NumPy's S16. An empty text is a row that was never written. */
static rk_status decode_text(const row *from, rk_role role, uint8_t *out, size_t *width) {
    rk_element element = from->array->element;
    char raw[RK_MAX_MASKS], text[RK_MAX_MASKS];
    size_t length = 0, lowest = element.swapped ? element.unit - 1 : 0;
    for (size_t j = 0; j < from->count; j++) {
        for (size_t at = lowest; at < element.size; at += element.unit, length++) {
            raw[length] = from->first[j * from->step + at];
            text[length] = (char)(strchr(",\t\r\n", raw[length]) ? ' ' : raw[length]);
        }
    }
    *width = rk_hex_decode(text, length, out, RK_MAX_MASKS);
    if (rk_is_zero(raw, length) ||
        (*width && (role == RK_ROLE_DATA || rk_field_admits((rk_field)role, *width))))
        return RK_OK;
    if (element.unit == 1 && length == 16) {
        memcpy(out, raw, *width = length);
        return RK_OK;
    }
    return RK_FAIL(RK_ERROR_DATA, "%s: row %zu of %s is not a %s in hex", from->array->file, from->index,
                   from->array->name, rk_role_name(role));
}

typedef struct {
    rk_role role;
    size_t n_traces, n_rows, n_done;
    rk_arena *arena;
    uint8_t *bytes; /* taken once a row has shown the width */
    size_t width;
} decoder;

static rk_status decode_row(decoder *into, const row *from) {
    uint8_t bytes[RK_MAX_MASKS];
    size_t width;
    RK_TRY(
        (from->array->element.kind == 't' ? decode_text : decode_numbers)(from, into->role, bytes, &width));
    if (width && !into->bytes) {
        into->bytes = rk_arena_take(into->arena, into->n_rows, into->width = width);
        RK_TRY(rk_arena_check(into->arena));
    }
    if (width && width != into->width)
        return RK_FAIL(RK_ERROR_DATA, "%s: row %zu of %s has %zu bytes, but those before it have %zu",
                       from->array->file, from->index, from->array->name, width, into->width);
    if (width)
        memcpy(into->bytes + into->n_done * width, bytes, width);
    into->n_done++;
    return RK_OK;
}

static rk_status decode_array(decoder *into, const rk_array *array) {
    size_t size = array->element.size, pitch = array->line_length * size;
    char *stored = rk_arena_take(into->arena, array->n_lines, pitch);
    RK_TRY(rk_arena_check(into->arena));
    RK_TRY(rk_array_read(array, &(rk_region){0, array->n_lines, 0, array->line_length, stored, pitch}));
    bool by_line = runs_by_line(array, into->role, into->n_traces);
    if (by_line && size == 1 && array->element.kind != 't' && array->n_lines == into->n_rows &&
        into->role != RK_FIELD_DESYNC) {
        into->bytes = (uint8_t *)stored;
        into->width = pitch;
        return RK_OK;
    }
    row from = {array, 0, by_line ? array->line_length : array->n_lines, by_line ? size : pitch, stored};
    for (size_t n = by_line ? array->n_lines : array->line_length; from.index < n; from.index++) {
        RK_TRY(decode_row(into, &from));
        from.first += by_line ? pitch : size;
    }
    return RK_OK;
}

static rk_status refuse_shape(const rk_pieces *pieces, rk_role role, size_t n_traces) {
    char found[400];
    rk_arrays_describe(pieces->arrays, pieces->count, found, sizeof found);
    const char *width = role == RK_FIELD_KEY  ? " of 16, 24 or 32 bytes"
                        : role < RK_FIELD_KEY ? " of 16 bytes"
                                              : "";
    return RK_FAIL(RK_ERROR_DATA,
                   "%s: the %s must be %zu rows%s, one for each trace, but found %s; name another array with "
                   "--field %s=NAME, or none",
                   pieces->arrays[0]->file, rk_role_name(role), n_traces, width, found, rk_role_name(role));
}

rk_status rk_pieces_decode(const rk_pieces *pieces, rk_role role, size_t n_traces, rk_arena *arena,
                           rk_bytes *bytes) {
    decoder into = {role, n_traces, .arena = arena};
    for (size_t i = 0; i < pieces->count; i++) {
        size_t n_rows = count_rows(pieces->arrays[i], role, n_traces);
        if (n_rows == 0)
            return refuse_shape(pieces, role, n_traces);
        into.n_rows += n_rows;
    }
    if (into.n_rows != n_traces && !(role == RK_FIELD_KEY && into.n_rows == pieces->count))
        return refuse_shape(pieces, role, n_traces);
    for (size_t i = 0; i < pieces->count; i++)
        RK_TRY(decode_array(&into, pieces->arrays[i]));
    *bytes = (rk_bytes){into.bytes, into.n_rows, into.width};
    return RK_OK;
}
