#include "report/json.h"
#include "report/page.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

json_t *rk_json_real(double value) { return isfinite(value) ? json_real(value) : json_null(); }

json_t *rk_json_number(double value) {
    return fabs(value) < 0x1p53 && value == floor(value) ? json_integer((json_int_t)value)
                                                         : rk_json_real(value);
}

json_t *rk_json_size(size_t value) { return json_integer((json_int_t)value); }

json_t *rk_json_text(const char *text) {
    if (!text)
        return json_null();
    rk_page page;
    char *clean;
    if (rk_page_open(&page) != RK_OK)
        return NULL;
    rk_write_utf8(page.stream, text);
    if (rk_page_close(&page, RK_OK, &clean) != RK_OK)
        return NULL;
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

json_t *rk_json_hex(const uint8_t *bytes, size_t n_bytes) {
    char text[2 * 32 + 1];
    assert(n_bytes <= 32);
    if (!bytes)
        return json_null();
    rk_hex_encode(bytes, n_bytes, text);
    return json_string(text);
}

json_t *rk_json_doubles(const double *values, size_t count) {
    json_t *array = values ? json_array() : json_null();
    for (size_t i = 0; values && i < count; i++)
        array = rk_json_append(array, rk_json_number(values[i]));
    return array;
}

json_t *rk_json_floats(const float *values, size_t count) {
    json_t *array = values ? json_array() : json_null();
    for (size_t i = 0; values && i < count; i++)
        array = rk_json_append(array, rk_json_number(values[i]));
    return array;
}

/* jansson's "new" setters release the value when they fail. */
static json_t *unless_failed(json_t *container, int result) {
    if (result == 0)
        return container;
    json_decref(container);
    return NULL;
}

json_t *rk_json_append(json_t *array, json_t *value) {
    return unless_failed(array, json_array_append_new(array, value));
}

json_t *rk_json_set(json_t *object, const char *name, json_t *value) {
    return unless_failed(object, json_object_set_new(object, name, value));
}

json_t *rk_json_set_figure(json_t *object, const char *name, rk_figure figure) {
    char interval[96];
    rk_format(interval, sizeof interval, "%s_interval", name);
    object = rk_json_set(object, name, rk_json_number(figure.value));
    return rk_json_set(object, interval, rk_json_doubles((double[]){figure.low, figure.high}, 2));
}

rk_status rk_json_finish(json_t *root, char **json) {
    char *text = root ? json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(10)) : NULL;
    json_decref(root);
    if (!text)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory for the JSON result");
    *json = text;
    return RK_OK;
}
