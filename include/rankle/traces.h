/* Trace sets: samples, which stay in their file until they are read, and each trace's texts and key. A set
 * never changes, so any number of threads may use it. */
#ifndef RANKLE_TRACES_H
#define RANKLE_TRACES_H

#include "rankle/dtype.h"
#include "rankle/options.h"

typedef struct rk_traces rk_traces;

typedef enum { RK_PART_WHOLE, RK_PART_PROFILING, RK_PART_ATTACK } rk_part;

/* What a set may hold beside its samples: a fixed number of bytes for each trace. */
typedef enum {
    RK_FIELD_PLAINTEXT,  /* 16 */
    RK_FIELD_CIPHERTEXT, /* 16 */
    RK_FIELD_KEY,        /* 16, 24 or 32 */
    RK_FIELD_MASKS,      /* any number */
    RK_FIELD_LABELS,     /* 1: the value of some target */
    RK_FIELD_DESYNC,     /* 4: a uint32_t */
    RK_N_FIELDS
} rk_field;

/* "plaintext", "ciphertext", "key", "masks", "labels" or "desync". */
RK_API const char *rk_field_name(rk_field field);

/* Opens a file, a folder, or several of them as one set: "a.trs,b.trs", or a pattern such as "run*.trs". A
 * set that has no profiling and attack parts is opened whole, whatever `part` says. Of the options, only
 * those that describe a file apply here; jobs apply `traces`, `window` and `key`. */
RK_API rk_status rk_traces_open(const char *path, rk_part part, const rk_options *options,
                                rk_traces **traces);

/* `n_rows` rows of `width` bytes. One row of a key stands for all traces. NULL `bytes` if there is none. */
typedef struct {
    const uint8_t *bytes;
    size_t n_rows, width;
} rk_bytes;

typedef struct {
    const char *name; /* for messages; may be NULL */
    const void *samples;
    rk_dtype dtype;
    size_t n_traces, n_samples;
    size_t stride; /* samples from one row to the next; 0 for n_samples */
    rk_bytes fields[RK_N_FIELDS];
} rk_arrays;

/* A set over the caller's samples, which must outlive it and are never written. The rest is copied. */
RK_API rk_status rk_traces_wrap(const rk_arrays *arrays, rk_traces **traces);

RK_API void rk_traces_free(rk_traces *traces);

RK_API const char *rk_traces_name(const rk_traces *traces);
RK_API size_t rk_traces_count(const rk_traces *traces);
RK_API size_t rk_traces_length(const rk_traces *traces);
RK_API rk_dtype rk_traces_dtype(const rk_traces *traces);

/* The part that was opened: RK_PART_WHOLE for a set that has no parts. */
RK_API rk_part rk_traces_part(const rk_traces *traces);

/* A row for each trace, or none. The set owns them. */
RK_API rk_bytes rk_traces_field(const rk_traces *traces, rk_field field);

/* Samples start .. start + n_samples - 1 of traces first .. first + n_traces - 1, exactly as stored, into
 * out[n_traces][n_samples]. */
RK_API rk_status rk_traces_read(const rk_traces *traces, size_t first, size_t n_traces, size_t start,
                                size_t n_samples, void *out);

/* Fails if `path` is one of the files that the set is read from. Either argument may be NULL. */
RK_API rk_status rk_traces_guard(const rk_traces *traces, const char *path);

/* What a job did about faults in the capture, in traces. */
typedef struct {
    size_t blank;      /* left out: their samples or their metadata are all zero */
    size_t mismatched; /* left out: their key does not encrypt their plaintext to their ciphertext */
    size_t clamped;    /* infinite samples were set to the trace's finite extremes */
    size_t duplicates; /* repeat an earlier trace, and stay on its side of a split */
} rk_mends;

/* One line for the user, such as "3 all-zero traces left out"; empty if nothing was mended. */
RK_API void rk_mends_describe(const rk_mends *mends, char *text, size_t size);

#endif
