/* One layer: its syntax, its output shape and its parameters. */
#ifndef RK_NET_LAYER_H
#define RK_NET_LAYER_H

#include "net/net.h"

enum { RK_LAYER_TEXT = 64, RK_LAYER_TENSORS = 4 };

/* Reads one item of a layer list, and sets all but the parameter offsets. */
rk_status rk_layer_parse(const char *text, size_t length, rk_shape in, rk_layer *layer);

/* Its standard spelling. */
void rk_layer_spell(const rk_layer *layer, char text[RK_LAYER_TEXT]);

/* Describes its arrays, but for their offsets. Returns their number; those after the second are not trained.
 */
size_t rk_layer_tensors(const rk_layer *layer, size_t index, rk_tensor tensors[RK_LAYER_TENSORS]);

#endif
