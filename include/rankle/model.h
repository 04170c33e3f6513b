/* A model turns traces into scores for one key byte's target. It is one network or a weighted ensemble, with
 * all the preprocessing that it needs, and is stored as one safetensors file. */
#ifndef RANKLE_MODEL_H
#define RANKLE_MODEL_H

#include "rankle/traces.h"

typedef struct rk_model rk_model;

RK_API rk_status rk_model_load(const char *path, rk_model **model);
RK_API rk_status rk_model_save(const rk_model *model, const char *path);
RK_API void rk_model_free(rk_model *model);

RK_API const char *rk_model_target(const rk_model *model);
RK_API size_t rk_model_byte(const rk_model *model);

/* The target, and each member's layers, preprocessing and recipe. Release the text with rk_free. */
RK_API rk_status rk_model_json(const rk_model *model, char **json);

/* An ensemble of copies of the models, which must share a target and a byte. Its scores are the weighted sum
 * of theirs. `weights` is [n_models], or NULL for their mean. */
RK_API rk_status rk_model_combine(const rk_model *const *models, const double *weights, size_t n_models,
                                  rk_model **ensemble);

/* Writes scores[n_traces][256], a row for each trace that the `traces` option selects: the natural
 * log-likelihood of each value of the target, normalised to sum to 1 over the values. An imported model gives
 * the logarithm of its network's softmax or, where there is none, its outputs. Traces are read a block at a
 * time. Options: traces, window, noise, device, threads. */
RK_API rk_status rk_model_predict(const rk_model *model, const rk_traces *traces, const rk_options *options,
                                  float *scores);

/* The same, streamed to a .npy file. */
RK_API rk_status rk_model_predict_file(const rk_model *model, const rk_traces *traces,
                                       const rk_options *options, const char *path);

/* Reads a Keras model (.h5 under any name, or .keras) that is a chain of layers that we have. Options:
 * target, byte, leakage, window, scale, and fit-on for the traces that the scaling is fitted on. */
RK_API rk_status rk_model_import(const char *path, const rk_options *options, rk_model **model);

#endif
