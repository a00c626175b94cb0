import argparse
import csv
import gzip
import resource
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import smoothbench
from smoothbench.commands import smooth as command
from smoothbench.tabular import table

MOTORCYCLE = Path(__file__).parents[2] / "data" / "motorcycle.csv"
T = np.arange(40.0)
Y = np.round(np.sin(T / 6) + np.random.default_rng(0).normal(0, 0.1, 40), 2)


def smooth(source, *options, method="smoothing_spline"):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    chosen = ["--method", method] if method else []
    options = list(map(str, options))
    y = [] if any(option.startswith("--y") for option in options) else ["--y=y"]
    command.run(parser.parse_args([str(source), "--x=x", *y, *chosen, *options]))


def run(source, *options, **how):
    start = [sys.executable, "-m", "smoothbench", "smooth", "--method=smoothing_spline"]
    return subprocess.run([*start, source, "--x=x", "--y=y", *options], capture_output=True, **how)


@pytest.fixture
def source(tmp_path):
    pd.DataFrame({"x": T, "y": Y}).to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def test_motorcycle_matches_r(out):
    smooth(MOTORCYCLE, "--x=times", "--y=accel", "--criterion=gcv", "--out", out)
    result = pd.read_csv(out)
    assert list(result) == ["times", "accel", "fit", "se", "lower", "upper"]
    assert result.fit[result.times.isin([10, 40])].unique() == pytest.approx([0.56, 3.99], abs=0.05)


def test_the_default_is_smooth(source, out):
    smooth(source, "--out", out, "--level=0.8", method=None)
    fit, result = smoothbench.smooth(T, Y), pd.read_csv(out)
    np.testing.assert_allclose(result.fit, fit.fitted, atol=1e-8)
    np.testing.assert_allclose(result.upper, fit.band(0.8)[1], atol=1e-6)


@pytest.mark.parametrize(
    ("option", "keywords"),
    [("--correlation=0.6", {"correlation": 0.6}), ("--no-robust", {"robust": False})],
)
def test_smooth_takes_its_options(source, out, option, keywords):
    y = Y + 5 * (T == 20)
    pd.DataFrame({"x": T, "y": y}).to_csv(source)
    smooth(source, "--out", out, option, method=None)
    fit = smoothbench.smooth(T, y, **keywords)
    assert not np.allclose(fit.se, smoothbench.smooth(T, y).se)
    np.testing.assert_allclose(pd.read_csv(out)[["fit", "se"]].T, [fit.fitted, fit.se], atol=1e-8)


@pytest.mark.parametrize("method", ["smooth", "smoothing_spline"])
def test_proportions_take_trials_as_weights(source, out, method):
    trials = 5 + T.astype(int) % 4
    y = np.random.default_rng(0).binomial(trials, (T / 40) ** 3) / trials
    pd.DataFrame({"x": T, "y": y, "n": trials}).to_csv(source)
    smooth(source, "--out", out, "--family=Binomial", "--weights=n", method=method)
    if method == "smooth":
        fit = smoothbench.smooth(T, y, trials, family="binomial")
    else:
        fit = smoothbench.SmoothingSpline(T, weights=trials, family="binomial").fit(y)
    result = pd.read_csv(out)
    np.testing.assert_allclose(result.fit, fit.fitted, atol=1e-8)
    assert 0 <= result.lower.min() < result.upper.max() <= 1


@pytest.mark.parametrize(
    ("kind", "for_slope"), [("simultaneous", "simultaneous"), ("prediction", "pointwise")]
)
def test_kinds_of_band(source, out, kind, for_slope):
    y, weights = np.where(T == 7, np.nan, Y), 1 + T % 3
    pd.DataFrame({"x": T, "y": y, "w": weights}).to_csv(source)
    smooth(source, "--out", out, "--band", kind, "--derivative=1", "--weights=w")
    fit, result = smoothbench.SmoothingSpline(T, weights=weights).fit(y), pd.read_csv(out)
    assert np.isfinite(result.upper).all()
    np.testing.assert_allclose(result.upper, fit.band(kind=kind)[1], atol=1e-8)
    np.testing.assert_allclose(result.d1_lower, fit.band(0.95, T, 1, for_slope)[0], atol=1e-8)


def test_tuning_is_auto_unless_named(source, out):
    twice = np.repeat(T, 2), np.repeat(Y, 2)  # repeated rows lead GCV to interpolate
    pd.DataFrame({"x": twice[0], "y": twice[1]}).to_csv(source)
    model = smoothbench.SmoothingSpline(twice[0])
    assert model.fit(twice[1], criterion="gcv").df > 2 * model.fit(twice[1], criterion="auto").df
    for options, criterion in ([], "auto"), (["--criterion=GCV"], "gcv"):
        smooth(source, "--out", out, *options)
        expected = model.fit(twice[1], criterion=criterion).fitted
        np.testing.assert_allclose(pd.read_csv(out).fit, expected, atol=1e-8)


def test_trend_filter_takes_its_options_and_has_no_band(source, capfd):
    smooth(source, "--degree=0", "--lam=1e9", method="trend-filter")
    header, first, *_ = capfd.readouterr().out.splitlines()
    assert header == "x,y,fit"
    assert float(first.split(",")[2]) == pytest.approx(Y.mean())


def test_rows_keep_their_order_and_text(source, out):
    rows = [["007", "1.50", f"{t:.1f}", f"{y:.3f}"] for t, y in zip(T[::-1], Y[::-1], strict=True)]
    rows[0][0], rows[1][0], rows[2][2], rows[3][3] = 'a "b",\nc', "Z\xfcrich", "", "NA"
    with source.open("w", encoding="latin-1", newline="") as stream:
        csv.writer(stream).writerows([["id", "Fit", "x", "y"], *rows])
    smooth(source, "--out", out)
    with out.open(encoding="latin-1", newline="") as stream:
        header, *written = csv.reader(stream)
    assert header == ["id", "Fit", "x", "y", "fit_2", "se_2", "lower_2", "upper_2"]
    assert [row[:4] for row in written] == rows
    assert written[2][4:] == [""] * 4
    expected = smoothbench.SmoothingSpline(np.delete(T, [36, 37])).fit(np.delete(Y, [36, 37]))
    assert float(written[3][4]) == pytest.approx(expected.predict([36])[0])


@pytest.mark.parametrize("options", [[], ["--group=@id", "--grid=2"]])
def test_text_does_not_become_a_formula(source, out, options):
    formulas = ["=1+1", "@SUM(A1)", "-ve control", "+1-555-0100", "=(A1)"]
    harmless = ["-1,5", "-2E-3", "-10%", "-Inf", "-", "+/-", "a=b"]
    frame = pd.DataFrame({"@id": formulas + harmless}).merge(pd.read_csv(source), how="cross")
    frame.to_csv(source, index=False)
    smooth(source, "--out", out, *options)
    written = pd.read_csv(out, dtype=str)["'@id"].unique().tolist()
    assert written == [f"'{text}" for text in formulas] + harmless


def test_the_summary_says_when_numbers_were_taken_for_dates(source, capfd):
    pd.DataFrame({"x": 200001 + T[:12].astype(int), "y": Y[:12]}).to_csv(source)
    smooth(source)
    assert "x was read as dates of the form %Y%m" in capfd.readouterr().err
    smooth(source, "--date-format=number")
    assert "dates" not in capfd.readouterr().err


def test_a_european_file_stays_european(source, out):
    smooth(source, "--out", out)
    expected = pd.read_csv(out)
    pd.read_csv(source).to_csv(source, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    smooth(source, "--out", out)
    assert out.read_bytes().startswith("\ufeffx;y;fit;".encode())
    pd.testing.assert_frame_equal(pd.read_csv(out, sep=";", decimal=","), expected)


def test_dates_weights_and_a_large_offset(source, tmp_path):
    days, weights = np.datetime64("2024-01-20") + T.astype(int), 1 + T % 3
    pd.DataFrame({"x": days, "y": Y + 1e8, "$w_$": weights}).to_csv(source, index=False)
    smooth(source, "--weights=$w_$", "--out", tmp_path / "out.tsv")
    expected = smoothbench.SmoothingSpline(T, weights=weights).fit(Y).fitted
    np.testing.assert_allclose(pd.read_table(tmp_path / "out.tsv").fit - 1e8, expected, atol=1e-5)


def test_each_column_and_group_gets_its_own_fit(source, out, capfd, monkeypatch):
    monkeypatch.setattr(table, "_CELLS_PER_CHUNK", 50)
    frame = pd.DataFrame({"site": ["n", "s"] * 19 + ["lone", "n"], "x": T, "a": Y, "b": Y[::-1]})
    frame.loc[4, "b"] = np.nan
    source.write_text(frame.to_csv(index=False).replace("\ns,21", "\n\n# restart\ns,21"))
    smooth(source, "--y=a", "--y=b", "--group=site", "--derivative=1", "--out", out)
    result = pd.read_csv(out)
    pd.testing.assert_frame_equal(result[list(frame)], frame)
    for site in "ns":
        rows = result[result.site == site]
        for name in "ab":
            fit = smoothbench.SmoothingSpline(rows.x).fit(rows[name])
            np.testing.assert_allclose(rows[f"fit_{name}"], fit.fitted, atol=1e-8)
            np.testing.assert_allclose(rows[f"d1_{name}"], fit.predict(rows.x, 1), atol=1e-8)
            upper = fit.band(0.95, rows.x, 1)[1]
            np.testing.assert_allclose(rows[f"d1_upper_{name}"], upper, atol=1e-8)
    assert result[result.site == "lone"].fit_a.isna().all()
    summary = capfd.readouterr().err
    assert "a, site 'lone': no fit" in summary
    assert "not data: 24" in summary


@pytest.mark.parametrize(
    ("option", "expected"),
    [("--grid=4", [0.3, 1.6, 2.9, 4.2]), ("--step=0.7", 0.7 * np.arange(1, 7))],
)
def test_a_grid_takes_the_place_of_the_rows(source, out, option, expected):
    x = np.round(0.3 + T / 10, 1)
    pd.DataFrame({"x": x, "y": Y, "g": "a"}).to_csv(source)
    smooth(source, option, "--group=g", "--out", out)
    result = pd.read_csv(out)
    assert list(result) == ["g", "x", "fit", "se", "lower", "upper"]
    np.testing.assert_allclose(result.x, expected)
    fit = smoothbench.SmoothingSpline(x).fit(Y)
    np.testing.assert_allclose(result.fit, fit.predict(expected), atol=1e-8)
    np.testing.assert_allclose(result.se, fit.predict_se(expected), atol=1e-8)


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--step=MS", ["2024-02-01", "2024-03-01"]),
        ("--step=480h", ["2024-02-14", "2024-03-05"]),
        ("--grid=2", ["2024-01-25 06:00:00", "2024-03-04 06:00:00"]),
    ],
)
def test_a_grid_of_dates(source, out, option, expected):
    days = pd.date_range("2024-01-25 06:00", periods=41 if "h" in option else 40)
    pd.DataFrame({"x": days, "y": np.resize(Y, len(days))}).to_csv(source)
    smooth(source, option, "--out", out)
    assert pd.read_csv(out).x.tolist() == expected


def test_a_pipe_in_and_gzip_out(source, out, tmp_path):
    smooth(source, "--out", out)
    packed = tmp_path / "out.csv.gz"
    done = run("-", "--out", packed, input=gzip.compress(source.read_bytes()))
    assert done.returncode == 0
    assert gzip.decompress(packed.read_bytes()) == out.read_bytes()


def test_a_write_that_fails_keeps_the_old_file(source, out):
    smooth(source, "--out", out)
    before, neighbours = out.read_bytes(), set(out.parent.iterdir())

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = run(source, "--out", out, preexec_fn=little_room)
    assert b"out.csv was not written" in done.stderr
    assert (out.read_bytes(), set(out.parent.iterdir())) == (before, neighbours)


def test_output_through_a_link_keeps_the_link_and_the_mode(source, out, tmp_path):
    out.touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(out)
    smooth(source, "--out", link)
    assert link.is_symlink()
    assert (len(pd.read_csv(out)), out.stat().st_mode & 0o777) == (40, 0o600)


def test_a_plot_of_groups_has_each_panel_and_label(source, out, tmp_path, caplog):
    pd.DataFrame({"x": T, "y": Y, "z": -Y, "g": ["_a", "b"] * 20}).to_csv(source)
    options = "--y=y", "--y=z", "--group=g", "--derivative=2", "--out", out, "--plot"
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        smooth(source, *options, tmp_path / "fit.svg")
    for label in "_a", "b", "y", "curvature of z", "By g, with 95% pointwise bands":
        assert f">{label}</text>" in (tmp_path / "fit.svg").read_text()
    smooth(source, *options, tmp_path / "fit.eps")
    assert "transparency" not in caplog.text


def test_plot_shows_names_as_text(source, out, tmp_path):
    name = r"cost $\in$ euros"
    pd.DataFrame({"x": np.datetime64("2024-01-20") + T.astype(int), name: Y}).to_csv(source)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        smooth(source, "--y", name, "--out", out, "--plot", tmp_path / "fit.svg")
    assert f">{name}</text>" in (tmp_path / "fit.svg").read_text()
    smooth(source, "--y", name, "--out", out, "--plot", tmp_path / "fit.pdf")
    assert b"/Type3" not in (tmp_path / "fit.pdf").read_bytes()


@pytest.mark.parametrize("option", ["--out", "--plot"])
@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
def test_the_input_is_never_overwritten(source, tmp_path, option, link):
    before, target = source.read_bytes(), tmp_path / "link.pdf" if link else source
    if link:
        link(target, source)
    with pytest.raises(ValueError, match="overwrite the input"):
        smooth(source, option, target)
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--level=95"], "between 0 and 1"),
        (["--plot=fit.docx"], "end the name in"),
        (["--plot=no/such/fit.pdf"], "folder that exists"),
        (["--method=smooth", "--df=5"], "--df needs a --method"),
        (["--degree=1"], "always cubic"),
        (["--weights=y"], "line 6: the weight is missing or negative"),
        (["--method=trend_filter", "--band=prediction"], "--band needs a --method"),
        (["--no-robust"], "--robust needs a --method that takes it: smooth"),
        (["--y=y", "--y=Y"], "two columns of the same name"),
        (["--family=poisson"], "y = -1 on line 6"),
        (["--step=7"], "no multiple of --step 7"),
        (["--grid=1"], "2 points or more"),
        (["--step=1D"], "a number above 0"),
        (["--step=1e-9"], "over the limit"),
        (["--group=x"], "y, x '1': .*distinct"),
        (["--y=z"], "no column 'z'"),
    ],
)
def test_a_refusal_leaves_earlier_output_alone(source, out, options, message):
    source.write_text("x,y\n1,1\n2,3\n3,2\n4,5\n5,-1\n")
    out.write_text("earlier")
    with pytest.raises(ValueError, match=message):
        smooth(source, "--out", out, *options)
    assert out.read_text() == "earlier"


def test_a_plain_run_imports_nothing_it_does_not_need(source):
    arguments = ["smooth", str(source), "--x=x", "--y=y", "--method=smoothing_spline"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "smoothbench", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"cvxpy", "matplotlib", "openpyxl", "pydantic", "snakemake"}
    assert len(done.stdout.splitlines()) == 41
