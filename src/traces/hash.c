#include "traces/hash.h"
#include "base/text.h"
#include "kernels/convert.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <xxhash.h>

enum { PIECE = 2048, SHORT_TRACE = 32, DIGEST_BYTES = 1 << 20 };

/* Long traces go in pieces, each seeded by the hash so far. */
uint64_t rk_trace_hash(const rk_traces *traces, size_t trace, const void *samples) {
    uint64_t hash = 0;
    float values[PIECE];
    size_t size = rk_dtype_size(traces->dtype);
    for (size_t at = 0; at < traces->n_samples; at += PIECE) {
        size_t count = rk_min(PIECE, traces->n_samples - at);
        rk_convert_kernels_get()->to_float((const char *)samples + at * size, traces->dtype, count, values);
        hash = XXH3_64bits_withSeed(values, count * sizeof *values, hash);
    }
    for (rk_field field = 0; traces->n_samples < SHORT_TRACE && field <= RK_FIELD_CIPHERTEXT; field++)
        if (traces->fields[field])
            return XXH3_64bits_withSeed(traces->fields[field] + 16 * trace, 16, hash);
    return hash;
}

/* Open addressing. A slot holds an index into `hashes` plus one, or 0. */
typedef struct {
    const uint64_t *hashes;
    uint32_t *slots;
    size_t mask;
} hash_table;

static rk_status make_table(const uint64_t *hashes, size_t count, hash_table *table) {
    size_t n_slots = 2;
    while (n_slots < 2 * count)
        n_slots *= 2;
    *table = (hash_table){hashes, calloc(n_slots, sizeof *table->slots), n_slots - 1};
    return table->slots ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
}

static uint32_t *find_slot(const hash_table *table, uint64_t hash) {
    size_t at = hash & table->mask;
    while (table->slots[at] && table->hashes[table->slots[at] - 1] != hash)
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

/* Returns the first index that has this one's hash. */
static uint32_t insert(const hash_table *table, size_t index) {
    uint32_t *slot = find_slot(table, table->hashes[index]);
    if (!*slot)
        *slot = (uint32_t)index + 1;
    return *slot - 1;
}

rk_status rk_hashes_group(const uint64_t *hashes, size_t n_traces, uint32_t *original, size_t *n_duplicates) {
    hash_table table;
    RK_TRY(make_table(hashes, n_traces, &table));
    *n_duplicates = 0;
    for (size_t i = 0; i < n_traces; i++) {
        uint32_t first = insert(&table, i);
        *n_duplicates += first != i;
        if (original)
            original[i] = first;
    }
    free(table.slots);
    return RK_OK;
}

rk_status rk_hashes_shared(const uint64_t *hashes, size_t n_hashes, const uint64_t *known, size_t n_known,
                           size_t *n_shared) {
    hash_table table;
    RK_TRY(make_table(hashes, n_hashes, &table));
    uint32_t *copies = calloc(n_hashes + 1, sizeof *copies);
    if (!copies) {
        free(table.slots);
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    }
    for (size_t i = 0; i < n_hashes; i++)
        copies[insert(&table, i) + 1]++;
    *n_shared = 0;
    for (size_t i = 0; i < n_known; i++) {
        uint32_t slot = *find_slot(&table, known[i]);
        *n_shared += copies[slot];
        copies[slot] = 0;
    }
    free(copies);
    free(table.slots);
    return RK_OK;
}

static rk_status check_digest(int result) {
    return result == 1 ? RK_OK : RK_FAIL(RK_ERROR_FAILED, "OpenSSL cannot compute SHA-256");
}

static rk_status digest(const rk_traces *traces, const rk_options *options, EVP_MD_CTX *context,
                        rk_arena *arena, char hex[65]) {
    size_t row = traces->n_samples * rk_dtype_size(traces->dtype), step = rk_ceil_div(DIGEST_BYTES, row);
    uint8_t *buffer = rk_arena_take(arena, step, row), sum[32];
    RK_TRY(rk_arena_check(arena));
    RK_TRY(check_digest(context && EVP_DigestInit(context, EVP_sha256())));
    for (size_t first = 0; first < traces->n_traces; first += step) {
        size_t count = rk_min(step, traces->n_traces - first);
        RK_TRY(rk_progress_report(options, "hashing", (double)first, (double)traces->n_traces));
        RK_TRY(rk_traces_read(traces, first, count, 0, traces->n_samples, buffer));
        RK_TRY(check_digest(EVP_DigestUpdate(context, buffer, count * row)));
    }
    for (rk_field field = 0; field <= RK_FIELD_KEY; field++) {
        rk_bytes bytes = rk_traces_field(traces, field);
        RK_TRY(check_digest(EVP_DigestUpdate(context, bytes.bytes, bytes.n_rows * bytes.width)));
    }
    RK_TRY(check_digest(EVP_DigestFinal(context, sum, NULL)));
    rk_hex_encode(sum, sizeof sum, hex);
    return RK_OK;
}

rk_status rk_traces_digest(const rk_traces *traces, const rk_options *options, char hex[65]) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    rk_arena arena = {0};
    rk_status status = digest(traces, options, context, &arena, hex);
    rk_arena_free(&arena);
    EVP_MD_CTX_free(context);
    return status;
}
