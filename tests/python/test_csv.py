"""Text tables, as programs and spreadsheets save them."""

import numpy as np
import pytest
from captures import assert_holds, capture, read_back

CAPTURE = capture("float32", n_traces=12, n_samples=9)
CAPTURE.traces = CAPTURE.traces.astype(float).round(3).astype(np.float32)
ROWS = [
    [bytes(p).hex(), bytes(c).hex(), *(f"{x:.3f}" for x in samples)]
    for p, c, samples in zip(CAPTURE.plaintext, CAPTURE.ciphertext, CAPTURE.traces, strict=True)
]
NAMES = ["Plaintext", "Ciphertext", *(f"s{t}" for t in range(9))]


def table(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


FORMS = {
    "plain": table(),
    "no last newline": table().strip(),
    "CRLF and BOM": "\ufeff" + table(end="\r\n"),
    "CR": table(end="\r"),
    "decimal commas": table(separator=";").replace(".", ","),
    "spaces and decimal commas": table(separator=" ").replace(".", ","),
    "quoted decimal commas": table([[f'"{cell.replace(".", ",")}"' for cell in row] for row in ROWS]),
    "aligned": table([[cell.rjust(9) for cell in row] for row in ROWS], " "),
    "padded": table(separator=", ", end=",,\n"),
    "titles": "sep=;\nBoard 7; run 2\nSamples;9\n\n" + table([NAMES, *ROWS], ";"),
    "empty rows": table([[""] * 11, *ROWS[:4], [], [""] * 11, *ROWS[4:], ["end of capture"]]),
    "repeated header": table([NAMES, *ROWS[:4], NAMES, *ROWS[4:]]),
    "short header": table([["pt", "ct", "trace"], *ROWS]),
    "times as headings": table([["pt", "ct", *(f"{t * 2e-9}" for t in range(9))], *ROWS]),
    "pandas": table([["", *map(str, range(11))], *([str(i), *row] for i, row in enumerate(ROWS))]),
    "row numbers": table([[str(i + 1), *row] for i, row in enumerate(ROWS)]),
    "names and times": table([[f"run{i}", "2024-05-01 10:00", *row] for i, row in enumerate(ROWS)]),
    "hex last, by heading": table([[*row[2:], row[1], row[0]] for row in [NAMES, *ROWS]]),
    "hex as Python prints it": table([[hex(int(row[0], 16)), row[1].upper(), *row[2:]] for row in ROWS]),
    "typeset minus": table().replace("-", "\u2212"),
    "shuffled columns": table(
        [[row[c] for c in (5, 1, 10, 2, 9, 0, 3, 4, 8, 7, 6)] for row in [NAMES, *ROWS]]
    ),
    "a column that is no sample": table([[*NAMES, "sbox_out"], *([*row, "77"] for row in ROWS)]),
    "a few notes": table(
        [[*NAMES, "sbox_out", "note"], *([*row, "7", "gain up" * (i == 3)] for i, row in enumerate(ROWS))]
    ),
    "a first note": table([[*ROWS[0], "warm-up"], *ROWS[1:]]),
    "comments": table([["# board 7"], *ROWS[:4], ["# gain 20, 30"], ["#pause"], *ROWS[4:]]),
    "totals": table([NAMES, *ROWS, ["Total", "", *ROWS[0][2:]]]),
    "exponents": table([[*row[:2], *(f"{float(x):+.4E}" for x in row[2:])] for row in ROWS]),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_forms_of_one_table(rankle, tmp_path, text):
    path = tmp_path / "board.csv"
    path.write_bytes(text.encode())
    assert_holds(read_back(rankle, tmp_path, path), CAPTURE, ("plaintext", "ciphertext"))


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "float32", "float64"])
def test_savetxt_reads_back_exactly(rankle, tmp_path, dtype):
    traces = capture(dtype, n_traces=50, n_samples=3000).traces
    traces[:25] = capture("int8", n_traces=25, n_samples=3000).traces
    np.savetxt(tmp_path / "set.txt", traces, "%d" if "int" in dtype else "%.18e")
    found = read_back(rankle, tmp_path, tmp_path / "set.txt")["traces"]
    np.testing.assert_array_equal(found, traces)
    assert found.dtype == dtype.replace("int32", "float64")


def test_numbers_round_as_python_rounds_them(rankle, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=4000) * 10.0 ** rng.integers(-12, 20, 4000)
    ties = [f"{2**53 + odd}.{tail}" for odd in (1, 3) for tail in ("0", "001", "999")]
    cells = [f"{x:{form}}" for x in values.tolist() for form in ("", ".18e", ".15f", ".3E")] + ties
    (tmp_path / "set.csv").write_text(",".join(cells))
    found = read_back(rankle, tmp_path, tmp_path / "set.csv")["traces"]
    assert found.tolist() == [[float(cell) for cell in cells]]


@pytest.mark.parametrize("cell", ["1000000.01", "16777217", "1.00000001e6", "0.123456789"])
def test_digits_beyond_float32_are_kept(rankle, tmp_path, cell):
    (tmp_path / "set.csv").write_text(f"{cell},0.5\n")
    assert read_back(rankle, tmp_path, tmp_path / "set.csv")["traces"].tolist() == [[float(cell), 0.5]]


def test_a_scope_file_for_each_trace(rankle, tmp_path):
    for i, samples in enumerate(CAPTURE.traces):
        rows = [[f"{t * 2e-9}", f"{x:.3f}"] for t, x in enumerate(samples)]
        (tmp_path / f"trace{i}.csv").write_text(table([["Model", "DSO"], ["Time (s)", "Ampl"], *rows]))
    np.savetxt(tmp_path / "plaintexts.txt", CAPTURE.plaintext, "%02x", "")
    assert_holds(read_back(rankle, tmp_path, tmp_path), CAPTURE, ["plaintext"])


def test_thousands_marks_beside_decimals(rankle, tmp_path):
    for text in '"1,234.5",-7.25\n', "1.234,5;-7,25\n", "1\u00a0234,5;-7,25\n":
        (tmp_path / "set.csv").write_text(text)
        assert read_back(rankle, tmp_path, tmp_path / "set.csv")["traces"].tolist() == [[1234.5, -7.25]]


def test_aes_hd_folder(rankle, tmp_path):
    c = capture("int8")
    for k in range(4):
        np.savetxt(tmp_path / f"traces_{k + 1}.csv", c.traces[10 * k : 10 * k + 10], "%d", " ", " \n")
    np.savetxt(tmp_path / "labels.csv", c.key[:, 0], "%d")
    found = read_back(rankle, tmp_path, tmp_path)
    assert_holds(found, c, [])
    np.testing.assert_array_equal(found["labels"], c.key[:, 0])


def test_fields_in_their_own_files_or_in_decimal_columns(rankle, tmp_path):
    c = capture(fixed_key=True)
    (tmp_path / "set").mkdir()
    np.savetxt(tmp_path / "set" / "traces.csv", c.traces, "%d", ",")
    np.savetxt(tmp_path / "set" / "plaintexts.txt", c.plaintext, "%02x")
    np.savetxt(tmp_path / "set" / "ciphertexts.csv", c.ciphertext, "%d", ";")
    (tmp_path / "set" / "key.txt").write_text(bytes(c.key[0]).hex())
    assert_holds(read_back(rankle, tmp_path, tmp_path / "set"), c)

    names = [f"pt{j}" for j in range(16)] + [f"key_{j}" for j in range(16)] + [f"t{t}" for t in range(70)]
    np.savetxt(
        tmp_path / "one.csv", np.hstack([c.plaintext, c.key, c.traces]), "%d", ",", header=",".join(names)
    )
    assert_holds(read_back(rankle, tmp_path, tmp_path / "one.csv"), c, ("plaintext", "key"))


def test_unheaded_decimal_columns_are_placed_by_field(rankle, tmp_path):
    c = capture()
    np.savetxt(tmp_path / "set.csv", np.hstack([c.plaintext, c.traces, c.key[:, :1]]), "%d", ",")
    found = read_back(rankle, tmp_path, tmp_path / "set.csv", "--field", "pt=@0", "--field", "labels=@86")
    assert_holds(found, c, ["plaintext"])
    np.testing.assert_array_equal(found["labels"], c.key[:, 0])
    assert "has 87" in rankle.error("info", tmp_path / "set.csv", "--field", "key=@80")


def changed(row, column, cell):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = cell
    return table(rows)


REFUSALS = {
    "line 12 has 10 columns, but line 1 has 11": table().rsplit(",", 1)[0],
    "line 4, column 6 holds '0.3 V'": changed(3, 5, "0.3 V"),
    "line 4, column 6 holds ''": changed(3, 5, ""),
    "line 1, column 6 holds '', which is neither": changed(0, 5, ""),
    "line 2, column 1 holds '#N/A'": "1,5,3\n#N/A,2,7\n",
    "line 1, column 1 holds '#N/A'": "#N/A,2,7\n1,5,3\n",
    "line 1, column 6 holds 'n/a'": changed(0, 5, "n/a"),
    "line 1, column 1 holds '(1)'": "(1),(2),3,(4),5\n1,2,9,4,5\n",
    "line 5, column 1 holds '1.2E+31'": changed(4, 0, "1.2E+31"),
    "both decimal points and commas": "0.5;2,25\n1;2\n",
    "decimals or thousands": "987;1,234\n1,002;12\n",
    "no rows of numbers": "Dear reader,\nno traces here.\n",
}


@pytest.mark.parametrize("words", REFUSALS)
def test_doubt_is_refused_with_its_place(rankle, tmp_path, words):
    (tmp_path / "board.csv").write_text(REFUSALS[words])
    message = rankle.error("info", tmp_path / "board.csv")
    assert words in message and "board.csv" in message
