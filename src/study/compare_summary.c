/* From the records of a comparison's trials to each setting's runs, and their spread over the seeds. */
#include "attack/quantile.h"
#include "study/comparison.h"

#include <math.h>

static const double BLIND_ENTROPY = (RK_N_VALUES + 1) / 2.0;

/* The records of one setting, by seed. Those of a failed run lack every figure. */
typedef struct {
    rk_arena *arena;
    const rk_comparison *comparison;
    const json_t **trials, **models;
    double *scratch; /* [n_seeds] */
} sources;

/* Sorts `values`, of which none is NaN. */
static rk_spread spread_of(double *values, size_t count) {
    if (count == 0)
        return (rk_spread){NAN, NAN, NAN, NAN, NAN};
    rk_sort_doubles(values, count);
    size_t n_finite = 0;
    double sum = 0, squares = 0;
    for (; n_finite < count && values[n_finite] < INFINITY; n_finite++)
        sum += values[n_finite];
    double mean = n_finite ? sum / (double)n_finite : NAN;
    for (size_t i = 0; i < n_finite; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (rk_spread){mean, n_finite > 1 ? sqrt(squares / (double)(n_finite - 1)) : NAN,
                       rk_quantile(values, count, 0.5), rk_quantile(values, count, 0.25),
                       rk_quantile(values, count, 0.75)};
}

static rk_spread figure_spread(const sources *from, const char *name) {
    for (size_t seed = 0; seed < from->comparison->n_seeds; seed++)
        from->scratch[seed] = fmin(rk_record_get(from->models[seed], name), INFINITY);
    return spread_of(from->scratch, from->comparison->n_seeds);
}

/* A run that lacks a point counts as `missing` there, or is left out if that is NaN. */
static rk_curve median_curve(const sources *from, const json_t *const *records, const char *name,
                             size_t n_points, double missing) {
    double *values = RK_NEW(from->arena, double, 3 * n_points);
    if (!values)
        return (rk_curve){0};
    for (size_t i = 0; i < n_points; i++) {
        size_t count = 0;
        for (size_t seed = 0; seed < from->comparison->n_seeds; seed++) {
            double value = rk_record_value(json_array_get(json_object_get(records[seed], name), i));
            from->scratch[count] = isnan(value) ? missing : value;
            count += !isnan(from->scratch[count]);
        }
        rk_spread spread = spread_of(from->scratch, count);
        values[i] = spread.median;
        values[n_points + i] = spread.lower;
        values[2 * n_points + i] = spread.upper;
    }
    return (rk_curve){values, values + n_points, values + 2 * n_points};
}

static const double *read_entropy(const sources *from, const json_t *attack) {
    const json_t *list = json_object_get(attack, "entropy");
    double *entropy = list ? RK_NEW(from->arena, double, from->comparison->n_counts) : NULL;
    for (size_t i = 0; entropy && i < from->comparison->n_counts; i++)
        entropy[i] = rk_record_value(json_array_get(list, i));
    return entropy;
}

static rk_status read_stops(const sources *from, const json_t *list, rk_run *run) {
    run->n_stops = json_array_size(list);
    rk_partition_stop *stops = RK_NEW(from->arena, rk_partition_stop, run->n_stops);
    RK_TRY(rk_arena_check(from->arena));
    for (size_t i = 0; i < run->n_stops; i++) {
        const json_t *stop = json_array_get(list, i);
        stops[i] = (rk_partition_stop){rk_record_size(stop, "epoch"), rk_record_size(stop, "partitions"),
                                       rk_record_get(stop, "traces_to_key"), read_entropy(from, stop)};
    }
    run->stops = stops;
    return RK_OK;
}

static rk_status read_runs(const sources *from, uint64_t first_seed, rk_setting *setting) {
    rk_run *runs = RK_NEW(from->arena, rk_run, from->comparison->n_seeds);
    RK_TRY(rk_arena_check(from->arena));
    for (size_t seed = 0; seed < from->comparison->n_seeds; seed++) {
        const json_t *trial = from->trials[seed], *model = from->models[seed];
        runs[seed] = (rk_run){.seed = first_seed + seed,
                              .error = rk_record_error(from->arena, trial),
                              .converged = isfinite(rk_record_get(model, "nt_ge")),
                              .significant = json_is_true(json_object_get(model, "significant")),
                              .epoch = rk_record_get(model, "epoch"),
                              .nt_ge = rk_record_get(model, "nt_ge"),
                              .traces_to_key = rk_record_get(model, "traces_to_key"),
                              .traces_to_90 = rk_record_get(model, "traces_to_90"),
                              .guessing_entropy = rk_record_get(model, "guessing_entropy"),
                              .perceived_information = rk_record_get(model, "perceived_information"),
                              .entropy = read_entropy(from, model)};
        RK_TRY(read_stops(from, json_object_get(trial, "stops"), &runs[seed]));
        setting->n_converged += runs[seed].converged;
        setting->n_failed += runs[seed].error != NULL;
        setting->n_epochs =
            rk_max(setting->n_epochs, json_array_size(json_object_get(trial, "training_loss")));
    }
    setting->runs = runs;
    return RK_OK;
}

static void summarise(const sources *from, rk_setting *setting) {
    size_t n_counts = from->comparison->n_counts;
    setting->nt_ge = figure_spread(from, "nt_ge");
    setting->traces_to_key = figure_spread(from, "traces_to_key");
    setting->traces_to_90 = figure_spread(from, "traces_to_90");
    setting->epoch = figure_spread(from, "epoch");
    setting->entropy = median_curve(from, from->models, "entropy", n_counts, BLIND_ENTROPY);
    setting->success = median_curve(from, from->models, "success", n_counts, 0);
    setting->training_loss = median_curve(from, from->trials, "training_loss", setting->n_epochs, NAN);
    setting->validation_entropy =
        median_curve(from, from->trials, "validation_entropy", setting->n_epochs, NAN);
    if (!from->comparison->bias_batches)
        return;
    setting->batch_entropy = median_curve(from, from->models, "batch_entropy", RK_N_BIAS_BATCHES + 1, NAN);
    setting->batch_gradient = median_curve(from, from->models, "batch_gradient", RK_N_BIAS_BATCHES + 1, NAN);
}

static rk_status name_setting(const rk_comparison_plan *plan, size_t point, rk_arena *arena,
                              rk_setting *setting) {
    const char **values = RK_NEW(arena, const char *, plan->space.n_axes);
    RK_TRY(rk_arena_check(arena));
    for (size_t axis = 0; axis < plan->space.n_axes; axis++)
        values[axis] = plan->space.axes[axis].values[rk_space_place(&plan->space, point, axis)];
    setting->settings = plan->points[point];
    setting->values = values;
    return RK_OK;
}

rk_status rk_comparison_summarise(const rk_comparison_plan *plan, const json_t *records, rk_arena *arena) {
    size_t n_seeds = plan->result->n_seeds;
    rk_setting *settings = RK_NEW(arena, rk_setting, plan->result->n_settings);
    sources from = {arena, plan->result, RK_NEW(arena, const json_t *, n_seeds),
                    RK_NEW(arena, const json_t *, n_seeds), RK_NEW(arena, double, n_seeds)};
    RK_TRY(rk_arena_check(arena));
    for (size_t index = 0; index < plan->n_groups; index++) {
        const rk_group *group = &plan->groups[index];
        for (size_t rule = 0; rule < group->n_rules; rule++) {
            for (size_t seed = 0; seed < n_seeds; seed++) {
                from.trials[seed] = json_array_get(records, seed * plan->n_groups + index);
                from.models[seed] = json_array_get(json_object_get(from.trials[seed], "models"), rule);
            }
            rk_setting *setting = &settings[group->points[rule]];
            setting->tuned = group->tuned;
            RK_TRY(name_setting(plan, group->points[rule], arena, setting));
            RK_TRY(read_runs(&from, rk_options_size(plan->study.options, "seed"), setting));
            summarise(&from, setting);
        }
    }
    RK_TRY(rk_arena_check(arena));
    size_t n_failed = 0;
    for (size_t i = 0; i < plan->result->n_settings; i++)
        n_failed += settings[i].n_failed;
    if (n_failed == n_seeds * plan->result->n_settings)
        return RK_FAIL(RK_ERROR_FAILED, "every run failed, the first with: %s", settings->runs->error);
    rk_comparison_contrast(plan->result, &plan->space, settings);
    plan->result->settings = settings;
    return RK_OK;
}
