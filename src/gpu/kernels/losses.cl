/* Templates of the losses. SCORES has a row for each trace and a column for each class; `e` is a key offset.
 * TOTALS is the sum of the pair that stands before it, with a row for each member. */

/* Cross-entropy, and its ratio. */

INLINE pair nll_terms(model m, uint trace, uint column) {
    return both(per_trace(m, LOG_SUM(m, trace, 0) - SCORES(m, trace, rival_class(m, trace, 0))), 0);
}

INLINE float nll_back(model m, uint trace, uint c) {
    return per_trace(m, CHANCES(m, trace, c) - (float)(c == rival_class(m, trace, 0)));
}

INLINE pair class_share(model m, uint trace, uint c) {
    return both(per_trace(m, (float)(c == rival_class(m, trace, 0))), 0);
}

INLINE pair shuffled_score(model m, uint c, uint trace) { return both(SHARES(m, 0, c) * SCORES(m, trace, c), 0); }

INLINE pair cer_terms(model m, uint trace, uint column) {
    return both(PLAIN(m, trace, 0).x, per_trace(m, LOG_SUM(m, trace, 0) - SHUFFLED(m, 0, trace)));
}

INLINE float cer_value(model m, uint row, uint column) { return TOTALS(m, 0, 0) * vrecip(TOTALS(m, 1, 0)); }

INLINE float cer_back(model m, uint trace, uint c) {
    float shuffled_slope = per_trace(m, CHANCES(m, trace, c) - SHARES(m, 0, c));
    return (PLAIN_SLOPE(m, trace, c) - VALUE(m, 0, 0) * shuffled_slope) * vrecip(TOTALS(m, 1, 0));
}

/* Losses of the differences D_i(e). */

INLINE float difference(model m, uint trace, uint e) {
    return SCORES(m, trace, rival_class(m, trace, e)) - SCORES(m, trace, rival_class(m, trace, 0));
}

/* SLOPES holds the gradient by D_i(e) first, and TOTALS its sum over e. The rival table is a permutation, so a
 * class can fetch the gradients of its values: nothing is scattered. */
INLINE float difference_back(model m, uint trace, uint c) {
    GLOBAL const rk_gpu_tables *tables = tables_of(m);
    float sum = c == rival_class(m, trace, 0) ? -TOTALS(m, 0, trace) : 0;
    for (uint i = tables->starts[c]; i < tables->starts[c + 1]; i++)
        sum += SLOPES(m, offset_of(m, trace, tables->members[i]), trace).x;
    return sum;
}

/* Each trace gets the sum of its group. */
INLINE float group_difference(model m, uint trace, uint e) {
    float sum = 0;
    for (uint first = trace / COUNT * COUNT, i = first; i < least(first + COUNT, m.n); i++)
        sum += DIFFERENCE(m, i, e);
    return sum;
}

/* The gradient, and the loss, which the first trace of a group carries. */
INLINE pair rkl_terms(model m, uint e, uint trace) {
    float gain = m.job->alpha * RK_LOG2_E, d = gain * DIFFERENCE(m, trace, e), slope;
    float value = vfma(vlog(rk_ranking_factor(d, &slope)), RK_LOG2_E, vmax(0, d));
    float weight = e ? vrecip((float)((m.n + GROUP - 1) / GROUP)) : 0;
    return both(weight * gain * slope, trace % GROUP ? 0 : weight * value);
}

INLINE pair rkl_value(model m, uint trace, uint column) { return both(TOTALS(m, 1, trace), 0); }

INLINE pair geea_moments(model m, uint trace, uint e) {
    float d = DIFFERENCE(m, trace, e);
    return both(d, d * d);
}

/* Added over classes, what their frequencies alone give offset e. */
INLINE pair geea_vote(model m, uint c, uint e) { return both(excess(m, e, c) * CLASS_SUMS(m, 0, c), 0); }

/* Three rows: the mean of D(e), its deviation, and the mean less the vote. */
INLINE float geea_statistics(model m, uint row, uint e) {
    float mean = per_trace(m, MOMENTS(m, 0, e));
    float deviation = vsqrt(vmax(0, per_trace(m, MOMENTS(m, 1, e)) - mean * mean));
    return row == 0 ? mean : row == 1 ? deviation : mean - per_trace(m, VOTES(m, 0, e));
}

INLINE pair geea_ratio(model m, uint e, uint column) {
    float deviation = STATISTICS(m, 1, e), ratio = deviation > 0 ? STATISTICS(m, 2, e) * vrecip(deviation) : 0;
    return both(ratio * ratio * (1.0F / 255), 0);
}

/* Three rows: a rival's term, and its pull and spread on one trace. The true key is the 1 in GE. */
INLINE float geea_rivals(model m, uint row, uint e) {
    float q = m.job->q > 0 ? m.job->q : rk_geea_auto_q(RATIO(m, 0, 0), (float)m.n), pull, spread;
    float term = rk_geea_term(STATISTICS(m, 2, e), STATISTICS(m, 1, e), vsqrt(q), &pull, &spread);
    return e == 0 ? (float)(row == 0) : row == 0 ? term : per_trace(m, row == 1 ? pull : spread);
}

/* The product with 0 is NaN if a moment has overflowed, which the clamps of the formula would hide. */
INLINE pair geea_value(model m, uint e, uint column) { return both(RIVALS(m, 0, e) + 0 * STATISTICS(m, 1, e), 0); }

INLINE pair geea_slopes(model m, uint e, uint trace) {
    return both(vfma(RIVALS(m, 2, e), DIFFERENCE(m, trace, e) - STATISTICS(m, 0, e), RIVALS(m, 1, e)), 0);
}

INLINE pair geea_vote_slope(model m, uint e, uint c) { return both(excess(m, e, c) * RIVALS(m, 1, e), 0); }

INLINE float geea_back(model m, uint trace, uint c) { return SLOPE(m, trace, c) - VOTE_SLOPES(m, 0, c); }

/* Losses of a single output. */

INLINE float centred(model m, uint trace, uint column) { return TERM(m, trace, 0) - per_trace(m, SUM(m, 0, 0)); }

INLINE float correlation_score(model m, uint trace, uint c) { return Y(m, trace, 0) * ((float)c - m.job->middle); }

INLINE pair correlation_score_back(model m, uint c, uint trace) {
    return both(SLOPE(m, trace, c) * ((float)c - m.job->middle), 0);
}

INLINE float class_number(model m, uint trace, uint column) { return (float)rival_class(m, trace, 0); }

/* Column 0 has the two squares, and column 1 the product. */
INLINE pair cor_moments(model m, uint trace, uint column) {
    float y = Y(m, trace, 0), h = H(m, trace, 0);
    return both(column ? y * h : y * y, h * h);
}

/* Three rows: the loss, and how its gradient weighs h and y. Where either is constant there is none. */
INLINE float cor_statistics(model m, uint row, uint column) {
    float yy = TOTALS(m, 0, 0), scale = vsqrt(yy) * vsqrt(TOTALS(m, 1, 0));
    if (scale == 0)
        return (float)(row == 0);
    float correlation = TOTALS(m, 0, 1) * vrecip(scale);
    return row == 0 ? 1 - correlation : row == 1 ? -vrecip(scale) : correlation * vrecip(yy);
}

INLINE float cor_back(model m, uint trace, uint column) {
    return vfma(STATISTICS(m, 1, 0), H(m, trace, 0), STATISTICS(m, 2, 0) * Y(m, trace, 0));
}
