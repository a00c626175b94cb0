# simulate -> fit -> collect -> render. See docs/study.md.
# There is no `configfile:` line, as Snakemake would merge it into every other config file.
from smoothbench.study.workflow import STEP, Run

study = Run(workflow)


onstart:
    study.start()


onsuccess:
    study.finish()


onerror:
    study.finish()


rule all:
    input:
        study.finished_markers,
        study.tidy_files,
        study.folder / "report.html",
        study.folder / "tables",
        study.folder / "figures",
        study.work / f"rendered-{study.plan.report_key}",
        study.work / f"collected-{study.plan.results_key}",


rule fit:
    output:
        touch(study.work / "orders" / "{job}.done"),
    log:
        study.folder / "logs" / "{job}.log",
    params:
        order=str(study.work / "orders" / "{job}.job"),
    message:
        "Fitting {wildcards.job}"
    shell:
        "{STEP:q} fit {params.order:q} {log:q}"


rule collect:
    input:
        study.finished_markers,
    output:
        study.tidy_files,
        study.folder / "provenance.json",
        touch(study.work / f"collected-{study.plan.results_key}"),
    log:
        study.folder / "logs" / "collect.log",
    message:
        "Collecting the fits"
    shell:
        "{STEP:q} collect {study.plan_file:q} {log:q}"


rule render:
    input:
        rules.collect.output,
    output:
        study.folder / "report.html",
        directory(study.folder / "tables"),
        directory(study.folder / "figures"),
        touch(study.work / f"rendered-{study.plan.report_key}"),
    log:
        study.folder / "logs" / "render.log",
    message:
        "Writing the tables, figures and report"
    shell:
        "{STEP:q} render {study.plan_file:q} {log:q}"
