# The order of the report. A study that has no `section:` key puts the first list in section.tex,
# with its own measure in place of `mse`. All else goes to supplement.tex, unlisted names last.
section:
  - figures/functions
  - tables/mse
  - tables/verdicts
  - figures/ratios
  - figures/cpu_time
  - tables/application
supplement:
  - findings/headline
  - tables/failures
  - tables/fairness
  - tables/claims
  - tables/ranking
  - tables/ranking_by_factor
  - tables/comparisons
  - figures/examples
  - figures/figure1
  - figures/weights
  - figures/sensitivity
  - figures/mse_boxplots
  - tables/mse_oracle
  - tables/tuning
  - tables/df
  - figures/mse_against_df
  - figures/bias
  - figures/variance
  - tables/band_coverage
  - figures/band_coverage
  - figures/band_width
  - tables/mse_against_n
  - figures/mse_against_n
  - tables/mse_against_cpu_time
  - figures/mse_against_cpu_time
  - figures/application
