"""The numerics. Nothing here knows of the study, pandas, matplotlib or Snakemake."""
