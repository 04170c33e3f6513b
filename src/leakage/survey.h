/* Which target leaks, and which shares of it. */
#ifndef RK_LEAKAGE_SURVEY_H
#define RK_LEAKAGE_SURVEY_H

#include "leakage/snr.h"

enum { RK_MASKS_SURVEYED = 64 }; /* later mask bytes are not looked at */

/* Writes the bytes of a set, such as rk_options_bytes gives, in rising order. Returns their number. */
size_t rk_list_bytes(uint16_t set, size_t bytes[16]);

/* The option `target`, else those that may be chosen for this set, the usual one first. Returns their number,
 * at least 1. */
size_t rk_list_targets(const rk_traces *traces, const rk_options *options,
                       const rk_target *targets[RK_N_TARGETS]);

typedef struct {
    const rk_target *target; /* NULL if nothing leaks */
    /* The bytes whose leakage is that of the target itself. Under few keys a text's own leakage shows in the
     * SNR of any target, but there a wrong key correlates better. */
    uint16_t proven;
} rk_survey;

/* The target whose Hamming weight leaks most over these bytes, at first order. Only the option `target` is
 * tried, if it is given. A set with a known key is judged by the SNR, any other by CPA. */
rk_status rk_survey_targets(const rk_traces *traces, uint16_t bytes, const rk_options *options, rk_pool *pool,
                            rk_survey *survey);

/* Bit m of `masks` is set if the weight of stored mask byte m leaks, and of `masked` if that of the value XOR
 * that mask does. */
typedef struct {
    uint64_t masks, masked;
} rk_share_leaks;

rk_status rk_survey_shares(const rk_traces *traces, const rk_rivals *rivals, const rk_options *options,
                           rk_pool *pool, rk_share_leaks *leaks);

/* The classes of a stored mask byte or, if `rivals` is not NULL, of the value that it masks. */
rk_variable rk_variable_of_share(rk_arena *arena, const rk_traces *traces, size_t mask,
                                 const rk_rivals *rivals, const rk_leakage_model *model);

#endif
