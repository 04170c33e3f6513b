#include "formats/csv_text.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE = 256 << 10, EXACT_DIGITS = 15, LONGEST_NUMBER = 64 };

static rk_status make_room(rk_lines *lines) {
    size_t kept = lines->end - lines->start;
    if (kept > RK_LONGEST_LINE)
        return RK_FAIL(RK_ERROR_DATA, "%s: line %zu is over the limit of %d MB", lines->blob->name,
                       lines->number + 1, RK_LONGEST_LINE >> 20);
    if (lines->start)
        memmove(lines->buffer, lines->buffer + lines->start, kept);
    lines->start = 0;
    lines->end = kept;
    if (kept + PIECE < lines->capacity)
        return RK_OK;
    char *larger = realloc(lines->buffer, 2 * kept + PIECE + 1);
    if (!larger)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    lines->buffer = larger;
    lines->capacity = 2 * kept + PIECE + 1;
    return RK_OK;
}

/* Numbers are ASCII, so UTF-16 needs only its zero bytes taken out. */
static rk_status refill(rk_lines *lines) {
    RK_TRY(make_room(lines));
    char *piece = lines->buffer + lines->end;
    size_t size = rk_min(PIECE, lines->blob->size - lines->offset);
    RK_TRY(rk_blob_read(lines->blob, lines->offset, size, piece));
    if (lines->offset == 0 && size >= 3) {
        lines->wide = memcmp(piece, "\xff\xfe", 2) == 0 || memcmp(piece, "\xfe\xff", 2) == 0;
        memset(piece, ' ', lines->wide ? 2 : memcmp(piece, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    }
    if (!lines->wide && memchr(piece, 0, size))
        return RK_FAIL(RK_ERROR_DATA, "%s is not text: it holds zero bytes", lines->blob->name);
    lines->offset += size;
    size_t kept = lines->wide ? 0 : size;
    for (size_t i = kept; i < size; i++)
        if (piece[i])
            piece[kept++] = piece[i];
    lines->end += kept;
    lines->buffer[lines->end] = '\0';
    return RK_OK;
}

static rk_status next_line(rk_lines *lines) {
    size_t length = 0;
    for (;;) {
        if (lines->start + length < lines->end)
            length += strcspn(lines->buffer + lines->start + length, "\r\n");
        /* One byte more than the line's end tells CR from CRLF. */
        if (lines->start + length + 1 < lines->end || lines->offset == lines->blob->size)
            break;
        RK_TRY(refill(lines));
    }
    const char *text = lines->start < lines->end ? lines->buffer + lines->start : NULL;
    lines->line = (rk_cell){text, length};
    lines->number++;
    if (text)
        lines->start += length + (text[length] != '\0') + (text[length] == '\r' && text[length + 1] == '\n');
    return RK_OK;
}

rk_status rk_lines_next(rk_lines *lines) {
    for (;;) {
        RK_TRY(next_line(lines));
        const char *text = lines->line.text;
        if (!text)
            return RK_OK;
        size_t start = strspn(text, " \t");
        if (start >= lines->line.length)
            continue;
        lines->comment = text[start] == '#' && !strchr(",;|\t", text[start + 1]);
        if (lines->comment)
            lines->line = (rk_cell){text + start + 1, lines->line.length - start - 1};
        return RK_OK;
    }
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }
static bool is_padding(char c) { return is_blank(c) || c == '"' || c == '\''; }

static rk_cell trimmed(const char *start, const char *end) {
    while (start < end && is_padding(*start))
        start++;
    while (start < end && is_padding(end[-1]))
        end--;
    return (rk_cell){start, (size_t)(end - start)};
}

static rk_status grow_cells(rk_lines *lines) {
    if (lines->cell_capacity >= RK_MAX_COLUMNS)
        return RK_FAIL(RK_ERROR_DATA, "%s: line %zu is over the limit of %d columns", lines->blob->name,
                       lines->number, RK_MAX_COLUMNS);
    size_t capacity = rk_min(2 * lines->cell_capacity + 64, RK_MAX_COLUMNS);
    rk_cell *larger = realloc(lines->cells, capacity * sizeof *larger);
    if (!larger)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    lines->cells = larger;
    lines->cell_capacity = capacity;
    return RK_OK;
}

rk_status rk_lines_split(rk_lines *lines, char separator) {
    const char *end = lines->line.text + lines->line.length;
    char other = (char)(separator == ' ' ? '\t' : separator);
    size_t count = 0;
    lines->n_cells = 0;
    for (const char *at = lines->line.text; at < end; at++) {
        while (separator == ' ' && at < end && is_blank(*at))
            at++;
        const char *start = at;
        for (bool quoted = false; at < end && (quoted || (*at != separator && *at != other)); at++)
            quoted ^= *at == '"';
        if (count == lines->cell_capacity)
            RK_TRY(grow_cells(lines));
        lines->cells[count] = trimmed(start, at);
        if (lines->cells[count++].length)
            lines->n_cells = count;
    }
    return RK_OK;
}

void rk_lines_rewind(rk_lines *lines) { lines->offset = lines->number = lines->start = lines->end = 0; }

void rk_lines_free(rk_lines *lines) {
    free(lines->buffer);
    free(lines->cells);
}

static bool parse_slowly(rk_cell cell, double *value, unsigned *style) {
    char text[LONGEST_NUMBER], *end;
    if (cell.length == 0 || cell.length >= sizeof text)
        return false;
    memcpy(text, cell.text, cell.length);
    text[cell.length] = '\0';
    char *comma = strchr(text, ',');
    unsigned mark = comma ? RK_WROTE_COMMA : strchr(text, '.') ? RK_WROTE_POINT : 0;
    if (comma)
        *comma = '.';
    *value = rk_strtod(text, &end);
    if (!*end && mark)
        *style |= mark | RK_WROTE_FRACTION;
    return !*end;
}

/* Up to 15 digits over a power of ten are both exact in double, so one division rounds as strtod does. */
bool rk_cell_number(rk_cell cell, double *value, unsigned *style) {
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool negative = cell.length && *cell.text == '-';
    const char *first = cell.text + negative, *end = cell.text + cell.length, *mark = NULL;
    if (end - first > EXACT_DIGITS || end == first)
        return parse_slowly(cell, value, style);
    int64_t digits = 0;
    for (const char *at = first; at < end; at++) {
        if (*at >= '0' && *at <= '9')
            digits = 10 * digits + (*at - '0');
        else if (!mark && (*at == '.' || *at == ',') && end - first > 1)
            mark = at;
        else
            return parse_slowly(cell, value, style);
    }
    *value = (double)(negative ? -digits : digits);
    if (!mark) {
        *style |= RK_WROTE_WHOLE;
        return true;
    }
    *value /= powers[end - mark - 1];
    bool thousands = end - mark == 4 && mark > first && mark - first <= 3 && *first != '0';
    *style |= (*mark == '.' ? RK_WROTE_POINT : RK_WROTE_COMMA) | (thousands ? 0 : RK_WROTE_FRACTION);
    return true;
}

size_t rk_cell_hex(rk_cell cell, uint8_t bytes[RK_LONGEST_HEX]) {
    /* Python's hex() drops leading zeros. */
    char padded[32];
    if (cell.length >= 26 && cell.length < 34 && cell.text[0] == '0' && cell.text[1] == 'x') {
        memset(padded, '0', sizeof padded);
        memcpy(padded + sizeof padded - (cell.length - 2), cell.text + 2, cell.length - 2);
        cell = (rk_cell){padded, sizeof padded};
    }
    size_t size = cell.length >= 32 ? rk_hex_decode(cell.text, cell.length, bytes, RK_LONGEST_HEX) : 0;
    return size >= 16 && size % 8 == 0 ? size : 0;
}
