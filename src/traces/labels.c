#include "traces/labels.h"
#include "base/random.h"

#include <string.h>

void rk_traces_next_key(const rk_traces *traces, size_t trace, rk_aes_schedule *schedule) {
    size_t size = traces->widths[RK_FIELD_KEY];
    const uint8_t *key = traces->fields[RK_FIELD_KEY] + trace * size;
    if (trace == 0 || memcmp(key, key - size, size) != 0)
        rk_aes_expand(key, size, schedule);
}

bool rk_traces_key_fixed(const rk_traces *traces) {
    const uint8_t *keys = traces->fields[RK_FIELD_KEY];
    size_t size = traces->widths[RK_FIELD_KEY];
    return keys && memcmp(keys, keys + size, (traces->n_traces - 1) * size) == 0;
}

rk_status rk_traces_round(const rk_traces *traces, rk_arena *arena, bool last, rk_round *round) {
    const uint8_t *plaintexts = traces->fields[RK_FIELD_PLAINTEXT];
    *round =
        (rk_round){last ? traces->fields[RK_FIELD_CIPHERTEXT] : plaintexts, traces->fields[RK_FIELD_KEY]};
    if (!round->keys || (!last && traces->widths[RK_FIELD_KEY] == 16))
        return RK_OK;
    uint8_t *keys = rk_arena_take(arena, traces->n_traces, 16);
    uint8_t *ciphertexts = !round->texts && plaintexts ? rk_arena_take(arena, traces->n_traces, 16) : NULL;
    RK_TRY(rk_arena_check(arena));
    rk_aes_schedule schedule;
    for (size_t i = 0; i < traces->n_traces; i++) {
        rk_traces_next_key(traces, i, &schedule);
        memcpy(keys + 16 * i, schedule.round_keys[last ? schedule.n_rounds : 0], 16);
        if (ciphertexts)
            rk_aes_encrypt(&schedule, plaintexts + 16 * i, ciphertexts + 16 * i);
    }
    *round = (rk_round){ciphertexts ? ciphertexts : round->texts, keys};
    return RK_OK;
}

/* `key` is the first trace's key byte, or NULL; the others' follow `pitch` bytes apart. */
static rk_status label_from_texts(const rk_traces *traces, rk_arena *arena, const uint8_t *texts,
                                  const uint8_t *key, size_t pitch, const rk_target *target, size_t byte,
                                  const rk_leakage_model *model, rk_labelling *labelling) {
    uint8_t *key_bytes = key ? RK_NEW(arena, uint8_t, traces->n_traces) : NULL;
    RK_TRY(rk_arena_check(arena));
    *labelling = (rk_labelling){.texts = texts, .key_bytes = key_bytes, .key_fixed = key_bytes != NULL};
    for (size_t i = 0; key_bytes && i < traces->n_traces; i++) {
        key_bytes[i] = key[i * pitch];
        labelling->key_fixed &= key_bytes[i] == key_bytes[0];
    }
    return rk_rivals_make(arena, target, byte, model, texts, key_bytes, traces->n_traces, &labelling->rivals);
}

/* Ten values of a byte fall below 9 by chance once in 10^14. */
static bool holds_weights(const rk_traces *traces) {
    for (size_t i = 0; i < traces->n_traces; i++)
        if (traces->fields[RK_FIELD_LABELS][i] > 8)
            return false;
    return traces->n_traces >= 10;
}

/* The traces say no more of such a value than its weight, so a model of all 256 learns the weights. */
static uint8_t value_of_weight(rk_random *random, int weight) {
    uint8_t value;
    do
        value = (uint8_t)rk_random_bits(random);
    while (__builtin_popcount(value) != weight);
    return value;
}

static rk_status label_from_labels(const rk_traces *traces, rk_arena *arena, const rk_target *target,
                                   size_t byte, const rk_leakage_model *model, rk_labelling *labelling) {
    bool weights = holds_weights(traces);
    if (weights && model->n_classes == 2)
        return RK_FAIL(RK_ERROR_DATA, "%s has only labels, and they are Hamming weights; use --leakage hw",
                       traces->name);
    size_t n = traces->n_traces;
    uint8_t *texts = rk_arena_take(arena, n, 16), *a = RK_NEW(arena, uint8_t, n);
    uint8_t *b = RK_NEW(arena, uint8_t, n), *key_bytes = RK_NEW(arena, uint8_t, n), inverse[RK_N_VALUES];
    RK_TRY(rk_arena_check(arena));
    const uint8_t *table = rk_target_table(target);
    for (size_t v = 0; v < RK_N_VALUES; v++)
        inverse[table[v]] = (uint8_t)v;
    for (size_t i = 0; i < n; i++) {
        rk_random random = rk_random_stream(0, "texts", traces->rows[i]);
        uint64_t text[2];
        text[0] = rk_random_bits(&random);
        text[1] = rk_random_bits(&random);
        memcpy(texts + 16 * i, text, 16);
        uint8_t label = traces->fields[RK_FIELD_LABELS][i];
        b[i] = target->transition ? texts[16 * i + rk_aes_shift_rows[byte]] : 0;
        a[i] = texts[16 * i + byte] = inverse[(weights ? value_of_weight(&random, label) : label) ^ b[i]];
    }
    *labelling = (rk_labelling){{n, a, b, table, model}, texts, key_bytes, .simulated = true};
    return rk_rivals_find_skew(arena, &labelling->rivals);
}

rk_status rk_traces_label(const rk_traces *traces, rk_arena *arena, const rk_target *target, size_t byte,
                          const rk_leakage_model *model, bool need_key, rk_labelling *labelling) {
    rk_round round;
    RK_TRY(rk_traces_round(traces, arena, target->last_round, &round));
    if (round.texts && round.keys)
        return label_from_texts(traces, arena, round.texts, round.keys + byte, 16, target, byte, model,
                                labelling);
    bool confirmable = traces->fields[RK_FIELD_PLAINTEXT] && traces->fields[RK_FIELD_CIPHERTEXT];
    rk_label_source source = need_key || !confirmable ? rk_traces_label_source(traces) : (rk_label_source){0};
    bool labelled = source.target == target && source.byte == byte;
    if (round.texts && (labelled || !need_key))
        return label_from_texts(traces, arena, round.texts, labelled ? &source.key : NULL, 0, target, byte,
                                model, labelling);
    if (source.target && !round.keys)
        return RK_FAIL(
            RK_ERROR_DATA,
            "%s has no key, and its labels are for --target %s --byte %zu; give those, or --key HEX",
            traces->name, source.target->name, source.byte);
    /* Labels beside the texts of the cipher's other end belong to a target at that end. */
    bool other_end = traces->fields[RK_FIELD_PLAINTEXT] || traces->fields[RK_FIELD_CIPHERTEXT];
    if (traces->fields[RK_FIELD_LABELS] && (round.texts || !other_end))
        return label_from_labels(traces, arena, target, byte, model, labelling);
    if (round.texts)
        return RK_FAIL(RK_ERROR_DATA,
                       "%s has no key, which this job needs; give --key HEX or --field key=NAME",
                       traces->name);
    if (!other_end)
        return RK_FAIL(
            RK_ERROR_DATA,
            "%s has no plaintext, ciphertext or labels; if they are in other files, name the "
            "folder or list them all, as in traces.npy,plaintext.npy; else say where they are with --field",
            traces->name);
    const char *text = target->last_round ? "ciphertext" : "plaintext";
    return RK_FAIL(
        RK_ERROR_DATA,
        "%s has no %s, which the target %s needs; choose another --target, or say where it is with "
        "--field %s=NAME",
        traces->name, text, target->name, text);
}

rk_status rk_traces_attach_labels(rk_traces *traces, const rk_target *target, size_t byte) {
    uint8_t *labels = RK_NEW(&traces->arena, uint8_t, traces->n_traces);
    RK_TRY(rk_arena_check(&traces->arena));
    traces->fields[RK_FIELD_LABELS] = NULL;
    rk_arena scratch = {0};
    rk_labelling labelling;
    rk_status status =
        rk_traces_label(traces, &scratch, target, byte, rk_leakage_model_find("bit0"), true, &labelling);
    for (size_t i = 0; status == RK_OK && i < traces->n_traces; i++)
        labels[i] = rk_rival_value(&labelling.rivals, i, 0);
    rk_arena_free(&scratch);
    traces->fields[RK_FIELD_LABELS] = labels;
    traces->widths[RK_FIELD_LABELS] = 1;
    return status;
}
