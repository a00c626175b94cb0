# The study:  simulate -> check -> fit -> measure -> analysis -> report.  See docs/architecture.md.
#
# Snakemake cannot see what a plugin imports or opens. Jobs record that, and `study.due(...)` is a
# file that is newer than a job's outputs exactly when something on its record has changed.
# There is no `configfile:` line, as Snakemake would merge it into every other config file.
from smoothbench.study.workflow import Study

study = Study(workflow, config, logger)
results = study.folder
kept = str if study.keeps_curves else temp


envvars:
    "SMOOTHBENCH_RUN",


localrules:
    describe,
    verdict,
    folder,
    stored_block,


wildcard_constraints:
    method="[^/]+",
    part=r"\d+",


onstart:
    study.start()


onsuccess:
    study.finish()


onerror:
    study.finish(failed=True)


rule all:
    input:
        study.tidy_files,
        study.documents,
        f"{results}/verdict.txt",


rule collect:
    """Stop at the tidy files."""
    input:
        study.tidy_files,
        f"{results}/config.json",


rule simulate:
    """functions/, designs/ and noises/ -> draws/<scenario>/"""
    input:
        study.due("simulate"),
    output:
        kept(f"{results}/draws/index.json"),
    log:
        f"{results}/logs/simulate.log",
    conda:
        study.environment
    threads: study.threads("simulate")
    params:
        step=study.step,
    shell:
        "{params.step:q} simulate {threads} {log:q}"


rule check:
    """A method that cannot be imported, or refuses its options, stops the run before any fit."""
    input:
        study.due("check/{method}"),
        draws=rules.simulate.output,
    output:
        touch(study.checked("{method}")),
    log:
        f"{results}/logs/check-{{method}}.log",
    conda:
        study.environment
    params:
        step=study.step,
    shell:
        "{params.step:q} check 1 {log:q} {wildcards.method:q}"


rule fit:
    """A file of methods/ on the stored draws -> curves/<method>/<scenario>/"""
    input:
        study.due("fit/{method}-{part}"),
        draws=rules.simulate.output,
        check=rules.check.output,
        # Wait for the other methods' checks, but do not rerun because of them.
        others=lambda wildcards: ancient(study.other_checks(wildcards.method)),
    output:
        kept(f"{results}/curves/{{method}}-{{part}}.json"),
    log:
        f"{results}/logs/{{method}}-{{part}}.log",
    conda:
        study.environment
    threads: lambda wildcards: study.threads(f"fit/{wildcards.method}-{wildcards.part}")
    params:
        step=study.step,
    shell:
        "{params.step:q} fit {threads} {log:q} {wildcards.method:q}-{wildcards.part}"


rule measure:
    """The stored curves and measures/ -> fits.csv, summary.csv and the other tidy files"""
    input:
        study.due("measure"),
        draws=rules.simulate.output,
        curves=study.fit_outputs(),
    output:
        [update(file) for file in study.tidy_files],
    log:
        f"{results}/logs/measure.log",
    conda:
        study.environment
    params:
        step=study.step,
    shell:
        "{params.step:q} measure 1 {log:q}"


rule describe:
    """The config as the analyses read it. A new label or colour starts here."""
    input:
        study.due("describe"),
        study.tidy_files,
    output:
        update(f"{results}/config.json"),
    log:
        f"{results}/logs/describe.log",
    conda:
        study.environment
    params:
        step=study.step,
    shell:
        "{params.step:q} describe 1 {log:q}"


rule analysis:
    """The files of analysis/ that are due -> tables/ and figures/"""
    input:
        study.due("analysis"),
        rules.collect.input,
    output:
        touch(f"{results}/.work/analysed"),
    log:
        f"{results}/logs/analysis.log",
    conda:
        study.environment
    threads: study.threads("analysis")
    params:
        step=study.step,
    shell:
        "{params.step:q} analysis {threads} {log:q}"


rule report:
    """The tables and figures -> report.html and the LaTeX section"""
    input:
        study.due("report"),
        rules.analysis.output,
    output:
        [update(file) for file in study.documents],
        gallery=report(
            directory(f"{results}/.work/gallery"),
            patterns=["{kind}/{name}.png", "{kind}/{name}.html"],
            caption=study.caption_template,
            category="{kind}",
            labels={"name": "{name}"},
        ),
    log:
        f"{results}/logs/report.log",
    conda:
        study.environment
    params:
        step=study.step,
        captions=study.captions,
    shell:
        "{params.step:q} report 1 {log:q}"


rule verdict:
    """Fails if an analysis did, once all the others and the report are written."""
    input:
        rules.report.output,
    output:
        f"{results}/verdict.txt",
    log:
        f"{results}/logs/verdict.log",
    conda:
        study.environment
    params:
        step=study.step,
    shell:
        "{params.step:q} verdict 1 {log:q}"


# The rules above write files that they cannot list in advance. These three make them targets.


rule table_or_figure:
    """One file of tables/ or figures/, by the one analysis that gives it"""
    input:
        study.due_for_file,
        rules.collect.input,
    output:
        f"{results}/{{file}}",
    log:
        f"{results}/logs/{{file}}.log",
    wildcard_constraints:
        file=study.tables_and_figures,
    conda:
        study.environment
    params:
        step=study.step,
    shell:
        "{params.step:q} table_or_figure 1 {log:q} {wildcards.file:q}"


rule folder:
    """All of tables/ or of figures/, as the input of a rule of your own"""
    input:
        rules.report.output,
        rules.verdict.output,
    output:
        update(directory(f"{results}/{{kind}}")),
    log:
        f"{results}/logs/{{kind}}.log",
    wildcard_constraints:
        kind="tables|figures",
    conda:
        study.environment
    shell:
        "mkdir -p {output:q} 2> {log:q}"


rule stored_block:
    """One file of draws or of curves, such as curves/pspline/<scenario>/1-25.npz"""
    input:
        study.makers_of_block,
    output:
        update(f"{results}/{{block}}.npz"),
    log:
        f"{results}/logs/{{block}}.log",
    wildcard_constraints:
        block=r"(exhibits/[^/]+/)?(draws|curves/[^/]+)/[^/]+/\d+-\d+",
    conda:
        study.environment
    params:
        step=study.step,
    shell:
        "{params.step:q} stored_block 1 {log:q} {wildcards.block:q}.npz"
