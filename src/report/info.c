#include "rankle/info.h"
#include "base/memory.h"
#include "report/json.h"

static const char *const part_names[] = {"whole", "profiling", "attack"};

static json_t *label_kind_json(rk_label_kind kind) {
    if (!kind.target)
        return json_null();
    return json_pack("{ss so ss}", "target", kind.target, "byte", rk_json_size(kind.byte), "leakage",
                     kind.weights ? "hw" : "id");
}

static json_t *fault_json(const rk_part_info *part, rk_fault_kind kind) {
    const rk_fault_words *words = rk_fault_describe(kind);
    const rk_fault *fault = &part->faults[kind];
    json_t *places = json_array();
    for (size_t i = 0; i < rk_min(fault->count, RK_LISTED_PLACES); i++)
        places = rk_json_append(places, rk_json_size(fault->places[i]));
    json_t *object = json_pack("{ss ss ss ss so so}", "fault", words->name, "part", part_names[part->part],
                               "summary", words->summary, "effect", words->effect, "count",
                               rk_json_size(fault->count), words->places, places);
    return kind == RK_FAULT_EMPTY_CLASSES ? rk_json_set(object, "of", label_kind_json(part->classes))
                                          : object;
}

static json_t *part_json(const rk_part_info *part) {
    json_t *fields = json_object();
    for (rk_field field = 0; field < RK_N_FIELDS; field++)
        if (part->widths[field])
            fields = rk_json_set(fields, rk_field_name(field), rk_json_size(part->widths[field]));
    json_t *key = rk_json_hex(part->key_fixed ? part->key : NULL, part->widths[RK_FIELD_KEY]);
    return json_pack("{ss so so ss so so so so so so so}", "part", part_names[part->part], "n_traces",
                     rk_json_size(part->n_traces), "n_samples", rk_json_size(part->n_samples), "dtype",
                     rk_dtype_name(part->dtype), "fields", fields, "key", key, "labels",
                     label_kind_json(part->labels), "lowest", rk_json_number(part->lowest), "highest",
                     rk_json_number(part->highest), "mean", rk_json_real(part->mean), "deviation",
                     rk_json_real(part->deviation));
}

rk_status rk_info_json(const rk_info *info, const char *name, char **json) {
    json_t *parts = json_array(), *faults = json_array();
    size_t n_traces = 0;
    for (const rk_part_info *part = info->parts; part < info->parts + info->n_parts; part++) {
        n_traces += part->n_traces;
        parts = rk_json_append(parts, part_json(part));
        for (rk_fault_kind kind = 0; kind < RK_N_FAULTS; kind++)
            if (part->faults[kind].count)
                faults = rk_json_append(faults, fault_json(part, kind));
    }
    return rk_json_finish(json_pack("{so ss so so so ss so so}", "file", rk_json_text(name), "format",
                                    info->format, "n_files", rk_json_size(info->n_files), "n_traces",
                                    rk_json_size(n_traces), "n_samples",
                                    rk_json_size(info->parts[0].n_samples), "dtype",
                                    rk_dtype_name(info->parts[0].dtype), "parts", parts, "faults", faults),
                          json);
}
