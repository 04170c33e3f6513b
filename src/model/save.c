/* Writing a model file. It holds nothing but what follows from the traces and the recipe, so that one seed
 * gives one file, byte for byte. */
#include "base/text.h"
#include "model/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const rk_score_kind_names[RK_N_SCORE_KINDS] = {"tempered", "gaussian", "softmax", "raw"};

static rk_stored named(rk_stored array, const char *owner, size_t index, const char *name) {
    rk_format(array.name, sizeof array.name, "%s%zu.%s", owner, index, name);
    return array;
}

void rk_stored_member(const rk_member *member, size_t index, bool scaled,
                      rk_stored arrays[RK_N_MEMBER_ARRAYS]) {
    const rk_preprocessing *steps = &member->preprocessing;
    const rk_projection *projection = &steps->projection;
    size_t n_columns = projection->n_features ? projection->n_columns : 0;
    size_t n_scaled = scaled ? rk_preprocess_n_inputs(steps) : 0;
    size_t n_priors = member->calibration.kind == RK_SCORES_TEMPERED ? member->leakage->n_classes : 0;
    const rk_stored list[RK_N_MEMBER_ARRAYS] = {
        [RK_REFERENCE] =
            {"alignment.reference", RK_TENSOR_F32, 1, {steps->alignment.length}, steps->alignment.reference},
        [RK_COLUMNS] = {"projection.columns", RK_TENSOR_U32, 1, {n_columns}, projection->columns},
        [RK_MEANS] = {"projection.centre", RK_TENSOR_F32, 1, {n_columns}, projection->centre},
        [RK_MATRIX] =
            {"projection.matrix", RK_TENSOR_F32, 2, {n_columns, projection->n_features}, projection->matrix},
        [RK_CENTRE] = {"scaling.centre", RK_TENSOR_F32, 1, {n_scaled}, steps->scaling.centre},
        [RK_GAIN] = {"scaling.gain", RK_TENSOR_F32, 1, {n_scaled}, steps->scaling.gain},
        [RK_LOG_PRIOR] = {"log_prior", RK_TENSOR_F32, 1, {n_priors}, member->calibration.log_prior}};
    for (size_t a = 0; a < RK_N_MEMBER_ARRAYS; a++)
        arrays[a] = named(list[a], "member", index, list[a].name);
}

rk_stored rk_stored_parameters(const rk_net *net, size_t tensor, size_t member) {
    const rk_tensor *own = &net->tensors[tensor];
    rk_stored array = {.type = RK_TENSOR_F32, .n_axes = own->n_axes, .items = net->parameters + own->offset};
    memcpy(array.axes, own->axes, sizeof array.axes);
    return named(array, "member", member, own->name);
}

rk_stored rk_stored_hashes(const rk_fingerprint *fingerprint, size_t index) {
    return named((rk_stored){"", RK_TENSOR_U64, 1, {fingerprint->n_hashes}, fingerprint->hashes}, "fitted",
                 index, "hashes");
}

/* Takes over `item`, and releases both if either is NULL. */
static json_t *append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *describe_span(rk_span span) {
    return json_pack("[II]", (json_int_t)span.start, (json_int_t)span.end);
}

static json_t *describe_spans(const rk_span *spans, size_t n_spans) {
    json_t *list = json_array();
    for (size_t s = 0; s < n_spans; s++)
        list = append(list, describe_span(spans[s]));
    return list;
}

static json_t *describe_steps(const rk_preprocessing *steps) {
    const rk_alignment *alignment = &steps->alignment;
    const rk_projection *projection = &steps->projection;
    return json_pack(
        "{sI so s{sI sI sI} so s{sI sI} ss}", "n_samples", (json_int_t)steps->n_samples, "window",
        describe_span(steps->region), "alignment", "start", (json_int_t)alignment->start, "length",
        (json_int_t)alignment->length, "max_shift", (json_int_t)alignment->max_shift, "windows",
        describe_spans(steps->windows, steps->n_windows), "projection", "n_columns",
        (json_int_t)projection->n_columns, "n_features", (json_int_t)projection->n_features, "scaling",
        steps->scaling.gain        ? "position"
        : steps->scaling.per_trace ? "trace"
                                   : "none");
}

static json_t *describe_calibration(const rk_calibration *calibration) {
    const char *kind = rk_score_kind_names[calibration->kind];
    if (calibration->kind == RK_SCORES_TEMPERED)
        return json_pack("{ss sf}", "kind", kind, "temperature", calibration->temperature);
    if (calibration->kind == RK_SCORES_GAUSSIAN)
        return json_pack("{ss sf sf sf}", "kind", kind, "slope", calibration->slope, "intercept",
                         calibration->intercept, "deviation", calibration->deviation);
    return json_pack("{ss}", "kind", kind);
}

json_t *rk_model_describe_members(const rk_model *model) {
    json_t *list = json_array();
    for (const rk_member *member = model->members; member < model->members + model->n_members; member++)
        list = append(list, json_pack("{ss sI ss sf so so ss}", "layers", member->net->text, "n_parameters",
                                      (json_int_t)member->net->n_parameters, "leakage", member->leakage->name,
                                      "weight", member->weight, "preprocessing",
                                      describe_steps(&member->preprocessing), "calibration",
                                      describe_calibration(&member->calibration), "recipe", member->recipe));
    return list;
}

static double finite_or_0(double value) { return isfinite(value) ? value : 0; }

json_t *rk_model_describe_profiling(const rk_model *model) {
    json_t *fitted = json_array(), *keys = json_array();
    for (size_t f = 0; f < model->n_fingerprints; f++) {
        const rk_fingerprint *known = &model->fingerprints[f];
        fitted = append(fitted, json_pack("{sI so}", "n_traces", (json_int_t)known->n_hashes, "windows",
                                          describe_spans(known->windows, known->n_windows)));
    }
    for (int key = 0; key < RK_N_VALUES; key++)
        keys = model->key_seen[key] ? append(keys, json_integer(key)) : keys;
    const rk_key_control *control = &model->control;
    return json_pack("{so so s{sb sb sf sf}}", "fitted", fitted, "key_values", keys, "wrong_key_control",
                     "run", control->run, "passed", control->passed, "own", finite_or_0(control->own),
                     "rival", finite_or_0(control->rival));
}

/* Takes over the document. Metadata may hold only strings. */
static json_t *as_text(json_t *document) {
    char *text = json_dumps(document, JSON_COMPACT);
    json_t *string = json_string(text);
    free(text);
    json_decref(document);
    return string;
}

static size_t list_arrays(const rk_model *model, rk_stored *arrays) {
    size_t n_arrays = 0;
    for (size_t f = 0; f < model->n_fingerprints; f++)
        arrays[n_arrays++] = rk_stored_hashes(&model->fingerprints[f], f);
    for (size_t m = 0; m < model->n_members; m++) {
        const rk_member *member = &model->members[m];
        rk_stored own[RK_N_MEMBER_ARRAYS];
        rk_stored_member(member, m, member->preprocessing.scaling.gain, own);
        for (size_t a = 0; a < RK_N_MEMBER_ARRAYS; a++)
            if (own[a].axes[0])
                arrays[n_arrays++] = own[a];
        for (size_t t = 0; t < member->net->n_tensors; t++)
            arrays[n_arrays++] = rk_stored_parameters(member->net, t, m);
    }
    return n_arrays;
}

rk_status rk_model_save(const rk_model *model, const char *path) {
    size_t capacity = model->n_fingerprints;
    for (size_t m = 0; m < model->n_members; m++)
        capacity += RK_N_MEMBER_ARRAYS + model->members[m].net->n_tensors;
    rk_stored *arrays = calloc(capacity + 1, sizeof *arrays);
    json_t *metadata = json_pack(
        "{ss ss ss so so so}", "format", RK_MODEL_FORMAT, "format_version", RK_MODEL_VERSION, "target",
        model->target->name, "byte", json_sprintf("%zu", model->byte), "members",
        as_text(rk_model_describe_members(model)), "profiling", as_text(rk_model_describe_profiling(model)));
    rk_status status = arrays && metadata
                           ? rk_safetensors_write(path, metadata, arrays, list_arrays(model, arrays))
                           : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    json_decref(metadata);
    free(arrays);
    return status;
}
