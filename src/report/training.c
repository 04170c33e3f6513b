/* Models and trainings as JSON. */
#include "model/file.h"
#include "rankle/train.h"
#include "report/json.h"

static json_t *describe_model(const rk_model *model) {
    if (!model)
        return json_null();
    return json_pack("{ss so so so}", "target", model->target->name, "byte", rk_json_size(model->byte),
                     "members", rk_model_describe_members(model), "profiling",
                     rk_model_describe_profiling(model));
}

rk_status rk_model_json(const rk_model *model, char **json) {
    return rk_json_finish(describe_model(model), json);
}

static json_t *describe_kept(const rk_kept *kept) {
    return json_pack("{ss so so so so}", "stop_on", kept->rule, "best_epoch", rk_json_size(kept->epoch),
                     "value", rk_json_real(kept->value), "perceived_information",
                     rk_json_real(kept->perceived_information), "estimated_traces_to_key",
                     rk_json_real(kept->traces_to_key));
}

static json_t *describe_history(const rk_training *training) {
    json_t *history =
        json_pack("{so}", "training_loss", rk_json_doubles(training->losses, training->n_epochs));
    for (size_t r = 0; r < training->n_rules; r++) {
        json_t *values = json_array();
        for (size_t e = 0; e < training->n_epochs; e++)
            values = rk_json_append(values, rk_json_real(training->values[e * training->n_rules + r]));
        history = rk_json_set(history, training->kept[r].rule, values);
    }
    return history;
}

/* The first rule's figures stand at the top as well. */
rk_status rk_training_json(const rk_training *training, char **json) {
    json_t *root = describe_kept(training->kept), *rules = json_array();
    for (size_t r = 0; r < training->n_rules; r++)
        rules = rk_json_append(rules, describe_kept(&training->kept[r]));
    char mends[256];
    rk_mends_describe(&training->mends, mends, sizeof mends);
    root = rk_json_set(root, "epochs", rk_json_size(training->n_epochs));
    root = rk_json_set(root, "interrupted", json_boolean(training->interrupted));
    root = rk_json_set(root, "n_training", rk_json_size(training->n_training));
    root = rk_json_set(root, "n_validation", rk_json_size(training->n_validation));
    root = rk_json_set(root, "n_parameters", rk_json_size(training->n_parameters));
    root = rk_json_set(root, "mends", rk_json_text(*mends ? mends : NULL));
    root = rk_json_set(root, "device", rk_json_text(training->device));
    root = rk_json_set(root, "seconds", rk_json_real(training->seconds));
    root = rk_json_set(root, "traces_per_second", rk_json_real(training->n_passed / training->seconds));
    root = rk_json_set(root, "rules", rules);
    root = rk_json_set(root, "history", describe_history(training));
    return rk_json_finish(rk_json_set(root, "model", describe_model(training->kept->model)), json);
}
