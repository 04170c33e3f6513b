#include "report/traces.h"
#include "rankle/convert.h"

json_t *rk_json_mends(const rk_mends *mends) {
    return json_pack("{so so so so}", "blank", rk_json_size(mends->blank), "mismatched",
                     rk_json_size(mends->mismatched), "clamped", rk_json_size(mends->clamped), "duplicates",
                     rk_json_size(mends->duplicates));
}

rk_status rk_written_json(const rk_written *written, const char *path, char **json) {
    return rk_json_finish(
        json_pack("{so so so so ss so}", "file", rk_json_text(path), "n_traces",
                  rk_json_size(written->n_traces), "n_attack_traces", rk_json_size(written->n_attack_traces),
                  "n_samples", rk_json_size(written->n_samples), "dtype", rk_dtype_name(written->dtype),
                  "key", rk_json_hex(written->key_size ? written->key : NULL, written->key_size)),
        json);
}
