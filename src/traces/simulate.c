#include "rankle/simulate.h"
#include "base/random.h"
#include "base/text.h"
#include "traces/device.h"
#include "traces/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { DEFAULT_SAMPLES = 400, MOST_TRACES = 10000000, LOWEST_CLOCK = 3, HIGHEST_CLOCK = 9 };

/* One bit moves the peak of a pulse by about 1, so a byte's SNR is near 2 / noise^2. */
typedef struct {
    const char *name, *target;
    bool leaks[RK_N_VALUE_KINDS];
    bool parallel; /* all bytes leak in one cycle */
    double noise;
    size_t labelled_byte;
} device_kind;

static const device_kind kinds[] = {
    {"plain", "sbox", {[RK_VALUE_TARGET] = true}, false, 1, 2},
    {"hardware", "last-round", {[RK_VALUE_TARGET] = true}, true, 7, 11},
    {"masked", "sbox", {[RK_VALUE_TARGET] = true, [RK_VALUE_MASK] = true}, false, 0.7, 2},
    {"noise", "sbox", {false}, false, 1, 2},
    {"plaintext", "sbox", {[RK_VALUE_PLAINTEXT] = true}, false, 1, 2},
};

typedef struct {
    const device_kind *kind;
    const rk_target *target;
    const rk_options *options;
    size_t n_profiling, n_attack, n_samples;
    bool varying_keys;
    uint8_t key[32];
    size_t key_size;
    uint64_t capture_seed;
} plan;

static void random_bytes(rk_random *random, uint8_t *bytes, size_t count) {
    for (size_t at = 0; at < count; at += sizeof(uint64_t))
        memcpy(bytes + at, &(uint64_t){rk_random_bits(random)}, sizeof(uint64_t));
}

static rk_status plan_sizes(const rk_options *options, plan *made) {
    rk_span traces = rk_options_span(options, "traces");
    if (traces.start || (traces.end != SIZE_MAX && traces.end > MOST_TRACES))
        return RK_FAIL(RK_ERROR_USAGE, "--traces must be a count up to %d here", MOST_TRACES);
    made->n_profiling = traces.end == SIZE_MAX ? rk_options_size(options, "profiling") : traces.end;
    made->n_attack = rk_options_size(options, "attack");
    size_t desync = rk_options_size(options, "desync"), samples = rk_options_size(options, "samples");
    made->n_samples = samples ? samples : DEFAULT_SAMPLES + desync;
    if (desync + 4 * (size_t)RK_CYCLE > made->n_samples)
        return RK_FAIL(RK_ERROR_USAGE,
                       "--desync %zu would push the leakage out of the traces; give --samples %zu or more",
                       desync, desync + 4 * (size_t)RK_CYCLE);
    return RK_OK;
}

static rk_status make_plan(const char *kind, const rk_options *options, plan *made) {
    *made = (plan){RK_FIND(kinds, kind), .options = options};
    if (!made->kind)
        return RK_FAIL(RK_ERROR_USAGE,
                       "there is no device '%s'; choose plain, hardware, masked, noise or plaintext", kind);
    const char *target = rk_options_get(options, "target");
    made->target = rk_target_find(target ? target : made->kind->target);
    RK_TRY(plan_sizes(options, made));
    made->varying_keys =
        rk_options_given(options, "keys") ? rk_options_is(options, "keys", "varying") : made->n_attack > 0;
    made->key_size = rk_options_key(options, "key", made->key);
    size_t asked = rk_options_size(options, "key-bits") / 8;
    if (made->key_size && made->key_size != asked && rk_options_given(options, "key-bits"))
        return RK_FAIL(RK_ERROR_USAGE, "--key has %zu bits, but --key-bits is %zu", 8 * made->key_size,
                       8 * asked);
    size_t seed = rk_options_size(options, "seed");
    rk_random random = rk_random_stream(seed, "key", 0);
    /* Captures of one device under two keys must not share their plaintexts and noise. */
    made->capture_seed = made->key_size ? XXH3_64bits_withSeed(made->key, made->key_size, seed) : seed;
    if (!made->key_size)
        random_bytes(&random, made->key, made->key_size = asked);
    return RK_OK;
}

/* A weight for each bit, blended with a table of random heights that has the same variance. */
static void draw_heights(rk_random *random, double nonlinear, float height[RK_N_VALUES]) {
    double weights[8], variance = 0;
    for (size_t bit = 0; bit < 8; bit++) {
        weights[bit] = 0.7 + 0.6 * rk_random_uniform(random);
        variance += weights[bit] * weights[bit] / 4;
    }
    for (size_t value = 0; value < RK_N_VALUES; value++) {
        double linear = 0;
        for (size_t bit = 0; bit < 8; bit++)
            linear += weights[bit] * ((double)(value >> bit & 1) - 0.5);
        height[value] =
            (float)(sqrt(1 - nonlinear) * linear + sqrt(nonlinear * variance) * rk_random_normal(random));
    }
}

static int by_cycle(const void *one, const void *other) {
    const rk_leak *a = one, *b = other;
    return a->cycle != b->cycle ? (a->cycle > b->cycle) - (a->cycle < b->cycle)
                                : (int)a->value - (int)b->value;
}

/* Each leak gets a cycle of its own, while there are enough that no shift hides. */
static rk_status place_leaks(const plan *wanted, rk_device *device) {
    size_t first = rk_ceil_div(device->desync, RK_CYCLE) + 1,
           n_free = wanted->n_samples / RK_CYCLE - first - 1;
    uint32_t *order = RK_NEW(&device->arena, uint32_t, n_free);
    RK_TRY(rk_arena_check(&device->arena));
    rk_random random = rk_random_stream(rk_options_size(wanted->options, "seed"), "leaks", 0);
    rk_random_order(&random, order, n_free);
    uint16_t bytes = rk_options_bytes(wanted->options, "byte");
    for (size_t value = 0; value < RK_MAX_LEAKS; value++) {
        if (!wanted->kind->leaks[value / 16] || !(bytes >> value % 16 & 1))
            continue;
        rk_leak *leak = &device->leaks[device->n_leaks];
        leak->cycle = first + order[wanted->kind->parallel ? 0 : device->n_leaks % n_free];
        leak->value = value;
        draw_heights(&random, rk_options_real(wanted->options, "nonlinear"), leak->height);
        device->n_leaks++;
    }
    qsort(device->leaks, device->n_leaks, sizeof *device->leaks, by_cycle);
    return RK_OK;
}

static rk_status build_device(const plan *wanted, rk_device *device) {
    const rk_options *options = wanted->options;
    device->seed = wanted->capture_seed;
    device->desync = rk_options_size(options, "desync");
    device->jitter = rk_options_size(options, "jitter");
    device->drift = (float)rk_options_real(options, "drift");
    device->n_total = wanted->n_profiling + wanted->n_attack;
    device->n_cycles = (wanted->n_samples + device->desync) / (RK_CYCLE - device->jitter) + 1;
    device->clock = RK_NEW(&device->arena, float, device->n_cycles);
    RK_TRY(rk_arena_check(&device->arena));
    rk_random random = rk_random_stream(rk_options_size(options, "seed"), "clock", 0);
    for (size_t c = 0; c < device->n_cycles; c++)
        device->clock[c] =
            (float)(LOWEST_CLOCK + (HIGHEST_CLOCK - LOWEST_CLOCK) * rk_random_uniform(&random));
    RK_TRY(place_leaks(wanted, device));

    /* The scope's range is set so that it next to never clips. */
    double noise =
        rk_options_given(options, "noise") ? rk_options_real(options, "noise") : wanted->kind->noise;
    double crowd = wanted->kind->parallel ? (double)device->n_leaks : 2;
    device->scale =
        (float)(INT8_MAX / (HIGHEST_CLOCK + 4.5 * sqrt(noise * noise + 2 * crowd)) / (1 + device->drift));
    rk_device_tune(device, noise);
    return RK_OK;
}

static uint8_t *new_field(rk_traces *traces, rk_field field, size_t width) {
    uint8_t *bytes = rk_arena_take(&traces->arena, traces->n_traces, width);
    traces->fields[field] = bytes;
    traces->widths[field] = width;
    return bytes;
}

static void compute_targets(const rk_target *target, const rk_aes_schedule *schedule,
                            const uint8_t *plaintext, const uint8_t *ciphertext, const uint8_t *masks,
                            uint8_t *values) {
    const uint8_t *text = target->last_round ? ciphertext : plaintext;
    const uint8_t *key = schedule->round_keys[target->last_round ? schedule->n_rounds : 0];
    for (size_t j = 0; j < 16; j++)
        values[j] = rk_target_value(target, text, key, j) ^ masks[j];
}

static rk_status encrypt_all(const plan *wanted, rk_device *device, rk_traces *traces) {
    size_t key_size = wanted->key_size;
    uint8_t *plaintexts = new_field(traces, RK_FIELD_PLAINTEXT, 16),
            *keys = new_field(traces, RK_FIELD_KEY, key_size);
    uint8_t *ciphertexts = new_field(traces, RK_FIELD_CIPHERTEXT, 16),
            *masks = new_field(traces, RK_FIELD_MASKS, 16);
    device->shifts = (uint32_t *)new_field(traces, RK_FIELD_DESYNC, sizeof(uint32_t));
    device->values = rk_arena_take(&traces->arena, traces->n_traces, sizeof *device->values);
    RK_TRY(rk_arena_check(&traces->arena));
    rk_aes_schedule schedule;
    for (size_t i = 0; i < traces->n_traces; i++) {
        size_t number = device->first + i;
        rk_random random = rk_random_stream(device->seed, "inputs", number);
        uint8_t *values = device->values[i], *plaintext = plaintexts + 16 * i, *mask = masks + 16 * i;
        random_bytes(&random, plaintext, 16);
        memcpy(keys + i * key_size, wanted->key, key_size);
        if (wanted->varying_keys && number < wanted->n_profiling)
            random_bytes(&random, keys + i * key_size, key_size);
        if (wanted->kind->leaks[RK_VALUE_MASK])
            random_bytes(&random, mask, 16);
        device->shifts[i] = (uint32_t)rk_random_below(&random, device->desync + 1);
        rk_traces_next_key(traces, i, &schedule);
        rk_aes_encrypt(&schedule, plaintext, ciphertexts + 16 * i);
        memcpy(values + 16 * RK_VALUE_PLAINTEXT, plaintext, 16);
        memcpy(values + 16 * RK_VALUE_MASK, mask, 16);
        compute_targets(wanted->target, &schedule, plaintext, ciphertexts + 16 * i, mask,
                        values + 16 * RK_VALUE_TARGET);
    }
    uint16_t bytes = rk_options_bytes(wanted->options, "byte");
    size_t usual = wanted->kind->labelled_byte;
    return rk_traces_attach_labels(traces, wanted->target,
                                   bytes >> usual & 1 ? usual : (size_t)__builtin_ctz(bytes));
}

static void free_device(void *state) { rk_arena_free(&((rk_device *)state)->arena); }

rk_status rk_simulate(const char *kind, rk_part part, const rk_options *options, rk_traces **traces) {
    plan wanted;
    RK_TRY(make_plan(kind, options, &wanted));
    part = wanted.n_attack ? part : RK_PART_WHOLE;
    size_t first = part == RK_PART_ATTACK ? wanted.n_profiling : 0;
    size_t end = wanted.n_profiling + (part == RK_PART_PROFILING ? 0 : wanted.n_attack);
    rk_device *device = rk_arena_object(sizeof *device);
    if (!device)
        return RK_ERROR_MEMORY;
    device->first = first;
    char name[64];
    rk_format(name, sizeof name, "the simulated %s device", kind);
    rk_traces *made;
    RK_TRY(rk_traces_create(name, end - first, wanted.n_samples, RK_INT8,
                            (rk_source){rk_device_read, free_device, device}, &made));
    made->format = "simulation";
    made->part = part;
    rk_status status = build_device(&wanted, device);
    return rk_traces_finish(made, status == RK_OK ? encrypt_all(&wanted, device, made) : status, traces);
}
