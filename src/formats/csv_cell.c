#include "formats/csv_cell.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { LONGEST_NUMBER = 64, EXACT_POWER = 22, HIGHEST_POWER = 27 };

/* Spreadsheets write U+2212 for minus, and group thousands by a no-break space or by the mark that is not the
 * decimal one. */
static void plain_digits(rk_cell cell, char text[LONGEST_NUMBER]) {
    static const char *const changes[][2] = {{"\xe2\x88\x92", "-"}, {"\xc2\xa0", ""}, {"\xe2\x80\xaf", ""}};
    const char *point = memrchr(cell.text, '.', cell.length), *comma = memrchr(cell.text, ',', cell.length);
    const char *end = cell.text + cell.length,
               *decimal = point && comma ? (point > comma ? point : comma) : NULL;
    for (const char *at = cell.text; at < end;) {
        size_t c = *at & 0x80 ? 0 : RK_COUNT(changes);
        while (c < RK_COUNT(changes) && strncmp(at, changes[c][0], strlen(changes[c][0])) != 0)
            c++;
        if (c < RK_COUNT(changes)) {
            text = stpcpy(text, changes[c][1]);
            at += strlen(changes[c][0]);
        } else if (decimal && at < decimal && (decimal - at) % 4 == 0 &&
                   *at == (*decimal == '.' ? ',' : '.')) {
            at++;
        } else {
            *text++ = *at++;
        }
    }
    *text = '\0';
}

/* `digits` is the number as written, less its sign, mark and exponent, so value / digits is its last place.
 */
static unsigned precision_of(double value, double digits) {
    return fabs((float)value - value) * digits > 0.75 * fabs(value) ? RK_WROTE_DOUBLE : 0;
}

static bool parse_slowly(rk_cell cell, double *value, unsigned *style) {
    char text[LONGEST_NUMBER], *end;
    if (cell.length >= sizeof text)
        return false;
    plain_digits(cell, text);
    char *comma = strchr(text, ',');
    unsigned mark = comma ? RK_WROTE_COMMA : strchr(text, '.') ? RK_WROTE_POINT : 0;
    if (comma)
        *comma = '.';
    *value = rk_strtod(text, &end);
    double digits = 0;
    for (const char *at = text; *at && (*at | 0x20) != 'e'; at++)
        digits = isdigit((unsigned char)*at) ? 10 * digits + (*at - '0') : digits;
    *style |= precision_of(*value, digits) | (mark ? mark | RK_WROTE_FRACTION : 0);
    return *text && !*end;
}

/* digits / 10^power, rounded as strtod would round it, in a fraction of its time. */
static double scale_down(uint64_t digits, size_t power) {
    static const double tens[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                  1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (power == 0 || digits == 0)
        return (double)digits;
    if (digits >> 53 == 0 && power <= EXACT_POWER)
        return (double)digits / tens[power];
    /* 10^power is 2^power * 5^power. The quotient has ten bits more than a double; its last stands for the
     * remainder. */
    uint64_t fives = 1;
    for (size_t i = 0; i < power; i++)
        fives *= 5;
    int shift = __builtin_clzll(digits) + 63 - __builtin_clzll(fives);
    unsigned __int128 scaled = (unsigned __int128)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / fives);
    quotient |= (unsigned __int128)quotient * fives != scaled;
    return ldexp((double)quotient, -shift - (int)power);
}

/* Takes the form that printf writes, as in "e-03". */
static bool scan_exponent(const char *at, const char *end, ptrdiff_t *exponent) {
    if (end - at != 4 || (at[0] | 0x20) != 'e' || (at[1] != '-' && at[1] != '+') ||
        !isdigit((unsigned char)at[2]) || !isdigit((unsigned char)at[3]))
        return false;
    *exponent = (at[1] == '-' ? -1 : 1) * (10 * (at[2] - '0') + at[3] - '0');
    return true;
}

bool rk_cell_number(rk_cell cell, double *value, unsigned *style) {
    bool negative = cell.length && *cell.text == '-';
    const char *first = cell.text + (negative || (cell.length && *cell.text == '+')),
               *end = cell.text + cell.length, *mark = NULL, *at = first;
    uint64_t digits = 0;
    for (; at < end; at++) {
        if (*at >= '0' && *at <= '9' && digits < UINT64_MAX / 10)
            digits = 10 * digits + (uint64_t)(*at - '0');
        else if (!mark && (*at == '.' || *at == ','))
            mark = at;
        else
            break;
    }
    ptrdiff_t exponent = 0;
    if (at - first == (mark != NULL) || (at < end && !scan_exponent(at, end, &exponent)))
        return parse_slowly(cell, value, style);
    ptrdiff_t power = (mark ? at - mark - 1 : 0) - exponent;
    if (power < 0 || power > HIGHEST_POWER)
        return parse_slowly(cell, value, style);
    *value = (1 - 2 * (int)negative) * scale_down(digits, (size_t)power);
    *style |= precision_of(*value, (double)digits);
    if (!mark) {
        *style |= RK_WROTE_WHOLE;
        return true;
    }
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

uint8_t rk_cell_kind(rk_cell cell) {
    uint8_t bytes[RK_LONGEST_HEX];
    double value;
    size_t n_bytes = rk_cell_hex(cell, bytes);
    if (n_bytes)
        return (uint8_t)n_bytes;
    return rk_cell_number(cell, &value, &(unsigned){0}) ? RK_COLUMN_NUMBER : RK_COLUMN_TEXT;
}

void rk_cell_show(rk_cell cell, char shown[RK_SHOWN_CELL]) {
    size_t i = 0;
    for (; i < cell.length && i + 1 < RK_SHOWN_CELL; i++)
        shown[i] = (char)(cell.text[i] < ' ' || cell.text[i] > '~' ? '?' : cell.text[i]);
    shown[i] = '\0';
}
