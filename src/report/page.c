#include "report/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char replacement[] = "\xef\xbf\xbd";

rk_status rk_page_open(rk_page *page) {
    *page = (rk_page){0};
    page->stream = open_memstream(&page->text, &page->size);
    return page->stream ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory for a report");
}

rk_status rk_page_close(rk_page *page, rk_status status, char **text) {
    bool failed = ferror(page->stream);
    failed |= fclose(page->stream) != 0;
    if (status == RK_OK && (failed || !page->text))
        status = RK_FAIL(RK_ERROR_MEMORY, "out of memory for a report");
    if (status == RK_OK)
        *text = page->text;
    else
        free(page->text);
    return status;
}

/* The bytes of the character at `text`; 0 if it is not UTF-8, or is one that XML forbids. */
static size_t character_size(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)text;
    if (*at < 0x80)
        return 1;
    size_t size = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t code = *at & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool reserved = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code < least[size] || reserved ? 0 : size;
}

/* `substitute` gives what to write in place of an ASCII character, or NULL to keep it. */
static void write_with(FILE *stream, const char *text, const char *(*substitute)(char)) {
    while (*text) {
        size_t size = character_size(text);
        const char *instead = size == 0 ? replacement : size == 1 && substitute ? substitute(*text) : NULL;
        if (instead)
            fputs(instead, stream);
        else
            fwrite(text, 1, size, stream);
        text += size ? size : 1;
    }
}

static const char *for_markup(char c) {
    static const char special[] = "<>&\"'", *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
    const char *found = strchr(special, c);
    return found ? entities[found - special] : c < ' ' && c != '\n' && c != '\t' ? replacement : NULL;
}

static const char *for_csv(char c) { return c == '"' ? "\"\"" : NULL; }

void rk_write_utf8(FILE *stream, const char *text) { write_with(stream, text, NULL); }
void rk_write_escaped(FILE *stream, const char *text) { write_with(stream, text, for_markup); }

const char *rk_format_count(char text[RK_COUNT_SIZE], double count) {
    char digits[RK_COUNT_SIZE], *out = text;
    bool whole = fabs(count) < 1e15;
    int length = rk_format(digits, sizeof digits, whole ? "%.0f" : "%.3g", count);
    for (int i = 0; i <= length; i++) {
        if (whole && i > (digits[0] == '-') && i < length && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return text;
}

void rk_write_csv_text(FILE *stream, const char *text) {
    const char *first = text + strspn(text, " \t\r\n");
    fputs(*first && strchr("=+-@", *first) ? "\"'" : "\"", stream);
    write_with(stream, text, for_csv);
    fputc('"', stream);
}

void rk_write_csv_number(FILE *stream, double value) {
    if (isfinite(value))
        rk_print(stream, "%.10g", value);
}
