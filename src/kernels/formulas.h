/* The arithmetic of activations, losses and optimisers, for one element at a time.
 *
 * It stands once for every device, so it includes nothing and keeps to what C, CUDA and OpenCL C share. The
 * includer supplies INLINE, `vf` (a vector on a CPU, a float on a GPU) and the v* functions of vec.h. */
#ifndef RK_KERNELS_FORMULAS_H
#define RK_KERNELS_FORMULAS_H

#define RK_LOG2_E 1.44269504F
#define RK_SELU_SCALE 1.05070099F
#define RK_SELU_FLOOR 1.75809934F /* the scale times SELU's alpha */

/* Activations. Each slope is a function of the activation's output. */

INLINE vf rk_selu(vf x) {
    return vif_less(x, vset(0), vfma(vexp(x), vset(RK_SELU_FLOOR), vset(-RK_SELU_FLOOR)), x * RK_SELU_SCALE);
}
INLINE vf rk_selu_slope(vf y) { return vif_less(vset(0), y, vset(RK_SELU_SCALE), y + RK_SELU_FLOOR); }

INLINE vf rk_relu(vf x) { return vmax(vset(0), x); }
INLINE vf rk_relu_slope(vf y) { return vif_less(vset(0), y, vset(1), vset(0)); }

INLINE vf rk_sigmoid(vf x) { return vrecip(1.0F + vexp2(vmin(vset(120), x * -RK_LOG2_E))); }
INLINE vf rk_sigmoid_slope(vf y) { return y * (1.0F - y); }

/* The series keeps small outputs accurate, where the sigmoid's form cancels. */
INLINE vf rk_tanh(vf x) {
    vf square = x * x;
    vf series =
        vfma(vfma(vfma(square, vset(-17.0F / 315), vset(2.0F / 15)), square, vset(-1.0F / 3)) * square, x, x);
    return vif_less(square, vset(0.04F), series, vfma(rk_sigmoid(x + x), vset(2), vset(-1)));
}
INLINE vf rk_tanh_slope(vf y) { return 1.0F - y * y; }

/* The ranking loss of one rival, with d = alpha D log2(e): log2(1 + 2^d) = max(d, 0) + log2(factor), which
 * cannot overflow. Returns the factor, in [1, 2]; `slope` receives the derivative by d. */
INLINE vf rk_ranking_factor(vf d, vf *slope) {
    vf small = vexp2(-vabs(d)), factor = 1.0F + small;
    *slope = vif_less(d, vset(0), small, vset(1)) * vrecip(factor);
    return factor;
}

/* GEEA's automatic q, from the mean over rivals of (mu / sigma)^2. It holds their typical u at 2, where the
 * gradient is alive, but never passes the batch size, beyond which u would be noise. */
INLINE vf rk_geea_auto_q(vf mean_square_ratio, vf batch) {
    return vmin(batch, 4.0F * vrecip(mean_square_ratio + 1e-30F));
}

/* One rival's term Phi(u) of GEEA. Its derivative by D_i is (pull + spread (D_i - mean D)) / N. Phi is
 * formula 26.2.17 of Abramowitz and Stegun, good to 1e-7. */
INLINE vf rk_geea_term(vf mu, vf sigma, vf root_q, vf *pull, vf *spread) {
    vf tiny = vset(1e-15F), inverse = vrecip(vmax(tiny, sigma));
    vf u = vmax(vset(-12), vmin(vset(12), root_q * mu * inverse));
    vf density = 0.39894228F * vexp(-0.5F * u * u), t = vrecip(vfma(vabs(u), vset(0.2316419F), vset(1)));
    vf series = vfma(vfma(vset(1.330274429F), t, vset(-1.821255978F)), t, vset(1.781477937F));
    vf tail = density * t * vfma(vfma(series, t, vset(-0.356563782F)), t, vset(0.319381530F));
    vf flat = vif_less(tiny, sigma, vabs(u), vset(12));
    *pull = vif_less(flat, vset(12), density * root_q * inverse, vset(0));
    *spread = -*pull * (mu * inverse) * inverse;
    return vif_less(u, vset(0), tail, vif_less(vset(0), u, 1.0F - tail, u + 0.5F));
}

/* Optimisers, as in Keras. Each updates its moments and returns the step to take, before the rate, which
 * carries the bias corrections (rk_optimizer_rate). */

INLINE vf rk_adam(vf gradient, vf *first, vf *second) {
    *first = vfma(gradient - *first, vset(0.1F), *first);
    *second = vfma(vfma(gradient, gradient, -*second), vset(0.001F), *second);
    return *first * vrecip(vsqrt(*second) + 1e-7F);
}

INLINE vf rk_adamax(vf gradient, vf *first, vf *largest) {
    *first = vfma(gradient - *first, vset(0.1F), *first);
    *largest = vmax(*largest * 0.999F, vabs(gradient));
    return *first * vrecip(*largest + 1e-7F);
}

INLINE vf rk_rmsprop(vf gradient, vf *second) {
    *second = vfma(vfma(gradient, gradient, -*second), vset(0.1F), *second);
    return gradient * vrecip(vsqrt(*second + 1e-7F));
}

#endif
