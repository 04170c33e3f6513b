/* The model file, version 1. Its metadata has `format`, `format_version`, `target` and `byte`, and, as JSON
 * text, `members` and `profiling`. docs/training.md lists their fields and the arrays. */
#ifndef RK_MODEL_FILE_H
#define RK_MODEL_FILE_H

#include "model/model.h"
#include "model/safetensors.h"

#define RK_MODEL_FORMAT "rankle-model"
#define RK_MODEL_VERSION "1"

extern const char *const rk_score_kind_names[RK_N_SCORE_KINDS];

/* A member's arrays other than its network's. Those that it has no use for are empty, and are not stored. */
enum { RK_REFERENCE, RK_COLUMNS, RK_MEANS, RK_MATRIX, RK_CENTRE, RK_GAIN, RK_LOG_PRIOR, RK_N_MEMBER_ARRAYS };

/* `scaled` says whether the scaling has arrays. */
void rk_stored_member(const rk_member *member, size_t index, bool scaled,
                      rk_stored arrays[RK_N_MEMBER_ARRAYS]);
rk_stored rk_stored_parameters(const rk_net *net, size_t tensor, size_t member);
rk_stored rk_stored_hashes(const rk_fingerprint *fingerprint, size_t index);

/* The metadata's two documents; NULL if memory is out. */
json_t *rk_model_describe_members(const rk_model *model);
json_t *rk_model_describe_profiling(const rk_model *model);

#endif
