#include "rankle/attack_job.h"
#include "report/traces.h"

static json_t *byte_or_null(int value) { return value < 0 ? json_null() : json_integer(value); }

static json_t *curve_json(const rk_curve *curve, size_t n_points) {
    return json_pack("{so so so}", "value", rk_json_doubles(curve->value, n_points), "low",
                     rk_json_doubles(curve->low, n_points), "high", rk_json_doubles(curve->high, n_points));
}

static json_t *curves_json(const rk_attack *attack) {
    if (!attack->n_points)
        return json_null();
    json_t *geea =
        json_pack("{so so}", "traces", rk_json_doubles(attack->estimate_counts, attack->n_estimates),
                  "guessing_entropy", rk_json_doubles(attack->estimate_entropy, attack->n_estimates));
    return json_pack("{so so so so}", "traces", rk_json_doubles(attack->counts, attack->n_points),
                     "guessing_entropy", curve_json(&attack->entropy, attack->n_points), "success_rate",
                     curve_json(&attack->success, attack->n_points), "geea", geea);
}

static json_t *controls_json(const rk_attack *attack) {
    json_t *significance = json_pack("{sb so so}", "passed", attack->significant, "z",
                                     rk_json_real(attack->z), "needed", rk_json_real(attack->z_needed));
    json_t *shuffle =
        json_pack("{sb so so}", "passed", attack->shuffle_passed, "ranked_first",
                  rk_json_size(attack->n_shuffles_first), "shuffles", rk_json_size(attack->n_shuffles));
    return json_pack("{so so ss sb}", "significance", significance, "shuffle", shuffle, "wrong_key",
                     rk_control_name(attack->wrong_key_control), "class_frequencies_corrected",
                     attack->skew_corrected);
}

json_t *rk_json_attack(const rk_attack *attack, bool with_curves) {
    json_t *json = json_pack("{ss ss ss so ss so}", "verdict", rk_verdict_name(attack->verdict), "reason",
                             attack->reason, "target", attack->target, "byte", rk_json_size(attack->byte),
                             "leakage", attack->leakage, "n_traces", rk_json_size(attack->n_traces));
    json = rk_json_set(json, "best_guess", byte_or_null(attack->best_guess));
    json = rk_json_set(json, "key_byte", byte_or_null(attack->key));
    json = rk_json_set(json, "key_known", json_boolean(attack->key_known));
    json = rk_json_set(json, "key_varies", json_boolean(attack->key_varies));
    json = rk_json_set(json, "simulated_texts", json_boolean(attack->simulated_texts));
    json = rk_json_set_figure(json, "guessing_entropy", attack->guessing_entropy);
    json = rk_json_set_figure(json, "traces_to_key", attack->traces_to_key);
    json = rk_json_set(json, "traces_to_key_is_lower_bound", json_boolean(attack->lower_bound));
    json = rk_json_set(json, "traces_to_key_estimate", rk_json_number(attack->estimated_traces_to_key));
    json = rk_json_set_figure(json, "nt_ge", attack->traces_to_rank_1);
    json = rk_json_set_figure(json, "traces_to_90_percent", attack->traces_to_90);
    json = rk_json_set_figure(json, "perceived_information", attack->perceived_information);
    json = rk_json_set(json, "orders", rk_json_size(attack->n_orders));
    json = rk_json_set(json, "success_order", rk_json_size(attack->success_order));
    json = rk_json_set(json, "controls", controls_json(attack));
    if (!with_curves)
        return json;
    json = rk_json_set(json, "key_scores", rk_json_doubles(attack->key_scores, RK_COUNT(attack->key_scores)));
    return rk_json_set(json, "curves", curves_json(attack));
}

rk_status rk_attack_json(const rk_attack *attack, char **json) {
    return rk_json_finish(rk_json_attack(attack, true), json);
}

static json_t *key_curve_json(const rk_key_curve *curve) {
    size_t n = curve->n_points;
    if (!n)
        return json_null();
    json_t *json = json_pack("{so so so so so}", "orders", rk_json_size(curve->n_orders), "traces",
                             rk_json_doubles(curve->counts, n), "median", rk_json_doubles(curve->median, n),
                             "low", rk_json_doubles(curve->low, n), "high", rk_json_doubles(curve->high, n));
    return rk_json_set_figure(json, "traces_to_key", curve->traces_to_key);
}

json_t *rk_json_whole_key(const rk_whole_key *whole) {
    if (!whole)
        return json_null();
    const rk_key_search *search = &whole->search;
    json_t *json = json_pack("{so so ss so ss}", "key", rk_json_hex(search->found ? search->key : NULL, 16),
                             "round_key", rk_json_hex(search->found ? search->round_key : NULL, 16), "round",
                             whole->last_round ? "last" : "first", "keys_tried",
                             rk_json_size(search->n_tried), "outcome", whole->outcome);
    json = rk_json_set_figure(json, "rank_log2",
                              (rk_figure){whole->rank.log2, whole->rank.low, whole->rank.high});
    json = rk_json_set(json, "subtracted", json_boolean(whole->subtracted));
    json = rk_json_set(json, "rank_log2_curve_apart", key_curve_json(&whole->apart));
    return rk_json_set(json, "rank_log2_curve", key_curve_json(&whole->curve));
}

static json_t *several_json(const rk_attack_run *run) {
    const rk_whole_key *whole = run->whole_key;
    json_t *bytes = json_array();
    for (size_t i = 0; i < run->n_bytes; i++)
        bytes = rk_json_append(bytes, rk_json_attack(run->bytes[i], true));
    return json_pack("{ss ss so so so so}", "verdict", rk_verdict_name(run->verdict), "reason", run->summary,
                     "key", rk_json_hex(whole && whole->search.found ? whole->search.key : NULL, 16),
                     "key_rank_log2", whole ? rk_json_real(whole->rank.log2) : json_null(), "whole_key",
                     rk_json_whole_key(whole), "bytes", bytes);
}

rk_status rk_attack_run_json(const rk_attack_run *run, char **json) {
    json_t *root = run->n_bytes == 1 ? rk_json_attack(run->bytes[0], true) : several_json(run);
    root = rk_json_set(root, "data", rk_json_text(run->data));
    return rk_json_finish(rk_json_set(root, "mends", rk_json_mends(&run->mends)), json);
}
