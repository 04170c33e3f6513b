/* The trace set and its views. A job goes: select, perhaps split, then load or stream (traces/load.h).
 *
 * Sets are counted references: a view keeps what it was made from alive, so they may be freed in any order.
 * Every set holds at least one trace and one sample. */
#ifndef RK_TRACES_TRACES_H
#define RK_TRACES_TRACES_H

#include "base/memory.h"
#include "base/options.h"
#include "rankle/traces.h"

#include <stdatomic.h>

/* A rectangle of samples, and the memory that receives it. */
typedef struct {
    size_t first, n_traces;
    size_t start, n_samples;
    char *out;
    size_t pitch; /* bytes from one row of `out` to the next */
} rk_region;

/* Where samples come from. `read` is called from several threads at once, with regions inside the set. */
typedef struct {
    rk_status (*read)(void *state, const rk_region *region);
    void (*close)(void *state); /* may be NULL */
    void *state;
} rk_source;

/* The state of rk_read_memory, a source over an array. */
typedef struct {
    const char *base;
    size_t pitch, item_size;
} rk_matrix;

rk_status rk_read_memory(void *state, const rk_region *region);

/* Why a trace's metadata cannot be used. */
typedef enum { RK_ROW_SOUND, RK_ROW_BLANK, RK_ROW_MISMATCHED } rk_row_flaw;

struct rk_traces {
    rk_arena arena;
    const char *name, *format;
    rk_part part;
    size_t n_traces, n_samples;
    rk_dtype dtype;
    const uint8_t *fields[RK_N_FIELDS]; /* [n_traces][widths[field]], or NULL */
    size_t widths[RK_N_FIELDS];

    /* Raw numbers: those of the set as it was opened, which users know. */
    const uint32_t *rows;   /* [n_traces] */
    const rk_span *windows; /* a trace is these spans of the raw samples, end to end */
    size_t n_windows, n_raw_samples;

    /* Set by loading, and kept by views as far as they remain true. */
    const void *samples;    /* n_traces mended rows, `stride` samples apart: an rk_feed. Else NULL */
    size_t stride;          /* a vector load may straddle the end of the last row */
    const uint64_t *hashes; /* [n_traces], see traces/hash.h; or NULL */
    rk_mends mends;

    const uint8_t *flaws; /* [n_traces] rk_row_flaw, set by rk_traces_select; NULL if there are none */
    bool checked;         /* `flaws` is up to date */
    const char *const *files;
    size_t n_files;
    rk_source source;
    const rk_traces *parent;
    atomic_size_t n_owners;
};

enum { RK_MAX_TRACES = 200000000, RK_MAX_SAMPLES = 200000000, RK_MAX_MASKS = 1024 };

/* A set with no fields yet. It takes over `source`, even on failure. */
rk_status rk_traces_create(const char *name, size_t n_traces, size_t n_samples, rk_dtype dtype,
                           rk_source source, rk_traces **traces);

/* For a set that is still being made: checks a field's shape and copies it. */
rk_status rk_traces_attach(rk_traces *traces, rk_field field, rk_bytes bytes);
bool rk_field_admits(rk_field field, size_t width);

/* Ends the making of a set: hands it over if `status` is RK_OK, else frees it. */
rk_status rk_traces_finish(rk_traces *made, rk_status status, rk_traces **traces);

/* One more owner, who calls rk_traces_free. */
rk_traces *rk_traces_retain(const rk_traces *traces);

enum { RK_SELECT_TRACES = 1, RK_SELECT_WINDOW = 2, RK_SELECT_KEY = 4, RK_SELECT_ALL = 7 };

/* Every job's first step: applies those of --traces, --window and --key that `which` names, and checks the
 * metadata. Flawed traces are marked, for loading and streaming to leave out; if most are, it fails. */
rk_status rk_traces_select(const rk_traces *traces, const rk_options *options, unsigned which,
                           rk_traces **view);

/* Views count traces and samples as `traces` does. A range or a single window of a loaded set is loaded. */
rk_status rk_traces_range(const rk_traces *traces, size_t first, size_t n_traces, rk_traces **view);
rk_status rk_traces_pick(const rk_traces *traces, const uint32_t *picked, size_t n_picked, rk_traces **view);
rk_status rk_traces_windows(const rk_traces *traces, const rk_span *windows, size_t n_windows,
                            rk_traces **view);

/* The traces of several sets, one set after another. Only fields that all have are kept. */
rk_status rk_traces_join(const char *name, rk_traces *const *sets, size_t n_sets, rk_traces **joined);

size_t rk_traces_raw_sample(const rk_traces *traces, size_t sample);

/* The set that raw numbers count in. */
const rk_traces *rk_traces_root(const rk_traces *traces);

/* rk_traces_pick, but with metadata of its own and no source yet, so that it keeps only the root alive. */
rk_status rk_traces_detach(const rk_traces *traces, const uint32_t *picked, size_t n_picked,
                           rk_traces **copy);

bool rk_is_zero(const void *bytes, size_t size);

#endif
