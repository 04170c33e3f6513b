#include "model/model.h"

#include <math.h>
#include <string.h>

rk_status rk_model_create(const rk_target *target, size_t byte, rk_model **model) {
    rk_model *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    made->target = target;
    made->byte = byte;
    *model = made;
    return RK_OK;
}

void rk_model_free(rk_model *model) {
    if (!model)
        return;
    for (size_t m = 0; m < model->n_members; m++)
        rk_net_free(model->members[m].net);
    rk_arena_free(&model->arena);
}

const char *rk_model_target(const rk_model *model) { return model->target->name; }

size_t rk_model_byte(const rk_model *model) { return model->byte; }

const rk_leakage_model *rk_model_leakage(const rk_model *model) {
    for (size_t m = 1; m < model->n_members; m++)
        if (model->members[m].leakage != model->members[0].leakage)
            return rk_leakage_model_find("id");
    return model->members[0].leakage;
}

/* An array with room for one more item: it doubles whenever it holds a power of two. */
static void *grow(rk_arena *arena, void *items, size_t count, size_t item_size) {
    if (count & (count - 1))
        return items;
    void *larger = rk_arena_take(arena, rk_max(1, 2 * count), item_size);
    return larger && count ? memcpy(larger, items, count * item_size) : larger;
}

rk_status rk_model_add(rk_model *model, const rk_member *member) {
    if (model->n_members == RK_MAX_MEMBERS)
        return RK_FAIL(RK_ERROR_USAGE, "an ensemble may have %d networks at most", RK_MAX_MEMBERS);
    rk_member copy = *member, *members = grow(&model->arena, model->members, model->n_members, sizeof copy);
    copy.recipe = rk_arena_format(&model->arena, "%s", member->recipe ? member->recipe : "");
    RK_TRY(rk_preprocess_own(&model->arena, &copy.preprocessing));
    RK_TRY(rk_net_clone(member->net, &copy.net));
    model->members = members;
    members[model->n_members++] = copy;
    return RK_OK;
}

/* Whether `known` starts with all that `more` holds, as when both come from one profiling set. */
static bool covers(const rk_fingerprint *known, const rk_fingerprint *more) {
    return known->n_windows == more->n_windows && known->n_hashes >= more->n_hashes &&
           memcmp(known->windows, more->windows, more->n_windows * sizeof *more->windows) == 0 &&
           memcmp(known->hashes, more->hashes, more->n_hashes * sizeof *more->hashes) == 0;
}

rk_status rk_model_add_fingerprint(rk_model *model, const rk_fingerprint *fingerprint) {
    for (size_t f = 0; f < model->n_fingerprints; f++)
        if (covers(&model->fingerprints[f], fingerprint))
            return RK_OK;
    rk_arena *arena = &model->arena;
    rk_fingerprint copy = *fingerprint,
                   *all = grow(arena, model->fingerprints, model->n_fingerprints, sizeof copy);
    copy.windows = rk_arena_copy(arena, copy.windows, copy.n_windows * sizeof *copy.windows);
    copy.hashes = rk_arena_copy(arena, copy.hashes, copy.n_hashes * sizeof *copy.hashes);
    RK_TRY(rk_arena_check(arena));
    model->fingerprints = all;
    all[model->n_fingerprints++] = copy;
    return RK_OK;
}

static rk_status absorb(rk_model *ensemble, const rk_model *model, double weight) {
    if (model->target != ensemble->target || model->byte != ensemble->byte)
        return RK_FAIL(
            RK_ERROR_USAGE,
            "one model is for %s byte %zu and another for %s byte %zu; an ensemble needs one target",
            ensemble->target->name, ensemble->byte, model->target->name, model->byte);
    if (!(weight >= 0 && isfinite(weight)))
        return RK_FAIL(RK_ERROR_USAGE, "a model's weight is %g, but must be 0 or more", weight);
    for (size_t m = 0; weight > 0 && m < model->n_members; m++) {
        rk_member member = model->members[m];
        member.weight *= weight;
        RK_TRY(rk_model_add(ensemble, &member));
    }
    for (size_t f = 0; f < model->n_fingerprints; f++)
        RK_TRY(rk_model_add_fingerprint(ensemble, &model->fingerprints[f]));
    return RK_OK;
}

/* How far a key that the model finds can be believed, from least to most. */
enum { KEYS_UNKNOWN, FEW_KEYS, FEW_KEYS_CLEARED, MANY_KEYS };

static int trust(const rk_model *model) {
    size_t n_seen = 0;
    for (size_t k = 0; k < RK_N_VALUES; k++)
        n_seen += model->key_seen[k];
    if (n_seen == 0 || n_seen > RK_N_VALUES / 4)
        return n_seen ? MANY_KEYS : KEYS_UNKNOWN;
    return model->control.run && model->control.passed ? FEW_KEYS_CLEARED : FEW_KEYS;
}

/* A member that saw one key can carry the whole ensemble to it, whatever the others saw. So the ensemble
 * takes the keys and the control of its least trusted models. */
static void inherit_doubts(rk_model *ensemble, const rk_model *const *models, size_t n_models) {
    const rk_model *weakest = models[0];
    for (size_t i = 1; i < n_models; i++)
        weakest = trust(models[i]) < trust(weakest) ? models[i] : weakest;
    ensemble->control = weakest->control;
    for (size_t i = 0; i < n_models; i++) {
        bool counts = trust(models[i]) == trust(weakest);
        for (size_t k = 0; counts && k < RK_N_VALUES; k++)
            ensemble->key_seen[k] |= models[i]->key_seen[k];
    }
}

rk_status rk_model_combine(const rk_model *const *models, const double *weights, size_t n_models,
                           rk_model **ensemble) {
    if (n_models == 0)
        return RK_FAIL(RK_ERROR_USAGE, "an ensemble needs at least one model");
    rk_model *made;
    RK_TRY(rk_model_create(models[0]->target, models[0]->byte, &made));
    inherit_doubts(made, models, n_models);
    rk_status status = RK_OK;
    for (size_t i = 0; status == RK_OK && i < n_models; i++)
        status = absorb(made, models[i], weights ? weights[i] : 1 / (double)n_models);
    if (status == RK_OK && made->n_members == 0)
        status = RK_FAIL(RK_ERROR_USAGE, "the models' weights are all 0");
    if (status == RK_OK)
        *ensemble = made;
    else
        rk_model_free(made);
    return status;
}
