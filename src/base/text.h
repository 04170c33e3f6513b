/* Numbers to and from text, always with a decimal point, whatever locale the host program has set. */
#ifndef RK_BASE_TEXT_H
#define RK_BASE_TEXT_H

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

/* vsnprintf, snprintf, fprintf and strtod in the C locale. */
int rk_vformat(char *text, size_t size, const char *format, va_list arguments);
RK_PRINTF(3) int rk_format(char *text, size_t size, const char *format, ...);
RK_PRINTF(2) void rk_print(FILE *stream, const char *format, ...);
double rk_strtod(const char *text, char **end);

/* Reads decimal digits and moves past them. False if there are none, or too many for a size_t. */
bool rk_scan_size(const char **cursor, size_t *value);

/* Reads `length` characters of hex digit pairs, perhaps after "0x" or split by spaces or colons. Returns the
 * number of bytes; 0 if the text is not hex or holds more than `capacity`. */
size_t rk_hex_decode(const char *text, size_t length, uint8_t *bytes, size_t capacity);

/* Writes 2 * n_bytes + 1 characters. */
void rk_hex_encode(const uint8_t *bytes, size_t n_bytes, char *text);

/* The row of a table whose first member, a `const char *`, equals `name`; NULL if there is none. */
const void *rk_find_named(const void *table, size_t n_rows, size_t row_size, const char *name);
#define RK_FIND(table, name) rk_find_named(table, RK_COUNT(table), sizeof((table)[0]), name)

#endif
