/* A comparison: every combination of some options' values, trained from several seeds and attacked.
 *
 * The first option that varies is the one compared, and its first value is the reference. A figure that does
 * not exist is NaN, and a count that is never reached is infinity; JSON shows both as null. */
#ifndef RANKLE_COMPARE_H
#define RANKLE_COMPARE_H

#include "rankle/attack.h"
#include "rankle/traces.h"

enum { RK_N_LEVELS = 8, RK_N_BIAS_BATCHES = 7 };

/* An epoch at which the ge rule stops, under some partitions of the validation traces. */
typedef struct {
    size_t epoch, n_partitions;
    double traces_to_key;
    const double *entropy; /* [n_counts] */
} rk_partition_stop;

/* One model and its attack. */
typedef struct {
    uint64_t seed;
    const char *error; /* NULL unless the training failed; it then counts as a model that knows nothing */
    bool converged;    /* the key ranks first on all attack traces */
    bool significant;
    double epoch; /* that was kept */
    double nt_ge, traces_to_key, traces_to_90, guessing_entropy, perceived_information;
    const double *entropy; /* [n_counts]; NULL after an error */
    size_t n_stops;        /* with `partitions` */
    const rk_partition_stop *stops;
} rk_run;

/* A figure over the seeds. */
typedef struct {
    double mean, deviation;      /* of the runs that have one, which is what the papers give */
    double median, lower, upper; /* of all runs, the others counting as infinite; with the quartiles */
} rk_spread;

/* One combination of values. Curves are medians over all runs, between the quartiles. */
typedef struct {
    const char *settings;      /* "option=value option=value" */
    const char *const *values; /* [n_options] */
    const char *tuned;         /* the settings that `tune` chose; else NULL */
    const rk_run *runs;        /* [n_seeds] */
    size_t n_converged, n_failed;
    rk_spread nt_ge, traces_to_key, traces_to_90, epoch;
    rk_curve entropy, success; /* [n_counts] */

    /* Against the reference, with the other options the same. */
    double ratios[RK_N_LEVELS]; /* of the traces at which the entropy curve reaches each level */
    double gap; /* where `training` varies: the further training traces that it needs for the median Nt_GE
                   that the reference has at this size. The estimation error gap */

    size_t n_epochs;
    rk_curve training_loss, validation_entropy; /* [n_epochs]; the latter is GEEA at `q` traces */

    /* With `batch-bias`: GEEA at `bias_q` on training traces, averaged over batches of each size and, last,
     * taken whole; and the L1 distance of the mean gradient from the whole's, relative to that. */
    rk_curve batch_entropy, batch_gradient; /* [RK_N_BIAS_BATCHES + 1] */
} rk_setting;

typedef struct {
    const char *data, *attack_data;
    size_t n_training, n_validation, n_attack, n_seeds;
    bool held_out; /* the attack traces are a quarter of the one set that was given */
    size_t n_options;
    const char *const *options; /* the names of those that vary; there is at least one */
    const size_t *n_values;     /* [n_options] */
    size_t n_settings;
    const rk_setting *settings; /* the first option turns fastest */
    size_t n_counts;
    const double *counts;       /* [n_counts] numbers of attack traces */
    const double *levels;       /* [RK_N_LEVELS] guessing entropies, rising from 2 */
    const double *bias_batches; /* [RK_N_BIAS_BATCHES]; NULL without `batch-bias` */
    size_t q, bias_q;
} rk_comparison;

/* With NULL `attack`, a quarter of `profiling` is held out. Options: those of a training, and vary, tune,
 * seeds, training, partitions, batch-bias, orders, shard and restart. If `output` is set, that folder keeps
 * the finished trials, from which a broken comparison resumes, and receives what rk_comparison_save writes. A
 * shard ends with RK_UNFINISHED. */
RK_API rk_status rk_compare(const rk_traces *profiling, const rk_traces *attack, const rk_options *options,
                            rk_comparison **comparison);

/* The same for files, of which it takes the parts that it needs. `attack_data` may be NULL. */
RK_API rk_status rk_compare_files(const char *data, const char *attack_data, const rk_options *options,
                                  rk_comparison **comparison);
RK_API void rk_comparison_free(rk_comparison *comparison);

/* Text for rk_free. The picture is traces.svg: Nt_GE of every setting. */
RK_API rk_status rk_comparison_json(const rk_comparison *comparison, char **json);
RK_API rk_status rk_comparison_svg(const rk_comparison *comparison, char **svg);

/* Writes the tables as CSV, the figures as SVG and, last, result.json. */
RK_API rk_status rk_comparison_save(const rk_comparison *comparison, const char *folder);

#endif
