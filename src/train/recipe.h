/* A recipe is a set of options that has been completed: defaults, then the preset, then what was given. */
#ifndef RK_TRAIN_RECIPE_H
#define RK_TRAIN_RECIPE_H

#include "aes/target.h"
#include "base/options.h"
#include "net/loss.h"
#include "net/net.h"
#include "rankle/train.h"
#include "train/stopping.h"

typedef struct {
    rk_options *options; /* owned, and complete */
    const rk_target *target;
    size_t byte;
    const rk_leakage_model *leakage;
    const char *layers; /* NULL where the start brings the network */
    size_t n_outputs;   /* the classes, or 1 for the correlation attack */
    bool started;       /* the network sees the features of a start */
    rk_loss loss;
    size_t n_rules;
    const rk_stopping_rule *rules[RK_MAX_RULES];
} rk_recipe;

/* Completes the options and checks them against each other, which takes no traces and no time. */
rk_status rk_recipe_make(const rk_options *options, rk_recipe *recipe);
void rk_recipe_free(rk_recipe *recipe);

/* Its network for this many inputs, with parameters of 0. Fails if the layers do not fit. Where the start
 * brings the network, a bare output layer stands for it. */
rk_status rk_recipe_net(const rk_recipe *recipe, size_t n_inputs, rk_net **net);

/* Every option that shapes the model, as "option=value option=value". NULL if the arena is out of memory. */
const char *rk_recipe_text(const rk_recipe *recipe, rk_arena *arena);

/* NULL if there is no such preset. */
const rk_preset *rk_preset_find(const char *name);

#endif
