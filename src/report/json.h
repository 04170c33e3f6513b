/* Building JSON with jansson. The constructors return NULL only when memory is out; json_pack's "o" and
 * rk_json_finish pass that on, so a whole document needs one check:
 *
 *   return rk_json_finish(json_pack("{so so}", "file", rk_json_text(path), "snr", rk_json_real(snr)), json);
 */
#ifndef RK_REPORT_JSON_H
#define RK_REPORT_JSON_H

#include "base/error.h"
#include "rankle/attack.h"
#include "rankle/key.h"

#include <jansson.h>

/* null if not finite. */
json_t *rk_json_real(double value);

/* The same, but a whole number has no decimal point. */
json_t *rk_json_number(double value);
json_t *rk_json_size(size_t value);

/* Any bytes: those that are not UTF-8 become U+FFFD. null for NULL. */
json_t *rk_json_text(const char *text);

/* At most 32 bytes; null for NULL. */
json_t *rk_json_hex(const uint8_t *bytes, size_t n_bytes);

/* Arrays of rk_json_number; null for NULL. */
json_t *rk_json_doubles(const double *values, size_t count);
json_t *rk_json_floats(const float *values, size_t count);

/* These take over `value` and return the container. On failure they release both and return NULL, and they
 * accept NULL for either: `list = rk_json_append(list, item)`. */
json_t *rk_json_append(json_t *array, json_t *value);
json_t *rk_json_set(json_t *object, const char *name, json_t *value);

/* Sets `name` to the value and `name`_interval to [low, high]. */
json_t *rk_json_set_figure(json_t *object, const char *name, rk_figure figure);

/* Takes over `root` and gives its text, for rk_free. */
rk_status rk_json_finish(json_t *root, char **json);

/* What rk_attack_json prints, with or without the curves and key scores. */
json_t *rk_json_attack(const rk_attack *attack, bool with_curves);

/* `key`, `rank_log2` and its bounds, the rank against traces, and what enumeration did. null for NULL. */
json_t *rk_json_whole_key(const rk_whole_key *whole);

#endif
