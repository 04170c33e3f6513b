/* Which samples a model uses, beside where the device leaks: the first paper's gradient and weight plots. */
#ifndef RANKLE_EXPLAIN_H
#define RANKLE_EXPLAIN_H

#include "rankle/leakage.h"
#include "rankle/model.h"

/* The curves run over raw samples first_sample .. first_sample + n_samples - 1, and are 0 where the model
 * reads none. Those of an ensemble are the weighted mean of its members'. */
typedef struct {
    const char *target;
    size_t byte, n_traces;
    size_t first_sample, n_samples;
    const double *gradient; /* the mean over traces of |d loss / d input| */
    const double *weights;  /* the mean absolute weight of the first dense layer at the sample's position */
    size_t gradient_peak, weights_peak; /* raw sample numbers */
    size_t n_snr;
    const rk_snr_curve *snr; /* of the target's value, then of any shares of it that the set's masks give */
} rk_explanation;

/* Needs the traces' texts and keys. Without the option `traces` it takes the first 20,000. */
RK_API rk_status rk_explain(const rk_model *model, const rk_traces *traces, const rk_options *options,
                            rk_explanation **explanation);
RK_API void rk_explanation_free(rk_explanation *explanation);

/* Text to release with rk_free. */
RK_API rk_status rk_explanation_json(const rk_explanation *explanation, char **json);
RK_API rk_status rk_explanation_svg(const rk_explanation *explanation, char **svg);

/* Writes the plot to an SVG file. */
RK_API rk_status rk_explanation_save(const rk_explanation *explanation, const char *path);

#endif
