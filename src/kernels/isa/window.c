#include "kernels/window.h"
#include "kernels/vec.h"

static void forward(const rk_windows *windows, const float *x, float *y, float *winners) {
    const rk_windows w = *windows;
    const size_t step = w.n_channels * LANES;
    const float share = w.maximum ? 1 : 1 / (float)w.width;
    for (size_t p = 0; p < w.n_windows; p++, x += w.stride * step) {
        for (size_t at = 0; at < step; at += LANES) {
            float sign = w.signs && w.signs[at / LANES] < 0 ? -1 : 1;
            vf result = vload(x + at) * sign, winner = vzero();
            for (size_t k = 1; k < w.width; k++) {
                vf next = vload(x + k * step + at) * sign;
                winner = vif_less(result, next, vset((float)k), winner);
                result = w.maximum ? vmax(next, result) : result + next;
            }
            vstore(y + p * step + at, result * (sign * share));
            if (winners)
                vstore(winners + p * step + at, winner);
        }
    }
}

/* Positions below `reached` already hold the share of an earlier window, or zero. */
static void backward(const rk_windows *windows, const float *dy, const float *winners, float *dx) {
    const rk_windows w = *windows;
    const size_t step = w.n_channels * LANES;
    size_t reached = 0;
    for (size_t p = 0, first = 0; p < w.n_windows; p++, first += w.stride) {
        if (reached < first)
            memset(dx + reached * step, 0, (first - reached) * step * sizeof(float));
        for (size_t k = 0; k < w.width; k++) {
            float *out = dx + (first + k) * step;
            for (size_t at = 0; at < step; at += LANES) {
                vf share = vload(dy + p * step + at);
                if (w.maximum)
                    share =
                        vif_less(vabs(vload(winners + p * step + at) - (float)k), vset(0.5F), share, vzero());
                else
                    share *= 1 / (float)w.width;
                vstore(out + at, first + k < reached ? share + vload(out + at) : share);
            }
        }
        reached = first + w.width;
    }
    memset(dx + reached * step, 0, (w.length - reached) * step * sizeof(float));
}

RK_DEFINE_FAMILY(rk_window_kernels) = {forward, backward};
