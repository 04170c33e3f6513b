#include "leakage/survey.h"
#include "attack/evidence.h"
#include "leakage/cpa.h"
#include "traces/labels.h"

#include <math.h>

enum { GLIMPSE_SAMPLES = 1 << 27, GLIMPSE_TRACES = 1000, CLEAR_MARGIN = 2, NEAR_PEAK = 16 };

size_t rk_list_bytes(uint16_t set, size_t bytes[16]) {
    size_t n_bytes = 0;
    for (size_t byte = 0; byte < 16; byte++)
        if (set >> byte & 1)
            bytes[n_bytes++] = byte;
    return n_bytes;
}

size_t rk_list_targets(const rk_traces *traces, const rk_options *options,
                       const rk_target *targets[RK_N_TARGETS]) {
    if (rk_options_given(options, "target")) {
        targets[0] = rk_target_find(rk_options_get(options, "target"));
        return 1;
    }
    const uint8_t *const *fields = traces->fields;
    bool last = fields[RK_FIELD_CIPHERTEXT] || (fields[RK_FIELD_PLAINTEXT] && fields[RK_FIELD_KEY]);
    bool first = fields[RK_FIELD_PLAINTEXT] || !last;
    size_t n_targets = 0;
    for (const rk_target *target = rk_targets; target < rk_targets + RK_N_TARGETS; target++)
        if (target->through_sbox && (target->last_round ? last : first))
            targets[n_targets++] = target;
    return n_targets;
}

/* The first traces of a set: enough to show a plain leak, and few enough to read at once. */
static rk_status take_glimpse(const rk_traces *traces, rk_traces **view) {
    size_t enough = rk_max(GLIMPSE_SAMPLES / traces->n_samples, GLIMPSE_TRACES);
    return rk_traces_range(traces, 0, rk_min(enough, traces->n_traces), view);
}

/* One look at some variables or keys. */
typedef struct {
    rk_arena arena;
    const rk_traces *traces;
    const rk_options *options;
    rk_pool *pool;
} looking;

/* The strongest sample of a variable or a key. */
typedef struct {
    double deviations; /* of noise */
    size_t sample;
} peak;

static rk_status find_snr_peaks(looking *look, const rk_variable *variables, size_t n_variables,
                                peak *peaks) {
    size_t n_samples = look->traces->n_samples;
    float *snr = RK_NEW(&look->arena, float, rk_product(n_variables, n_samples));
    RK_TRY(rk_arena_check(&look->arena));
    RK_TRY(rk_snr_of_variables(look->traces, variables, n_variables, look->options, look->pool, snr));
    for (size_t v = 0; v < n_variables; v++, snr += n_samples) {
        size_t at = rk_peak(snr, n_samples);
        peaks[v] = (peak){
            rk_snr_deviations(snr[at], rk_variable_freedom(&variables[v], look->traces->n_traces)), at};
    }
    return RK_OK;
}

/* For each table's best key, by Fisher's transform of its correlation. */
static rk_status find_guess_peaks(looking *look, const rk_rivals *rivals, size_t n_tables, peak *peaks) {
    rk_cpa *cpas = RK_NEW(&look->arena, rk_cpa, n_tables);
    RK_TRY(rk_arena_check(&look->arena));
    for (size_t i = 0; i < n_tables; i++)
        cpas[i].rivals = rivals[i];
    RK_TRY(rk_cpa_measure(look->traces, cpas, n_tables, look->options, look->pool, NULL));
    for (size_t i = 0; i < n_tables; i++)
        peaks[i].deviations = atanh(fmin(cpas[i].peaks[rk_peak(cpas[i].peaks, RK_N_VALUES)], 0.999999)) *
                              sqrt(fmax((double)look->traces->n_traces - 3, 0));
    return RK_OK;
}

static rk_status key_leads(const looking *look, const rk_rivals *rivals, size_t sample, bool *leads) {
    rk_span near = {sample - rk_min(sample, NEAR_PEAK), rk_min(sample + NEAR_PEAK, look->traces->n_samples)};
    rk_traces *view;
    rk_cpa cpa = {*rivals};
    RK_TRY(rk_traces_windows(look->traces, &near, 1, &view));
    rk_status status = rk_cpa_measure(view, &cpa, 1, look->options, look->pool, NULL);
    rk_traces_free(view);
    *leads = rk_peak(cpa.peaks, RK_N_VALUES) == 0;
    return status;
}

/* What one look shows of each byte of each target. */
typedef struct {
    size_t n_bytes, bytes[16];
    rk_rivals *rivals;
    bool *may_be_text; /* so few keys are known that the SNR could be the text's own */
    peak *peaks;
    double ceiling;
} showing;

static bool has_few_keys(const rk_labelling *labelling) {
    bool seen[RK_N_VALUES] = {0};
    for (size_t i = 0; i < labelling->rivals.n_traces; i++)
        seen[labelling->key_bytes[i]] = true;
    return rk_keys_are_few(seen);
}

/* The arrays receive [n_targets][n_bytes]. */
static rk_status look_at_targets(looking *look, const rk_target *const *targets, size_t n_targets,
                                 showing *shown) {
    size_t n = n_targets * shown->n_bytes;
    rk_variable *variables = RK_NEW(&look->arena, rk_variable, n);
    shown->rivals = RK_NEW(&look->arena, rk_rivals, n);
    shown->may_be_text = RK_NEW(&look->arena, bool, n);
    shown->peaks = RK_NEW(&look->arena, peak, n);
    RK_TRY(rk_arena_check(&look->arena));
    bool known = true;
    for (size_t i = 0; i < n; i++) {
        rk_labelling labelling;
        RK_TRY(rk_traces_label(look->traces, &look->arena, targets[i / shown->n_bytes],
                               shown->bytes[i % shown->n_bytes], rk_leakage_model_find("hw"), false,
                               &labelling));
        known &= labelling.key_bytes != NULL;
        shown->may_be_text[i] = known && has_few_keys(&labelling);
        shown->rivals[i] = labelling.rivals;
        variables[i] =
            rk_variable_of_values(&look->arena, &labelling.rivals, labelling.rivals.model, NULL, 0);
    }
    shown->ceiling = rk_noise_ceiling((double)look->traces->n_samples * (double)n * (known ? 1 : 512));
    return known ? find_snr_peaks(look, variables, n, shown->peaks)
                 : find_guess_peaks(look, shown->rivals, n, shown->peaks);
}

/* `lead` receives the chosen target's mean strength over the ceiling of noise. */
static rk_status compare_targets(looking *look, uint16_t set, rk_survey *best, double *lead) {
    const rk_target *targets[RK_N_TARGETS];
    showing shown;
    shown.n_bytes = rk_list_bytes(set, shown.bytes);
    size_t n_targets = rk_list_targets(look->traces, look->options, targets);
    RK_TRY(look_at_targets(look, targets, n_targets, &shown));
    *best = (rk_survey){0};
    *lead = 0;
    for (size_t t = 0, i = 0; t < n_targets; t++) {
        rk_survey found = {targets[t]};
        double strength = 0;
        for (size_t j = 0; j < shown.n_bytes; j++, i++) {
            double height = shown.peaks[i].deviations / shown.ceiling;
            bool leads = height > 1;
            if (leads && shown.may_be_text[i])
                RK_TRY(key_leads(look, &shown.rivals[i], shown.peaks[i].sample, &leads));
            found.proven |= (uint16_t)(leads << shown.bytes[j]);
            if (height > 1) /* what is not proven only breaks ties */
                strength += (leads ? 1 : 1e-6) * height / (double)shown.n_bytes;
        }
        if (strength > *lead) {
            *lead = strength;
            *best = found;
        }
    }
    return RK_OK;
}

rk_status rk_survey_targets(const rk_traces *traces, uint16_t bytes, const rk_options *options, rk_pool *pool,
                            rk_survey *survey) {
    rk_traces *glimpse;
    RK_TRY(take_glimpse(traces, &glimpse));
    looking look = {.traces = glimpse, .options = options, .pool = pool};
    double lead;
    rk_status status = compare_targets(&look, bytes, survey, &lead);
    rk_arena_free(&look.arena);
    look.traces = traces;
    if (status == RK_OK && lead < CLEAR_MARGIN && glimpse->n_traces < traces->n_traces)
        status = compare_targets(&look, bytes, survey, &lead);
    rk_arena_free(&look.arena);
    rk_traces_free(glimpse);
    return status;
}

rk_variable rk_variable_of_share(rk_arena *arena, const rk_traces *traces, size_t mask,
                                 const rk_rivals *rivals, const rk_leakage_model *model) {
    const uint8_t *masks = traces->fields[RK_FIELD_MASKS] + mask;
    size_t step = traces->widths[RK_FIELD_MASKS];
    if (rivals) {
        rk_rivals first = rk_rivals_slice(rivals, 0, traces->n_traces);
        return rk_variable_of_values(arena, &first, model, masks, step);
    }
    uint16_t *labels = RK_NEW(arena, uint16_t, traces->n_traces);
    for (size_t i = 0; labels && i < traces->n_traces; i++)
        labels[i] = model->class_of[masks[i * step]];
    return (rk_variable){model->n_classes, labels};
}

static rk_status compare_shares(looking *look, const rk_rivals *rivals, rk_share_leaks *leaks) {
    size_t n_masks = rk_min(look->traces->widths[RK_FIELD_MASKS], RK_MASKS_SURVEYED);
    rk_variable variables[2 * RK_MASKS_SURVEYED];
    peak peaks[2 * RK_MASKS_SURVEYED] = {{0}};
    for (size_t v = 0; v < 2 * n_masks; v++)
        variables[v] = rk_variable_of_share(&look->arena, look->traces, v / 2, v % 2 ? rivals : NULL,
                                            rk_leakage_model_find("hw"));
    RK_TRY(find_snr_peaks(look, variables, 2 * n_masks, peaks));
    double ceiling = rk_noise_ceiling((double)look->traces->n_samples * 2 * (double)n_masks);
    for (size_t m = 0; m < n_masks; m++) {
        /* A mask that never changes masks nothing. */
        bool varies = rk_variable_freedom(&variables[2 * m], look->traces->n_traces).n_classes > 1;
        leaks->masks |= (uint64_t)(peaks[2 * m].deviations > ceiling) << m;
        leaks->masked |= (uint64_t)(varies && peaks[2 * m + 1].deviations > ceiling) << m;
    }
    return RK_OK;
}

rk_status rk_survey_shares(const rk_traces *traces, const rk_rivals *rivals, const rk_options *options,
                           rk_pool *pool, rk_share_leaks *leaks) {
    *leaks = (rk_share_leaks){0};
    if (!traces->fields[RK_FIELD_MASKS])
        return RK_OK;
    rk_traces *glimpse;
    RK_TRY(take_glimpse(traces, &glimpse));
    looking look = {.traces = glimpse, .options = options, .pool = pool};
    rk_status status = compare_shares(&look, rivals, leaks);
    rk_arena_free(&look.arena);
    rk_traces_free(glimpse);
    return status;
}
