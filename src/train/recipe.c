#include "train/recipe.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* The second paper saw the geea loss fail with batches of 10, and crawl with 50. */
enum { GEEA_BATCH = 200, NAME_SIZE = 64 };

/* Those that a model stores. */
static const char *const shaping[] = {
    "model",    "leakage",     "loss",       "stop-on",  "epochs",    "batch",   "lr",
    "schedule", "optimizer",   "init",       "start",    "use-masks", "alpha",   "group",
    "q",        "correlation", "validation", "patience", "scale",     "align",   "noise",
    "shift",    "average",     "ensemble",   "traces",   "window",    "windows", "seed"};

static void lower(char name[NAME_SIZE], const char *text, size_t length) {
    length = rk_min(length, NAME_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        name[i] = (char)tolower((unsigned char)text[i]);
    name[length] = '\0';
}

static rk_status refuse_preset(const char *name) {
    char names[RK_ERROR_SIZE / 2] = "";
    for (size_t i = 0, at = 0; rk_preset_at(i) && at < sizeof names; i++)
        at += (size_t)rk_format(names + at, sizeof names - at, "%s, ", rk_preset_at(i)->name);
    return RK_FAIL(RK_ERROR_USAGE, "there is no preset '%s'; --model takes %sor layers such as dense:10,selu",
                   name, names);
}

static rk_status apply_preset(rk_recipe *recipe) {
    const char *model = rk_options_get(recipe->options, "model");
    char name[NAME_SIZE];
    lower(name, model, strlen(model));
    const rk_preset *preset = rk_preset_find(name);
    recipe->layers = preset ? preset->layers : model;
    if (preset)
        return rk_options_suggest(recipe->options, preset->recipe);
    return strpbrk(model, ":,") ? RK_OK : refuse_preset(model);
}

static bool has_validation(const rk_options *options) {
    return !rk_options_given(options, "validation") || rk_options_real(options, "validation") > 0;
}

/* Defaults that depend on other options. */
static rk_status complete(rk_recipe *recipe) {
    rk_options *options = recipe->options;
    bool batch_given = rk_options_given(options, "batch");
    if (!has_validation(options))
        RK_TRY(rk_options_suggest(options, "stop-on=last"));
    RK_TRY(apply_preset(recipe));
    if (rk_options_is(options, "loss", "cor"))
        RK_TRY(rk_options_set(options, "correlation", "true"));
    if (!batch_given && rk_options_is(options, "loss", "geea") &&
        rk_options_size(options, "batch") < GEEA_BATCH)
        RK_TRY(rk_options_setf(options, "batch", "%d", GEEA_BATCH));
    recipe->started = rk_options_given(options, "start") && !rk_options_is(options, "start", "none");
    if (recipe->started)
        RK_TRY(rk_options_set(options, "scale", "none"));
    return rk_options_suggest(options, rk_options_flag(options, "correlation") ? "leakage=hw" : "leakage=id");
}

static rk_status add_rule(rk_recipe *recipe, const char *name) {
    const rk_stopping_rule *rule = rk_stopping_find(name);
    if (!rule)
        return RK_FAIL(RK_ERROR_USAGE,
                       "--stop-on has '%s', but the rules are geea, loss, last, ge, gebvd, mi and delta",
                       name);
    if (rule->needs_validation && !has_validation(recipe->options))
        return RK_FAIL(RK_ERROR_USAGE, "--stop-on %s needs validation traces, but --validation is 0", name);
    if (rule->needs_classes && recipe->n_outputs == 1)
        return RK_FAIL(RK_ERROR_USAGE,
                       "--stop-on %s needs an output for each class, but the correlation attack has "
                       "only one; choose another rule",
                       name);
    for (size_t r = 0; r < recipe->n_rules; r++)
        if (recipe->rules[r] == rule)
            return RK_OK;
    recipe->rules[recipe->n_rules++] = rule;
    return RK_OK;
}

static rk_status read_rules(rk_recipe *recipe) {
    const char *at = rk_options_get(recipe->options, "stop-on");
    do {
        char name[NAME_SIZE];
        at += strspn(at, ", ");
        lower(name, at, strcspn(at, ", "));
        RK_TRY(add_rule(recipe, name));
        at += strcspn(at, ", ");
    } while (at[strspn(at, ", ")]);
    return RK_OK;
}

static rk_status check_start(const rk_recipe *recipe) {
    const rk_options *options = recipe->options;
    if (recipe->layers && rk_options_size(options, "epochs") == 0)
        return RK_FAIL(RK_ERROR_USAGE, "--epochs 0 would leave the weights random; train for at least 1");
    if (!recipe->layers && (!recipe->started || recipe->n_outputs != RK_N_VALUES))
        return RK_FAIL(RK_ERROR_USAGE,
                       "--model %s is fitted in closed form to all 256 values; leave out --start, "
                       "--leakage and the correlation attack",
                       rk_options_get(options, "model"));
    if (recipe->started && rk_options_size(options, "shift"))
        return RK_FAIL(RK_ERROR_USAGE,
                       "--shift moves samples, but with --start the network sees features; leave one out");
    return RK_OK;
}

static rk_status read_options(rk_recipe *recipe) {
    const rk_options *options = recipe->options;
    if (!rk_options_given(options, "target"))
        return RK_FAIL(
            RK_ERROR_USAGE,
            "say what to learn with --target, such as sbox or last-round; `rankle leakage` finds it");
    recipe->target = rk_target_find(rk_options_get(options, "target"));
    RK_TRY(rk_options_one_byte(options, &recipe->byte));
    recipe->leakage = rk_leakage_model_find(rk_options_get(options, "leakage"));
    recipe->n_outputs = rk_options_flag(options, "correlation") ? 1 : recipe->leakage->n_classes;
    if (recipe->n_outputs == 1 && recipe->leakage->n_classes == RK_N_VALUES)
        return RK_FAIL(RK_ERROR_USAGE, "the correlation attack needs classes that rise with the leakage, "
                                       "which the 256 values do not; use --leakage hw or a bit");
    recipe->loss = (rk_loss){rk_options_get(options, "loss"), rk_options_real(options, "alpha"),
                             rk_options_size(options, "group"), rk_options_real(options, "q")};
    RK_TRY(
        rk_loss_check(&recipe->loss, recipe->n_outputs, recipe->leakage, rk_options_size(options, "batch")));
    RK_TRY(check_start(recipe));
    return read_rules(recipe);
}

rk_status rk_recipe_make(const rk_options *options, rk_recipe *recipe) {
    *recipe = (rk_recipe){0};
    RK_TRY(rk_options_clone(options, &recipe->options));
    rk_status status = complete(recipe);
    if (status == RK_OK)
        status = read_options(recipe);
    if (status != RK_OK)
        rk_recipe_free(recipe);
    return status;
}

void rk_recipe_free(rk_recipe *recipe) {
    rk_options_free(recipe->options);
    recipe->options = NULL;
}

rk_status rk_recipe_net(const rk_recipe *recipe, size_t n_inputs, rk_net **net) {
    return rk_net_create(recipe->layers ? recipe->layers : "", n_inputs, recipe->n_outputs, net);
}

const char *rk_recipe_text(const rk_recipe *recipe, rk_arena *arena) {
    size_t size = 1;
    for (size_t i = 0; i < RK_COUNT(shaping); i++) {
        const char *value = rk_options_get(recipe->options, shaping[i]);
        size += value ? strlen(shaping[i]) + strlen(value) + 2 : 0;
    }
    char *text = RK_NEW(arena, char, size), *at = text;
    for (size_t i = 0; text && i < RK_COUNT(shaping); i++) {
        const char *value = rk_options_get(recipe->options, shaping[i]);
        if (value)
            at = stpcpy(stpcpy(stpcpy(at, at == text ? "" : " "), shaping[i]), "=");
        for (; value && *value; value++)
            if (*value > ' ' && *value < 127)
                *at++ = *value;
    }
    return text;
}
