#include "study/conclude.h"
#include "attack/evidence.h"
#include "attack/whole_key.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* Bytes that a key found by enumeration may owe to scores that missed a control: 2^24 tries would find them
 * with no scores at all. */
enum { MOST_DOUBTFUL_BYTES = 3 };

typedef struct {
    rk_arena arena;
    rk_attack_run run;
    rk_attack *attacks[16];
    rk_whole_key whole_key;
} owned_run;

void rk_attack_run_free(rk_attack_run *run) {
    if (!run)
        return;
    owned_run *owned = (owned_run *)((char *)run - offsetof(owned_run, run));
    for (size_t i = 0; i < RK_COUNT(owned->attacks); i++)
        rk_attack_free(owned->attacks[i]);
    rk_arena_free(&owned->arena);
}

rk_status rk_byte_scores_predict(rk_arena *arena, const rk_model *model, const rk_traces *traces,
                                 const rk_options *options, rk_pool *pool, rk_byte_scores *scores) {
    rk_arena scratch = {0};
    *scores =
        (rk_byte_scores){model->target, model->byte, rk_model_leakage(model), .control = model->control};
    memcpy(scores->key_seen, model->key_seen, sizeof scores->key_seen);
    rk_arena *home = scores->leakage->n_classes == RK_N_VALUES ? arena : &scratch;
    float *by_value = RK_NEW(home, float, traces->n_traces *RK_N_VALUES);
    rk_status status = rk_arena_check(home);
    if (status == RK_OK)
        status = rk_model_score(model, traces, options, pool, by_value);
    if (status == RK_OK)
        status = rk_scores_narrow(arena, by_value, traces->n_traces, scores->leakage, &scores->scores);
    rk_arena_free(&scratch);
    return status;
}

typedef struct {
    rk_arena arena;
    const rk_byte_scores *bytes;
    size_t n_bytes;
    const rk_options *options;
    rk_pool *pool;
    rk_traces *keyed; /* the traces under the key that enumeration found */
    rk_key_evidence evidence;
} conclusion;

static rk_control find_control(const rk_byte_scores *byte, const rk_evidence *evidence) {
    if (!evidence->key_bytes || rk_is_zero(byte->key_seen, sizeof byte->key_seen))
        return RK_CONTROL_UNKNOWN;
    if (!rk_evidence_needs_control(evidence, byte->key_seen))
        return RK_CONTROL_NOT_NEEDED;
    return !byte->control.run     ? RK_CONTROL_MISSING
           : byte->control.passed ? RK_CONTROL_PASSED
                                  : RK_CONTROL_FAILED;
}

static rk_status gather(conclusion *job, const rk_traces *traces) {
    for (const rk_byte_scores *byte = job->bytes; byte < job->bytes + job->n_bytes; byte++) {
        rk_evidence *evidence = &job->evidence.bytes[byte->byte];
        RK_TRY(rk_evidence_gather(&job->arena, traces, byte->target, byte->byte, byte->leakage, byte->scores,
                                  byte->leakage->n_classes, evidence));
        evidence->wrong_key_control = find_control(byte, evidence);
    }
    return RK_OK;
}

static rk_status attack_whole_key(conclusion *job, const rk_traces *traces, rk_whole_key *whole) {
    RK_TRY(rk_whole_key_attack(&job->evidence, traces, job->options, job->pool, whole));
    if (!whole->search.found || traces->fields[RK_FIELD_KEY])
        return RK_OK;
    RK_TRY(rk_traces_range(traces, 0, traces->n_traces, &job->keyed));
    RK_TRY(rk_traces_attach(job->keyed, RK_FIELD_KEY, (rk_bytes){whole->search.key, 1, 16}));
    RK_TRY(gather(job, job->keyed));
    return rk_whole_key_rank(&job->evidence, job->options, job->pool, whole);
}

static rk_verdict judge_several(const rk_attack_run *run, const size_t counts[RK_RECOVERED + 1]) {
    size_t n_doubtful = 0;
    for (size_t i = 0; i < run->n_bytes; i++) {
        const rk_attack *byte = run->bytes[i];
        n_doubtful += !byte->shuffle_passed || byte->wrong_key_control == RK_CONTROL_MISSING ||
                      byte->wrong_key_control == RK_CONTROL_FAILED;
    }
    const rk_key_search *search = run->whole_key ? &run->whole_key->search : &(rk_key_search){0};
    bool refuted = search->n_tried && !search->found && !run->bytes[0]->key_known;
    if (counts[RK_RECOVERED] == run->n_bytes || (search->found && n_doubtful <= MOST_DOUBTFUL_BYTES))
        return RK_RECOVERED;
    return search->found || (!counts[RK_NOT_RECOVERED] && !refuted) ? RK_UNPROVEN : RK_NOT_RECOVERED;
}

/* " in about 140 traces", or nothing. */
static const char *say_count(char text[48], double count, size_t n_traces) {
    rk_format(text, 48, " in %s %.0f trace%s", count > (double)n_traces / 4 ? "at least" : "about", count,
              count == 1 ? "" : "s");
    return isfinite(count) ? text : "";
}

static void sum_up_one(rk_attack_run *run) {
    const rk_attack *byte = run->bytes[0];
    char count[48];
    run->verdict = byte->verdict;
    if (run->verdict == RK_RECOVERED)
        rk_format(run->summary, sizeof run->summary, "Key byte %zu is recovered%s.", byte->byte,
                  say_count(count, byte->traces_to_key.value, byte->n_traces));
    else
        rk_format(run->summary, sizeof run->summary, "%s", byte->reason);
}

static void sum_up_several(rk_attack_run *run) {
    const rk_whole_key *whole = run->whole_key;
    size_t counts[RK_RECOVERED + 1] = {0};
    for (size_t i = 0; i < run->n_bytes; i++)
        counts[run->bytes[i]->verdict]++;
    run->verdict = judge_several(run, counts);
    char bytes[128], count[48], *summary = run->summary;
    if (counts[RK_RECOVERED] == run->n_bytes)
        rk_format(bytes, sizeof bytes, "All %zu key bytes are recovered.", run->n_bytes);
    else if (counts[RK_NOT_RECOVERED] == run->n_bytes)
        rk_format(bytes, sizeof bytes, "None of the %zu key bytes is recovered.", run->n_bytes);
    else
        rk_format(bytes, sizeof bytes, "Of %zu key bytes: %zu recovered, %zu unproven, %zu not recovered.",
                  run->n_bytes, counts[RK_RECOVERED], counts[RK_UNPROVEN], counts[RK_NOT_RECOVERED]);
    if (!whole || !whole->search.n_tried)
        rk_format(summary, sizeof run->summary, "%s", bytes);
    else if (!whole->search.found)
        rk_format(summary, sizeof run->summary, "The whole key was not found. %s", bytes);
    else if (run->verdict == RK_RECOVERED)
        rk_format(
            summary, sizeof run->summary, "The whole key is recovered%s, with up to 2^%zu keys tried. %s",
            say_count(count, whole->curve.traces_to_key.value, run->bytes[0]->n_traces), whole->reach, bytes);
    else
        rk_format(
            summary, sizeof run->summary,
            "The whole key was found, but the controls do not show that its own leakage gave it away. %s",
            bytes);
}

bool rk_bytes_give_key(size_t n_bytes, const rk_options *options) {
    return 8 * (16 - n_bytes) <= rk_options_size(options, "enumerate");
}

static rk_status conclude(conclusion *job, const rk_traces *traces, owned_run *owned) {
    rk_attack_run *run = &owned->run;
    *run = (rk_attack_run){rk_arena_format(&owned->arena, "%s", traces->name), traces->mends,
                           .n_bytes = job->n_bytes};
    RK_TRY(rk_arena_check(&owned->arena));
    RK_TRY(gather(job, traces));
    bool has_texts = job->evidence.bytes[job->bytes[0].byte].texts;
    if (has_texts && rk_bytes_give_key(job->n_bytes, job->options)) {
        RK_TRY(attack_whole_key(job, traces, &owned->whole_key));
        run->whole_key = &owned->whole_key;
    }
    for (size_t i = 0; i < job->n_bytes; i++) {
        RK_TRY(rk_attack_evidence(&job->evidence.bytes[job->bytes[i].byte], job->options, job->pool,
                                  &owned->attacks[i]));
        run->bytes[i] = owned->attacks[i];
    }
    (job->n_bytes > 1 ? sum_up_several : sum_up_one)(run);
    return RK_OK;
}

rk_status rk_attack_conclude(const rk_byte_scores *bytes, size_t n_bytes, const rk_crosstalk *crosstalk,
                             const rk_traces *traces, const rk_options *options, rk_pool *pool,
                             rk_attack_run **run) {
    owned_run *owned = rk_arena_object(sizeof *owned);
    if (!owned)
        return RK_ERROR_MEMORY;
    conclusion job = {
        .bytes = bytes, n_bytes, options, pool, .evidence = {.n_traces = traces->n_traces, crosstalk}};
    rk_status status = conclude(&job, traces, owned);
    rk_traces_free(job.keyed);
    rk_arena_free(&job.arena);
    if (status == RK_OK)
        *run = &owned->run;
    else
        rk_attack_run_free(&owned->run);
    return status;
}
