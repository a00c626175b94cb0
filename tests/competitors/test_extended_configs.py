from pathlib import Path

from smoothbench.study.config import load

ROOT = Path(__file__).parents[2]


def test_the_two_extended_studies_are_valid_and_enter_the_competitors():
    configs = [load(ROOT, [path]) for path in ROOT.glob("config/extended*.yaml")]
    entered = {method.plugin for config in configs for method in config.methods}
    assert entered >= {"smooth", "wavelet", "loess", "gaussian_process", "mgcv_adaptive"}
    assert [len(config.functions) for config in configs] == [6, 6]
    assert configs[0].seed == configs[1].seed  # so that they share draws
