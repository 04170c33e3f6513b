#include "net/net.h"
#include "support/check.h"

#include <math.h>

TEST(a_list_has_one_standard_spelling) {
    rk_net *net, *again;
    assert_ok(rk_net_create(" Conv:4X3/2:same , SELU,,bn, maxpool:2/2,conv:3x2/1:valid,avgpool:3/1,", 101, 9,
                            &net));
    assert_string_equal(net->text, "conv:4x3/2,selu,bn,maxpool:2,conv:3x2:valid,avgpool:3/1,dense:9");
    assert_int_equal(net->layers[5].out.length, 22);
    assert_int_equal(net->n_parameters, 16 + 16 + 27 + 67 * 9);
    assert_int_equal(net->n_parameters - net->n_trainable, 8);
    assert_ok(rk_net_create(net->text, 101, 0, &again));
    assert_string_equal(again->text, net->text);
    rk_net_free(again);
    rk_net_free(net);
}

TEST(a_bad_list_is_refused_with_its_cause) {
    static const char *const cases[][2] = {{"lstm:4", "'lstm:4' is not a layer"},
                                           {"conv:4", "conv:FILTERSxWIDTH"},
                                           {"dense:0", "numbers from 1"},
                                           {"dense:99999999999999999999999", "numbers from 1"},
                                           {"selu:2", "must be written selu"},
                                           {"avgpool:60,avgpool:2", "only 1 positions"},
                                           {"dense:3,bits:2", "multiple of 2"},
                                           {"dense:4,bits:2", "512 scores, but 256"},
                                           {"dense:256,xor", "pairs of 256"},
                                           {"dense:1000000,dense:1000000", "parameters, which is the limit"}};
    for (size_t i = 0; i < RK_COUNT(cases); i++) {
        rk_net *net;
        assert_fails(rk_net_create(cases[i][0], 100, 256, &net), RK_ERROR_USAGE, cases[i][1]);
    }
}

static double deviation_of(const rk_net *net, const rk_tensor *tensor) {
    double sum = 0;
    for (size_t i = 0; i < tensor->size; i++)
        sum += pow(net->parameters[tensor->offset + i], 2);
    return sqrt(sum / (double)tensor->size);
}

TEST(initialisers_have_the_spread_of_keras) {
    const struct {
        const char *name;
        double deviation;
    } cases[] = {{"he-uniform", sqrt(2.0 / 400)},
                 {"glorot-uniform", sqrt(2.0 / 500)},
                 {"random-uniform", 0.05 / sqrt(3)},
                 {"random-normal", 0.05}};
    rk_net *net;
    assert_ok(rk_net_create("dense:100", 400, 256, &net));
    for (size_t i = 0; i < RK_COUNT(cases); i++) {
        assert_ok(rk_net_initialise(net, cases[i].name, 1));
        assert_near(deviation_of(net, &net->tensors[0]) / cases[i].deviation, 1, 0.02);
        assert_near(deviation_of(net, &net->tensors[1]), 0, 0);
        assert_near(deviation_of(net, &net->tensors[2]) / sqrt(2.0 / 356), 1, 0.02);
    }
    rk_net_free(net);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_has_one_standard_spelling),
        cmocka_unit_test(a_bad_list_is_refused_with_its_cause),
        cmocka_unit_test(initialisers_have_the_spread_of_keras),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
