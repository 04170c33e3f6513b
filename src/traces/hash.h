/* Knowing traces again. */
#ifndef RK_TRACES_HASH_H
#define RK_TRACES_HASH_H

#include "traces/traces.h"

/* XXH3 of one trace's mended samples as float32, so that a copy in another type or file hashes alike. Short
 * traces can be equal by chance, so under 32 samples the text counts too. It covers the samples of the view:
 * compare hashes only of views with the same windows. Models store these; the definition cannot change. */
uint64_t rk_trace_hash(const rk_traces *traces, size_t trace, const void *samples);

/* original[i] is the first trace with the hash of trace i; `original` may be NULL. */
rk_status rk_hashes_group(const uint64_t *hashes, size_t n_traces, uint32_t *original, size_t *n_duplicates);

/* How many of `hashes` are among `known`. Neither need be sorted. */
rk_status rk_hashes_shared(const uint64_t *hashes, size_t n_hashes, const uint64_t *known, size_t n_known,
                           size_t *n_shared);

/* SHA-256 in hex, for reports: of the samples as stored, row by row, then of plaintexts, ciphertexts and
 * keys. It is the same whatever format holds the set. It reads every sample, on one thread. */
rk_status rk_traces_digest(const rk_traces *traces, const rk_options *options, char hex[65]);

#endif
