/* From the options to the plan of a comparison, and through its rounds. */
#include "base/text.h"
#include "study/batch_bias.h"
#include "study/comparison.h"
#include "study/halving.h"
#include "traces/load.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_BIAS_Q = 20 };

static const double LEVELS[RK_N_LEVELS] = {2, 3, 5, 10, 20, 40, 64, 100};
static const char STOP_ON[] = "stop-on=";

typedef struct {
    rk_arena arena;
    rk_comparison comparison;
} result;

/* Several rules in --stop-on are one more option that varies. With none, the losses do. */
static rk_status complete_vary(rk_options *options) {
    const char *rules = rk_options_get(options, "stop-on");
    if (strchr(rules, ',')) {
        RK_TRY(rk_options_setf(options, "vary", "%s%s", STOP_ON, rules));
        RK_TRY(rk_options_set(options, "stop-on", NULL));
    }
    if (rk_options_given(options, "vary"))
        return RK_OK;
    const char *losses =
        rk_options_given(options, "loss") ? rk_options_get(options, "loss") : "nll,cer,rkl,geea";
    RK_TRY(rk_options_setf(options, "vary", "loss=%s", losses));
    return rk_options_set(options, "loss", NULL);
}

static rk_status plan_grid(rk_comparison_plan *plan, rk_arena *arena) {
    const rk_options *options = plan->study.options;
    rk_comparison *out = plan->result;
    rk_space *space = &plan->space;
    RK_TRY(rk_space_parse(arena, "vary", rk_options_get(options, "vary"), options, space));
    out->n_seeds = rk_options_size(options, "seeds");
    out->n_settings = rk_space_size(space);
    if (out->n_settings == SIZE_MAX || space->n_axes == 0)
        return RK_FAIL(RK_ERROR_USAGE, "--vary of a comparison takes lists of values; ranges are for --tune");
    if (rk_product(out->n_settings, out->n_seeds) > RK_MAX_TRIALS)
        return RK_FAIL(RK_ERROR_USAGE, "%zu settings with %zu seeds are over the limit of %d runs; vary less",
                       out->n_settings, out->n_seeds, RK_MAX_TRIALS);
    const char **names = RK_NEW(arena, const char *, space->n_axes);
    size_t *n_values = RK_NEW(arena, size_t, space->n_axes);
    plan->points = RK_NEW(arena, const char *, out->n_settings);
    plan->groups = RK_NEW(arena, rk_group, out->n_settings);
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < space->n_axes; i++) {
        names[i] = space->axes[i].name;
        n_values[i] = space->axes[i].n_values;
    }
    for (size_t i = 0; i < out->n_settings; i++)
        plan->points[i] = rk_space_point(arena, space, i);
    out->n_options = space->n_axes;
    out->options = names;
    out->n_values = n_values;
    return rk_arena_check(arena);
}

/* Parts a point into its stopping rule, if it names one, and the rest. */
static rk_status split_rule(rk_arena *arena, const char *point, const char **rule, const char **rest) {
    char *words = rk_arena_format(arena, "%s", point);
    *rule = NULL;
    *rest = "";
    for (const char *word; (word = strsep(&words, " "));) {
        if (strncmp(word, STOP_ON, strlen(STOP_ON)) == 0)
            *rule = word + strlen(STOP_ON);
        else
            *rest = rk_settings_join(arena, *rest, word);
    }
    if (*rule && strchr(*rule, ','))
        return RK_FAIL(RK_ERROR_USAGE, "each setting takes one stopping rule, but one has '%s'", *rule);
    return rk_arena_check(arena);
}

static bool can_join(const rk_group *group, const char *rule) {
    return rule && group->rules[0] && group->n_rules < RK_MAX_RULES &&
           !rk_find_named(group->rules, group->n_rules, sizeof *group->rules, rule);
}

/* With patience, a rule decides when training ends, and so cannot share it. */
static rk_status plan_groups(rk_comparison_plan *plan, rk_arena *arena) {
    bool sharing =
        !rk_options_get(plan->study.options, "patience") && !rk_space_sets(&plan->space, "patience");
    json_t *latest = json_object();
    rk_status status = RK_OK;
    for (size_t point = 0; point < plan->result->n_settings; point++) {
        const char *rule, *rest;
        status = split_rule(arena, plan->points[point], &rule, &rest);
        if (status != RK_OK)
            break;
        const json_t *known = json_object_get(latest, rest);
        rk_group *group = &plan->groups[json_integer_value(known)];
        if (!known || !sharing || !can_join(group, rule)) {
            json_object_set_new(latest, rest, json_integer((json_int_t)plan->n_groups));
            group = &plan->groups[plan->n_groups++];
        }
        group->settings = rest;
        group->points[group->n_rules] = point;
        group->rules[group->n_rules++] = rule;
    }
    json_decref(latest);
    return status;
}

/* What is compared counts as given, so that tuning leaves it alone. */
static rk_status parse_tuning(const rk_comparison_plan *plan, rk_arena *arena, rk_space *space) {
    rk_options *settled;
    RK_TRY(rk_options_clone(plan->study.options, &settled));
    rk_status status = RK_OK;
    for (size_t i = 0; i < plan->result->n_settings && status == RK_OK; i++)
        status = rk_settings_apply(settled, plan->points[i]);
    if (status == RK_OK)
        status = rk_space_parse(arena, "tune", rk_options_get(settled, "tune"), settled, space);
    rk_options_free(settled);
    return status == RK_OK ? rk_halving_check(space, plan->study.options) : status;
}

/* A group is tuned under its first rule. */
static rk_status plan_tuning(const rk_comparison_plan *plan, rk_arena *arena, rk_space *space,
                             rk_halving *halving) {
    const char **points, **groups = RK_NEW(arena, const char *, plan->n_groups);
    RK_TRY(parse_tuning(plan, arena, space));
    RK_TRY(rk_space_draw(arena, space, plan->study.options, &points, &halving->n_points));
    if (rk_product(halving->n_points, plan->n_groups) > RK_MAX_TRIALS)
        return RK_FAIL(RK_ERROR_USAGE,
                       "tuning %zu settings over %zu points is over the limit of %d trials; "
                       "lower --trials",
                       plan->n_groups, halving->n_points, RK_MAX_TRIALS);
    for (size_t i = 0; i < plan->n_groups; i++)
        groups[i] = plan->points[plan->groups[i].points[0]];
    *halving =
        (rk_halving){&plan->study, groups, points, plan->n_groups, halving->n_points, .n_finalists = 1};
    return RK_OK;
}

static rk_status tune(rk_comparison_plan *plan, const rk_halving *halving, rk_arena *arena) {
    rk_standings standings;
    RK_TRY(rk_halving_run(halving, arena, &standings));
    for (size_t i = 0; i < plan->n_groups; i++)
        plan->groups[i].tuned = standings.candidates[i * halving->n_points].settings;
    return RK_OK;
}

/* Even steps on a log scale, in whole traces. */
static size_t make_counts(size_t n_traces, double *counts) {
    size_t n_counts = 0;
    for (size_t i = 0; i < RK_MAX_COUNTS; i++) {
        double count = round(pow((double)n_traces, (double)i / (RK_MAX_COUNTS - 1)));
        if (n_counts == 0 || count > counts[n_counts - 1])
            counts[n_counts++] = count;
    }
    return n_counts;
}

static rk_status describe(const rk_comparison_plan *plan, rk_arena *arena) {
    const rk_options *options = plan->study.options;
    rk_comparison *out = plan->result;
    double *counts = RK_NEW(arena, double, RK_MAX_COUNTS);
    out->data = rk_arena_format(arena, "%s", rk_traces_name(plan->study.traces));
    out->attack_data = rk_arena_format(arena, "%s", rk_traces_name(plan->attack));
    RK_TRY(rk_arena_check(arena));
    out->n_training = rk_study_n_training(&plan->study);
    out->n_validation = plan->study.bench.profiling.feeds[RK_VALIDATION].n_traces;
    out->n_attack = plan->attack->n_traces;
    out->n_counts = make_counts(out->n_attack, counts);
    out->counts = counts;
    out->levels = LEVELS;
    out->bias_batches = rk_options_flag(options, "batch-bias") ? rk_bias_batches : NULL;
    size_t q = rk_options_size(options, "q");
    out->q = q ? q : RK_USUAL_Q;
    out->bias_q = q ? q : DEFAULT_BIAS_Q;
    return RK_OK;
}

/* --traces picks among the profiling traces, or among all of a set that is split. The attack traces keep
 * every sample, unless all settings share a window. */
static rk_status load_sets(rk_comparison_plan *plan, rk_options *options, const rk_traces *attack,
                           rk_traces **kept) {
    rk_traces *whole = NULL, *held = NULL, *view = NULL;
    rk_status status = RK_OK;
    plan->result->held_out = !attack;
    if (!attack) {
        status = rk_traces_select(plan->study.traces, options, RK_SELECT_TRACES | RK_SELECT_KEY, &whole);
        if (status == RK_OK)
            status = rk_traces_split(whole, 0.25, options, NULL, kept, &held);
        if (status == RK_OK)
            status = rk_options_set(options, "traces", NULL);
        plan->study.traces = *kept;
    }
    if (status == RK_OK)
        status = rk_study_load(&plan->study);
    if (status == RK_OK)
        status = rk_traces_select(attack ? attack : held, options, RK_SELECT_WINDOW | RK_SELECT_KEY, &view);
    if (status == RK_OK)
        status = rk_traces_load(view, options, plan->study.bench.pool, &plan->attack);
    rk_traces_free(whole);
    rk_traces_free(held);
    rk_traces_free(view);
    return status;
}

static rk_status run(rk_comparison_plan *plan, rk_options *options, const rk_traces *attack, rk_traces **kept,
                     rk_arena *arena) {
    bool tuning = rk_options_given(options, "tune");
    rk_study *study = &plan->study;
    rk_space tuned;
    rk_halving halving = {0};
    RK_TRY(complete_vary(options));
    RK_TRY(plan_grid(plan, arena));
    if (rk_options_given(options, "partitions") &&
        (rk_options_size(options, "ensemble") > 1 || rk_space_sets(&plan->space, "ensemble")))
        return RK_FAIL(RK_ERROR_USAGE, "--partitions follows one network; leave out --ensemble");
    RK_TRY(plan_groups(plan, arena));
    if (tuning)
        RK_TRY(plan_tuning(plan, arena, &tuned, &halving));
    RK_TRY(load_sets(plan, options, attack, kept));
    if (!plan->attack->fields[RK_FIELD_KEY] && !plan->attack->fields[RK_FIELD_LABELS])
        return RK_FAIL(RK_ERROR_DATA, "%s has no key to rank; add it with `rankle convert --key`",
                       rk_traces_name(plan->attack));
    RK_TRY(rk_study_check(study, &plan->space, plan->points, plan->result->n_settings));
    if (tuning)
        RK_TRY(rk_study_check(study, &tuned, halving.points, halving.n_points));
    RK_TRY(describe(plan, arena));
    RK_TRY(rk_study_open(study, "compare", plan->attack));
    if (tuning)
        RK_TRY(tune(plan, &halving, arena));

    json_t *records;
    rk_trial_round runs = {"run", "comparing", plan->n_groups * plan->result->n_seeds, rk_comparison_trial,
                           plan};
    RK_TRY(rk_runner_run(study->runner, &runs, &records));
    rk_status status = rk_runner_gather(study->runner);
    if (status == RK_OK)
        status = rk_comparison_summarise(plan, records, arena);
    json_decref(records);
    const char *folder = rk_options_get(options, "output");
    return status == RK_OK && folder ? rk_comparison_save(plan->result, folder) : status;
}

rk_status rk_compare(const rk_traces *profiling, const rk_traces *attack, const rk_options *options,
                     rk_comparison **comparison) {
    result *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    rk_options *own;
    rk_traces *kept = NULL;
    rk_status status = rk_profiling_options(profiling, options, &own);
    rk_comparison_plan plan = {{profiling, own}, .result = &made->comparison};
    if (status == RK_OK)
        status = run(&plan, own, attack, &kept, &made->arena);
    rk_study_free(&plan.study);
    rk_traces_free(plan.attack);
    rk_traces_free(kept);
    rk_options_free(own);
    if (status == RK_OK)
        *comparison = &made->comparison;
    else
        rk_arena_free(&made->arena);
    return status;
}

rk_status rk_compare_files(const char *data, const char *attack_data, const rk_options *options,
                           rk_comparison **comparison) {
    rk_traces *profiling, *attack = NULL;
    RK_TRY(rk_traces_open(data, RK_PART_PROFILING, options, &profiling));
    rk_status status = RK_OK;
    if (attack_data || rk_traces_part(profiling) != RK_PART_WHOLE)
        status = rk_traces_open(attack_data ? attack_data : data, RK_PART_ATTACK, options, &attack);
    if (status == RK_OK)
        status = rk_compare(profiling, attack, options, comparison);
    rk_traces_free(profiling);
    rk_traces_free(attack);
    return status;
}

void rk_comparison_free(rk_comparison *comparison) {
    if (comparison)
        rk_arena_free(&((result *)((char *)comparison - offsetof(result, comparison)))->arena);
}
