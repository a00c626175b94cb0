import shutil

import pytest

from smoothbench.commands.init import init
from smoothbench.study import StudyError
from smoothbench.study import config as configure
from smoothbench.study.config.planning import planned


@pytest.fixture
def root(tmp_path):
    init(tmp_path)
    return tmp_path


def load(root, text, **overrides):
    (root / "mine.yaml").write_text(text)
    return configure.load(root, [root / "mine.yaml"], overrides)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("replicate: 5", "unknown key 'replicate'; did you mean 'replicates'?"),
        ("methods: [{name: a, plugn: b}]", "did you mean 'plugin'?"),
        ("methods: [psplin]", "unknown method 'psplin'; did you mean 'pspline'?"),
        ("methods: [pspline, pspline]", "'pspline' is listed twice"),
        ("methods: []", "methods: .* at least 1"),
        ("functions: [Doppler]", "did you mean 'doppler'?"),
        ("noise: [cauchy]", "unknown noise 'cauchy'; choose from ar1"),
        ("options: {trend_fliter: {degree: 1}}", "did you mean 'trend_filter'?"),
        ("methods: [{name: t, plugin: pspline}]\noptions: {pspline: {order: 1}}", "write 't' for"),
        ("colours: {wavelett: red}", "did you mean 'wavelet'?"),
        ("reference: psplines", "did you mean 'pspline'?"),
        ("reference: no_such_thing", "unknown name under reference"),
        ("colours: {pspline: blurple}", "blurple"),
        ("journal: nature", "unknown journal"),
        ("replicates: 0", "replicates: .* greater than or equal to 1"),
        ("replicates: 2.5", "replicates: .* integer"),
        ("replicates: yes", "a number is needed"),
        ("replicates: 9000000", "the limit is 50,000,000"),
        ("snr: [-1]", "snr: .* greater than 0"),
        ("snr: [.nan]", "snr"),
        ("snr: [3]\nsigma: [1]", "snr or sigma, not both"),
        ("seed: 1\nseed: 2", "'seed' is set again on line 2"),
        ("name: ../elsewhere", "a name cannot start with"),
        ("applications: [{name: a, file: absent.csv}]", "no file absent.csv"),
        ("exhibits: {a: {methods: [trend_filtr]}}", "did you mean 'trend_filter'?"),
        ("- a list", "expected `key: value` pairs"),
    ],
)
def test_a_fault_is_one_line_that_names_it(root, text, expected):
    with pytest.raises(StudyError, match=expected) as error:
        load(root, text)
    assert "\n" not in str(error.value)


def test_a_typed_reference_must_be_in_the_study(root):
    with pytest.raises(StudyError, match="unknown method under reference: 'smoothing_spline'"):
        load(root, "methods: [pspline]", reference="smoothing_spline")


def test_another_file_inherits_presentation_only(root):
    with (root / "config/config.yaml").open("a") as file:
        file.write("timeout: 1\n")
    config = load(root, "labels: {pspline: P}")
    assert (config.name, config.timeout, config.exhibits, config.applications) == (
        "mine",
        600,
        {},
        [],
    )
    assert (config.label("pspline"), config.label("doppler")) == ("P", "Doppler")


def test_values_are_read_as_typed(root):
    options = {"pspline": {"segments": "20", "a": "false", "b": ["1e-3", "x"]}}
    config = load(root, "snr: 3\noptions: {pspline: {lam: 1e-3}}", sigma=["0.1"], options=options)
    assert (config.snr, config.sigma) == (None, [0.1])
    [pspline] = [method for method in config.methods if method.name == "pspline"]
    assert pspline.options == {"lam": 1e-3, "segments": 20, "a": False, "b": [1e-3, "x"]}


def test_a_plugin_enters_several_times(root):
    variant = "{name: steps, plugin: trend_filter, options: {degree: 0}, label: Steps}"
    config = load(
        root, f"methods: [{variant}, all, wavelet]\noptions: {{trend_filter: {{degree: 1}}}}"
    )
    four = ["adaptive_pspline", "pspline", "smoothing_spline", "trend_filter"]
    assert config.method_names == ["steps", *four, "wavelet"]
    assert [m.options["degree"] for m in config.methods if m.plugin == "trend_filter"] == [0, 1]
    assert config.label("steps") == "Steps"


def test_exhibits_follow_the_study(root):
    config = configure.load(root, [], {"replicates": 3, "options": {"trend_filter": {"degree": 2}}})
    assert config.exhibits["sensitivity"].replicates == 3
    assert config.exhibits["figure1"].methods[0].options == {
        "criterion": "gcv",
        "degree": 2,
        "df": 15,
    }
    exhibits = configure.load(root, [], {"methods": ["trend_filter"]}).exhibits
    assert "sensitivity" not in exhibits and len(exhibits["figure1"].methods) == 3


def test_the_shipped_plugins_can_be_deleted(root):
    shutil.rmtree(root / "methods")
    (root / "methods").mkdir()
    (root / "methods/psplines.py").touch()
    config = configure.load(root)
    assert (config.exhibits, config.reference, config.claim) == ({}, "psplines", None)


def test_every_shipped_config_is_valid(root):
    for file in (root / "config").glob("*.yaml"):
        assert configure.load(root, [file]).methods


def test_snakemake_passes_files_and_overrides_through(study):
    study.method("a", "share * y", arguments="share=0.5")
    study.write("other.yaml", "name: t\nfunctions: sine\nsample_sizes: 20\nreplicates: 2")
    study.write("first.yaml", "exhibits: {e: {methods: [absent]}}\nlabels: {a: A}")
    study.write("second.yaml", "exhibits: {}")
    given = ["--configfile", "first.yaml", "second.yaml", "other.yaml"]
    given += ["--config", "snr=[2,4]", "labels={}"]
    output = study.run(*given, "options={a: {shar: 1}}", succeeds=False)
    assert "methods/a.py: no option 'shar'; it has share" in output
    assert study.run("--config", "seeds=1", succeeds=False).strip().endswith("did you mean 'seed'?")
    study.run(*given, "options={a: {share: 1e-1}}")
    assert '"labels": {}' in (study.results / "config.json").read_text()
    assert list(study.table("summary")[["n", "snr", "ok"]].values.flat) == [20, 2, 2, 20, 4, 2]


def test_a_name_that_looks_like_a_number_is_kept_or_refused(root, study):
    assert load(root, "name: 1.10").name == "1.10"
    study.method("a")
    assert "reads name=1.10 as the number 1.1" in study.run("--config", "name=1.10", succeeds=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "functions: [{name: sine, n: 400}]",
            "choose from grid, inputs, label, name, options, plugin$",
        ),
        (
            "scenarios: [{function: sine, reps: 4}]",
            "choose from design, domain, function, label, n,",
        ),
        ("scenarios: [{function: sine, domain: [2, 1]}]", r"a domain is \[lower, upper\]"),
        ("scenarios: [{name: a, n: [10, 20]}]", "two scenarios are called a"),
        (
            "scenarios: [{n: 9, function: {plugin: sine, options: {cycles: 1}}},"
            " {n: 8, function: {plugin: sine, options: {cycles: 3}}}]",
            "two items are called 'sine'",
        ),
        ("measures: [supnorm]", "did you mean 'sup_norm'"),
        ("measures: [{name: df, plugin: mae}]", "cannot be called 'df'"),
        ("measure: mae", "unknown name under measure: 'mae'"),
        ("options_for: {poison: {pspline: {}}}", "did you mean 'poisson'"),
        ("methods: [{name: pspline, inputs: gone.dat}]", "no such file"),
        ("methods: [{plugin: pspline, grid: {order: [1, 1]}}]", "'pspline-order1' is listed twice"),
    ],
)
def test_faults_in_lists_grids_and_measures(root, text, expected):
    with pytest.raises(StudyError, match=expected):
        load(root, text)


def test_listed_scenarios_stand_beside_or_in_place_of_the_cross(root):
    listed = """
    sample_sizes: [50]
    scenarios:
      - {function: sine, domain: [-2, 2], n: 101, sigma: 0.3, design: endpoints}
      - {function: [blocks, bumps], noise: poisson}
      - {name: last, function: doppler, snr: 9, label: The last}
    exhibits: {small: {methods: [all], sample_sizes: 20, path: false}}
    """
    config = load(root, listed)
    names = ["sine-n101-sigma0.3-gaussian-endpoints-from-2to2"]
    names += ["blocks-n50-poisson-grid", "bumps-n50-poisson-grid", "last"]
    assert [scenario.name for scenario in config.scenarios] == names and not config.crossed
    assert (config.snr, config.sigma, config.label("last")) == ([9], [0.3], "The last")
    small = config.exhibits["small"]
    assert [(s.n, s.domain[0]) for s in small.scenarios] == [(20, -2), (20, 0), (20, 0), (20, 0)]
    assert small.method_names == config.method_names
    assert len(load(root, listed + "functions: [heavisine]").scenarios) == 2 + 4
    assert configure.Config.model_validate_json(config.model_dump_json()).scenarios[0].n == 101


def test_option_grids_and_options_for_a_place(root):
    config = load(
        root,
        """
        methods: [smooth, pspline, {plugin: loess, label: LOESS, grid: {degree: [1, 2]}}]
        functions: [bumps]
        noise: [gaussian, poisson]
        applications: [{name: m, file: data/motorcycle.csv}]
        options: {loess: {a: 1}, pspline: {order: 3}}
        options_for:
          simulation: {pspline: {criterion: gcv, order: 1}}
          poisson: {smooth: {family: poisson}}
        exhibits: {heat: {methods: [{plugin: pspline, grid: {order: [2]}}, wavelet]}}
        """,
    )
    assert config.method_names == ["smooth", "pspline", "loess-degree1", "loess-degree2"]
    assert (config.methods[3].family, config.label("loess-degree2")) == ("loess", "LOESS, degree 2")
    cells = planned(root, root, config).cells()
    options = {(c.name, c.draws.name.removeprefix("bumps-n500-")): c.method.options for c in cells}
    assert options["loess-degree2", "m"] == {"a": 1, "degree": 2}
    assert options["pspline", "snr3-gaussian-grid"] == {"criterion": "gcv", "order": 3}
    assert options["pspline-order2", "poisson-grid"] == {"criterion": "gcv", "order": 2}
    assert options["pspline", "m"] == {"order": 3}
    assert options["smooth", "poisson-grid"] == {"family": "poisson"}
    assert options["smooth", "snr3-gaussian-grid"] == options["wavelet", "poisson-grid"] == {}
