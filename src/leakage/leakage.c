/* The leakage job. */
#include "leakage/leakage.h"
#include "aes/cipher.h"
#include "base/text.h"
#include "leakage/cpa.h"
#include "leakage/survey.h"
#include "traces/align.h"
#include "traces/labels.h"
#include "traces/load.h"

#include <math.h>
#include <string.h>

enum { TRACES_FOR_VALUES = 3 * RK_N_VALUES }; /* with fewer, the SNR of 256 classes is mostly chance */

typedef struct {
    rk_arena arena;
    rk_leakage leakage;
} result;

typedef struct {
    rk_arena scratch;
    const rk_options *options;
    rk_pool *pool;
    rk_traces *traces;
    const rk_target *target;
    const rk_leakage_model *snr_model;
    rk_arena *arena; /* the result's */
    rk_leakage *leakage;
    rk_byte_leakage *bytes;
    rk_labelling labellings[16];
    rk_cpa cpas[16];
} measuring;

static rk_status align(measuring *job) {
    rk_traces *loaded, *aligned;
    RK_TRY(rk_traces_load(job->traces, job->options, job->pool, &loaded));
    rk_traces_free(job->traces);
    job->traces = loaded;
    rk_alignment alignment;
    RK_TRY(rk_traces_fit_alignment(&job->scratch, loaded, job->options, job->pool, &alignment));
    job->leakage->max_shift = alignment.max_shift;
    if (!alignment.length)
        return RK_OK;
    RK_TRY(rk_traces_align(loaded, &alignment, job->pool, &aligned));
    rk_traces_free(loaded);
    job->traces = aligned;
    return RK_OK;
}

static rk_status choose_target(measuring *job) {
    const rk_target *targets[RK_N_TARGETS];
    rk_survey survey = {0};
    if (rk_list_targets(job->traces, job->options, targets) > 1)
        RK_TRY(rk_survey_targets(job->traces, rk_options_bytes(job->options, "byte"), job->options, job->pool,
                                 &survey));
    job->target = survey.target ? survey.target : targets[0];
    return RK_OK;
}

/* Finds the likeliest key bytes, and relabels the traces as if they were known. */
static rk_status guess_keys(measuring *job) {
    RK_TRY(rk_cpa_measure(job->traces, job->cpas, job->leakage->n_bytes, job->options, job->pool, NULL));
    for (size_t j = 0; j < job->leakage->n_bytes; j++) {
        rk_rivals *rivals = &job->cpas[j].rivals;
        if (job->labellings[j].key_bytes) /* from labels */
            continue;
        job->bytes[j].best_guess = (int)rk_peak(job->cpas[j].peaks, RK_N_VALUES);
        uint8_t *a = RK_NEW(&job->scratch, uint8_t, rivals->n_traces);
        RK_TRY(rk_arena_check(&job->scratch));
        for (size_t i = 0; i < rivals->n_traces; i++)
            a[i] = (uint8_t)(rivals->a[i] ^ job->bytes[j].best_guess);
        rivals->a = a;
    }
    return RK_OK;
}

static rk_snr_curve describe_curve(const measuring *job, const char *name, const float *snr,
                                   const rk_variable *variable) {
    size_t n_samples = job->traces->n_samples, peak = rk_peak(snr, n_samples);
    rk_freedom freedom = rk_variable_freedom(variable, job->traces->n_traces);
    return (rk_snr_curve){name, snr, rk_traces_raw_sample(job->traces, peak), snr[peak],
                          rk_snr_at_deviations(rk_noise_ceiling((double)n_samples), freedom)};
}

static rk_status describe_byte(measuring *job, size_t j) {
    const rk_cpa *cpa = &job->cpas[j];
    const rk_labelling *labelling = &job->labellings[j];
    rk_byte_leakage *byte = &job->bytes[j];
    rk_variable values = rk_variable_of_values(&job->scratch, &cpa->rivals, job->snr_model, NULL, 0);
    RK_TRY(rk_arena_check(&job->scratch));
    const char *name = rk_arena_format(job->arena, "%s byte %zu", job->target->name, byte->byte);
    byte->value = describe_curve(job, name, cpa->snr, &values);
    byte->correlation = cpa->correlation;
    byte->rival_correlation = cpa->rival_correlation;
    size_t peak = rk_peak(cpa->correlation, job->traces->n_samples);
    byte->peak_sample = rk_traces_raw_sample(job->traces, peak);
    byte->peak = cpa->correlation[peak];
    byte->rival_peak = cpa->peaks[1 + rk_peak(cpa->peaks + 1, RK_N_VALUES - 1)];
    byte->key = labelling->key_fixed && !labelling->simulated ? labelling->key_bytes[0] : -1;
    byte->rank = labelling->key_bytes ? 1 : NAN;
    for (size_t e = 1; e < RK_N_VALUES; e++)
        byte->rank += (cpa->peaks[e] > cpa->peaks[0]) + 0.5 * (cpa->peaks[e] == cpa->peaks[0]);
    size_t best = rk_peak(cpa->peaks, RK_N_VALUES), n_best = 0;
    for (size_t e = 0; e < RK_N_VALUES; e++)
        n_best += cpa->peaks[e] == cpa->peaks[best];
    int origin = labelling->key_bytes ? byte->key : byte->best_guess;
    byte->best_guess = origin < 0 || n_best > 1 ? -1 : origin ^ (int)best;
    return rk_arena_check(job->arena);
}

static rk_status measure_shares(measuring *job, size_t j) {
    const rk_rivals *rivals = &job->cpas[j].rivals;
    rk_share_leaks leaks;
    RK_TRY(rk_survey_shares(job->traces, rivals, job->options, job->pool, &leaks));
    rk_variable variables[2 * RK_MASKS_SURVEYED];
    const char *names[2 * RK_MASKS_SURVEYED];
    size_t n = 0, n_samples = job->traces->n_samples;
    for (size_t m = 0; m < RK_MASKS_SURVEYED; m++) {
        if (!(leaks.masked >> m & 1))
            continue;
        names[n] = rk_arena_format(job->arena, "%s ^ mask %zu", job->bytes[j].value.name, m);
        variables[n++] = rk_variable_of_share(&job->scratch, job->traces, m, rivals, job->snr_model);
        names[n] = rk_arena_format(job->arena, "mask %zu", m);
        variables[n++] = rk_variable_of_share(&job->scratch, job->traces, m, NULL, job->snr_model);
    }
    if (n == 0)
        return RK_OK;
    float *snr = RK_NEW(job->arena, float, n *n_samples);
    rk_snr_curve *shares = RK_NEW(job->arena, rk_snr_curve, n);
    RK_TRY(rk_arena_check(job->arena));
    RK_TRY(rk_arena_check(&job->scratch));
    RK_TRY(rk_snr_of_variables(job->traces, variables, n, job->options, job->pool, snr));
    for (size_t i = 0; i < n; i++)
        shares[i] = describe_curve(job, names[i], snr + i * n_samples, &variables[i]);
    job->bytes[j].n_shares = n;
    job->bytes[j].shares = shares;
    return RK_OK;
}

/* Whether `key` encrypts the first usable plaintext to its ciphertext, or is the key that the set states. */
static bool is_confirmed(const rk_traces *traces, const uint8_t key[16]) {
    size_t i = 0;
    while (traces->flaws && traces->flaws[i] && i + 1 < traces->n_traces)
        i++;
    const uint8_t *const *fields = traces->fields;
    if (!fields[RK_FIELD_PLAINTEXT] || !fields[RK_FIELD_CIPHERTEXT])
        return traces->widths[RK_FIELD_KEY] == 16 && memcmp(key, fields[RK_FIELD_KEY] + 16 * i, 16) == 0;
    rk_aes_schedule schedule;
    uint8_t ciphertext[16];
    rk_aes_expand(key, 16, &schedule);
    rk_aes_encrypt(&schedule, fields[RK_FIELD_PLAINTEXT] + 16 * i, ciphertext);
    return memcmp(ciphertext, fields[RK_FIELD_CIPHERTEXT] + 16 * i, 16) == 0;
}

static rk_status describe_key(measuring *job) {
    uint8_t round_key[16], key[16];
    for (size_t j = 0; j < 16; j++) {
        if (job->leakage->n_bytes < 16 || job->bytes[j].best_guess < 0)
            return RK_OK;
        key[j] = round_key[j] = (uint8_t)job->bytes[j].best_guess;
    }
    if (job->target->last_round)
        rk_aes_unwind(round_key, key);
    char hex[33];
    rk_hex_encode(round_key, 16, hex);
    job->leakage->round_key = rk_arena_format(job->arena, "%s", hex);
    rk_hex_encode(key, 16, hex);
    if (is_confirmed(job->traces, key))
        job->leakage->key = rk_arena_format(job->arena, "%s", hex);
    return rk_arena_check(job->arena);
}

static rk_status label_bytes(measuring *job) {
    const char *model = rk_options_get(job->options, "leakage");
    const rk_leakage_model *cpa_model = rk_leakage_model_find(model ? model : "hw");
    job->snr_model =
        model || job->traces->n_traces < TRACES_FOR_VALUES ? cpa_model : rk_leakage_model_find("id");
    size_t bytes[16], n_bytes = rk_list_bytes(rk_options_bytes(job->options, "byte"), bytes);
    job->leakage->bytes = job->bytes = RK_NEW(job->arena, rk_byte_leakage, n_bytes);
    RK_TRY(rk_arena_check(job->arena));
    job->leakage->snr_model = job->snr_model->name;
    job->leakage->cpa_model = cpa_model->name;
    for (size_t j = 0; j < n_bytes; j++) {
        job->bytes[j].byte = bytes[j];
        RK_TRY(rk_traces_label(job->traces, &job->scratch, job->target, bytes[j], cpa_model, false,
                               &job->labellings[j]));
        job->cpas[j] = (rk_cpa){job->labellings[j].rivals, job->snr_model};
        job->leakage->labels_only = job->labellings[j].simulated;
        job->leakage->n_bytes = j + 1;
        if (job->leakage->labels_only) /* they stand for one byte */
            break;
    }
    return RK_OK;
}

static rk_status measure(measuring *job) {
    RK_TRY(choose_target(job));
    RK_TRY(label_bytes(job));
    bool known = true;
    for (size_t j = 0; j < job->leakage->n_bytes; j++)
        known &= job->labellings[j].key_bytes != NULL;
    if (!known)
        RK_TRY(guess_keys(job));
    rk_leakage *leakage = job->leakage;
    leakage->n_samples = job->traces->n_samples;
    for (rk_cpa *cpa = job->cpas; cpa < job->cpas + leakage->n_bytes; cpa++) {
        cpa->snr = RK_NEW(job->arena, float, leakage->n_samples);
        cpa->correlation = RK_NEW(job->arena, float, leakage->n_samples);
        cpa->rival_correlation = RK_NEW(job->arena, float, leakage->n_samples);
    }
    leakage->data = rk_arena_format(job->arena, "%s", job->traces->name);
    RK_TRY(rk_arena_check(job->arena));
    RK_TRY(
        rk_cpa_measure(job->traces, job->cpas, leakage->n_bytes, job->options, job->pool, &leakage->mends));
    leakage->target = job->target->name;
    leakage->first_sample = rk_traces_raw_sample(job->traces, 0);
    leakage->n_traces = job->traces->n_traces;
    for (size_t j = 0; j < leakage->n_bytes; j++) {
        RK_TRY(describe_byte(job, j));
        if (known)
            RK_TRY(measure_shares(job, j));
    }
    return describe_key(job);
}

/* Faulty traces show only as they stream past, and by then their labels have been counted. Such sets are
 * rare, so they alone pay for the passes that leave those traces out. */
static rk_status measure_usable(measuring *job) {
    if (rk_options_flag(job->options, "align"))
        RK_TRY(align(job));
    RK_TRY(measure(job));
    const rk_mends *seen = &job->leakage->mends, *known = &job->traces->mends;
    if (seen->blank == known->blank && seen->mismatched == known->mismatched)
        return RK_OK;
    rk_traces *usable;
    RK_TRY(rk_traces_screen(job->traces, job->options, job->pool, &usable));
    rk_traces_free(job->traces);
    job->traces = usable;
    *job->leakage = (rk_leakage){0};
    RK_TRY(measure(job));
    job->leakage->mends = usable->mends;
    return RK_OK;
}

rk_status rk_leakage_measure(const rk_traces *traces, const rk_options *options, rk_leakage **leakage) {
    result *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    measuring job = {.options = options, .arena = &made->arena, .leakage = &made->leakage};
    rk_status status = rk_pool_create(rk_options_size(options, "threads"), &job.pool);
    if (status == RK_OK)
        status = rk_traces_select(traces, options, RK_SELECT_ALL, &job.traces);
    if (status == RK_OK)
        status = measure_usable(&job);
    rk_traces_free(job.traces);
    rk_pool_free(job.pool);
    rk_arena_free(&job.scratch);
    if (status == RK_OK)
        *leakage = &made->leakage;
    else
        rk_arena_free(&made->arena);
    return status;
}

void rk_leakage_free(rk_leakage *leakage) {
    if (leakage)
        rk_arena_free(&((result *)((char *)leakage - offsetof(result, leakage)))->arena);
}
