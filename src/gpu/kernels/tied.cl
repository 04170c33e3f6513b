/* Templates of the tied outputs and of xor. Scores have a row for each group of each trace. */

/* Input j is number j % RANK of group j / RANK. This is what its mean would be for value v. */
INLINE float tied_centre(model m, uint j, uint v) {
    float sum = 0;
    for (uint bit = 0; bit < 8; bit++)
        sum = vfma((float)(v >> bit & 1) - 0.5F, KERNEL_OF(m, j / RANK * BITS + bit % BITS, j % RANK), sum);
    return sum;
}

INLINE float tied_output(model m, uint row, uint v) {
    float sum = 0;
    for (uint r = 0; r < COUNT; r++) {
        uint j = row % GROUPS * COUNT + r;
        sum = vfma(vfma(CENTRES(m, j, v), -0.5F, INPUT(m, row / GROUPS, j)), CENTRES(m, j, v), sum);
    }
    return sum;
}

/* Added over traces, the gradient of the centres. */
INLINE pair tied_centre_slope(model m, uint trace, uint column) {
    uint j = column / 256, v = column % 256;
    return both(SLOPE(m, trace * GROUPS + j / RANK, v) * (INPUT(m, trace, j) - CENTRES(m, j, v)), 0);
}

/* Added over values, the gradient of the kernel. */
INLINE pair tied_kernel_slope(model m, uint v, uint weight) {
    float factor = 0;
    for (uint bit = weight / RANK % BITS; bit < 8; bit += BITS)
        factor += (float)(v >> bit & 1) - 0.5F;
    return both(factor * CENTRE_SLOPES(m, 0, (weight / (RANK * BITS) * RANK + weight % RANK) * 256 + v), 0);
}

/* Added over values, the gradient of the inputs, with a column for each input of each trace. */
INLINE pair tied_input_slope(model m, uint v, uint column) {
    return both(SLOPE(m, column / RANK, v) * CENTRES(m, column % (GROUPS * RANK), v), 0);
}

/* A row for each pair of shares: the probability that they add up to v. */
INLINE float xor_chance(model m, uint row, uint v) {
    float sum = 0;
    for (uint mask = 0; mask < COUNT; mask++)
        sum = vfma(SHARES(m, 2 * row, mask), SHARES(m, 2 * row + 1, v ^ mask), sum);
    return sum;
}

INLINE float xor_output(model m, uint trace, uint v) {
    float sum = 0;
    for (uint i = 0; i < COUNT; i++)
        sum += vlog(vmax(RK_XOR_FLOOR, CHANCES(m, trace * COUNT + i, v)));
    return sum;
}

INLINE float xor_chance_slope(model m, uint row, uint v) {
    float chance = CHANCES(m, row, v);
    return vif_less(RK_XOR_FLOOR, chance, SLOPE(m, row / PAIRS, v) * vrecip(chance), 0);
}

INLINE float xor_back(model m, uint row, uint mask) {
    float sum = 0;
    for (uint v = 0; v < COUNT; v++)
        sum = vfma(CHANCE_SLOPES(m, row / 2, v), SHARES(m, row ^ 1, v ^ mask) - CHANCES(m, row / 2, v), sum);
    return SHARES(m, row, mask) * sum;
}
