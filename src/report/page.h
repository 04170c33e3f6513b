/* Text that is built in memory, and users' words made safe to put in it. Write with rk_print (base/text.h).
 */
#ifndef RK_REPORT_PAGE_H
#define RK_REPORT_PAGE_H

#include "base/text.h"

/* Must stay in place while open. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
} rk_page;

rk_status rk_page_open(rk_page *page);

/* Gives the text, for rk_free, if `status` is RK_OK and every write succeeded. Returns the first failure. */
rk_status rk_page_close(rk_page *page, rk_status status, char **text);

/* Any bytes as UTF-8: those that are not become U+FFFD. */
void rk_write_utf8(FILE *stream, const char *text);

/* Any bytes as the text of an HTML or SVG element, or of a quoted attribute. */
void rk_write_escaped(FILE *stream, const char *text);

/* A whole number with commas between its thousands. Returns `text`. */
enum { RK_COUNT_SIZE = 32 };
const char *rk_format_count(char text[RK_COUNT_SIZE], double count);

/* One CSV cell, with no separator. Text is quoted, and a spreadsheet will not run it as a formula. A number
 * that is not finite leaves the cell empty. */
void rk_write_csv_text(FILE *stream, const char *text);
void rk_write_csv_number(FILE *stream, double value);

#endif
