/* The parts of an HTML page. `tag` is an element's name, perhaps with attributes; all other text is escaped.
 */
#ifndef RK_REPORT_HTML_H
#define RK_REPORT_HTML_H

#include "report/page.h"

/* The head, with the style sheet, and the opening and closing of the body. */
void rk_html_begin(FILE *stream, const char *title);
void rk_html_end(FILE *stream);

/* NULL text leaves the element empty. */
void rk_html_text(FILE *stream, const char *tag, const char *text);

/* For short texts: at most 500 bytes are kept. */
RK_PRINTF(3) void rk_html_format(FILE *stream, const char *tag, const char *format, ...);

/* A coloured label for "recovered", "unproven" or "not-recovered". */
void rk_html_verdict(FILE *stream, const char *verdict);

/* Opens a table. `headings` ends with NULL; one that starts with '>' heads a column of numbers. */
void rk_html_table(FILE *stream, const char *const *headings);
void rk_html_table_end(FILE *stream);

/* The tag of a cell that holds a number. */
#define RK_NUMBER_CELL "td class=\"n\""

/* Such a cell, with a dash if the value is not finite. `format` takes one double. */
void rk_html_number(FILE *stream, const char *format, double value);
void rk_html_count(FILE *stream, double count);

#endif
