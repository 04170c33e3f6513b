"""How the Python module takes arrays, options, errors and signals."""

import gc
import signal
import threading

import numpy as np
import pytest
import rankle as rk

ENDLESS = {"target": "sbox", "byte": 0, "model": "dense:8,selu", "epochs": 1000000}


@pytest.fixture(scope="module")
def profiling():
    return rk.simulate("plain", profiling=500, attack=100)[0]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "f2", "f4", "f8"])
def test_rows_and_windows_of_an_array_are_used_in_place(dtype):
    whole = np.zeros((8, 10), dtype)
    view = whole[1::2, 2:7]
    traces = rk.Traces(view)
    whole[:] = np.arange(80).reshape(8, 10)
    assert traces.dtype == dtype
    np.testing.assert_array_equal(traces.read(), view)
    np.testing.assert_array_equal(traces.read(slice(1, None), slice(-2, None)), view[1:, -2:])


SAMPLES = np.arange(24, dtype=np.int16).reshape(4, 6)


@pytest.mark.parametrize(
    "samples",
    [
        SAMPLES.T,
        SAMPLES[::-1],
        SAMPLES[:, ::2],
        SAMPLES.astype(">i2"),
        SAMPLES.tolist(),
        np.broadcast_to(SAMPLES[0], (3, 6)),
    ],
)
def test_other_layouts_give_the_same_samples(samples):
    np.testing.assert_array_equal(rk.Traces(samples).read(), samples)


@pytest.mark.parametrize(
    "key", [bytes(range(16)), bytes(range(16)).hex().upper(), range(16), np.arange(16.0)]
)
def test_a_key_may_be_spelt_in_many_ways_and_its_view_outlives_the_set(key):
    keys = rk.Traces(SAMPLES, key=key).key
    gc.collect()
    np.testing.assert_array_equal(keys, [range(16)] * 4)
    assert not keys.flags.writeable


@pytest.mark.parametrize("spell", [bytes, bytearray, lambda row: bytes(row).hex()])
def test_texts_may_be_a_list_of_rows(spell):
    texts = np.arange(64, dtype=np.uint8).reshape(4, 16)[:, ::-1]  # the first ends in a zero
    np.testing.assert_array_equal(rk.Traces(SAMPLES, plaintext=list(map(spell, texts))).plaintext, texts)


def test_a_list_of_files_is_one_set(tmp_path):
    paths = [tmp_path / "a.npz", tmp_path / "b.npz"]
    for path in paths:
        np.savez(path, traces=SAMPLES)
    assert rk.info(paths).n_traces == 8


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rk.Traces(np.zeros(5)), ValueError, "a row for each trace"),
        (lambda: rk.Traces(SAMPLES, plaintext=np.zeros((3, 16))), rk.DataError, "3"),
        (lambda: rk.Traces(SAMPLES, key=[256] * 16), rk.UsageError, "holds 256"),
        (lambda: rk.Traces(SAMPLES, key=[0.5] * 16), rk.UsageError, "holds 0.5"),
        (lambda: rk.Traces(SAMPLES, key="xyz"), rk.UsageError, "hex"),
        (
            lambda: rk.Traces(SAMPLES, key=[bytes(16)] * 3 + [bytes(15)]),
            rk.UsageError,
            "rows of 15 and of 16",
        ),
        (lambda: rk.Traces(SAMPLES, plaintext=range(4)), rk.DataError, "1 byte"),
        (lambda: rk.leakage("absent.h5"), rk.Error, "absent.h5"),
        (lambda: rk.train(SAMPLES, epoch=3), rk.UsageError, "did you mean 'epochs'"),
        (lambda: rk.train(SAMPLES, byte=16), rk.UsageError, "16"),
        (lambda: rk.train(SAMPLES, window=slice(0, 6, 2)), rk.UsageError, "step"),
        (lambda: rk.leakage(SAMPLES, epochs=3), rk.UsageError, "no option 'epochs'"),
        (lambda: rk.attack(SAMPLES, SAMPLES), rk.UsageError, "expected a Model"),
        (lambda: rk.convert(SAMPLES, window=3, output="unused.h5"), rk.UsageError, "window"),
    ],
)
def test_wrong_calls_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_an_output_never_replaces_a_model(profiling, tmp_path):
    path = tmp_path / "model.safetensors"
    rk.train(profiling, **ENDLESS | {"epochs": 1}, output=path)
    with pytest.raises(rk.UsageError, match="is an input"):
        rk.predict(path, profiling, output=path)
    assert rk.Model.load(path).byte == 0


def test_ctrl_c_keeps_the_best_model(profiling):
    def press(stage, done, total):
        if stage == "training" and done > 2 * total / ENDLESS["epochs"]:
            signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    with pytest.raises(KeyboardInterrupt) as caught:
        rk.train(profiling, **ENDLESS, progress=press)
    signal.signal(signal.SIGINT, previous)
    assert rk.predict(caught.value.result.model, profiling).shape == (500, 256)


def test_other_threads_run_meanwhile_and_an_exception_cancels(profiling):
    def fail(*_):
        thread = threading.Thread(target=lambda: results.append(rk.leakage(profiling, byte=0)))
        thread.start()
        thread.join()
        raise ZeroDivisionError

    results = []
    with pytest.raises(ZeroDivisionError):
        rk.train(profiling, **ENDLESS, progress=fail)
    assert results[0].target == "sbox"


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    bar = rk._progress._Bar(True)
    bar("training", 1, 4)
    bar.close()
    assert "25%" in capsys.readouterr().err


def test_help_lists_the_options():
    assert "stop_on=" in rk.train.__doc__
    assert "stop_on=" not in rk.leakage.__doc__
