"""What the tables and findings say about studies whose answers are known."""

import re

import numpy as np
import pandas as pd
import pytest

from smoothbench.study import StudyError

GRID, GAPPED = (f"doppler-n64-snr5-gaussian-{design}" for design in ("grid", "gapped"))


def read(folder, name, *index):
    return pd.read_csv(folder / "tables" / f"{name}.csv").set_index(list(index)).sort_index()


def printed(folder, name):
    """The cells of the Markdown table, by column heading."""
    lines = (folder / "tables" / f"{name}.md").read_text().splitlines()
    head, _, *rows = ([c.strip() for c in x[1:-1].split("|")] for x in lines if x.startswith("|"))
    return pd.DataFrame(rows, columns=head)


def test_claims_report_wins_losses_ties_and_missing_fits(crowded, rendered):
    folder = rendered(crowded, ["claims"])
    claims = read(folder, "claims", "scenario", "method").filter(like="verdict").fillna("")
    expected = {"poor": "supported", "rich": "contradicted", "twin": "undecided"}
    expected |= {"flaky": "undecided", "broken": "undecided", "picky": "contradicted"}
    assert claims.loc[GRID, "verdict"][list(expected)].to_dict() == expected
    assert claims.loc[(GAPPED, "picky"), "verdict"] == ""
    # All the toys share one path, so none is better at its best. The bare method has no path.
    assert claims.loc[(GRID, "poor"), "verdict_oracle"] == "undecided"
    bare = read(folder, "claims", "scenario", "method").loc[(GRID, "bare")]
    assert (bare["verdict_oracle"], bare["ratio_oracle"]) == ("supported", bare["ratio"])
    report = (folder / "report.html").read_text()
    assert "supported in 0, undecided in 0 and contradicted in 4 of 4 scenarios" in report
    assert "It loses to Müller&#39;s λ in 4 scenarios" in report


def test_an_analysis_that_edits_the_frames_changes_no_other(crowded, rendered):
    vandal = "ORDER = 1\ndef table(study):\n    fits = study.fits\n    fits.loc[::2, 'mse'] = 9.0\n"
    clean = rendered(crowded, ["comparisons"])
    edited = rendered(crowded, ["comparisons"], {"vandal.py": vandal})
    assert printed(edited, "comparisons").equals(printed(clean, "comparisons"))


def test_survivors_are_counted_and_never_bold(crowded, rendered):
    folder = rendered(crowded, ["mse", "failures"])
    summary = pd.read_csv(folder / "summary.csv").set_index(["scenario", "method"])
    assert summary.loc[GRID, "mse"].idxmin() == "flaky"
    table = printed(folder, "mse")
    first = table.iloc[0]
    assert first["flaky"].endswith(f"†{summary.loc[(GRID, 'flaky'), 'failures']}")
    assert first[r"\_Always fails"] == "40 failed"
    picky = table["Translation-invariant wavelet shrinkage"]
    assert [cell[:2] for cell in picky] == ["**", "**", "n/", "n/"]
    assert "**" not in "".join(table["flaky"])
    missing = summary["failures"].sum() + summary["not_applicable"].sum()
    assert read(folder, "failures", "method")["fits"].sum() == missing


def test_printed_errors_are_the_stored_ones_in_the_stated_units(crowded, rendered):
    folder = rendered(crowded, ["mse"])
    row = printed(folder, "mse").iloc[0]
    assert row.iloc[0].endswith("10³)")
    value, se = map(float, re.findall(r"[\d.]+", row["claimant"]))
    errors = pd.read_csv(folder / "fits.csv").query("scenario == @GRID and method == 'claimant'")
    assert value == pytest.approx(1000 * errors["mse"].mean(), abs=se / 5)
    assert se == pytest.approx(1000 * errors["mse"].sem(), rel=0.17)


def test_ranking_compares_methods_on_the_same_scenarios(crowded, rendered):
    folder = rendered(crowded, ["ranking", "ranking_by_factor"])
    ranking = read(folder, "ranking", "measure", "scenarios", "method").loc["mse"]
    everywhere, even = (ranking.loc[name] for name in ranking.index.unique("scenarios"))
    assert "picky" not in everywhere.index
    assert everywhere["rank"].idxmin() == "rich"
    assert even["rank"].idxmin() == "picky"
    assert everywhere.loc[["flaky", "broken"], "rank"].isna().all()
    mse = pd.read_csv(folder / "summary.csv").set_index(["design", "n", "method"])["mse"].unstack()
    logs = np.log(mse["rich"] / mse["poor"])
    assert everywhere.loc["rich", "ratio"] == pytest.approx(np.exp(logs.mean()))
    assert even.loc["rich", "ratio"] == pytest.approx(np.exp(logs["grid"].mean()))
    parts = read(folder, "ranking_by_factor", "level", "method")["ratio"]
    assert parts.loc[[("gapped", "rich")]].item() == pytest.approx(np.exp(logs["gapped"].mean()))


def test_covariance_df_is_the_trace_of_a_fixed_linear_smoother(collect, rendered):
    """Also that an honest band covers, and that the parts of the MSE add up."""
    method = {"name": "toy", "options": {"terms": 20}}
    study = collect(
        replicates=1500, functions=["sine"], sample_sizes=[100], snr=[1], methods=[method]
    )
    folder = rendered(study, ["df", "band_coverage", "bias", "variance"])
    df = read(folder, "df", "method").loc["toy"]
    assert df["df"] == 20
    assert abs(df["difference"]) < 3 * df["difference_se"] < 0.6
    assert "cannot be told from its covariance df" in (folder / "report.html").read_text()
    assert read(folder, "band_coverage", "method")["coverage"].item() == pytest.approx(
        0.95, abs=0.01
    )
    bias, variance = (pd.read_csv(folder / "figures" / f"{n}.csv") for n in ("bias", "variance"))
    mse = pd.read_csv(folder / "fits.csv")["mse"].mean()
    assert (bias["bias2"] + variance["variance"]).mean() == pytest.approx(mse)


@pytest.fixture(scope="module")
def with_variants(collect):
    variants = [{"name": f"t{k}", "plugin": "toy", "options": {"terms": k}} for k in (1, 20)]
    return collect(
        replicates=20,
        functions=["sine"],
        sample_sizes=[64],
        sigma=[0.2],
        noise=["gaussian", "ar1", {"name": "student_t", "options": {"df": 3}}],
        methods=["toy", "bare"],
        claim="toy",
        exhibits={"sensitivity": {"replicates": 10, "methods": variants}},
    )


def test_sensitivity_shows_a_setting_that_reverses_the_claim(with_variants, rendered):
    folder = rendered(with_variants, ["sensitivity"])
    table = read(folder, "sensitivity", "noise", "method").loc["gaussian"]
    assert table["verdict"].to_dict() == {
        "t1": "contradicted",
        "t20": "supported",
        "toy": "supported",
    }
    fits = pd.read_csv(folder / "fits.csv").query("noise == 'gaussian' and replicate <= 10")
    means = fits.groupby("method")["mse"].mean()
    assert table.loc["toy", "ratio"] == pytest.approx(means["toy"] / means["bare"])
    assert "depends on our reading of the paper" in (folder / "report.html").read_text()


def test_invalid_measures_are_empty_and_say_why(with_variants, rendered):
    folder = rendered(with_variants, ["claims", "mse", "df"])
    verdicts = read(folder, "claims", "noise")["verdict"].to_dict()
    assert verdicts == {"ar1": "supported", "gaussian": "supported", "student_t": "undecided"}
    assert not read(folder, "mse", "noise").loc["student_t", "among_best"].any()
    assert read(folder, "df", "noise").loc["ar1", ["df_cov", "difference"]].isna().all(axis=None)
    assert "infinite variance" in (folder / "tables" / "claims.md").read_text()
    assert "independent noise only" in (folder / "tables" / "df.tex").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def table(study):\n    return 1 / 0\n", r"ZeroDivisionError.*analysis/mine.py, line 2"),
        ("def tabel(study): ...\n", "defines none of table"),
        ("def table(study):\n    return 3\n", "must return a data frame, not int"),
    ],
)
def test_a_faulty_analysis_is_named(with_variants, rendered, text, message):
    with pytest.raises(StudyError, match=message):
        rendered(with_variants, [], {"mine.py": text})
