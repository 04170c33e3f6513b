/* The syntax of option values. */
#ifndef RK_BASE_OPTION_VALUE_H
#define RK_BASE_OPTION_VALUE_H

#include "base/options.h"

/* Checks `value` against its row. `clean` receives a copy to free, with a choice in the table's spelling. */
rk_status rk_option_check(const rk_option *option, const char *value, char **clean);

bool rk_span_parse(const char *text, rk_span *span);
bool rk_bytes_parse(const char *text, uint16_t *bytes);

#endif
