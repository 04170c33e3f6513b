#include "study/record.h"

#include <math.h>

json_t *rk_record_number(double value) {
    if (isfinite(value))
        return json_real(value);
    return isnan(value) ? json_null() : json_string(value > 0 ? "inf" : "-inf");
}

json_t *rk_record_numbers(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, rk_record_number(values[i]));
    if (json_array_size(array) == count)
        return array;
    json_decref(array);
    return NULL;
}

rk_status rk_record_add(json_t *record, json_t *fields) {
    return json_object_update_new(record, fields) == 0 ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
}

double rk_record_value(const json_t *number) {
    if (json_is_string(number))
        return *json_string_value(number) == '-' ? -INFINITY : INFINITY;
    return json_is_number(number) ? json_number_value(number) : NAN;
}

double rk_record_get(const json_t *record, const char *name) {
    return rk_record_value(json_object_get(record, name));
}

size_t rk_record_size(const json_t *record, const char *name) {
    double value = rk_record_get(record, name);
    return value > 0 && value < 0x1p53 ? (size_t)value : 0;
}

const char *rk_record_error(rk_arena *arena, const json_t *record) {
    const char *message = json_string_value(json_object_get(record, "error"));
    return message ? rk_arena_format(arena, "%s", message) : NULL;
}
