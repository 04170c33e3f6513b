/* The wrong-key control. Under one key, a model can learn the text's own leakage and "recover" that key from
 * a device that leaks nothing about it. A model of the value's weight cannot, unless a wrong key serves it
 * about as well; so one is fitted under each of the 256 keys, and they are compared on traces that they did
 * not see.
 */
#ifndef RK_STUDY_WRONG_KEY_H
#define RK_STUDY_WRONG_KEY_H

#include "leakage/leaks.h"
#include "rankle/evaluate.h"

/* A loaded set, and its rival table with the model "hw". */
typedef struct {
    const rk_traces *traces;
    rk_rivals rivals;
} rk_labelled;

/* Cross-validated ridge regression, on samples that all keys have an equal say in. */
rk_status rk_wrong_key_first_order(const rk_labelled *training, const rk_options *options, rk_pool *pool,
                                   rk_wrong_key_control *control);

/* The same on the products of the shares that `training` shows near `leaks`. Those were sought under the true
 * key, so the keys are compared on `validation` alone, and the true one must win by more. */
rk_status rk_wrong_key_second_order(const rk_labelled *training, const rk_labelled *validation,
                                    const rk_leaks *leaks, rk_pool *pool, rk_wrong_key_control *control);

#endif
