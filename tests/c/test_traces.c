/* Views, mends, splits and labels, on arrays in memory. */
#include "base/random.h"
#include "rankle/simulate.h"
#include "support/check.h"
#include "traces/hash.h"
#include "traces/labels.h"
#include "traces/load.h"

#include <math.h>
#include <string.h>

enum { N = 700, WIDTH = 600 };

static float samples[N][WIDTH];
static uint8_t plaintexts[N][16], ciphertexts[N][16], keys[N][32], labels[N];
static rk_options *options;
static rk_pool *pool;
static rk_arena arena;
static rk_traces *sets[16];

static int set_up(__attribute__((unused)) void **state) {
    rk_random random = rk_random_stream(1, "test", 0);
    for (size_t i = 0; i < N; i++) {
        for (size_t t = 0; t < WIDTH; t++)
            samples[i][t] = (float)(i * WIDTH + t + 1);
        for (size_t j = 0; j < 32; j++) {
            keys[i][j] = (uint8_t)rk_random_bits(&random);
            plaintexts[i][j % 16] = labels[i] = (uint8_t)rk_random_bits(&random);
        }
        rk_aes_schedule schedule;
        rk_aes_expand(keys[i], 32, &schedule);
        rk_aes_encrypt(&schedule, plaintexts[i], ciphertexts[i]);
    }
    return rk_options_create(&options) || rk_pool_create(3, &pool);
}

/* Parents go before their views, which must keep them alive. */
static int tear_down(__attribute__((unused)) void **state) {
    for (size_t i = 0; i < RK_COUNT(sets); i++)
        rk_traces_free(sets[i]);
    memset((void *)sets, 0, sizeof sets);
    rk_arena_free(&arena);
    rk_options_free(options);
    rk_pool_free(pool);
    return 0;
}

/* `fields` has a bit for each rk_field. */
static rk_status select_arrays(unsigned fields, rk_traces **traces) {
    rk_arrays arrays = {"test",
                        samples,
                        RK_FLOAT32,
                        N,
                        WIDTH,
                        .fields = {{plaintexts[0], N, 16},
                                   {ciphertexts[0], N, 16},
                                   {keys[0], N, 32},
                                   [RK_FIELD_LABELS] = {labels, N, 1}}};
    for (size_t field = 0; field < RK_N_FIELDS; field++)
        if (!(fields >> field & 1))
            arrays.fields[field].bytes = NULL;
    rk_traces *wrapped;
    RK_TRY(rk_traces_wrap(&arrays, &wrapped));
    rk_status status = rk_traces_select(wrapped, options, RK_SELECT_ALL, traces);
    rk_traces_free(wrapped);
    return status;
}

enum { PLAINTEXT = 1, CIPHERTEXT = 2, KEY = 4, TEXTS_AND_KEY = 7, LABELS = 16 };

/* Every sample and plaintext is the one that its raw numbers name. */
static void check_raw_numbers(const rk_traces *traces) {
    float *read = RK_NEW(&arena, float, traces->n_traces * traces->n_samples);
    assert_ok(rk_traces_read(traces, 0, traces->n_traces, 0, traces->n_samples, read));
    for (size_t i = 0; i < traces->n_traces; i++) {
        assert_memory_equal(traces->fields[RK_FIELD_PLAINTEXT] + 16 * i, plaintexts[traces->rows[i]], 16);
        for (size_t t = 0; t < traces->n_samples; t += 7)
            assert_near(read[i * traces->n_samples + t],
                        samples[traces->rows[i]][rk_traces_raw_sample(traces, t)], 0);
        if (traces->samples)
            assert_memory_equal((const float *)traces->samples + i * traces->stride,
                                read + i * traces->n_samples, traces->n_samples * sizeof *read);
    }
}

TEST(views_of_views_keep_raw_numbers) {
    assert_ok(rk_options_set(options, "traces", "10:"));
    assert_ok(rk_options_set(options, "window", "100:500"));
    assert_ok(select_arrays(TEXTS_AND_KEY, &sets[0]));
    assert_ok(rk_traces_windows(sets[0], (rk_span[]){{5, 40}, {40, 50}, {200, 300}}, 3, &sets[1]));
    assert_ok(rk_traces_pick(sets[1], (uint32_t[]){9, 3, 4, 5, 689, 3}, 6, &sets[2]));
    assert_ok(rk_traces_windows(sets[2], &(rk_span){30, 90}, 1, &sets[3]));
    assert_ok(rk_traces_load(sets[3], options, pool, &sets[4]));
    assert_ok(rk_traces_range(sets[4], 1, 4, &sets[5]));
    assert_ok(rk_traces_windows(sets[5], &(rk_span){10, 30}, 1, &sets[6]));
    for (size_t i = 0; i < 7; i++)
        check_raw_numbers(sets[i]);
    assert_int_equal(sets[6]->rows[3], 699);
    assert_memory_equal(sets[6]->windows, ((rk_span[]){{145, 150}, {300, 315}}), 2 * sizeof(rk_span));
    assert_non_null(sets[6]->samples);
    assert_fails(rk_traces_windows(sets[0], &(rk_span){0, 900}, 1, &sets[7]), RK_ERROR_DATA, "ends at 900");
}

static rk_status compare_chunk(void *context, const rk_chunk *chunk) {
    size_t *n_seen = context;
    assert_memory_equal(chunk->samples, (const float *)sets[1]->samples + *n_seen * WIDTH,
                        chunk->n_traces * sizeof *samples);
    assert_memory_equal(chunk->indices, sets[1]->rows + *n_seen, chunk->n_traces * sizeof *chunk->indices);
    assert_memory_equal(chunk->hashes, sets[1]->hashes + *n_seen, chunk->n_traces * sizeof *chunk->hashes);
    *n_seen += chunk->n_traces;
    return RK_OK;
}

TEST(loading_and_streaming_mend_alike) {
    memset(samples[0], 0, 2 * sizeof *samples);
    memcpy(samples[600], samples[20], sizeof *samples);
    memset(ciphertexts[300], 0, 16);
    keys[699][31] ^= 1;
    samples[5][10] = INFINITY;
    samples[5][11] = -9.9e37F;
    assert_ok(select_arrays(TEXTS_AND_KEY, &sets[0]));
    assert_ok(rk_traces_load(sets[0], options, pool, &sets[1]));
    rk_mends expected = {.blank = 3, .mismatched = 1, .clamped = 1, .duplicates = 1}, streamed;
    assert_memory_equal(&sets[1]->mends, &expected, sizeof expected);
    const float *clamped = (const float *)sets[1]->samples + 3 * (size_t)WIDTH;
    assert_true(clamped[10] == samples[5][WIDTH - 1] && clamped[11] == samples[5][0] &&
                isinf(samples[5][10]));

    size_t n_seen = 0;
    rk_stream stream = {.n_traces = 2, .hash = true, .visit = compare_chunk, .context = &n_seen};
    assert_ok(rk_traces_stream(sets[0], &stream, options, NULL, &streamed));
    assert_int_equal(n_seen, N - 4);
    assert_memory_equal(&streamed, &expected, sizeof expected);
    assert_ok(rk_traces_screen(sets[0], options, pool, &sets[2]));
    assert_memory_equal(sets[2]->rows, sets[1]->rows, n_seen * sizeof(uint32_t));
}

TEST(what_cannot_be_mended_is_refused) {
    assert_ok(select_arrays(TEXTS_AND_KEY, &sets[0]));
    samples[650][599] = samples[123][45] = NAN;
    assert_fails(rk_traces_load(sets[0], options, pool, &sets[1]), RK_ERROR_DATA,
                 "sample 45 of trace 123 is NaN");
    memset(samples, 0, sizeof samples);
    assert_fails(rk_traces_load(sets[0], options, pool, &sets[1]), RK_ERROR_DATA, "none of its 700");
    assert_ok(rk_options_set(options, "memory", "1.5 MiB"));
    assert_fails(rk_traces_load(sets[0], options, pool, &sets[1]), RK_ERROR_MEMORY,
                 "1.68 MB, over the limit of 1.573");
    assert_ok(rk_options_set(options, "key", "000102030405060708090a0b0c0d0e0f"));
    assert_fails(select_arrays(TEXTS_AND_KEY, &sets[1]), RK_ERROR_DATA, "in 700 of 700 traces");

    double wide[16][4];
    for (size_t i = 0; i < 64; i++)
        wide[i / 4][i % 4] = 1e12 + (double)i;
    assert_ok(rk_traces_wrap(&(rk_arrays){"wide", wide, RK_FLOAT64, 16, 4}, &sets[1]));
    assert_fails(rk_traces_select(sets[1], options, 0, &sets[2]), RK_ERROR_DATA, "DC offset");
}

TEST(duplicates_never_straddle_a_split) {
    memcpy(samples[350], samples[0], 350 * sizeof *samples);
    assert_ok(select_arrays(TEXTS_AND_KEY, &sets[0]));
    assert_ok(rk_traces_split(sets[0], 0.2, options, pool, &sets[1], &sets[2]));
    assert_ok(rk_traces_load_split(sets[0], 0.2, options, pool, &sets[3], &sets[4]));
    for (size_t s = 1; s < 5; s += 2) {
        uint8_t sides[N] = {0};
        for (size_t side = 0; side < 2; side++) {
            check_raw_numbers(sets[s + side]);
            for (size_t i = 0; i < sets[s + side]->n_traces; i++)
                sides[sets[s + side]->rows[i]] += 1 + side;
        }
        assert_int_equal(sets[s + 1]->n_traces, 140);
        assert_memory_equal(sides, sides + 350, 350);
        assert_null(memchr(sides, 0, N));
    }
    size_t n_shared;
    assert_ok(rk_hashes_shared(sets[4]->hashes, 140, sets[3]->hashes, 560, &n_shared));
    assert_int_equal(n_shared, 0);
    assert_ok(rk_hashes_shared(sets[4]->hashes, 140, sets[4]->hashes, 140, &n_shared));
    assert_int_equal(n_shared, 140);
}

TEST(hashes_ignore_the_stored_type) {
    int8_t narrow[2][40] = {{1, -2, 3}, {1, -2, 3}};
    double wide[40] = {1, -2, 3};
    rk_arrays arrays = {"narrow", narrow, RK_INT8, 2, 40, .fields = {{plaintexts[0], 2, 16}}};
    assert_ok(rk_traces_wrap(&arrays, &sets[0]));
    assert_ok(rk_traces_wrap(&(rk_arrays){"wide", wide, RK_FLOAT64, 1, 40}, &sets[1]));
    assert_true(rk_trace_hash(sets[0], 1, narrow) == rk_trace_hash(sets[1], 0, wide));
    /* Stored models hold these: XXH3-64 of the 40 floats. */
    assert_true(rk_trace_hash(sets[1], 0, wide) == 0x9c8a4bc9e2686ba5);
    assert_ok(rk_traces_windows(sets[0], &(rk_span){0, 31}, 1, &sets[2]));
    assert_true(rk_trace_hash(sets[2], 0, narrow) != rk_trace_hash(sets[2], 1, narrow));

    char digest[65];
    assert_ok(rk_traces_wrap(&(rk_arrays){"abc", "abc", RK_UINT8, 3, 1}, &sets[3]));
    assert_ok(rk_traces_digest(sets[3], options, digest));
    assert_string_equal(digest, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static rk_status label(unsigned fields, const char *target, bool need_key, rk_labelling *labelling) {
    rk_traces_free(sets[0]);
    assert_ok(select_arrays(fields, &sets[0]));
    return rk_traces_label(sets[0], &arena, rk_target_find(target), 11, rk_leakage_model_find("id"), need_key,
                           labelling);
}

TEST(labels_from_whatever_the_set_has) {
    rk_labelling found = {0};
    assert_ok(label(PLAINTEXT | KEY, "last-round", true, &found));
    assert_memory_equal(found.texts, ciphertexts, sizeof ciphertexts);
    rk_aes_schedule schedule;
    rk_aes_expand(keys[9], 32, &schedule);
    uint8_t before = rk_aes_get_tables()->inverse_sbox[ciphertexts[9][11] ^ schedule.round_keys[14][11]];
    assert_int_equal(rk_rival_value(&found.rivals, 9, 0), before ^ ciphertexts[9][7]);
    assert_false(found.key_fixed || found.simulated);

    assert_ok(label(PLAINTEXT | LABELS, "sbox", false, &found));
    assert_null(found.key_bytes);
    assert_int_equal(rk_rival_value(&found.rivals, 9, 0x42),
                     rk_aes_get_tables()->sbox[plaintexts[9][11] ^ 0x42]);
    assert_fails(label(PLAINTEXT, "sbox", true, &found), RK_ERROR_DATA, "has no key");
    assert_fails(label(CIPHERTEXT | LABELS, "sbox", true, &found), RK_ERROR_DATA, "has no plaintext");

    assert_ok(label(LABELS, "last-round", true, &found));
    assert_true(found.simulated);
    for (size_t i = 0; i < N; i++)
        assert_int_equal(rk_rival_value(&found.rivals, i, 0), labels[i]);
}

TEST(a_simulated_sample_is_the_same_in_every_window) {
    static int8_t whole[3][900], window[2][333];
    assert_ok(rk_options_suggest(options, "profiling=5 attack=3 samples=900 desync=50"));
    for (size_t jitter = 0; jitter < 2; jitter++) {
        assert_ok(rk_options_setf(options, "jitter", "%zu", 5 * jitter));
        assert_ok(rk_simulate("masked", RK_PART_ATTACK, options, &sets[jitter]));
        assert_ok(rk_simulate("masked", RK_PART_WHOLE, options, &sets[2 + jitter]));
        assert_ok(rk_traces_read(sets[jitter], 0, 3, 0, 900, whole));
        assert_ok(rk_traces_read(sets[2 + jitter], 6, 2, 515, 333, window));
        assert_memory_equal(window[1], whole[2] + 515, 333);
    }
}

int main(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(views_of_views_keep_raw_numbers),
        cmocka_unit_test(loading_and_streaming_mend_alike),
        cmocka_unit_test(what_cannot_be_mended_is_refused),
        cmocka_unit_test(duplicates_never_straddle_a_split),
        cmocka_unit_test(hashes_ignore_the_stored_type),
        cmocka_unit_test(labels_from_whatever_the_set_has),
        cmocka_unit_test(a_simulated_sample_is_the_same_in_every_window),
    };
    for (size_t i = 0; i < RK_COUNT(tests); i++) {
        tests[i].setup_func = set_up;
        tests[i].teardown_func = tear_down;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
