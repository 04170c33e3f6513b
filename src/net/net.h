/* A network: a chain of layers and one flat array of parameters. Conventions are those of Keras. */
#ifndef RK_NET_NET_H
#define RK_NET_NET_H

#include "base/memory.h"

enum { RK_MAX_LAYERS = 128, RK_MAX_PARAMETERS = 1 << 30 };

typedef enum {
    RK_LAYER_CONV,    /* conv:FILTERSxWIDTH[/STRIDE][:valid] */
    RK_LAYER_DENSE,   /* dense:UNITS, on the input flattened position by position */
    RK_LAYER_BN,      /* bn, by channel */
    RK_LAYER_AVGPOOL, /* avgpool:WIDTH[/STRIDE] */
    RK_LAYER_MAXPOOL, /* maxpool:WIDTH[/STRIDE] */
    RK_LAYER_SELU,
    RK_LAYER_RELU,
    RK_LAYER_TANH,
    RK_LAYER_SIGMOID,
    /* Tied outputs. Both turn each RANK inputs y into 256 scores, one for each byte value v:
     * y . m(v) - |m(v)|^2 / 2, the log-likelihood of a Gaussian around m(v) = (bits(v) - 1/2) kernel. */
    RK_LAYER_BITS,   /* bits:RANK, with a kernel [8][RANK] for each group of inputs */
    RK_LAYER_WEIGHT, /* weight:RANK, where all bits weigh the same: a kernel [1][RANK] for each group */
    /* xor: takes 2, 4, 6, ... groups of 256 scores, a pair for each two Boolean shares of a value. Gives the
     * sum over pairs of log sum_m softmax(first)[m] softmax(second)[v ^ m], each sum
     * raised to at least RK_XOR_FLOOR. */
    RK_LAYER_XOR,
    RK_N_LAYER_KINDS
} rk_layer_kind;

typedef struct {
    size_t length, channels;
} rk_shape;

typedef struct {
    rk_layer_kind kind;
    size_t units;         /* filters, units or rank */
    size_t width, stride; /* of a convolution or a pool */
    size_t pad;           /* zeros before the first position */
    bool valid;
    rk_shape in, out;
    /* Where its arrays start in the parameters. Batch norm has gamma, beta and, at `moving`, the means and
     * then the variances. */
    size_t kernel, bias, moving;
} rk_layer;

/* A named array within the parameters. */
typedef struct {
    char name[32]; /* "LAYER.kernel", "LAYER.bias", "LAYER.gamma", "LAYER.beta", "LAYER.mean",
                      "LAYER.variance" */
    size_t layer, offset, size;
    size_t n_axes, axes[3]; /* kernels are [width][in][out] and [in][out] */
} rk_tensor;

typedef struct {
    rk_arena arena;
    char *text; /* the layer list in its standard spelling, the output layer included */
    size_t n_samples, n_outputs;
    size_t n_layers, n_tensors;
    rk_layer *layers;
    rk_tensor *tensors;
    size_t n_trainable, n_parameters; /* the batch-norm statistics follow the trainable parameters */
    float *parameters;
} rk_net;

/* Parses a list such as "conv:4x1,selu,bn,avgpool:2,dense:10,selu". A dense layer to `n_outputs` is added,
 * unless the list ends in a tied output or xor; "" gives that layer alone. With `n_outputs` 0 the list is
 * whole, as `text` is. Parameters start at 0. */
rk_status rk_net_create(const char *layers, size_t n_samples, size_t n_outputs, rk_net **net);
rk_status rk_net_clone(const rk_net *net, rk_net **clone);
void rk_net_free(rk_net *net);

/* Draws the weights. `initialiser` is "he-uniform", "glorot-uniform", "random-uniform" or "random-normal". As
 * in the published scripts it holds for the hidden layers; the output layer is always Glorot. */
rk_status rk_net_initialise(rk_net *net, const char *initialiser, uint64_t seed);

#endif
