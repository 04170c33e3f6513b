/* Figures in a trial's record. JSON has no infinity or NaN; these keep any double exactly, and one that is
 * missing reads as NaN. The constructors return NULL when memory is out, which json_pack's "o" passes on. */
#ifndef RK_STUDY_RECORD_H
#define RK_STUDY_RECORD_H

#include "base/memory.h"

#include <jansson.h>

json_t *rk_record_number(double value);
json_t *rk_record_numbers(const double *values, size_t count);

/* Takes over the object `fields`, which may be NULL, and moves its members into `record`. */
rk_status rk_record_add(json_t *record, json_t *fields);

double rk_record_value(const json_t *number);
double rk_record_get(const json_t *record, const char *name);
size_t rk_record_size(const json_t *record, const char *name); /* 0 if missing */

/* A copy of the message of a trial that failed; NULL for any other. */
const char *rk_record_error(rk_arena *arena, const json_t *record);

#endif
