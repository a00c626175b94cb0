"""What the tables and findings say about studies whose answers are known."""

import re

import numpy as np
import pandas as pd
import pytest

GRID, GAPPED = (f"doppler-n64-snr5-gaussian-{design}" for design in ("grid", "gapped"))


def read(folder, name, *index):
    return pd.read_csv(folder / "tables" / f"{name}.csv").set_index(list(index)).sort_index()


def printed(folder, name):
    """The cells of the Markdown table, by column heading."""
    lines = (folder / "tables" / f"{name}.md").read_text().splitlines()
    head, _, *rows = ([c.strip() for c in x[1:-1].split("|")] for x in lines if x.startswith("|"))
    return pd.DataFrame(rows, columns=head)


def test_claims_report_wins_losses_ties_and_missing_fits(crowded, rendered):
    folder = rendered(crowded, ["claims", "headline"])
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
    assert "not have a significantly lower MSE than all 11 competitors in any scenario" in report
    assert "It loses in all four scenarios" in report


def test_an_analysis_that_edits_the_frames_changes_no_other(crowded, rendered):
    vandal = "def table(study):\n    study.fits.loc[::2, 'mse'] = 9.0\n    study.values('mse')\n"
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
    folder = rendered(study, ["df", "tables/band_coverage", "bias", "variance"])
    df = read(folder, "df", "method").loc["toy"]
    assert df["df"] == 20
    assert abs(df["difference"]) < 3 * df["difference_se"] < 0.6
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
        exhibits={
            "sensitivity": {"replicates": 10, "methods": variants},
            "fairness": {
                "replicates": 10,
                "functions": ["sine", "doppler"],
                "noise": ["gaussian"],
                "methods": ["all", {"name": "wider", "plugin": "toy", "options": {"terms": 12}}],
            },
        },
    )


def test_sensitivity_sets_each_fixed_setting_against_the_best_rival(with_variants, rendered):
    folder = rendered(with_variants, ["sensitivity"])
    shown = pd.read_csv(folder / "figures" / "sensitivity.csv")
    files = [folder / "fits.csv", folder / "exhibits" / "sensitivity" / "fits.csv"]
    fits = pd.concat(map(pd.read_csv, files)).query("noise == 'gaussian' and replicate <= 10")
    means = fits.groupby("method")["mse"].mean()
    ratios = shown[shown["scenario"].str.contains("gaussian")].set_index("terms")["ratio"]
    assert ratios.tolist() == pytest.approx((means[["t1", "t20"]] / means["bare"]).tolist())


def test_added_rivals_and_functions_are_judged_and_stated(with_variants, rendered):
    folder = rendered(with_variants, ["verdicts", "headline", "ratios"])
    data = read(folder, "verdicts", "noise", "function", "method").loc["gaussian"]
    assert data["replicates"].to_dict() == {
        ("doppler", "bare"): 10, ("doppler", "wider"): 10,
        ("sine", "bare"): 20, ("sine", "wider"): 10
    }  # fmt: skip
    fits = pd.read_csv(folder / "exhibits" / "fairness" / "fits.csv")
    means = fits.groupby(["function", "method"])["mse"].mean().unstack()
    assert data.xs("wider", level="method")["ratio"].tolist() == pytest.approx(
        (means["toy"] / means["wider"]).tolist()
    )
    assert data.loc[("doppler", "wider"), "verdict"] == "contradicted"
    summary = (folder / "report.html").read_text().partition('id="results"')[0]
    assert "When wider joins the competitors" in summary and "On doppler, which we added" in summary


@pytest.mark.parametrize("measure", ["mae", "closeness", "simultaneous_coverage"])
def test_any_measure_stands_in_for_mse(listed_study, rendered, measure):
    folder = rendered(listed_study, ["mse", "claims", "ranking"], measure=measure)
    means = pd.read_csv(folder / "summary.csv").pivot(
        index="scenario", columns="method", values=measure
    )
    loss = {"mae": means, "closeness": 1 / means, "simultaneous_coverage": (means - 0.95).abs()}[
        measure
    ]
    table = read(folder, measure, "scenario", "method")
    for scenario, row in loss.iterrows():
        assert table.loc[(scenario, row.idxmin()), "among_best"]
    if measure != "simultaneous_coverage":  # which only the two toys have
        claims = read(folder, "claims", "method", "scenario")
        assert set(claims.index.unique("method")) == {"bare", "told"}  # not the grid's other entry
        assert claims.loc["bare", "ratio"].tolist() == pytest.approx(
            (loss["toy-terms10"] / loss["bare"]).tolist()
        )
        ranking = read(folder, "ranking", "scenarios", "method").loc["All five scenarios", "ratio"]
        assert ranking["toy-terms14"] == pytest.approx(
            np.exp(np.log(loss["toy-terms14"] / loss["bare"]).mean())
        )


def test_a_claim_that_cannot_be_judged_says_so(listed_study, rendered):
    folder = rendered(listed_study, ["mse"], measure="simultaneous_coverage", claim="bare")
    section = " ".join((folder / "section.tex").read_text().split())
    assert "for bare, so the claim is not judged and ratios are left out" in section


def test_a_slope_needs_three_sample_sizes(crowded, listed_study, rendered):
    assert not list(rendered(crowded, ["mse_against_n"]).glob("*/mse_against_n.csv"))
    folder = rendered(listed_study, ["tables/mse_against_n"])
    rows = pd.read_csv(folder / "summary.csv").query(
        "function == 'sine' and method == 'toy-terms14'"
    )
    slope = np.polyfit(np.log(rows["n"]), np.log(rows["mse"]), 1)[0]
    assert read(folder, "mse_against_n", "method").loc["toy-terms14", "slope"] == pytest.approx(
        slope
    )


def test_coverage_is_shown_at_every_point(crowded, rendered):
    folder = rendered(crowded, ["figures/band_coverage"])
    shown = pd.read_csv(folder / "figures" / "band_coverage.csv")
    stored = pd.read_csv(folder / "pointwise.csv").dropna(subset="coverage")
    pages = len(list(folder.glob("figures/band_coverage*.csv")))
    assert shown["coverage"].min() == 0
    assert len(shown.merge(stored)) == len(shown) >= len(stored) // (2 * pages)


def test_invalid_measures_are_empty_and_say_why(with_variants, rendered):
    folder = rendered(with_variants, ["claims", "mse", "df"])
    verdicts = read(folder, "claims", "noise")["verdict"].to_dict()
    assert verdicts == {"ar1": "supported", "gaussian": "supported", "student_t": "undecided"}
    assert not read(folder, "mse", "noise").loc["student_t", "among_best"].any()
    assert read(folder, "df", "noise").loc["ar1", ["df_cov", "difference"]].isna().all(axis=None)
    assert "infinite variance" in (folder / "tables" / "claims.md").read_text()
    assert "independent noise only" in (folder / "tables" / "df.tex").read_text()
