/* Facts about trace sets that several results share. */
#ifndef RK_REPORT_TRACES_H
#define RK_REPORT_TRACES_H

#include "rankle/traces.h"
#include "report/json.h"

/* {"blank", "mismatched", "clamped", "duplicates"} */
json_t *rk_json_mends(const rk_mends *mends);

#endif
