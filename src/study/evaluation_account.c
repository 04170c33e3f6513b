#include "base/text.h"
#include "leakage/snr.h"
#include "model/attribution.h"
#include "model/feeds.h"
#include "study/evaluation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 2000, MOST_RANGES = 200, RANGE_GAP = 8, ATTRIBUTED_TRACES = 1000 };

void rk_evaluator_note(rk_evaluator *study, const char *format, ...) {
    char text[RK_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    rk_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    if (study->result->n_notes < RK_MAX_NOTES)
        study->notes[study->result->n_notes++] = rk_arena_format(study->arena, "%s", text);
}

static size_t first_sample(const rk_evaluator *study) {
    return rk_traces_raw_sample(study->raw[RK_TRAINING], 0);
}

/* Keeps the highest value of each step, so that peaks survive. */
static rk_profile make_profile(const rk_evaluator *study, const float *values, size_t count) {
    size_t step = rk_ceil_div(count, MOST_POINTS), n_values = rk_ceil_div(count, step);
    float *kept = RK_NEW(study->arena, float, n_values);
    for (size_t t = 0; kept && t < count; t++)
        kept[t / step] = fmaxf(kept[t / step], values[t]);
    return (rk_profile){first_sample(study), step, n_values, kept};
}

/* Runs that lie close together count as one; the gap grows until there are few enough. */
static void list_ranges(const rk_evaluator *study, const rk_leaks *leaks, rk_byte_evaluation *result) {
    rk_sample_range *ranges = RK_NEW(study->arena, rk_sample_range, MOST_RANGES + 1);
    size_t first = first_sample(study), n = MOST_RANGES + 1;
    for (size_t gap = RANGE_GAP; ranges && n > MOST_RANGES; gap *= 2) {
        n = 0;
        for (size_t t = 0; t < leaks->n_samples && n <= MOST_RANGES; t++) {
            if (!(leaks->strengths[t] > leaks->ceiling))
                continue;
            if (n == 0 || ranges[n - 1].end + gap < first + t)
                ranges[n++].start = first + t;
            ranges[n - 1].end = first + t + 1;
        }
    }
    result->leaks = ranges;
    result->n_leaks = ranges ? n : 0;
}

static const char *describe_search(const rk_evaluator *study, const rk_byte_study *byte) {
    size_t first = first_sample(study), n_samples = byte->first.n_samples;
    char pairs[160] = "; pairs of samples were not searched, as it leaks at first order";
    if (byte->second.n_samples && rk_options_flag(study->options, "use-masks"))
        rk_format(pairs, sizeof pairs, ", and for the shares that the stored masks give");
    else if (byte->second.n_samples && byte->pair_reach >= n_samples)
        rk_format(pairs, sizeof pairs, ", and all their pairs at second order with %zu", byte->pair_traces);
    else if (byte->second.n_samples)
        rk_format(pairs, sizeof pairs, ", and their pairs up to %zu samples apart at second order with %zu",
                  byte->pair_reach, byte->pair_traces);
    return rk_arena_format(
        study->arena,
        "Samples %zu:%zu were searched at first order with %zu traces%s. Higher orders were not.", first,
        first + n_samples, study->raw[RK_TRAINING]->n_traces, pairs);
}

/* Adds a member's gradient plot, scaled to its weight. */
static rk_status add_member_use(const rk_evaluator *study, const rk_site *site, const rk_member *member,
                                rk_arena *arena, float *used) {
    const rk_preprocessing *steps = &member->preprocessing;
    const rk_traces *traces = site->aligned[RK_VALIDATION];
    size_t n = rk_min(traces->n_traces, ATTRIBUTED_TRACES), n_joined = rk_preprocess_n_joined(steps);
    rk_feed all = rk_feed_of(traces), feed = rk_feed_slice(&all, 0, n);
    if (n_joined < traces->n_samples)
        RK_TRY(rk_feed_cut(&feed, traces->windows->start, steps->windows, steps->n_windows, arena));
    rk_labelling labelling;
    RK_TRY(rk_traces_label(traces, arena, study->target, site->byte, member->leakage, true, &labelling));
    rk_rivals rivals = rk_rivals_slice(&labelling.rivals, 0, n);
    double *gradient = RK_NEW(arena, double, n_joined), *weights = RK_NEW(arena, double, n_joined),
           largest = 0;
    RK_TRY(rk_arena_check(arena));
    RK_TRY(rk_member_attribute(member, &feed, &rivals, study->pool, gradient, weights));
    for (size_t t = 0; t < n_joined; t++)
        largest = fmax(largest, gradient[t]);
    for (size_t t = 0; largest > 0 && t < n_joined; t++)
        used[rk_preprocess_raw_sample(steps, t) - first_sample(study)] +=
            (float)(member->weight * gradient[t] / largest);
    return RK_OK;
}

static rk_status find_use(const rk_evaluator *study, const rk_byte_study *byte, const rk_site *site) {
    rk_arena arena = {0};
    size_t n_samples = byte->first.n_samples;
    float *used = RK_NEW(&arena, float, n_samples);
    rk_status status = rk_arena_check(&arena);
    for (size_t m = 0; status == RK_OK && m < byte->model->n_members; m++)
        status = add_member_use(study, site, &byte->model->members[m], &arena, used);
    if (status == RK_OK) {
        float largest = used[rk_peak(used, n_samples)];
        for (size_t t = 0; largest > 0 && t < n_samples; t++)
            used[t] /= largest;
        byte->result->used = make_profile(study, used, n_samples);
    }
    rk_arena_free(&arena);
    return status;
}

/* The share model may find shares that no pair of samples shows. */
size_t rk_evaluator_order(const rk_evaluator *study, const rk_byte_study *byte) {
    double plain = 0, shared = 0;
    for (size_t c = 0; c < byte->n_candidates; c++)
        if (byte->entrants[c].kind->budget == 0 && !byte->candidates[c].error)
            *(byte->entrants[c].kind->input == RK_ON_SHARES ? &shared : &plain) =
                byte->candidates[c].information;
    bool first = rk_leaks_found(&byte->first);
    bool second = rk_leaks_found(&byte->second) ||
                  shared * (double)study->raw[RK_VALIDATION]->n_traces > RK_CHANCE_BITS;
    return second && (!first || byte->shares_only || shared > (byte->proven ? 4 : 1) * plain) ? 2 : first;
}

rk_status rk_evaluator_account_byte(rk_evaluator *study, const rk_byte_study *byte, const rk_site *site) {
    rk_byte_evaluation *result = byte->result;
    result->order = rk_evaluator_order(study, byte);
    const rk_leaks *leaks = result->order == 2 ? &byte->second : &byte->first;
    result->strength = rk_leaks_strongest(leaks);
    list_ranges(study, leaks, result);
    result->searched = describe_search(study, byte);
    result->where = make_profile(study, result->order == 2 ? leaks->strengths : byte->snr, leaks->n_samples);
    result->n_candidates = byte->n_candidates;
    result->candidates = byte->candidates;
    result->model = byte->model;
    result->model_file = rk_arena_format(study->arena, "byte%02zu.safetensors", result->byte);
    RK_TRY(find_use(study, byte, site));
    return rk_arena_check(study->arena);
}

/* One word of a shell command. */
static void write_word(FILE *stream, const char *word, size_t length) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    bool quoted = length == 0 || strspn(word, plain) < length;
    fputs(quoted ? " '" : " ", stream);
    for (size_t i = 0; i < length; i++)
        fprintf(stream, word[i] == '\'' ? "'\\''" : "%c", word[i]);
    fputs(quoted ? "'" : "", stream);
}

static void write_option(FILE *stream, const rk_option *option, const char *value) {
    if (option->type == RK_OPTION_FLAG) {
        if (strcmp(value, "true") == 0)
            fprintf(stream, " --%s", option->name);
        return;
    }
    do {
        size_t length = option->type == RK_OPTION_LIST ? strcspn(value, "\n") : strlen(value);
        fprintf(stream, " --%s", option->name);
        write_word(stream, value, length);
        value += length;
    } while (*value++ && *value);
}

static rk_status write_command(rk_evaluator *study, const char *data, const char *attack_data) {
    static const char *const left_out[] = {"json", "threads", "shard", "restart", "seed"};
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    fputs("rankle evaluate", stream);
    write_word(stream, data, strlen(data));
    if (attack_data)
        write_word(stream, attack_data, strlen(attack_data));
    for (size_t i = 0; i < rk_option_count(); i++) {
        const rk_option *option = rk_option_at(i);
        if (rk_option_applies(option, "evaluate") && rk_options_given(study->options, option->name) &&
            !RK_FIND(left_out, option->name))
            write_option(stream, option, rk_options_get(study->options, option->name));
    }
    fprintf(stream, " --seed %s%s", rk_options_get(study->options, "seed"),
            rk_options_given(study->options, "output") ? "" : " --output evaluation");
    bool written = fclose(stream) == 0;
    study->result->command = written ? rk_arena_format(study->arena, "%s", text) : NULL;
    free(text);
    return written ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
}

static bool may_owe_to_text(const rk_evaluator *study) {
    for (const rk_byte_study *byte = study->bytes; byte < study->bytes + study->n_bytes; byte++)
        for (size_t c = 0; byte->result->wrong_key.needed && c < byte->n_candidates; c++)
            if (byte->entrants[c].kind->free && byte->candidates[c].weight > 0 &&
                byte->result->attack->verdict == RK_RECOVERED)
                return true;
    return false;
}

rk_status rk_evaluator_account(rk_evaluator *study, const rk_attack_run *run, const char *data,
                               const char *attack_data) {
    rk_evaluation *result = study->result;
    result->verdict = rk_verdict_name(run->verdict);
    result->summary = run->summary;
    result->whole_key = run->whole_key;
    if (run->whole_key && run->whole_key->search.found) {
        char hex[33];
        rk_hex_encode(run->whole_key->search.key, 16, hex);
        result->key = rk_arena_format(study->arena, "%s", hex);
    }
    for (size_t j = 0; j < study->n_bytes; j++) {
        rk_byte_evaluation *byte = study->bytes[j].result;
        byte->attack = run->bytes[j];
        byte->verdict = rk_verdict_name(byte->attack->verdict);
        byte->reason = byte->attack->reason;
        byte->wrong_key.needed =
            study->bytes[j].few_keys && byte->attack->wrong_key_control != RK_CONTROL_NOT_NEEDED;
    }
    if (run->bytes[0]->key_varies)
        rk_evaluator_note(study,
                          "The key differs from one attack trace to the next, so the figures hold, but there "
                          "is no one key to guess.");
    if (may_owe_to_text(study))
        rk_evaluator_note(
            study, "Profiling and attack share a key, so a model with a free output for each value may also "
                   "have learnt the text's own leakage. Under another key it may need more traces.");
    if (run->verdict != RK_RECOVERED)
        rk_evaluator_note(
            study, "A byte that is not recovered is not shown to be secure: more traces, other samples "
                   "or a higher --budget may recover it.");
    result->used_masks = rk_options_flag(study->options, "use-masks");
    result->version = rk_version();
    result->seed = rk_options_size(study->options, "seed");
    RK_TRY(write_command(study, data, attack_data));
    return rk_arena_check(study->arena);
}
