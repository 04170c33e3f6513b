#include "base/options.h"
#include "base/cpu.h"
#include "base/option_value.h"
#include "base/text.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct rk_options {
    rk_progress_fn watcher;
    void *context;
    char *values[]; /* one for each row of the table; NULL where not given */
};

static size_t index_of(const char *name) {
    const rk_option *option = rk_option_find(name);
    assert(option);
    return (size_t)(option - rk_option_at(0));
}

rk_status rk_options_create(rk_options **options) {
    RK_TRY(rk_cpu_check());
    *options = calloc(1, sizeof **options + rk_option_count() * sizeof(char *));
    return *options ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
}

rk_status rk_options_clone(const rk_options *options, rk_options **clone) {
    rk_options *made;
    RK_TRY(rk_options_create(&made));
    rk_options_watch(made, options->watcher, options->context);
    for (size_t i = 0; i < rk_option_count(); i++) {
        made->values[i] = options->values[i] ? strdup(options->values[i]) : NULL;
        if (options->values[i] && !made->values[i]) {
            rk_options_free(made);
            return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
        }
    }
    *clone = made;
    return RK_OK;
}

void rk_options_free(rk_options *options) {
    for (size_t i = 0; options && i < rk_option_count(); i++)
        free(options->values[i]);
    free(options);
}

rk_status rk_options_set(rk_options *options, const char *name, const char *value) {
    const rk_option *option = rk_option_find(name);
    if (!option)
        return RK_FAIL(RK_ERROR_USAGE, "there is no option '%s'", name);
    char **slot = &options->values[index_of(name)], *clean = NULL;
    if (value)
        RK_TRY(rk_option_check(option, value, &clean));
    if (clean && *slot && option->type == RK_OPTION_LIST) {
        free(clean);
        if (asprintf(&clean, "%s\n%s", *slot, value) < 0)
            return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    }
    free(*slot);
    *slot = clean;
    return RK_OK;
}

rk_status rk_options_setf(rk_options *options, const char *name, const char *format, ...) {
    char value[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = rk_vformat(value, sizeof value, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        return RK_FAIL(RK_ERROR_USAGE, "--%s has %d characters, over the limit of %d", name, length,
                       PATH_MAX - 1);
    return rk_options_set(options, name, value);
}

rk_status rk_options_suggest(rk_options *options, const char *settings) {
    for (const char *at = settings + strspn(settings, " "); *at; at += strspn(at, " ")) {
        char name[64];
        int name_length = (int)strcspn(at, "= "), length = (int)strcspn(at, " ");
        snprintf(name, sizeof name, "%.*s", name_length, at);
        if (at[name_length] != '=' || !rk_option_find(name))
            return RK_FAIL(RK_ERROR_USAGE, "'%.*s' is not OPTION=VALUE for a known option", length, at);
        if (!rk_options_given(options, name))
            RK_TRY(rk_options_setf(options, name, "%.*s", length - name_length - 1, at + name_length + 1));
        at += length;
    }
    return RK_OK;
}

const char *rk_options_get(const rk_options *options, const char *name) {
    size_t index = index_of(name);
    return options->values[index] ? options->values[index] : rk_option_at(index)->fallback;
}

bool rk_options_given(const rk_options *options, const char *name) {
    return options->values[index_of(name)] != NULL;
}

bool rk_options_is(const rk_options *options, const char *name, const char *value) {
    const char *text = rk_options_get(options, name);
    return text && strcmp(text, value) == 0;
}

bool rk_options_flag(const rk_options *options, const char *name) {
    return rk_options_is(options, name, "true");
}

double rk_options_real(const rk_options *options, const char *name) {
    const char *text = rk_options_get(options, name);
    return text ? rk_strtod(text, NULL) : 0;
}

size_t rk_options_size(const rk_options *options, const char *name) {
    return (size_t)rk_options_real(options, name);
}

rk_span rk_options_span(const rk_options *options, const char *name) {
    const char *text = rk_options_get(options, name);
    rk_span span;
    rk_span_parse(text ? text : ":", &span);
    return span;
}

uint16_t rk_options_bytes(const rk_options *options, const char *name) {
    const char *text = rk_options_get(options, name);
    uint16_t bytes;
    rk_bytes_parse(text ? text : "all", &bytes);
    return bytes;
}

rk_status rk_options_one_byte(const rk_options *options, size_t *byte) {
    uint16_t bytes = rk_options_bytes(options, "byte");
    if (__builtin_popcount(bytes) != 1)
        return RK_FAIL(RK_ERROR_USAGE, "this job takes one key byte; name it with --byte, from 0 to 15");
    *byte = (size_t)__builtin_ctz(bytes);
    return RK_OK;
}

size_t rk_options_key(const rk_options *options, const char *name, uint8_t key[32]) {
    const char *text = rk_options_get(options, name);
    return text ? rk_hex_decode(text, strlen(text), key, 32) : 0;
}

void rk_options_watch(rk_options *options, rk_progress_fn callback, void *context) {
    options->watcher = callback;
    options->context = context;
}

rk_status rk_progress_report(const rk_options *options, const char *stage, double done, double total) {
    if (options->watcher && !options->watcher(options->context, &(rk_progress){stage, done, total, NULL}))
        return RK_FAIL(RK_CANCELLED, "interrupted");
    return RK_OK;
}

void rk_progress_notice(const rk_options *options, const char *format, ...) {
    char notice[RK_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    rk_vformat(notice, sizeof notice, format, arguments);
    va_end(arguments);
    if (options->watcher)
        options->watcher(options->context, &(rk_progress){.notice = notice});
}
