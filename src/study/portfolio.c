/* The candidates of an evaluation. Closed forms are fitted for every byte. Networks cost far more, so they
 * are tried on the strongest byte first, and on the others only if validation gave them a place there. */
#include "study/evaluation.h"
#include "study/record.h"
#include "train/fit.h"

#include <math.h>
#include <string.h>

enum { NETWORK_SAMPLES = 700, NETWORK_MARGIN = 60, LEAST_EPOCHS = 3, MOST_EPOCHS = 50 };

typedef enum {
    ON_SAMPLES,
    ON_REGRESSION, /* the features of that start */
    ON_SHARES,
    ON_FEATURES /* of whichever start suits the byte */
} input;

typedef struct {
    const char *name;
    input input;
    double budget; /* from which it is tried; 0 for the closed forms, which always are */
    double passes; /* traces through a training step, at a budget of 1 */
    bool free;     /* has an output of its own for each value, and so can learn a text in place of the key */
    const char *settings;
} candidate;

static const candidate portfolio[] = {
    {"zaid-ascad-desync50", ON_SAMPLES, 8, 1e5, true, "model=zaid-ascad-desync50 loss=rkl shift=5"},
    {"wouters-ascad-desync50", ON_SAMPLES, 4, 3e5, true, "model=wouters-ascad-desync50 shift=5"},
    {"tied-cnn", ON_SAMPLES, 0.5, 5e5, false, "model=tied-cnn"},
    {"zaid-ascad", ON_SAMPLES, 1, 1.5e6, true, "model=zaid-ascad loss=rkl"},
    {"wouters-ascad", ON_SAMPLES, 1, 2e6, true, "model=wouters-ascad"},
    {"zaid-aeshd", ON_SAMPLES, 1, 9e5, false, "model=zaid-aeshd leakage=hw loss=geea"},
    {"shares-mlp", ON_SHARES, 0.25, 9e5, false, "model=shares-mlp"},
    {"tied-mlp", ON_FEATURES, 0.25, 9e5, false, "model=tied-mlp"},
    {"free-mlp", ON_FEATURES, 0.5, 7e5, true, "model=dense:64,selu,dense:32,selu batch=200 lr=3e-3"},
    {"shares", ON_SHARES, 0, 5e5, false, "model=shares"},
    {"regression", ON_REGRESSION, 0, 0, false, "model=regression"},
    {"given", ON_SAMPLES, INFINITY, 0, false, ""}, /* the option `model` */
};
enum { GIVEN = RK_COUNT(portfolio) - 1 };
_Static_assert(RK_COUNT(portfolio) <= RK_MAX_CANDIDATES, "a byte must have room for every candidate");

/* What users give to shape the networks; closed forms keep their own. */
static const char *const network_options[] = {"loss",     "stop-on",  "epochs",    "batch",
                                              "lr",       "schedule", "optimizer", "correlation",
                                              "patience", "shift",    "average",   "ensemble"};

typedef struct {
    rk_byte_study *byte;
    size_t row;
} entry;

typedef struct {
    rk_study *study;
    const char *name;
    size_t n_entries;
    entry entries[16 * RK_MAX_CANDIDATES];
} contest;

static const char *choose_start(const rk_byte_study *byte, input wanted) {
    bool masked = rk_leaks_found(&byte->second) && !byte->proven;
    if (wanted == ON_SAMPLES)
        return NULL;
    return wanted == ON_SHARES || (wanted == ON_FEATURES && masked) ? "shares" : "regression";
}

static rk_status write_recipe(const rk_study *study, entry work, rk_options *options) {
    const candidate *row = &portfolio[work.row];
    for (size_t i = 0; row->budget == 0 && i < RK_COUNT(network_options); i++)
        RK_TRY(rk_options_set(options, network_options[i], NULL));
    RK_TRY(rk_options_set(options, "target", study->target->name));
    RK_TRY(rk_options_setf(options, "byte", "%zu", work.byte->result->byte));
    RK_TRY(rk_options_suggest(options, row->settings));
    if (row->input != ON_SAMPLES) {
        RK_TRY(rk_options_set(options, "start", choose_start(work.byte, row->input)));
        RK_TRY(rk_options_set(options, "shift", NULL));
    }
    if (row->passes == 0 || rk_options_given(options, "epochs"))
        return RK_OK;
    double epochs = row->passes / (double)study->raw[RK_TRAINING]->n_traces;
    double scale = row->budget ? study->budget : fmax(study->budget, 1);
    return rk_options_setf(options, "epochs", "%.0f", fmax(fmin(epochs, MOST_EPOCHS) * scale, LEAST_EPOCHS));
}

/* Networks on samples get those around the leaks, unless there are none to go by. */
static rk_status narrow(rk_site *site) {
    const rk_traces *traces = site->aligned[RK_TRAINING];
    rk_span *windows;
    size_t n_windows, margin = rk_leaks_found(&site->both) ? NETWORK_MARGIN : NETWORK_SAMPLES;
    if (traces->n_samples <= NETWORK_SAMPLES || traces->n_windows > 1)
        return RK_OK;
    RK_TRY(rk_leaks_windows(&site->arena, &site->both, NETWORK_SAMPLES, margin, &windows, &n_windows));
    size_t first = traces->windows->start;
    for (size_t w = 0; w < n_windows; w++)
        windows[w] = (rk_span){first + windows[w].start, first + windows[w].end};
    return rk_profiling_cut(&site->profiling, windows, n_windows, &site->arena);
}

static rk_status record_training(const rk_training *training, const rk_recipe *recipe, json_t *record) {
    const rk_kept *kept = training->kept;
    return rk_record_add(record,
                         json_pack("{ss ss sI sI so so}", "layers", kept->model->members->net->text, "loss",
                                   recipe->loss.name, "n_parameters", (json_int_t)training->n_parameters,
                                   "epochs", (json_int_t)training->n_epochs, "traces_to_key",
                                   rk_record_number(kept->traces_to_key), "information",
                                   rk_record_number(kept->perceived_information)));
}

typedef struct {
    rk_pool *pool;
    rk_site site;
    rk_recipe recipe;
    rk_start *start;
    rk_training *training;
} attempt;

static rk_status fit_candidate(const contest *round, const rk_trial *trial, attempt *made) {
    entry work = round->entries[trial->index];
    RK_TRY(write_recipe(round->study, work, trial->options));
    RK_TRY(rk_recipe_make(trial->options, &made->recipe));
    RK_TRY(rk_pool_create(rk_options_size(trial->options, "threads"), &made->pool));
    rk_site *site = &made->site;
    RK_TRY(rk_site_open(round->study, work.byte, trial->options, made->pool, site));
    if (made->recipe.started) {
        const char *kind = rk_options_get(made->recipe.options, "start");
        const rk_leaks *leaks = strcmp(kind, "shares") == 0 ? &site->second : &site->first;
        RK_TRY(rk_start_fit_at(kind, leaks->n_samples ? leaks : NULL, site->aligned[RK_TRAINING],
                               &site->labellings[RK_TRAINING].rivals, trial->options, made->pool,
                               &made->start));
    } else {
        RK_TRY(narrow(site));
    }
    RK_TRY(
        rk_fit(&(rk_fit_setup){&site->profiling, made->pool, made->start}, trial->options, &made->training));
    char path[PATH_MAX];
    rk_runner_path(round->study->runner, round->name, trial->index, "safetensors", path);
    RK_TRY(rk_model_save(made->training->kept->model, path));
    return record_training(made->training, &made->recipe, trial->record);
}

static rk_status candidate_trial(void *context, const rk_trial *trial) {
    const contest *round = context;
    attempt made = {0};
    rk_status status = fit_candidate(round, trial, &made);
    rk_training_free(made.training);
    rk_start_free(made.start);
    rk_recipe_free(&made.recipe);
    rk_site_close(&made.site);
    rk_pool_free(made.pool);
    /* One of ours that does not suit these traces or options is just a candidate less. */
    return status == RK_ERROR_USAGE && round->entries[trial->index].row != GIVEN ? RK_ERROR_FAILED : status;
}

static const char *copy_text(rk_arena *arena, const json_t *record, const char *name) {
    const char *text = json_string_value(json_object_get(record, name));
    return rk_arena_format(arena, "%s", text ? text : "");
}

static rk_status run_contest(contest *round, const char *stage) {
    rk_study *study = round->study;
    json_t *records;
    if (round->n_entries == 0)
        return RK_OK;
    RK_TRY(rk_runner_run(study->runner,
                         &(rk_trial_round){round->name, stage, round->n_entries, candidate_trial, round},
                         &records));
    for (size_t i = round->n_entries; i-- > 0;) {
        const json_t *record = json_array_get(records, i);
        rk_byte_study *byte = round->entries[i].byte;
        size_t row = round->entries[i].row, at = byte->n_candidates++;
        const char *name = row == GIVEN ? rk_options_get(study->options, "model") : portfolio[row].name;
        byte->rows[at] = row;
        byte->candidates[at] = (rk_candidate){
            rk_arena_format(study->arena, "%s", name), copy_text(study->arena, record, "layers"),
            copy_text(study->arena, record, "loss"),   rk_record_size(record, "n_parameters"),
            rk_record_size(record, "epochs"),          rk_record_get(record, "traces_to_key"),
            rk_record_get(record, "information"),      .error = rk_record_error(study->arena, record)};
        byte->is_network[at] = portfolio[row].budget > 0;
        rk_runner_path(study->runner, round->name, i, "safetensors", byte->paths[at]);
    }
    json_decref(records);
    return rk_arena_check(study->arena);
}

static bool suits(const rk_study *study, const rk_byte_study *byte, size_t row, bool probed) {
    const candidate *kind = &portfolio[row];
    if (rk_options_given(study->options, "model"))
        return row == GIVEN;
    if (kind->budget > study->budget || (kind->free && byte->text_misleads))
        return false;
    if (kind->input != ON_SHARES || rk_leaks_found(&byte->second))
        return true;
    /* The spectral start can find shares that no pair of samples shows. */
    return kind->budget == 0 && probed && byte->second.n_samples && !byte->proven &&
           !rk_options_flag(study->options, "use-masks");
}

/* The bytes that networks are tried on first: the strongest, one for each unit of budget. */
static uint16_t choose_probes(const rk_study *study) {
    uint16_t probes = 0;
    for (size_t n = 0; n < study->n_bytes && (double)n < fmax(study->budget, 1); n++) {
        size_t best = 0;
        double strongest = -1;
        for (size_t j = 0; j < study->n_bytes; j++) {
            const rk_byte_study *byte = &study->bytes[j];
            double strength = byte->proven || !rk_leaks_found(&byte->second)
                                  ? rk_leaks_strongest(&byte->both) * (byte->proven ? 1 : 1e-3)
                                  : rk_leaks_strongest(&byte->second) / byte->second.ceiling;
            if (!(probes >> j & 1) && strength > strongest) {
                strongest = strength;
                best = j;
            }
        }
        probes |= (uint16_t)(1 << best);
    }
    return probes;
}

static rk_status prepare_byte(rk_study *study, rk_byte_study *byte) {
    byte->candidates = RK_NEW(study->arena, rk_candidate, RK_MAX_CANDIDATES);
    byte->paths = rk_arena_take(&study->scratch, RK_MAX_CANDIDATES, sizeof *byte->paths);
    RK_TRY(rk_arena_check(study->arena));
    return rk_arena_check(&study->scratch);
}

rk_status rk_portfolio_train(rk_study *study) {
    uint16_t probes = choose_probes(study);
    contest first = {study, "probe"}, second = {study, "spread"};
    for (size_t j = 0; j < study->n_bytes; j++)
        RK_TRY(prepare_byte(study, &study->bytes[j]));
    for (size_t row = 0; row < RK_COUNT(portfolio); row++)
        for (size_t j = 0; j < study->n_bytes; j++)
            if ((probes >> j & 1 || portfolio[row].budget == 0 || row == GIVEN) &&
                suits(study, &study->bytes[j], row, probes >> j & 1))
                first.entries[first.n_entries++] = (entry){&study->bytes[j], row};
    RK_TRY(run_contest(&first, "fitting candidates"));

    bool helped[RK_COUNT(portfolio)] = {0}, unseen = false;
    for (size_t j = 0; j < study->n_bytes; j++) {
        rk_byte_study *byte = &study->bytes[j];
        if (!(probes >> j & 1))
            continue;
        RK_TRY(rk_portfolio_combine(study, byte));
        for (size_t c = 0; c < byte->n_candidates; c++)
            helped[byte->rows[c]] |= byte->is_network[c] && byte->candidates[c].weight > 0;
        unseen |= !rk_leaks_found(&byte->both); /* then a network may see what the statistics cannot */
    }
    for (size_t row = 0; row < GIVEN; row++)
        for (size_t j = 0; helped[row] && j < study->n_bytes; j++)
            if (!(probes >> j & 1) && (unseen || rk_leaks_found(&study->bytes[j].both)) &&
                suits(study, &study->bytes[j], row, false))
                second.entries[second.n_entries++] = (entry){&study->bytes[j], row};
    RK_TRY(run_contest(&second, "training networks"));
    RK_TRY(rk_runner_gather(study->runner));
    for (size_t j = 0; j < study->n_bytes; j++)
        if (!study->bytes[j].model)
            RK_TRY(rk_portfolio_combine(study, &study->bytes[j]));
    return RK_OK;
}

rk_status rk_portfolio_check(const rk_options *options) {
    rk_options *trial;
    rk_recipe recipe = {0};
    RK_TRY(rk_options_clone(options, &trial));
    rk_status status = rk_options_suggest(trial, "target=sbox");
    if (status == RK_OK)
        status = rk_options_set(trial, "byte", "0");
    if (status == RK_OK)
        status = rk_recipe_make(trial, &recipe);
    rk_recipe_free(&recipe);
    rk_options_free(trial);
    return status;
}
