"""rankle compare: its figures against train, attack and NumPy, and what it does with runs that fail."""

import csv
import shutil
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from scipy.stats import norm

TASK = ["--target", "sbox", "--byte", "2", "--batch", "50", "--epochs", "4", "--noise", "12"]
QUICK = [*TASK, "--orders", "50"]
SIZES = [600, 1200, 3600]
GRID = [
    "--vary",
    "leakage=hw,id",
    "--vary",
    "training=600,1200,3600",
    "--stop-on",
    "geea,last",
    "--seeds",
    "3",
]


def whole(path, folder):
    """The profiling traces, as a set with no parts."""
    with h5py.File(path) as source, h5py.File(folder / "whole.h5", "w") as copy:
        for name in ("traces", "metadata"):
            copy[name] = source["Profiling_traces"][name][...]
    return folder / "whole.h5"


@pytest.fixture(scope="module")
def plain(benchmark_set):
    return benchmark_set("plain", profiling=4000, attack=1000)


@pytest.fixture(scope="module")
def compared(rankle, plain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    result = rankle.json("compare", plain, *QUICK, *GRID, "-o", folder)
    return folder, result, {setting["settings"]: setting for setting in result["settings"]}


def test_a_run_is_train_and_then_attack(rankle, plain, tmp_path):
    call = ["--vary", "loss=nll,rkl alpha=2", "--stop-on", "geea,last", "--seeds", 1, "--seed", 5]
    setting = rankle.json("compare", plain, *QUICK, *call, "-o", tmp_path)["settings"][3]
    assert setting["values"] == {"loss": "rkl alpha=2", "stop-on": "last"}
    recipe = ["--loss", "rkl", "--alpha", 2, "--stop-on", "last", "--seed", 5]
    rankle("train", plain, *TASK, *recipe, "-o", tmp_path / "model")
    attack = rankle.json("attack", tmp_path / "model", plain, "--noise", 12, "--orders", 50, "--seed", 5)
    for figure in ("traces_to_key", "perceived_information"):
        assert setting["runs"][0][figure] == pytest.approx(attack[figure])


def test_rules_share_trainings_and_every_run_is_listed(compared):
    folder, result, _ = compared
    assert len(list(folder.glob("trials/run-*.json"))) == 2 * 3 * 3
    with open(folder / "runs.csv") as table:
        rows = list(csv.DictReader(table))
    runs = [run for setting in result["settings"] for run in setting["runs"]]
    assert len(rows) == len(runs) == 2 * 3 * 2 * 3
    assert [float(row["perceived_information"]) for row in rows] == pytest.approx(
        [run["perceived_information"] for run in runs], rel=1e-5
    )
    assert len({run["perceived_information"] for run in result["settings"][0]["runs"]}) == 3


def test_spreads_agree_with_numpy(compared):
    for setting in compared[1]["settings"]:
        counts = np.array([run["nt_ge"] or np.inf for run in setting["runs"]])
        converged = counts[np.isfinite(counts)]
        assert setting["n_converged"] == len(converged)
        assert (setting["nt_ge_median"] or np.inf) == pytest.approx(np.median(counts))
        if len(converged) > 1:
            assert setting["nt_ge_mean"] == pytest.approx(converged.mean())
            assert setting["nt_ge_deviation"] == pytest.approx(converged.std(ddof=1))


def test_ratios_and_gaps_agree_with_numpy(compared):
    _, result, named = compared
    hw, identity = (
        [named[f"leakage={kind} training={n} stop-on=last"] for n in SIZES] for kind in ("hw", "id")
    )
    counts = [
        np.interp(-10, -np.array(line[-1]["entropy"]["median"]), result["counts"]) for line in (hw, identity)
    ]
    assert identity[-1]["ratio_at_10"] == pytest.approx(counts[1] / counts[0])
    powers = [1 / (setting["nt_ge_median"] or np.inf) for setting in identity]
    needed = [np.interp(1 / (s["nt_ge_median"] or np.nan), powers, SIZES, np.nan, np.nan) for s in hw]
    gaps = np.array([setting["estimation_error_gap"] for setting in identity], float)
    assert np.isfinite(gaps).any()
    np.testing.assert_allclose(gaps, np.array(needed) - SIZES)


def test_figures_are_well_formed(compared):
    names = {path.stem for path in compared[0].glob("*.svg")}
    assert names == {"traces", "gap", "entropy", "success", "ratios", "epochs", "training"}
    for path in compared[0].glob("*.svg"):
        assert "leakage" in "".join(ElementTree.parse(path).getroot().itertext())


def test_failed_runs_stay_in_every_table(rankle, plain, tmp_path):
    call = ["--model", "dense:4,relu,dense:4,relu", "--vary", "lr=1e-2,1e30", "--seeds", 2]
    assert "lr=1e30: 2 of 2 runs failed" in rankle("compare", plain, *QUICK, *call, "-o", tmp_path).stdout
    failed = rankle.json("compare", plain, *QUICK, *call, "-o", tmp_path)["settings"][1]
    assert (failed["n_failed"], failed["n_converged"], failed["nt_ge_median"]) == (2, 0, None)
    assert set(failed["entropy"]["median"]) == {128.5}
    assert (tmp_path / "runs.csv").read_text().count("diverged") == 2
    assert "lr=1e30 (2 failed)" in (tmp_path / "entropy.svg").read_text()
    call = [*call[:2], "--lr", "1e30", "--seeds", 1]
    assert "every run failed" in rankle.error("compare", plain, *QUICK, *call, "-o", tmp_path / "all")


def test_tuning_picks_for_each_setting(rankle, plain, tmp_path):
    call = ["--vary", "loss=nll,rkl", "--tune", "lr=1e-9,5e-3,1e-8", "--seeds", 1]
    settings = rankle.json("compare", plain, *QUICK, *call, "-o", tmp_path)["settings"]
    assert [(setting["tuned"], setting["n_converged"]) for setting in settings] == [("lr=5e-3", 1)] * 2


def test_batch_bias_agrees_with_numpy(rankle, plain, tmp_path):
    """NumPy takes the two validation traces too, which shifts its batches a little."""
    recipe = [*TASK, "--validation", 2, "--stop-on", "last"]
    call = ["--batch-bias", "--q", 3, "--loss", "nll", "--seeds", 1]
    setting = rankle.json("compare", plain, *recipe, *call, "-o", tmp_path)["settings"][0]
    rankle("train", plain, *recipe, "-o", tmp_path / "model")
    rankle(
        "predict", tmp_path / "model", whole(plain, tmp_path), "--noise", 12, "-o", tmp_path / "scores.npy"
    )
    with h5py.File(plain) as file:
        metadata, labels = file["Profiling_traces/metadata"][...], file["Profiling_traces/labels"][...]
    inputs, sbox = metadata["plaintext"][:, 2] ^ metadata["key"][:, 2], np.zeros(256, int)
    sbox[inputs] = labels
    scores = np.take_along_axis(np.load(tmp_path / "scores.npy"), sbox[inputs[:, None] ^ np.arange(256)], 1)
    for place, batch in ((0, 10), (3, 100), (-1, 3000)):
        leads = (scores[:3000, 1:] - scores[:3000, :1]).reshape(-1, batch, 255)
        expected = 1 + norm.cdf(np.sqrt(3) * leads.mean(1) / leads.std(1)).sum(1).mean()
        assert setting["batch_entropy"]["median"][place] == pytest.approx(expected, rel=0.025)
    gradient = setting["batch_gradient"]["median"]
    assert gradient[0] > gradient[3] > gradient[-2] > gradient[-1] == 0


def test_partitions_stop_at_several_epochs(rankle, plain, tmp_path):
    call = ["--stop-on", "ge", "--loss", "nll", "--partitions", 30, "--q", 2, "--seeds", 1, "--epochs", 12]
    run = rankle.json("compare", plain, *QUICK, *call, "-o", tmp_path)["settings"][0]["runs"][0]
    stops = {stop["epoch"]: stop for stop in run["stops"]}
    assert len(stops) > 1 and sum(stop["partitions"] for stop in stops.values()) == 30
    assert stops[run["epoch"]]["traces_to_key"] == run["traces_to_key"]
    assert (tmp_path / "partitions.svg").exists()


def test_a_set_with_no_parts_has_a_quarter_held_out(rankle, plain, tmp_path):
    call = ["compare", whole(plain, tmp_path), *QUICK, "--vary", "window=:400,400:", "--seeds", 1]
    result = rankle.json(*call, "-o", tmp_path / "out")
    assert (result["held_out"], result["n_attack"], result["n_training"]) == (True, 1000, 2700)
    copy = shutil.copy(tmp_path / "whole.h5", tmp_path / "copy.h5")
    assert "profiling traces too" in rankle.error(*call, copy, "-o", tmp_path / "again")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--vary", "lr=1e-4..1e-2"], "ranges are for --tune"),
        (["--vary", "training=1000,5000"], "3600 traces are left"),
        (["--stop-on", "geea,best"], "best"),
        (["--vary", "lr=1,2", "--tune", "lr=3,4"], "drop one"),
        (["--vary", "lr={1,2,3,4}{1,2,3,4}{1,2,3,4}{1,2,3,4}", "--seeds", "1000"], "over the limit"),
    ],
)
def test_a_wrong_comparison_is_refused_before_any_work(rankle, plain, tmp_path, flags, words):
    assert words in rankle.error("compare", plain, *TASK, *flags, "-o", tmp_path / "out", code=2)
    assert not (tmp_path / "out").exists()
