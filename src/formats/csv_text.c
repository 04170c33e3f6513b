#include "formats/csv_text.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE = 256 << 10 };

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

static rk_status refill(rk_lines *lines) {
    RK_TRY(make_room(lines));
    char *piece = lines->buffer + lines->end;
    size_t size = rk_min(PIECE, lines->blob->size - lines->offset);
    RK_TRY(rk_blob_read(lines->blob, lines->offset, size, piece));
    if (lines->offset == 0 && size >= 3 && memcmp(piece, "\xef\xbb\xbf", 3) == 0)
        memset(piece, ' ', 3); /* the mark that Excel puts before UTF-8 */
    if (memchr(piece, 0, size))
        return RK_FAIL(RK_ERROR_DATA, "%s is not UTF-8 text: it holds zero bytes", lines->blob->name);
    lines->offset += size;
    lines->end += size;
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
        lines->comment = text[start] == '#' && text[start + 1] == ' '; /* "#N/A" is none */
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

rk_status rk_lines_refuse(const rk_lines *lines, size_t column, const char *trouble) {
    char shown[RK_SHOWN_CELL];
    rk_cell_show(column < lines->n_cells ? lines->cells[column] : (rk_cell){0}, shown);
    return RK_FAIL(RK_ERROR_DATA, "%s: line %zu, column %zu holds '%s', %s", lines->blob->name, lines->number,
                   column + 1, shown, trouble);
}

void rk_lines_rewind(rk_lines *lines) { lines->offset = lines->number = lines->start = lines->end = 0; }

void rk_lines_free(rk_lines *lines) {
    free(lines->buffer);
    free(lines->cells);
}
