/* An evaluation's JSON, and its folder. */
#include "study/evaluation.h"
#include "rankle/report.h"
#include "report/folder.h"
#include "report/json.h"
#include "report/traces.h"

#include <math.h>

static json_t *candidate_json(const rk_candidate *candidate) {
    if (candidate->error)
        return json_pack("{so so}", "name", rk_json_text(candidate->name), "error",
                         rk_json_text(candidate->error));
    return json_pack("{so ss ss so so so so so}", "name", rk_json_text(candidate->name), "layers",
                     candidate->layers, "loss", candidate->loss, "n_parameters",
                     rk_json_size(candidate->n_parameters), "epochs", rk_json_size(candidate->epochs),
                     "estimated_traces_to_key", rk_json_real(candidate->traces_to_key),
                     "perceived_information", rk_json_real(candidate->information), "weight",
                     rk_json_real(candidate->weight));
}

static json_t *control_json(const rk_wrong_key_control *control) {
    if (!control->order)
        return json_null();
    return json_pack("{sb sb so so so so so}", "needed", control->needed, "passed", control->passed, "order",
                     rk_json_size(control->order), "correlation", rk_json_real(control->correlation),
                     "best_wrong", rk_json_real(control->best_wrong), "thirteenth_wrong",
                     rk_json_real(control->tail_wrong), "margin", rk_json_real(control->margin));
}

static json_t *byte_json(const rk_byte_evaluation *byte) {
    json_t *samples = json_array(), *candidates = json_array();
    for (size_t i = 0; i < byte->n_leaks; i++)
        samples = rk_json_append(
            samples, json_pack("[oo]", rk_json_size(byte->leaks[i].start), rk_json_size(byte->leaks[i].end)));
    for (size_t i = 0; i < byte->n_candidates; i++)
        candidates = rk_json_append(candidates, candidate_json(&byte->candidates[i]));
    json_t *object =
        rk_json_set(rk_json_attack(byte->attack, false), "model", rk_json_text(byte->model_file));
    object =
        rk_json_set(object, "leaks",
                    json_pack("{so so so ss}", "order", rk_json_size(byte->order), "strength",
                              rk_json_real(byte->strength), "samples", samples, "searched", byte->searched));
    object = rk_json_set(object, "wrong_key", control_json(&byte->wrong_key));
    return rk_json_set(object, "candidates", candidates);
}

static json_t *data_json(const rk_data_summary *data) {
    return json_pack("{so ss so so ss so}", "name", rk_json_text(data->name), "sha256", data->digest,
                     "n_traces", rk_json_size(data->n_traces), "n_samples", rk_json_size(data->n_samples),
                     "dtype", rk_dtype_name(data->dtype), "mends", rk_json_mends(&data->mends));
}

rk_status rk_evaluation_json(const rk_evaluation *evaluation, char **json) {
    const rk_whole_key *whole = evaluation->whole_key;
    json_t *bytes = json_array(), *notes = json_array();
    for (size_t j = 0; j < evaluation->n_bytes; j++)
        bytes = rk_json_append(bytes, byte_json(&evaluation->bytes[j]));
    for (size_t i = 0; i < evaluation->n_notes; i++)
        notes = rk_json_append(notes, rk_json_text(evaluation->notes[i]));
    return rk_json_finish(
        json_pack(
            "{ss ss so so ss ss so so so so sb so sb so ss so so so so}", "verdict", evaluation->verdict,
            "summary", evaluation->summary, "key", rk_json_text(evaluation->key), "key_rank_log2",
            rk_json_real(whole ? whole->rank.log2 : NAN), "target", evaluation->target, "target_reason",
            evaluation->target_reason, "whole_key", whole ? rk_json_whole_key(whole) : json_null(),
            "profiling", data_json(&evaluation->profiling), "attack", data_json(&evaluation->attack),
            "n_validation", rk_json_size(evaluation->n_validation), "held_out", evaluation->held_out,
            "max_shift", rk_json_size(evaluation->max_shift), "used_masks", evaluation->used_masks, "notes",
            notes, "version", evaluation->version, "seed", rk_json_size(evaluation->seed), "command",
            rk_json_text(evaluation->command), "seconds", rk_json_real(evaluation->seconds), "bytes", bytes),
        json);
}

static rk_status publish(const rk_evaluation *evaluation, const char *folder) {
    char path[PATH_MAX], *text;
    for (const rk_byte_evaluation *byte = evaluation->bytes; byte < evaluation->bytes + evaluation->n_bytes;
         byte++) {
        RK_TRY(rk_folder_path(folder, byte->model_file, path));
        RK_TRY(rk_model_save(byte->model, path));
    }
    RK_TRY(rk_folder_text(folder, "report.html", rk_evaluation_html(evaluation, &text), &text));
    return rk_folder_text(folder, "result.json", rk_evaluation_json(evaluation, &text), &text);
}

rk_status rk_evaluate(const rk_traces *profiling, const rk_traces *attack, const rk_options *options,
                      rk_evaluation **evaluation) {
    return rk_evaluator_run(profiling, attack, options, publish, evaluation);
}

rk_status rk_evaluate_files(const char *data, const char *attack_data, const rk_options *options,
                            rk_evaluation **evaluation) {
    rk_traces *profiling, *attack = NULL;
    RK_TRY(rk_traces_open(data, RK_PART_PROFILING, options, &profiling));
    rk_status status = RK_OK;
    if (attack_data || profiling->part != RK_PART_WHOLE)
        status = rk_traces_open(attack_data ? attack_data : data, RK_PART_ATTACK, options, &attack);
    if (status == RK_OK)
        status = rk_evaluate(profiling, attack, options, evaluation);
    rk_traces_free(attack);
    rk_traces_free(profiling);
    return status;
}
