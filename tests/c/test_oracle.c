/* The oracle itself: against finite differences, and against values worked out independently. */
#include "base/random.h"
#include "support/check.h"
#include "support/engine_cases.h"
#include "support/oracle.h"

#include <math.h>

/* One batch of a case, as a function of its parameters and inputs. */
typedef struct {
    const engine_case *spec;
    const rk_net *net;
    double *parameters;
    oracle_batch batch;
    bool training;
} function;

/* With a `gradient`, also leaves that of the inputs, in `arena`. */
static double evaluate(const function *f, rk_arena *arena, double *gradient, double **d_inputs) {
    oracle_pass pass = {arena, f->net, f->parameters, f->batch.rivals.n_traces, f->training};
    double *outputs = oracle_forward(&pass, f->batch.inputs);
    double *d_outputs = oracle_array(arena, pass.n_traces * f->net->n_outputs);
    double loss = oracle_loss(arena, &f->spec->loss, outputs, f->net->n_outputs, &f->batch.rivals, d_outputs);
    if (gradient)
        *d_inputs = oracle_backward(&pass, d_outputs, gradient);
    return loss;
}

/* Along one random direction, which tests every element at once. */
static void check_slope(const function *f, const char *name, double *values, const double *gradient,
                        size_t count) {
    const double step = 1e-7;
    rk_arena arena = {0};
    rk_random random = rk_random_stream(1, name, 0);
    double *start = oracle_array(&arena, count), *direction = oracle_array(&arena, count), slope = 0,
           losses[2];
    for (size_t i = 0; i < count; i++) {
        start[i] = values[i];
        direction[i] = rk_random_normal(&random);
        slope += direction[i] * gradient[i];
    }
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++)
            values[i] = start[i] + (side ? step : -step) * direction[i];
        losses[side] = evaluate(f, &arena, NULL, NULL);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = start[i];
    rk_arena_free(&arena);
    double measured = (losses[1] - losses[0]) / (2 * step);
    if (!(fabs(measured - slope) <= 1e-5 * fabs(slope) + 1e-7 * (1 + losses[0])))
        check_fail(__FILE__, __LINE__, "%s, %s: slope %.9g, but measured %.9g", f->spec->name, name, slope,
                   measured);
}

static void check_differences(const engine_case *spec) {
    engine_problem p;
    engine_problem_make(spec, &p);
    function f = {spec, p.net, oracle_widen(&p.arena, p.net->parameters, p.net->n_parameters)};
    size_t n_traces = rk_min(spec->batch, spec->n_samples > 100 ? 2 : 9);
    f.batch = oracle_gather(&p.arena, &p.feed, &p.rivals, spec->n_samples, NULL, NULL, n_traces);
    for (int training = 0; training < 2; training++) {
        double *gradient = oracle_array(&p.arena, p.net->n_trainable), *d_inputs;
        f.training = training;
        evaluate(&f, &p.arena, gradient, &d_inputs);
        check_slope(&f, "inputs", f.batch.inputs, d_inputs, n_traces * spec->n_samples);
        for (const rk_tensor *t = p.net->tensors; training && t < p.net->tensors + p.net->n_tensors; t++)
            if (t->offset < p.net->n_trainable)
                check_slope(&f, t->name, f.parameters + t->offset, gradient + t->offset, t->size);
    }
    rk_net_free(p.net);
    rk_arena_free(&p.arena);
}

TEST(gradients_agree_with_finite_differences) {
    for (size_t i = 0; i < n_written_cases; i++) {
        engine_case spec = engine_case_at(i);
        spec.loss.q = spec.loss.q ? spec.loss.q : 10; /* an automatic q has no gradient, but would move */
        check_differences(&spec);
    }
}

/* The worked examples have a two-bit key. With classes that are a byte's two low bits, each of their wrong
 * keys occurs 64 times, and 63 more offsets tie with the true key. */
static double two_bit_loss(const rk_loss *loss, const uint8_t *a, size_t n_traces, const double *scores,
                           double *gradient) {
    static const uint8_t sbox[4] = {2, 0, 3, 1}, b[8];
    uint8_t table[RK_N_VALUES];
    rk_leakage_model model = {"low", 4, .prior = {0.25, 0.25, 0.25, 0.25}};
    for (size_t v = 0; v < RK_N_VALUES; v++) {
        table[v] = (uint8_t)((v & 0xfc) | sbox[v & 3]);
        model.class_of[v] = v & 3;
    }
    return oracle_loss(NULL, loss, scores, 4, &(rk_rivals){n_traces, a, b, table, &model}, gradient);
}

static const double worked_scores[6 * 4] = {.9,  -.2, .1, .3, .4, .2,  .7, -.5, .6, .1, -.3, .5,
                                            -.1, .8,  .2, 0,  .3, -.4, .5, .6,  .2, .1, .9,  -.6};

TEST(the_ranking_loss_gives_its_worked_values) {
    const double equal[4] = {3, 3, 3, 3};
    const uint8_t class_0 = 1;
    double gradient[4] = {0};
    rk_loss loss = {"rkl", 0.5};
    assert_near((two_bit_loss(&loss, &class_0, 1, worked_scores, gradient) - 63) / 64, 2.1970268668, 1e-10);
    assert_near(two_bit_loss(&loss, &class_0, 1, equal, gradient), 255, 1e-10);
}

TEST(geea_gives_its_worked_values) {
    const uint8_t a[6] = {1, 0, 1, 3, 3, 0}; /* texts 0 1 2 3 1 2 under keys 1 1 3 0 2 2 */
    const double first_row[4] = {-.1612804069, .0065160039, .0529924457, .1017719573};
    double gradient[6 * 4] = {0};
    double entropy = two_bit_loss(&(rk_loss){"geea", .q = 5}, a, 6, worked_scores, gradient);
    assert_near(1 + (entropy - 1 - 63 * 0.5) / 64, 1.2222972780, 1e-10);
    for (size_t c = 0; c < 4; c++)
        assert_near(gradient[c] / 64, first_row[c], 1e-10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_agree_with_finite_differences),
        cmocka_unit_test(the_ranking_loss_gives_its_worked_values),
        cmocka_unit_test(geea_gives_its_worked_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
