#include "base/option_value.h"
#include "base/text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

bool rk_span_parse(const char *text, rk_span *span) {
    *span = (rk_span){0, SIZE_MAX};
    if (strchr(text, ':')) {
        rk_scan_size(&text, &span->start);
        if (*text++ != ':')
            return false;
        rk_scan_size(&text, &span->end);
    } else if (!rk_scan_size(&text, &span->end)) {
        return false;
    }
    return *text == '\0' && span->start < span->end;
}

bool rk_bytes_parse(const char *text, uint16_t *bytes) {
    *bytes = strcasecmp(text, "all") == 0 ? 0xffff : 0;
    for (bool more = *bytes == 0; more;) {
        size_t first, last;
        text += strspn(text, " ");
        if (!rk_scan_size(&text, &first))
            return false;
        last = first;
        if (*text == '-' && (text++, !rk_scan_size(&text, &last)))
            return false;
        if (first > last || last > 15 || (*text && *text != ','))
            return false;
        *bytes |= (uint16_t)((2U << last) - (1U << first));
        more = *text++ == ',';
    }
    return true;
}

static rk_status check_number(const rk_option *option, const char *value) {
    char *end;
    double number = rk_strtod(value, &end);
    bool whole = option->type == RK_OPTION_INT;
    if (end == value || *end || (whole && number != floor(number)))
        return RK_FAIL(RK_ERROR_USAGE, "--%s is '%s', but must be a %s", option->name, value,
                       whole ? "whole number" : "number");
    if (!(number >= option->min && number <= option->max))
        return RK_FAIL(RK_ERROR_USAGE, "--%s is %s, but must be from %.16g to %.16g", option->name, value,
                       option->min, option->max);
    return RK_OK;
}

/* Points `value` at the matching word of `choices`. */
static rk_status check_choice(const rk_option *option, const char *choices, const char **value) {
    for (const char *word = choices; *word; word += *word == '|') {
        size_t length = strcspn(word, "|");
        if (length == strlen(*value) && strncasecmp(word, *value, length) == 0) {
            *value = word;
            return RK_OK;
        }
        word += length;
    }
    return RK_FAIL(RK_ERROR_USAGE, "--%s is '%s', but must be one of %s", option->name, *value, choices);
}

static rk_status require(bool valid, const rk_option *option, const char *value, const char *form) {
    return valid ? RK_OK : RK_FAIL(RK_ERROR_USAGE, "--%s is '%s', but must be %s", option->name, value, form);
}

static rk_status check(const rk_option *option, const char **value) {
    rk_span span;
    uint16_t bytes;
    uint8_t key[32];
    switch (option->type) {
    case RK_OPTION_FLAG:
        return check_choice(option, "true|false", value);
    case RK_OPTION_CHOICE:
        return check_choice(option, option->form, value);
    case RK_OPTION_INT:
    case RK_OPTION_REAL:
        return check_number(option, *value);
    case RK_OPTION_SPAN:
        return require(rk_span_parse(*value, &span), option, *value,
                       "a count, or START:END with START below END");
    case RK_OPTION_BYTES:
        return require(rk_bytes_parse(*value, &bytes), option, *value,
                       "bytes from 0 to 15, as in 2, 0,5 or all");
    case RK_OPTION_KEY: {
        size_t size = rk_hex_decode(*value, strlen(*value), key, sizeof key);
        return require(size == 16 || size == 24 || size == 32, option, *value, "32, 48 or 64 hex digits");
    }
    default:
        return require(**value != '\0', option, *value, option->form);
    }
}

rk_status rk_option_check(const rk_option *option, const char *value, char **clean) {
    size_t length = strlen(value);
    RK_TRY(check(option, &value));
    *clean = strndup(value, length);
    return *clean ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
}
