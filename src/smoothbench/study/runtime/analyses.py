"""The rules from the tidy files on: run the analyses that are due, and assemble the report."""

import contextlib
import html
import json
import math
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from smoothbench.reporting import catalog
from smoothbench.study import StudyError
from smoothbench.study.plan import Plan
from smoothbench.study.runtime import receipts, store
from smoothbench.study.runtime.clock import Clock
from smoothbench.study.runtime.isolation import Lost, in_lanes, isolated
from smoothbench.study.runtime.reads import RECORDER, Disk

GALLERY = ".work/gallery"  # what `snakemake --report` shows
_TABLE_STYLE = "<style>body{font-family:sans-serif}td,th{padding:.2em .7em}</style>"


def of(plan: Plan) -> dict[str, catalog.Analysis]:
    with RECORDER.paused():
        return catalog.analyses(Path(plan.root), json.loads(plan.config)["skip_analyses"])


def why_stale(plan: Plan, analysis: catalog.Analysis, disk: Disk) -> str | None:
    with RECORDER.paused():
        reason = receipts.why_stale(plan, receipts.of_analysis(analysis.name), disk)
        return reason or (
            None if analysis.is_whole(plan.path()) else "it failed, or a file is gone"
        )


def analyse(plan: Plan, wanted: Sequence[catalog.Analysis], cores: int, log: Path) -> None:
    """Each in a process of its own, so that its record holds what it read and no more."""
    root, disk = Path(plan.root), Disk(Path(plan.root))
    if not (due := [analysis for analysis in wanted if why_stale(plan, analysis, disk)]):
        return
    from smoothbench.reporting.render import run_analysis  # slow to import

    with RECORDER.paused():  # an analysis that is now hidden or skipped may lose its files
        in_use = {plan.path(receipts.of_analysis(name)) for name in of(plan)}
        for receipt in set(plan.path(".work/analyses").rglob("*.json")) - in_use:
            receipt.unlink(missing_ok=True)

    for folder in "", *catalog.SUFFIXES:  # their listings, so that one more file reruns no other
        RECORDER.ignore(root / "analysis" / folder)

    def lane(own: Sequence[catalog.Analysis]) -> None:
        clock = Clock(math.inf)

        def run(analysis: catalog.Analysis) -> None:
            clock.restart()
            run_analysis(root, plan.path(), analysis.name)

        for analysis in own:
            receipts.check_run(plan)
            plan.path(name := receipts.of_analysis(analysis.name)).unlink(missing_ok=True)
            with RECORDER.apart():
                [lost] = isolated(run, [analysis], clock, log)
                if isinstance(lost, Lost):
                    raise StudyError(f"analysis/{analysis.name}.py failed: {lost.message}")
                receipts.Receipt(reads=RECORDER.reads).save(plan, name)

    in_lanes(lane, due, cores)


def make_file(plan: Plan, file: str, log: Path) -> None:
    """One table or figure. If no analysis is known to give it, those that last did or else all."""
    every = of(plan)
    owner = catalog.owner(every, file)
    with RECORDER.paused():
        givers = [owner] if owner else [a for a in every.values() if file in a.written(plan.path())]
    analyse(plan, givers or list(every.values()), 1, log)
    if not plan.path(file).exists():
        errors = [analysis.error(plan.path()) for analysis in givers or every.values()]
        raise StudyError(
            "\n".join(filter(None, errors)) or f"this study has nothing to show in {file}"
        )


def report(plan: Plan) -> None:
    from smoothbench.reporting.documents import assemble  # slow to import

    receipts.check_run(plan)
    assemble(Path(plan.root), plan.path())
    receipt = receipts.Receipt(reads=dict(RECORDER.reads))
    _fill_gallery(plan)
    receipt.add_files(plan, map(plan.path, catalog.DOCUMENTS))
    receipt.save(plan, receipts.REPORT)


def _fill_gallery(plan: Plan) -> None:
    from smoothbench.reporting.text import plain

    gallery, captions = plan.path(GALLERY), {}
    for kind in "Tables", "Figures":
        (gallery / kind).mkdir(parents=True, exist_ok=True)
    for analysis in of(plan).values():
        for item in catalog.read_record(plan.path(analysis.record)).get("items", []):
            caption = plain(item["caption"])
            if item.get("html"):
                name = item["name"].rpartition("/")[2]
                head = f'<!doctype html><meta charset="utf-8"><title>{html.escape(name)}</title>'
                store.write(gallery / "Tables" / f"{name}.html", head + _TABLE_STYLE + item["html"])
                captions[f"Tables/{name}"] = caption
            for name in (page["name"] for page in item.get("pages", [])):
                with contextlib.suppress(FileNotFoundError):  # another job is making it anew
                    shutil.copyfile(
                        plan.path(f"figures/{name}.png"), gallery / f"Figures/{name}.png"
                    )
                captions[f"Figures/{name}"] = caption
    store.write(gallery / "captions.json", json.dumps(captions))


class Captions:
    """The captions of the gallery as reStructuredText. They are read only when a report asks."""

    def __init__(self, plan: Plan) -> None:
        self._file = plan.path(GALLERY, "captions.json")

    def __getitem__(self, name: str) -> str:
        return re.sub(r"([^\w\s]|_)", r"\\\1", json.loads(self._file.read_bytes())[name])

    def __repr__(self) -> str:
        return "captions.json"


def verdict(plan: Plan) -> None:
    if errors := [
        error for analysis in of(plan).values() if (error := analysis.error(plan.path()))
    ]:
        raise StudyError("\n".join([*errors, "The tracebacks are in logs/analysis.log."]))
    shutil.copyfile(plan.path(".work/verdict.txt"), plan.path("verdict.txt"))
