#include "traces/select.h"
#include "traces/labels.h"

#include <math.h>
#include <string.h>

enum { PROBE = 16 };

static rk_status cut(const rk_traces *traces, const rk_options *options, unsigned which, rk_traces **view) {
    rk_span all = {0, SIZE_MAX};
    rk_span rows = which & RK_SELECT_TRACES ? rk_options_span(options, "traces") : all;
    rk_span window = which & RK_SELECT_WINDOW ? rk_options_span(options, "window") : all;
    if (rows.end == SIZE_MAX)
        rows.end = rk_max(traces->n_traces, rows.start + 1);
    if (window.end == SIZE_MAX)
        window.end = traces->n_samples;
    rk_traces *range;
    RK_TRY(rk_traces_range(traces, rows.start, rows.end - rows.start, &range));
    rk_status status = rk_traces_windows(range, &window, 1, view);
    rk_traces_free(range);
    return status;
}

/* A zero plaintext is legitimate where its ciphertext vouches for it, or where every trace has it. */
static void mark_blanks(const rk_traces *traces, uint8_t *flaws) {
    const uint8_t *texts = traces->fields[RK_FIELD_CIPHERTEXT];
    texts = texts ? texts : traces->fields[RK_FIELD_PLAINTEXT];
    if (!texts || rk_is_zero(texts, 16 * traces->n_traces))
        return;
    for (size_t i = 0; i < traces->n_traces; i++)
        if (rk_is_zero(texts + 16 * i, 16))
            flaws[i] = RK_ROW_BLANK;
}

static void mark_mismatches(const rk_traces *traces, uint8_t *flaws) {
    const uint8_t *plaintexts = traces->fields[RK_FIELD_PLAINTEXT];
    const uint8_t *ciphertexts = traces->fields[RK_FIELD_CIPHERTEXT];
    if (!plaintexts || !ciphertexts || !traces->fields[RK_FIELD_KEY])
        return;
    rk_aes_schedule schedule;
    for (size_t i = 0; i < traces->n_traces; i++) {
        uint8_t expected[16];
        rk_traces_next_key(traces, i, &schedule);
        rk_aes_encrypt(&schedule, plaintexts + 16 * i, expected);
        if (!flaws[i] && memcmp(expected, ciphertexts + 16 * i, 16) != 0)
            flaws[i] = RK_ROW_MISMATCHED;
    }
}

/* Sets whose key is withheld often hold zeros in its place. A real zero key encrypts the plaintexts. */
static void drop_withheld_key(rk_traces *view, const rk_options *options, uint8_t *flaws) {
    if (!memchr(flaws, RK_ROW_MISMATCHED, view->n_traces) || memchr(flaws, RK_ROW_SOUND, view->n_traces) ||
        !rk_is_zero(view->fields[RK_FIELD_KEY], view->n_traces * view->widths[RK_FIELD_KEY]))
        return;
    rk_progress_notice(
        options, "%s: the key is all zeros and does not fit the texts, so it counts as unknown", view->name);
    view->fields[RK_FIELD_KEY] = NULL;
    for (size_t i = 0; i < view->n_traces; i++)
        flaws[i] = flaws[i] == RK_ROW_BLANK ? RK_ROW_BLANK : RK_ROW_SOUND;
}

/* With no plaintext only the labels can tell that "the key" is that of the last round, as AES_HD's is. */
static rk_status unwind_round_key(rk_traces *view, const rk_options *options) {
    const uint8_t *given = view->fields[RK_FIELD_KEY];
    if (!given || view->widths[RK_FIELD_KEY] != 16 || view->fields[RK_FIELD_PLAINTEXT] ||
        !rk_traces_key_fixed(view))
        return RK_OK;
    rk_label_source source = rk_traces_label_source(view);
    rk_aes_schedule schedule;
    rk_aes_expand(given, 16, &schedule);
    if (!source.target || given[source.byte] != source.key ||
        schedule.round_keys[schedule.n_rounds][source.byte] == source.key)
        return RK_OK;
    rk_progress_notice(options, "%s: the labels show that its key is the last round key", view->name);
    uint8_t key[16];
    rk_aes_unwind(given, key);
    return rk_traces_attach(view, RK_FIELD_KEY, (rk_bytes){key, 1, sizeof key});
}

static rk_status check_rows(rk_traces *view, const rk_options *options, unsigned which) {
    uint8_t key[32];
    size_t key_size = which & RK_SELECT_KEY ? rk_options_key(options, "key", key) : 0;
    if (key_size)
        RK_TRY(rk_traces_attach(view, RK_FIELD_KEY, (rk_bytes){key, 1, key_size}));
    else if (view->checked)
        return RK_OK;
    uint8_t *flaws = RK_NEW(&view->arena, uint8_t, view->n_traces);
    RK_TRY(rk_arena_check(&view->arena));
    mark_blanks(view, flaws);
    mark_mismatches(view, flaws);
    if (!key_size)
        drop_withheld_key(view, options, flaws);
    view->flaws = rk_is_zero(flaws, view->n_traces) ? NULL : flaws;
    view->checked = true;
    return unwind_round_key(view, options);
}

rk_status rk_traces_choose(const rk_traces *traces, const rk_options *options, unsigned which,
                           rk_traces **view) {
    rk_traces *made;
    RK_TRY(cut(traces, options, which, &made));
    return rk_traces_finish(made, check_rows(made, options, which), view);
}

static rk_status require_matches(const rk_traces *traces) {
    size_t counts[3] = {0};
    for (size_t i = 0; traces->flaws && i < traces->n_traces; i++)
        counts[traces->flaws[i]]++;
    if (counts[RK_ROW_MISMATCHED] <= counts[RK_ROW_SOUND])
        return RK_OK;
    return RK_FAIL(
        RK_ERROR_DATA,
        "%s: the key does not encrypt the plaintext to the ciphertext in %zu of %zu traces; give "
        "the right --key, or drop the wrong field with --field key=none or --field ciphertext=none",
        traces->name, counts[RK_ROW_MISMATCHED], traces->n_traces);
}

/* Jobs compute in float32, which has 24 bits for offset and signal together. A few samples from the middle
 * tell whether a wider type needs more. */
static rk_status require_precision(const rk_traces *traces) {
    if ((traces->dtype != RK_FLOAT64 && traces->dtype != RK_INT32) || traces->n_traces < PROBE)
        return RK_OK;
    union {
        double reals[PROBE * PROBE];
        int32_t integers[PROBE * PROBE];
    } block;
    size_t width = rk_min(PROBE, traces->n_samples), n_swamped = 0;
    RK_TRY(rk_traces_read(traces, (traces->n_traces - PROBE) / 2, PROBE, (traces->n_samples - width) / 2,
                          width, &block));
    double offset = 0;
    for (size_t t = 0; t < width; t++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t at = t; at < PROBE * width; at += width) {
            double x = traces->dtype == RK_INT32 ? block.integers[at] : block.reals[at];
            low = fmin(low, x);
            high = fmax(high, x);
        }
        if (high > low && fabs(low) > 0x1p21 * (high - low)) {
            n_swamped++;
            offset = low;
        }
    }
    if (2 * n_swamped <= width)
        return RK_OK;
    return RK_FAIL(RK_ERROR_DATA,
                   "%s: the samples' DC offset of about %.6g leaves no digits for the signal; subtract it",
                   traces->name, offset);
}

rk_status rk_traces_select(const rk_traces *traces, const rk_options *options, unsigned which,
                           rk_traces **view) {
    rk_traces *made;
    RK_TRY(rk_traces_choose(traces, options, which, &made));
    rk_status status = require_matches(made);
    return rk_traces_finish(made, status == RK_OK ? require_precision(made) : status, view);
}
