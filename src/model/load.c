/* Reading a model file, which may come from anyone: every size is checked against the arrays that it holds.
 */
#include "base/text.h"
#include "model/file.h"

#include <string.h>

enum { MAX_FINGERPRINTS = 4 * RK_MAX_MEMBERS };

static rk_status damaged(const char *part) {
    return RK_FAIL(RK_ERROR_DATA, "its description of the %s is damaged", part);
}

/* Negative numbers become sizes that no check admits. */
static size_t size_at(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return json_is_integer(value) ? (size_t)json_integer_value(value) : SIZE_MAX;
}

static bool read_span(json_t *pair, rk_span *span) {
    json_int_t start, end;
    if (json_unpack(pair, "[II!]", &start, &end) != 0 || start < 0 || start >= end || end > RK_MAX_SAMPLES)
        return false;
    *span = (rk_span){(size_t)start, (size_t)end};
    return true;
}

static rk_status read_windows(const json_t *object, rk_arena *arena, const rk_span **windows,
                              size_t *n_windows) {
    const json_t *list = json_object_get(object, "windows");
    *n_windows = json_array_size(list);
    if (*n_windows == 0 || *n_windows > RK_MAX_WINDOWS)
        return damaged("windows");
    rk_span *spans = RK_NEW(arena, rk_span, *n_windows);
    RK_TRY(rk_arena_check(arena));
    for (size_t w = 0; w < *n_windows; w++)
        if (!read_span(json_array_get(list, w), &spans[w]))
            return damaged("windows");
    *windows = spans;
    return RK_OK;
}

static rk_status read_steps(const json_t *object, rk_arena *arena, rk_preprocessing *steps, bool *scaled) {
    const json_t *alignment = json_object_get(object, "alignment"),
                 *projection = json_object_get(object, "projection");
    const char *scaling = json_string_value(json_object_get(object, "scaling"));
    *steps = (rk_preprocessing){
        .n_samples = size_at(object, "n_samples"),
        .alignment = {size_at(alignment, "start"), size_at(alignment, "length"),
                      size_at(alignment, "max_shift")},
        .projection = {size_at(projection, "n_columns"), size_at(projection, "n_features")}};
    if (!scaling || !read_span(json_object_get(object, "window"), &steps->region) ||
        (steps->projection.n_features == 0) != (steps->projection.n_columns == 0))
        return damaged("preprocessing");
    *scaled = strcmp(scaling, "position") == 0;
    steps->scaling.per_trace = strcmp(scaling, "trace") == 0;
    if (!*scaled && !steps->scaling.per_trace && strcmp(scaling, "none") != 0)
        return damaged("scaling");
    return read_windows(object, arena, &steps->windows, &steps->n_windows);
}

static rk_status read_calibration(json_t *object, rk_calibration *calibration) {
    const char *kind;
    if (json_unpack(object, "{ss s?F s?F s?F s?F}", "kind", &kind, "temperature", &calibration->temperature,
                    "slope", &calibration->slope, "intercept", &calibration->intercept, "deviation",
                    &calibration->deviation) != 0)
        return damaged("calibration");
    const char *const *name = RK_FIND(rk_score_kind_names, kind);
    if (!name)
        return damaged("calibration");
    calibration->kind = (rk_score_kind)(name - rk_score_kind_names);
    if ((calibration->kind == RK_SCORES_TEMPERED && !(calibration->temperature > 0)) ||
        (calibration->kind == RK_SCORES_GAUSSIAN && !(calibration->deviation > 0)))
        return damaged("calibration");
    return RK_OK;
}

static rk_status take_arrays(rk_safetensors *file, size_t index, bool scaled, rk_member *member) {
    rk_stored arrays[RK_N_MEMBER_ARRAYS];
    rk_stored_member(member, index, scaled, arrays);
    for (size_t a = 0; a < RK_N_MEMBER_ARRAYS; a++)
        if (arrays[a].axes[0])
            RK_TRY(rk_safetensors_take(file, &arrays[a]));
    rk_preprocessing *steps = &member->preprocessing;
    steps->alignment.reference = arrays[RK_REFERENCE].items;
    steps->projection.columns = arrays[RK_COLUMNS].items;
    steps->projection.centre = arrays[RK_MEANS].items;
    steps->projection.matrix = arrays[RK_MATRIX].items;
    steps->scaling.centre = arrays[RK_CENTRE].items;
    steps->scaling.gain = arrays[RK_GAIN].items;
    memmove(member->calibration.log_prior, arrays[RK_LOG_PRIOR].items,
            arrays[RK_LOG_PRIOR].axes[0] * sizeof(float));
    return rk_preprocess_check(steps);
}

static rk_status take_parameters(rk_safetensors *file, size_t index, const rk_member *member) {
    rk_net *net = member->net;
    size_t n_outputs = member->calibration.kind == RK_SCORES_GAUSSIAN ? 1 : member->leakage->n_classes;
    if (net->n_outputs != n_outputs)
        return RK_FAIL(RK_ERROR_DATA, "its network has %zu outputs, but needs %zu", net->n_outputs,
                       n_outputs);
    for (size_t t = 0; t < net->n_tensors; t++) {
        rk_stored array = rk_stored_parameters(net, t, index);
        RK_TRY(rk_safetensors_take(file, &array));
        memcpy(net->parameters + net->tensors[t].offset, array.items, net->tensors[t].size * sizeof(float));
    }
    return RK_OK;
}

static rk_status read_member(rk_safetensors *file, json_t *object, rk_model *model) {
    rk_member member = {0};
    const char *layers, *leakage;
    json_t *steps, *calibration;
    bool scaled;
    if (json_unpack(object, "{ss ss sF so so ss}", "layers", &layers, "leakage", &leakage, "weight",
                    &member.weight, "preprocessing", &steps, "calibration", &calibration, "recipe",
                    &member.recipe) != 0)
        return damaged("network");
    member.leakage = rk_leakage_model_find(leakage);
    if (!member.leakage || !(member.weight >= 0 && member.weight < 1e30))
        return damaged("network");
    RK_TRY(read_steps(steps, &file->arena, &member.preprocessing, &scaled));
    RK_TRY(read_calibration(calibration, &member.calibration));
    RK_TRY(take_arrays(file, model->n_members, scaled, &member));
    RK_TRY(rk_net_create(layers, rk_preprocess_n_inputs(&member.preprocessing), 0, &member.net));
    rk_status status = take_parameters(file, model->n_members, &member);
    if (status == RK_OK)
        status = rk_model_add(model, &member);
    rk_net_free(member.net);
    return status;
}

static rk_status read_members(rk_safetensors *file, json_t *list, rk_model *model) {
    if (json_array_size(list) == 0)
        return damaged("networks");
    for (size_t m = 0; m < json_array_size(list); m++)
        RK_TRY(read_member(file, json_array_get(list, m), model));
    return RK_OK;
}

static rk_status read_fingerprint(rk_safetensors *file, const json_t *object, size_t index, rk_model *model) {
    rk_fingerprint known = {.n_hashes = size_at(object, "n_traces")};
    rk_stored array = rk_stored_hashes(&known, index);
    RK_TRY(read_windows(object, &file->arena, &known.windows, &known.n_windows));
    RK_TRY(rk_safetensors_take(file, &array));
    known.hashes = array.items;
    return rk_model_add_fingerprint(model, &known);
}

static rk_status read_profiling(rk_safetensors *file, json_t *object, rk_model *model) {
    json_t *fitted, *keys;
    int run, passed;
    if (json_unpack(object, "{so so s{sb sb sF sF}}", "fitted", &fitted, "key_values", &keys,
                    "wrong_key_control", "run", &run, "passed", &passed, "own", &model->control.own, "rival",
                    &model->control.rival) != 0 ||
        !json_is_array(fitted) || json_array_size(fitted) > MAX_FINGERPRINTS || !json_is_array(keys))
        return damaged("profiling traces");
    model->control.run = run;
    model->control.passed = passed;
    for (size_t i = 0; i < json_array_size(keys); i++) {
        json_int_t key = json_integer_value(json_array_get(keys, i));
        if (key < 0 || key >= RK_N_VALUES)
            return damaged("profiling keys");
        model->key_seen[key] = true;
    }
    for (size_t f = 0; f < json_array_size(fitted); f++)
        RK_TRY(read_fingerprint(file, json_array_get(fitted, f), f, model));
    return RK_OK;
}

static const char *entry(const rk_safetensors *file, const char *name) {
    const char *text = rk_safetensors_metadata(file, name);
    return text ? text : "";
}

static rk_status read_document(rk_safetensors *file, const char *name, rk_model *model,
                               rk_status (*read)(rk_safetensors *, json_t *, rk_model *)) {
    json_t *document = json_loads(entry(file, name), 0, NULL);
    rk_status status = read(file, document, model);
    json_decref(document);
    return status;
}

static rk_status read_model(rk_safetensors *file, rk_model **model) {
    if (strcmp(entry(file, "format"), RK_MODEL_FORMAT) != 0)
        return RK_FAIL(RK_ERROR_DATA, "a safetensors file, but not a rankle model");
    if (strcmp(entry(file, "format_version"), RK_MODEL_VERSION) != 0)
        return RK_FAIL(RK_ERROR_DATA,
                       "its format is not version %s, which this rankle reads; use a newer one",
                       RK_MODEL_VERSION);
    const rk_target *target = rk_target_find(entry(file, "target"));
    const char *digits = entry(file, "byte");
    size_t byte;
    if (!target || !rk_scan_size(&digits, &byte) || *digits || byte > 15)
        return damaged("target");
    RK_TRY(rk_model_create(target, byte, model));
    RK_TRY(read_document(file, "members", *model, read_members));
    return read_document(file, "profiling", *model, read_profiling);
}

rk_status rk_model_load(const char *path, rk_model **model) {
    rk_safetensors file;
    rk_model *made = NULL;
    rk_status status = rk_safetensors_read(path, &file);
    if (status == RK_OK)
        status = read_model(&file, &made);
    rk_safetensors_close(&file);
    if (status != RK_OK) {
        rk_model_free(made);
        return RK_FAIL(status == RK_ERROR_USAGE ? RK_ERROR_DATA : status, "%s: %s", path, rk_last_error());
    }
    *model = made;
    return RK_OK;
}
