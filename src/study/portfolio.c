/* Which candidates an evaluation tries. Closed forms are fitted for every byte. Networks cost far more, so
 * they get a short audition on the strongest byte, and only those that improve on its closed forms are
 * trained in full, for every byte that leaks. */
#include "study/evaluation.h"

#include <math.h>

enum { LEAST_EPOCHS = 3, MOST_EPOCHS = 50 };
static const double audition_share = 0.25;

/* To be worth training for all bytes, a model must gain this share of the information, at a budget of 1. */
static const double least_share = 0.03;

/* The slowest come first. */
static const rk_contender portfolio[] = {
    {"zaid-ascad-desync50", RK_ON_SAMPLES, 8, 1e5, true, "model=zaid-ascad-desync50 loss=rkl shift=5"},
    {"wouters-ascad-desync50", RK_ON_SAMPLES, 4, 3e5, true, "model=wouters-ascad-desync50 shift=5"},
    {"tied-cnn", RK_ON_SAMPLES, 0.5, 5e5, false, "model=tied-cnn"},
    {"zaid-ascad", RK_ON_SAMPLES, 1, 1.5e6, true, "model=zaid-ascad loss=rkl"},
    {"wouters-ascad", RK_ON_SAMPLES, 1, 2e6, true, "model=wouters-ascad"},
    {"zaid-aeshd", RK_ON_SAMPLES, 1, 9e5, false, "model=zaid-aeshd leakage=hw loss=geea"},
    {"shares-mlp", RK_ON_SHARES, 0.25, 9e5, false, "model=shares-mlp"},
    {"tied-mlp", RK_ON_FEATURES, 0.25, 9e5, false, "model=tied-mlp"},
    {"free-mlp", RK_ON_FEATURES, 0.5, 7e5, true, "model=dense:64,selu,dense:32,selu batch=200 lr=3e-3"},
    {"shares", RK_ON_SHARES, 0, 2e5, false, "model=shares"},
    {"regression", RK_ON_REGRESSION, 0, 0, false, "model=regression"},
};
static const rk_contender given = {NULL, RK_ON_SAMPLES, INFINITY, 0, true, ""}; /* the option `model` */
enum { N_ROWS = RK_COUNT(portfolio) };
_Static_assert(RK_COUNT(portfolio) <= RK_MAX_CANDIDATES, "a byte must have room for every candidate");

typedef struct {
    rk_byte_study *byte;
    const rk_contender *kind;
    size_t epochs;
} entry;

typedef struct {
    rk_evaluator *study;
    const char *name, *stage;
    size_t n_entries;
    entry entries[16 * N_ROWS];
} contest;

static rk_status run_entry(void *context, const rk_trial *trial) {
    const contest *round = context;
    const entry *work = &round->entries[trial->index];
    char path[PATH_MAX];
    rk_runner_path(round->study->runner, round->name, trial->index, "safetensors", path);
    rk_status status = rk_portfolio_fit(round->study, work->byte, work->kind, work->epochs, trial, path);
    /* One of ours that does not suit these traces or options is just a candidate less. */
    return status == RK_ERROR_USAGE && work->kind != &given ? RK_ERROR_FAILED : status;
}

/* Its place among the byte's candidates; their number if it has none. */
static size_t find_entrant(const rk_byte_study *byte, const rk_contender *kind) {
    size_t at = 0;
    while (at < byte->n_candidates && byte->entrants[at].kind != kind)
        at++;
    return at;
}

/* A full training takes the place of its audition. */
static rk_status run_contest(contest *round) {
    rk_evaluator *study = round->study;
    json_t *records;
    if (round->n_entries == 0)
        return RK_OK;
    RK_TRY(rk_runner_run(study->runner,
                         &(rk_trial_round){round->name, round->stage, round->n_entries, run_entry, round},
                         &records));
    for (size_t i = round->n_entries; i-- > 0;) {
        rk_byte_study *byte = round->entries[i].byte;
        const rk_contender *kind = round->entries[i].kind;
        size_t at = find_entrant(byte, kind);
        char path[PATH_MAX];
        rk_runner_path(study->runner, round->name, i, "safetensors", path);
        byte->n_candidates += at == byte->n_candidates;
        byte->entrants[at] =
            (rk_entrant){kind, round->entries[i].epochs, rk_arena_format(&study->scratch, "%s", path)};
        byte->candidates[at] =
            rk_portfolio_read(study->arena, kind->name ? kind->name : rk_options_get(study->options, "model"),
                              json_array_get(records, i));
        rk_model_free(byte->model);
        byte->model = NULL;
    }
    json_decref(records);
    RK_TRY(rk_arena_check(&study->scratch));
    return rk_arena_check(study->arena);
}

static size_t count_epochs(const rk_evaluator *study, const rk_contender *kind, double share) {
    if (kind->passes == 0 || (kind->budget > 0 && rk_options_given(study->options, "epochs")))
        return 0;
    double epochs = fmin(share * kind->passes / (double)study->raw[RK_TRAINING]->n_traces, MOST_EPOCHS);
    return (size_t)fmax(rint(epochs * (kind->budget > 0 ? study->budget : fmax(study->budget, 1))),
                        LEAST_EPOCHS);
}

/* With `hopeful`, shares are also sought where no pair of samples shows them: the spectral start may. */
static bool suits(const rk_evaluator *study, const rk_byte_study *byte, const rk_contender *kind,
                  bool hopeful) {
    if (kind->budget > study->budget || (kind->free && byte->text_misleads))
        return false;
    if (kind->input != RK_ON_SHARES || rk_leaks_found(&byte->second))
        return true;
    return hopeful && kind->budget == 0 && byte->second.n_samples && !byte->proven &&
           !rk_options_flag(study->options, "use-masks");
}

/* What may be only a text's leakage comes last. */
static double rate_leaks(const rk_byte_study *byte) {
    if (byte->proven)
        return rk_leaks_strongest(&byte->both);
    return rk_leaks_found(&byte->second) ? rk_leaks_strongest(&byte->second) / byte->second.ceiling
                                         : 1e-3 * rk_leaks_strongest(&byte->both);
}

/* Auditions are held on the strongest bytes, one for each unit of budget. */
static void choose_probes(rk_evaluator *study) {
    double rates[16];
    for (size_t j = 0; j < study->n_bytes; j++)
        rates[j] = rate_leaks(&study->bytes[j]);
    for (size_t j = 0; j < study->n_bytes; j++) {
        double n_before = 0;
        for (size_t other = 0; other < study->n_bytes; other++)
            n_before += rates[other] > rates[j] || (rates[other] == rates[j] && other < j);
        study->bytes[j].probe = n_before < fmax(study->budget, 1);
    }
}

/* Where the statistics show nothing, a network may, but only after a long plateau. */
static bool is_blind(const rk_byte_study *byte) { return !byte->proven && !rk_leaks_found(&byte->second); }

static rk_status audition(rk_evaluator *study) {
    contest round = {study, "audition", "fitting candidates"};
    for (size_t row = 0; row < N_ROWS; row++) {
        const rk_contender *kind = &portfolio[row];
        for (rk_byte_study *byte = study->bytes; byte < study->bytes + study->n_bytes; byte++) {
            bool closed = kind->budget == 0;
            if ((closed || byte->probe) && suits(study, byte, kind, byte->probe))
                round.entries[round.n_entries++] = (entry){
                    byte, kind, count_epochs(study, kind, closed || is_blind(byte) ? 1 : audition_share)};
        }
    }
    return run_contest(&round);
}

/* Whether the byte's model has this member, and is clearly better than what every byte gets anyway. */
static bool has_helped(const rk_evaluator *study, const rk_byte_study *byte, const rk_contender *kind) {
    size_t at = find_entrant(byte, kind);
    double usual = 0;
    for (size_t c = 0; c < byte->n_candidates; c++)
        if (byte->entrants[c].kind->budget == 0 && suits(study, byte, byte->entrants[c].kind, false))
            usual = fmax(usual, byte->candidates[c].information);
    double gain = byte->information - usual;
    return at < byte->n_candidates && byte->candidates[at].weight > 0 &&
           gain > least_share / fmax(study->budget, 1) * usual &&
           gain * (double)study->raw[RK_VALIDATION]->n_traces > RK_CHANCE_BITS;
}

static void promote(contest *round, const rk_contender *kind) {
    rk_evaluator *study = round->study;
    rk_byte_study *end = study->bytes + study->n_bytes;
    size_t epochs = count_epochs(study, kind, 1);
    bool helped = false, blindly = false;
    for (const rk_byte_study *byte = study->bytes; byte < end; byte++) {
        bool here = byte->probe && has_helped(study, byte, kind);
        helped |= here;
        blindly |= here && is_blind(byte);
    }
    for (rk_byte_study *byte = study->bytes; helped && byte < end; byte++) {
        size_t at = find_entrant(byte, kind);
        bool done = at < byte->n_candidates && byte->entrants[at].epochs >= epochs;
        if (!done && (blindly || rk_leaks_found(&byte->both)) && suits(study, byte, kind, true))
            round->entries[round->n_entries++] = (entry){byte, kind, epochs};
    }
}

static rk_status train_portfolio(rk_evaluator *study) {
    choose_probes(study);
    RK_TRY(audition(study));
    for (rk_byte_study *byte = study->bytes; byte < study->bytes + study->n_bytes; byte++)
        if (byte->probe)
            RK_TRY(rk_portfolio_combine(study, byte));
    contest round = {study, "training", "training networks"};
    for (size_t row = 0; row < N_ROWS; row++)
        promote(&round, &portfolio[row]);
    return run_contest(&round);
}

static rk_status train_given(rk_evaluator *study) {
    contest round = {study, "given", "training networks", study->n_bytes};
    for (size_t j = 0; j < study->n_bytes; j++)
        round.entries[j] = (entry){&study->bytes[j], &given};
    return run_contest(&round);
}

rk_status rk_portfolio_train(rk_evaluator *study) {
    for (size_t j = 0; j < study->n_bytes; j++)
        study->bytes[j].candidates = RK_NEW(study->arena, rk_candidate, RK_MAX_CANDIDATES);
    RK_TRY(rk_arena_check(study->arena));
    RK_TRY(rk_options_given(study->options, "model") ? train_given(study) : train_portfolio(study));
    RK_TRY(rk_runner_gather(study->runner));
    for (size_t j = 0; j < study->n_bytes; j++)
        if (!study->bytes[j].model)
            RK_TRY(rk_portfolio_combine(study, &study->bytes[j]));
    return RK_OK;
}
