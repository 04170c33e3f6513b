/* The bias of GEEA when it is taken by batches, as a loss takes it: figures 1 and 3 of Zhang, Ding and Fei.
 */
#ifndef RK_STUDY_BATCH_BIAS_H
#define RK_STUDY_BATCH_BIAS_H

#include "rankle/compare.h"
#include "study/study.h"

extern const double rk_bias_batches[RK_N_BIAS_BATCHES];

/* For each batch size and, last, for the whole. */
typedef struct {
    double entropy[RK_N_BIAS_BATCHES + 1]; /* the mean of GEEA at q over the batches */
    double
        gradient[RK_N_BIAS_BATCHES + 1]; /* |mean gradient - the whole's| / |the whole's|, in the L1 norm */
} rk_batch_bias;

/* Of the model's first network, on up to 10,000 of the traces that it was trained on. Option: noise. */
rk_status rk_batch_bias_measure(const rk_model *model, const rk_bench *bench, size_t q,
                                const rk_options *options, rk_batch_bias *bias);

#endif
