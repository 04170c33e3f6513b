#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static locale_t plain;

static void make_plain(void) { plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

static locale_t plain_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain);
    return plain;
}

int rk_vformat(char *text, size_t size, const char *format, va_list arguments) {
    locale_t before = uselocale(plain_locale());
    int length = vsnprintf(text, size, format, arguments);
    uselocale(before);
    return length;
}

int rk_format(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = rk_vformat(text, size, format, arguments);
    va_end(arguments);
    return length;
}

void rk_print(FILE *stream, const char *format, ...) {
    locale_t before = uselocale(plain_locale());
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    uselocale(before);
}

double rk_strtod(const char *text, char **end) { return strtod_l(text, end, plain_locale()); }

bool rk_scan_size(const char **cursor, size_t *value) {
    const char *at = *cursor;
    size_t sum = 0;
    for (; isdigit((unsigned char)*at); at++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
            return false;
    if (at == *cursor)
        return false;
    *cursor = at;
    *value = sum;
    return true;
}

static int hex_digit(char c) { return c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10; }

size_t rk_hex_decode(const char *text, size_t length, uint8_t *bytes, size_t capacity) {
    size_t n_bytes = 0;
    for (size_t i = 0; i < length;) {
        if (text[i] == ' ' || text[i] == ':') {
            i++;
            continue;
        }
        if (i + 1 == length)
            return 0;
        if (text[i] != '0' || (text[i + 1] | 0x20) != 'x') {
            if (n_bytes == capacity || !isxdigit((unsigned char)text[i]) ||
                !isxdigit((unsigned char)text[i + 1]))
                return 0;
            bytes[n_bytes++] = (uint8_t)(hex_digit(text[i]) << 4 | hex_digit(text[i + 1]));
        }
        i += 2;
    }
    return n_bytes;
}

void rk_hex_encode(const uint8_t *bytes, size_t n_bytes, char *text) {
    *text = '\0';
    for (size_t i = 0; i < n_bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

const void *rk_find_named(const void *table, size_t n_rows, size_t row_size, const char *name) {
    for (size_t i = 0; i < n_rows; i++) {
        const char *const *row = (const void *)((const char *)table + i * row_size);
        if (strcmp(*row, name) == 0)
            return row;
    }
    return NULL;
}
