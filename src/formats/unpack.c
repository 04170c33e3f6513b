/* Fields that lie side by side with no names, as in a TRS file's data bytes or a CSV file's hex columns. */
#include "aes/cipher.h"
#include "formats/assemble.h"

#include <stdlib.h>
#include <string.h>

enum { N_TRIED_ROWS = 8 };

/* Where plaintext, ciphertext and key are. An empty span is an absent field. */
typedef struct {
    rk_span spans[RK_N_FIELDS];
} places;

static bool aes_confirms(rk_bytes data, const places *at) {
    rk_span key = at->spans[RK_FIELD_KEY];
    for (size_t i = 0; i < N_TRIED_ROWS; i++) {
        const uint8_t *row = data.bytes + i * data.n_rows / N_TRIED_ROWS * data.width;
        rk_aes_schedule schedule;
        uint8_t ciphertext[16];
        rk_aes_expand(row + key.start, key.end - key.start, &schedule);
        rk_aes_encrypt(&schedule, row + at->spans[RK_FIELD_PLAINTEXT].start, ciphertext);
        if (memcmp(ciphertext, row + at->spans[RK_FIELD_CIPHERTEXT].start, 16) == 0)
            return true;
    }
    return false;
}

/* Tries the three fields in each order at the start of the data. */
static bool find_by_aes(rk_bytes data, places *at) {
    static const rk_field orders[][3] = {{0, 1, 2}, {0, 2, 1}, {2, 0, 1}, {1, 0, 2}, {1, 2, 0}, {2, 1, 0}};
    for (size_t key_size = 16; key_size <= 32 && 32 + key_size <= data.width; key_size += 8) {
        for (size_t o = 0; o < RK_COUNT(orders); o++) {
            places tried = {0};
            for (size_t i = 0, start = 0; i < 3; start = tried.spans[orders[o][i++]].end)
                tried.spans[orders[o][i]] =
                    (rk_span){start, start + (orders[o][i] == RK_FIELD_KEY ? key_size : 16)};
            if (aes_confirms(data, &tried)) {
                *at = tried;
                return true;
            }
        }
    }
    return false;
}

static bool is_constant(rk_bytes data, size_t start) {
    for (size_t i = 1; i < data.n_rows; i++)
        if (memcmp(data.bytes + start, data.bytes + i * data.width + start, 16) != 0)
            return false;
    return true;
}

static bool guess(rk_bytes data, places *at) {
    if (find_by_aes(data, at))
        return true;
    if (data.width != 16 && data.width != 32 && data.width != 48)
        return false;
    for (size_t field = 0; 16 * field < data.width; field++)
        at->spans[field] = (rk_span){16 * field, 16 * field + 16};
    /* Of two blocks, one that stays while the other varies is no ciphertext. Zeros stand for nothing. */
    if (data.width == 32 && is_constant(data, 0) != is_constant(data, 16)) {
        size_t key = is_constant(data, 0) ? 0 : 16;
        if (key == 16 || !rk_is_zero(data.bytes, 16))
            *at = (places){{[RK_FIELD_PLAINTEXT] = {16 - key, 32 - key}}};
        if (!rk_is_zero(data.bytes + key, 16))
            at->spans[RK_FIELD_KEY] = (rk_span){key, key + 16};
    }
    return true;
}

static rk_status attach_span(rk_traces *traces, rk_field field, rk_bytes data, rk_span span) {
    size_t width = span.end - span.start;
    uint8_t *bytes = malloc(data.n_rows * width);
    if (!bytes)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    for (size_t i = 0; i < data.n_rows; i++)
        memcpy(bytes + i * width, data.bytes + i * data.width + span.start, width);
    rk_status status = rk_traces_attach(traces, field, (rk_bytes){bytes, data.n_rows, width});
    free(bytes);
    return status;
}

rk_status rk_unpack(rk_traces *traces, rk_bytes data, const rk_options *options) {
    places at = {0};
    bool settled[RK_N_FIELDS], placed = false;
    for (rk_field field = 0; field < RK_N_FIELDS; field++) {
        char text[256];
        const char *setting;
        RK_TRY(rk_role_setting(options, (rk_role)field, text, &setting));
        settled[field] = traces->fields[field] || (setting && *setting != '@');
        RK_TRY(rk_field_place(options, field, &at.spans[field]));
        if (at.spans[field].end > data.width)
            return RK_FAIL(RK_ERROR_DATA,
                           "--field %s=%s lies beyond the %zu unnamed data bytes of each trace in %s",
                           rk_field_name(field), setting, data.width, traces->name);
        placed |= at.spans[field].end > 0;
    }
    bool has_texts = traces->fields[RK_FIELD_PLAINTEXT] || traces->fields[RK_FIELD_CIPHERTEXT];
    if (data.bytes && !placed && !has_texts && !guess(data, &at))
        rk_progress_notice(
            options,
            "%s has %zu data bytes a trace in an unknown order; place them as in --field plaintext=@0",
            traces->name, data.width);
    for (rk_field field = 0; field < RK_N_FIELDS; field++)
        if (at.spans[field].end && !settled[field])
            RK_TRY(attach_span(traces, field, data, at.spans[field]));
    return RK_OK;
}
