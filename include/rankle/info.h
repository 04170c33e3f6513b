/* What is in a trace set, and what is wrong with it. */
#ifndef RANKLE_INFO_H
#define RANKLE_INFO_H

#include "rankle/traces.h"

typedef enum {
    RK_FAULT_ZERO_TRACES,
    RK_FAULT_ZERO_METADATA,
    RK_FAULT_DUPLICATES,
    RK_FAULT_OVERLAP, /* attack traces that are profiling traces too */
    RK_FAULT_INFINITE,
    RK_FAULT_NAN,
    RK_FAULT_KEY_MISMATCH,
    RK_FAULT_LABELS, /* stored labels that are not the target's */
    RK_FAULT_EMPTY_CLASSES,
    RK_FAULT_CONSTANT_SAMPLES,
    RK_FAULT_OFFSET,
    RK_N_FAULTS
} rk_fault_kind;

typedef struct {
    const char *name;   /* "zero-traces" */
    const char *places; /* what it counts: "rows", "samples" or "classes" */
    const char *summary, *effect;
} rk_fault_words;

RK_API const rk_fault_words *rk_fault_describe(rk_fault_kind kind);

enum { RK_LISTED_PLACES = 1000 };

typedef struct {
    size_t count;
    uint32_t places[RK_LISTED_PLACES]; /* the first of them, in raw numbers */
} rk_fault;

typedef struct {
    const char *target; /* NULL if there is none */
    size_t byte;
    bool weights; /* its Hamming weight, not its value */
} rk_label_kind;

typedef struct {
    rk_part part;
    size_t n_traces, n_samples;
    rk_dtype dtype;
    size_t widths[RK_N_FIELDS]; /* 0 for a field that it lacks */
    bool key_fixed;
    uint8_t key[32];
    rk_label_kind labels;  /* what most stored labels are */
    rk_label_kind classes; /* what the empty classes belong to, if not to the stored labels */
    /* Of the usable traces; NaN if there are none. `deviation` is that of a sample across traces. */
    double lowest, highest, mean, deviation;
    rk_fault faults[RK_N_FAULTS];
} rk_part_info;

typedef struct {
    const char *format;
    size_t n_files, n_parts;
    rk_part_info parts[2];
} rk_info;

/* Streams every sample once, and fails only if it cannot read them. `attack` may be NULL. `traces`, `window`
 * and `key` apply to each part; `target` and `byte` say what the labels should be. */
RK_API rk_status rk_inspect(const rk_traces *traces, const rk_traces *attack, const rk_options *options,
                            rk_info **info);

/* The same for each part of what `path` names. */
RK_API rk_status rk_inspect_path(const char *path, const rk_options *options, rk_info **info);
RK_API void rk_info_free(rk_info *info);

/* Release `json` with rk_free. */
RK_API rk_status rk_info_json(const rk_info *info, const char *name, char **json);

#endif
