/* Keras model files: HDF5 with the configuration in an attribute (Keras 2 and 3), or a .keras zip of the
 * configuration and an HDF5 file of weights. Nothing in them is ever run. Messages do not name the file. */
#ifndef RK_FORMATS_KERAS_H
#define RK_FORMATS_KERAS_H

#include "net/net.h"

#include <jansson.h>

/* Where a layer's weights are. */
typedef struct {
    const char *name; /* HDF5 files go by the layer's name, */
    char group[48];   /* zips by its class and count: "conv1d_1" */
} rk_keras_place;

typedef struct rk_keras_file rk_keras_file;

/* `config` belongs to the file. */
rk_status rk_keras_open(const char *path, rk_keras_file **file, const json_t **config);
void rk_keras_close(rk_keras_file *file);

/* Reads the layer's array number `index`, which must be finite and have the tensor's shape. */
rk_status rk_keras_read(const rk_keras_file *file, const rk_keras_place *place, size_t index,
                        const rk_tensor *tensor, float *values);

/* The file's network. `ends_in_softmax` tells whether a softmax followed it, which the network leaves out. */
rk_status rk_keras_network(const rk_keras_file *file, const json_t *config, rk_net **net,
                           bool *ends_in_softmax);

#endif
