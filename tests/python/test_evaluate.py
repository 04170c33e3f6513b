"""`rankle evaluate`: its strength, its verdicts, its options and its report."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from conftest import ROOT

sys.path.insert(0, str(ROOT / "bench"))
from devices import write_device

QUICK = ("--orders", 50, "--enumerate", 12)
CLOSED = (*QUICK, "--budget", 0)
KEY = "000102030405060708090a0b0c0d0e0f"


@pytest.fixture
def evaluate(rankle, tmp_path):
    return lambda *arguments: rankle.json("evaluate", *arguments, "-o", tmp_path / "out")


@pytest.fixture
def simulate(rankle, tmp_path):
    def make(kind, profiling, attack, *options):
        path = tmp_path / f"{kind}.h5"
        rankle(
            "simulate", kind, "--profiling", profiling, "--attack", attack, "--key", KEY, *options, "-o", path
        )
        return path

    return make


@pytest.fixture
def device(tmp_path):
    def make(kind, profiling, attack, one_key=False):
        write_device(tmp_path / "device.h5", kind, 1, profiling, attack, one_key)
        return tmp_path / "device.h5"

    return make


def chosen(byte):
    return {candidate["name"] for candidate in byte["candidates"] if candidate.get("weight")}


def attack_part(path, folder, fields, traces=None):
    """The attack traces as a set of their own, with these fields only."""
    with h5py.File(path) as file:
        part = file["Attack_traces"]
        arrays = {field: part["metadata"][field] for field in fields}
        np.savez(folder / "attack.npz", traces=part["traces"][:] if traces is None else traces, **arrays)
    return folder / "attack.npz"


@pytest.fixture(scope="module")
def hardware(rankle, tmp_path_factory):
    """A parallel device with little noise, its evaluation's folder and the result."""
    folder = tmp_path_factory.mktemp("hardware")
    path, sizes = folder / "it's <b>.h5", ("--profiling", 4000, "--attack", 1500, "--samples", 60)
    rankle("simulate", "hardware", *sizes, "--noise", 1, "--key", KEY, "-o", path)
    return path, folder / "out", rankle.json("evaluate", path, *CLOSED, "-o", folder / "out")


def test_the_whole_key_follows_from_the_last_round(hardware):
    _, folder, result = hardware
    assert (result["verdict"], result["target"], result["key"]) == ("recovered", "last-round", KEY)
    assert result["key_rank_log2"] == 0 and result == json.loads((folder / "result.json").read_text())
    models = {f"byte{byte:02}.safetensors" for byte in range(16)}
    assert {path.name for path in folder.iterdir()} == {"report.html", "result.json", *models}


def test_subtracting_the_other_bytes_saves_traces(hardware):
    whole = hardware[2]["whole_key"]
    assert whole["subtracted"]
    assert whole["rank_log2_curve"]["traces_to_key"] < 0.7 * whole["rank_log2_curve_apart"]["traces_to_key"]


def test_the_command_and_the_models_repeat_the_result(rankle, hardware, tmp_path):
    path, folder, result = hardware
    again = rankle.json(*shlex.split(result["command"])[1:], "--threads", 3, "-o", tmp_path)
    assert (again["bytes"], again["whole_key"]) == (result["bytes"], result["whole_key"])
    byte = rankle.json("attack", folder / "byte07.safetensors", path, "--orders", 50)
    assert byte["traces_to_key_interval"] == result["bytes"][7]["traces_to_key_interval"]


def test_an_unknown_key_is_recovered_only_if_aes_confirms_it(evaluate, hardware, tmp_path):
    path, _, known = hardware
    result = evaluate(path, attack_part(path, tmp_path, ["plaintext", "ciphertext"]), *CLOSED)
    assert (result["verdict"], result["key"], result["bytes"]) == ("recovered", KEY, known["bytes"])
    result = evaluate(path, attack_part(path, tmp_path, ["ciphertext"]), *CLOSED)
    assert (result["verdict"], result["key"], result["key_rank_log2"]) == ("unproven", None, None)


def test_attack_traces_never_touch_the_model(evaluate, hardware, tmp_path):
    path, folder, _ = hardware
    noise = np.random.default_rng(1).integers(-99, 99, (300, 60), np.int8).repeat(5, axis=0)
    result = evaluate(path, attack_part(path, tmp_path, ["plaintext", "key"], noise), *CLOSED)
    assert (result["verdict"], result["key"]) == ("not-recovered", None)
    for model in folder.glob("*.safetensors"):
        assert (tmp_path / "out" / model.name).read_bytes() == model.read_bytes()


@pytest.mark.parametrize(("desync", "most"), [(0, 1.7), (100, 2.5)])
def test_shares_are_found_with_no_masks(rankle, evaluate, benchmark_set, tmp_path, desync, most):
    path = benchmark_set("masked", desync=desync)
    with h5py.File(path) as file:
        np.save(tmp_path / "oracle.npy", file["Attack_traces/oracle"])
    best = rankle.json("attack", path, "--scores", tmp_path / "oracle.npy", "--target", "sbox", "--byte", 2)
    result = evaluate(path, "--byte", 2, "--budget", 0)
    byte = result["bytes"][0]
    assert (byte["verdict"], byte["leaks"]["order"], result["used_masks"]) == ("recovered", 2, False)
    assert byte["traces_to_key"] <= most * best["traces_to_key"]
    assert desync / 2 <= result["max_shift"] <= desync


def test_stored_masks_are_used_on_request_and_stated(evaluate, simulate, tmp_path):
    result = evaluate(simulate("masked", 1500, 1500), "--byte", 3, "--use-masks", *CLOSED)
    assert (result["verdict"], result["used_masks"]) == ("recovered", True)
    assert "used the stored masks" in (tmp_path / "out/report.html").read_text()


def test_long_traces_are_searched_in_pairs_and_not_loaded_whole(evaluate, simulate):
    path = simulate("masked", 4000, 500, "--samples", 6000, "--byte", 2, "--noise", 0.3)
    byte = evaluate(path, "--byte", 2, "--memory", "48M", "--budget", 0.1, *QUICK)["bytes"][0]
    assert (byte["verdict"], byte["leaks"]["order"], len(byte["leaks"]["samples"])) == ("recovered", 2, 2)


@pytest.mark.parametrize("kind", ["non-linear", "jitter"])
def test_networks_take_over_from_the_closed_forms(evaluate, device, kind):
    path = device(kind, 6000, 3000)
    closed = evaluate(path, "--byte", 2, *CLOSED)["bytes"][0]
    result = evaluate(path, "--byte", 2, "--budget", 0.5, *QUICK)
    assert result["max_shift"] == 0  # shifts would lower the variance, and smear the leak
    assert result["bytes"][0]["traces_to_key"] < closed["traces_to_key"] / 2
    assert chosen(result["bytes"][0]) - {"regression", "shares"}


@pytest.mark.parametrize("kind", ["noise", "text", "text-bits", "masked-text"])
def test_a_device_that_leaks_no_key_is_never_recovered(evaluate, device, kind):
    result = evaluate(device(kind, 4000, 1000, one_key=True), "--byte", "0,1,2,3", "--budget", 0.25, *QUICK)
    assert "recovered" not in {result["verdict"], *(byte["verdict"] for byte in result["bytes"])}
    assert "searched at first order" in result["bytes"][0]["leaks"]["searched"]


def test_a_network_that_learns_the_text_is_unproven(evaluate, device):
    path = device("text", 4000, 1000, one_key=True)
    byte = evaluate(path, "--byte", 2, "--model", "dense:16,selu", "--epochs", 10, *QUICK)["bytes"][0]
    assert (byte["verdict"], byte["guessing_entropy"], byte["controls"]["wrong_key"]) == (
        "unproven",
        1,
        "failed",
    )
    assert [(model["name"], model["epochs"]) for model in byte["candidates"]] == [("dense:16,selu", 10)]


@pytest.mark.parametrize(("kind", "order"), [("plain", 1), ("masked", 2)])
def test_a_device_under_one_key_passes_the_control(evaluate, device, kind, order):
    byte = evaluate(device(kind, 8000, 1000, one_key=True), "--byte", 2, *CLOSED)["bytes"][0]
    assert (byte["verdict"], byte["controls"]["wrong_key"]) == ("recovered", "passed")
    assert byte["wrong_key"]["order"] == order


def test_a_text_that_leaks_beside_the_shares_does_not_flatter_them(evaluate, device):
    path = device("masked-and-text", 8000, 1000, one_key=True)
    byte = evaluate(path, "--byte", 2, "--budget", 0.5, *QUICK)["bytes"][0]
    assert byte["verdict"] == "recovered" and chosen(byte) <= {"shares", "shares-mlp"}
    assert (
        max(model["perceived_information"] for model in byte["candidates"])
        > 2 * byte["perceived_information"]
    )


def test_labels_with_texts_name_their_byte(evaluate, simulate, tmp_path):
    with h5py.File(simulate("hardware", 3000, 10, "--keys", "fixed", "--byte", 11, "--noise", 1)) as file:
        part = file["Profiling_traces"]
        np.savez(
            tmp_path / "set.npz",
            traces=part["traces"],
            labels=part["labels"],
            ciphertext=part["metadata"]["ciphertext"],
        )
    found = [
        (byte["target"], byte["byte"], byte["verdict"])
        for byte in evaluate(tmp_path / "set.npz", *CLOSED)["bytes"]
    ]
    assert found == [("last-round", 11, "recovered")]


def test_labels_alone_give_figures_and_no_key(evaluate, simulate, tmp_path):
    with h5py.File(simulate("plain", 1000, 10)) as file:
        np.savez(
            tmp_path / "labels.npz", **{name: file["Profiling_traces"][name] for name in ("traces", "labels")}
        )
    result = evaluate(tmp_path / "labels.npz", *CLOSED)
    assert (result["key"], result["held_out"], result["attack"]["n_traces"]) == (None, True, 250)
    assert [(byte["verdict"], byte["simulated_texts"]) for byte in result["bytes"]] == [("recovered", True)]


def test_options_of_the_networks_leave_the_closed_forms_alone(evaluate, simulate):
    options = ("--byte", 0, "--leakage", "hw", "--loss", "rkl", "--epochs", 4, *QUICK)
    byte = evaluate(simulate("plain", 1000, 200, "--samples", 60), *options)["bytes"][0]
    tried = {model["name"]: (model.get("loss"), model.get("epochs")) for model in byte["candidates"]}
    assert (tried["regression"], tried["wouters-ascad"]) == (("nll", 0), ("rkl", 4))


def test_unusable_input_is_refused(rankle, hardware, tmp_path):
    def refusal(*arguments, code=1):
        return rankle.error("evaluate", *arguments, "-o", tmp_path / "out", code=code)

    path = hardware[0]
    keyless = attack_part(path, tmp_path, ["plaintext"])
    assert "has no key" in refusal(keyless)
    assert "also profiling traces" in refusal(keyless, keyless, "--key", KEY)
    assert "stores no masks" in refusal(keyless, "--key", KEY, "--use-masks")
    assert "at least 20" in refusal(path, "--traces", 10)
    assert "--validation is 0" in refusal(path, "--validation", 0, code=2)
    assert not (tmp_path / "out/result.json").exists()


@pytest.mark.parametrize(
    ("name", "verdict", "key"),
    [
        ("dpa-contest-v2.ets", "recovered", "0000000000000003243f6a8885a308d3"),
        ("xmega-mat", "recovered", "2b7e2b1628aed2a6abf7158809cf4f3c"),
        ("no-leak", "not-recovered", None),
    ],
)
def test_measured_sets(evaluate, data, name, verdict, key):
    result = evaluate(data / name, "--traces", 1000 if name == "xmega-mat" else 20000, *CLOSED)
    assert (result["verdict"], result["key"]) == (verdict, key)


# The report allows no script, so this measures a copy that has no such rule.
MEASURE = """<script>document.documentElement.dataset.found = [
    document.documentElement.scrollWidth - innerWidth,
    [...document.querySelectorAll(".table")].filter(box => box.scrollWidth > box.clientWidth).length,
    [...document.querySelectorAll("svg[role]")].filter(plot => plot.clientHeight > 100).length,
    document.querySelectorAll("table")[0].rows.length,
    document.querySelectorAll("dd b").length]</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_fits_a_laptop_and_prints(hardware, tmp_path):
    def browse(*arguments):
        quiet = (
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            f"--user-data-dir={tmp_path}",
        )
        return subprocess.run(
            ["chromium", "--headless", *quiet, *arguments], capture_output=True, check=True, text=True
        ).stdout

    report = hardware[1] / "report.html"
    html = report.read_text()
    assert not re.search(r"<(script|link|img|iframe)|url\((?!#)|href=\"(?!#)", html)
    assert all(text in html for text in (KEY, hardware[2]["summary"], hardware[2]["profiling"]["sha256"]))
    (tmp_path / "copy.html").write_text(re.sub("<meta http-equiv.*>", "", html) + MEASURE)
    page = browse(
        "--window-size=1024,768", "--hide-scrollbars", "--dump-dom", (tmp_path / "copy.html").as_uri()
    )
    assert 'data-found="0,0,17,17,0"' in page
    browse(f"--print-to-pdf={tmp_path}/report.pdf", report.as_uri())
    assert 6 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 12
