/* A comparison as JSON and as CSV tables. */
#include "rankle/compare.h"
#include "base/text.h"
#include "report/compare_figures.h"
#include "report/folder.h"
#include "report/json.h"

static json_t *merge(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

/* The values of the options that vary, as text. */
static json_t *pack_values(const rk_comparison *all, const rk_setting *setting) {
    json_t *values = json_object();
    for (size_t i = 0; i < all->n_options; i++)
        values = rk_json_set(values, all->options[i], rk_json_text(setting->values[i]));
    return values;
}

static json_t *set_spread(json_t *object, const char *name, rk_spread spread) {
    static const char *const parts[] = {"mean", "deviation", "median", "lower", "upper"};
    const double values[] = {spread.mean, spread.deviation, spread.median, spread.lower, spread.upper};
    for (size_t i = 0; i < RK_COUNT(parts); i++) {
        char key[64];
        snprintf(key, sizeof key, "%s_%s", name, parts[i]);
        object = rk_json_set(object, key, rk_json_number(values[i]));
    }
    return object;
}

static json_t *pack_summary(const rk_comparison *all, const rk_setting *setting) {
    json_t *row = json_pack("{so so so}", "n_runs", rk_json_size(all->n_seeds), "n_converged",
                            rk_json_size(setting->n_converged), "n_failed", rk_json_size(setting->n_failed));
    row = set_spread(row, "nt_ge", setting->nt_ge);
    row = set_spread(row, "traces_to_key", setting->traces_to_key);
    row = set_spread(row, "traces_to_90", setting->traces_to_90);
    row = set_spread(row, "epoch", setting->epoch);
    for (size_t i = 0; i < RK_N_LEVELS; i++) {
        char key[32];
        rk_format(key, sizeof key, "ratio_at_%g", all->levels[i]);
        row = rk_json_set(row, key, rk_json_real(setting->ratios[i]));
    }
    row = rk_json_set(row, "estimation_error_gap", rk_json_number(setting->gap));
    return rk_json_set(row, "tuned", rk_json_text(setting->tuned));
}

static json_t *pack_run(const rk_run *run) {
    return json_pack("{so sb sb so so so so so so so}", "seed", rk_json_size(run->seed), "converged",
                     run->converged, "significant", run->significant, "epoch", rk_json_number(run->epoch),
                     "nt_ge", rk_json_number(run->nt_ge), "traces_to_key", rk_json_number(run->traces_to_key),
                     "traces_to_90", rk_json_number(run->traces_to_90), "guessing_entropy",
                     rk_json_number(run->guessing_entropy), "perceived_information",
                     rk_json_real(run->perceived_information), "error", rk_json_text(run->error));
}

static json_t *pack_stops(const rk_run *run) {
    json_t *list = json_array();
    for (const rk_partition_stop *stop = run->stops; stop < run->stops + run->n_stops; stop++)
        list = rk_json_append(list, json_pack("{so so so}", "epoch", rk_json_size(stop->epoch), "partitions",
                                              rk_json_size(stop->n_partitions), "traces_to_key",
                                              rk_json_number(stop->traces_to_key)));
    return list;
}

typedef struct {
    const char *name;
    rk_curve y;
    size_t n_points;
    const double *x; /* NULL for epochs */
} named_curve;

enum { N_CURVES = 6 };

static size_t list_curves(const rk_comparison *all, const rk_setting *setting, named_curve curves[N_CURVES]) {
    curves[0] = (named_curve){"entropy", setting->entropy, all->n_counts, all->counts};
    curves[1] = (named_curve){"success", setting->success, all->n_counts, all->counts};
    curves[2] = (named_curve){"training_loss", setting->training_loss, setting->n_epochs};
    curves[3] = (named_curve){"validation_entropy", setting->validation_entropy, setting->n_epochs};
    curves[4] =
        (named_curve){"batch_entropy", setting->batch_entropy, RK_N_BIAS_BATCHES + 1, all->bias_batches};
    curves[5] =
        (named_curve){"batch_gradient", setting->batch_gradient, RK_N_BIAS_BATCHES + 1, all->bias_batches};
    return all->bias_batches ? N_CURVES : N_CURVES - 2;
}

static json_t *pack_setting(const rk_comparison *all, const rk_setting *setting) {
    json_t *runs = json_array();
    for (const rk_run *run = setting->runs; run < setting->runs + all->n_seeds; run++)
        runs = rk_json_append(runs, run->n_stops ? rk_json_set(pack_run(run), "stops", pack_stops(run))
                                                 : pack_run(run));
    json_t *object = json_pack("{so so}", "settings", rk_json_text(setting->settings), "values",
                               pack_values(all, setting));
    object = rk_json_set(merge(object, pack_summary(all, setting)), "runs", runs);
    named_curve curves[N_CURVES];
    for (size_t i = 0, count = list_curves(all, setting, curves); i < count; i++)
        object = rk_json_set(object, curves[i].name,
                             json_pack("{so so so}", "median",
                                       rk_json_doubles(curves[i].y.value, curves[i].n_points), "lower",
                                       rk_json_doubles(curves[i].y.low, curves[i].n_points), "upper",
                                       rk_json_doubles(curves[i].y.high, curves[i].n_points)));
    return object;
}

rk_status rk_comparison_json(const rk_comparison *comparison, char **json) {
    const rk_comparison *all = comparison;
    json_t *settings = json_array();
    for (size_t i = 0; i < all->n_settings; i++)
        settings = rk_json_append(settings, pack_setting(all, &all->settings[i]));
    return rk_json_finish(
        json_pack("{so so sb so so so so so so so so}", "data", rk_json_text(all->data), "attack_data",
                  rk_json_text(all->attack_data), "held_out", all->held_out, "n_training",
                  rk_json_size(all->n_training), "n_validation", rk_json_size(all->n_validation), "n_attack",
                  rk_json_size(all->n_attack), "q", rk_json_size(all->q), "bias_q", rk_json_size(all->bias_q),
                  "bias_batches", rk_json_doubles(all->bias_batches, RK_N_BIAS_BATCHES), "counts",
                  rk_json_doubles(all->counts, all->n_counts), "settings", settings),
        json);
}

static json_t *add_summary(json_t *rows, const rk_comparison *all, const rk_setting *setting) {
    return rk_json_append(rows, merge(pack_values(all, setting), pack_summary(all, setting)));
}

static json_t *add_runs(json_t *rows, const rk_comparison *all, const rk_setting *setting) {
    for (size_t seed = 0; seed < all->n_seeds; seed++)
        rows = rk_json_append(rows, merge(pack_values(all, setting), pack_run(&setting->runs[seed])));
    return rows;
}

/* The whole set, which ends the curves by batch, has no size of its own. */
static json_t *pack_x(const rk_comparison *all, const named_curve *curve, size_t i) {
    if (!curve->x)
        return rk_json_size(i + 1);
    return curve->x == all->bias_batches && i == RK_N_BIAS_BATCHES ? json_null()
                                                                   : rk_json_number(curve->x[i]);
}

static json_t *add_curves(json_t *rows, const rk_comparison *all, const rk_setting *setting) {
    named_curve curves[N_CURVES];
    for (const named_curve *curve = curves, *end = curves + list_curves(all, setting, curves); curve < end;
         curve++)
        for (size_t i = 0; i < curve->n_points; i++)
            rows = rk_json_append(
                rows,
                merge(pack_values(all, setting),
                      json_pack("{ss so so so so}", "curve", curve->name, "x", pack_x(all, curve, i),
                                "median", rk_json_real(curve->y.value[i]), "lower",
                                rk_json_real(curve->y.low[i]), "upper", rk_json_real(curve->y.high[i]))));
    return rows;
}

rk_status rk_comparison_save(const rk_comparison *comparison, const char *folder) {
    static const struct {
        const char *file;
        json_t *(*add)(json_t *rows, const rk_comparison *all, const rk_setting *setting);
    } tables[] = {{"summary.csv", add_summary}, {"runs.csv", add_runs}, {"curves.csv", add_curves}};
    for (size_t table = 0; table < RK_COUNT(tables); table++) {
        json_t *rows = json_array();
        for (size_t i = 0; i < comparison->n_settings; i++)
            rows = tables[table].add(rows, comparison, &comparison->settings[i]);
        RK_TRY(rk_folder_table(folder, tables[table].file, rows));
    }
    RK_TRY(rk_comparison_save_figures(comparison, folder));
    char *json;
    return rk_folder_text(folder, "result.json", rk_comparison_json(comparison, &json), &json);
}
