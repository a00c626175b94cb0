# Fits R's smoothers for tuning_accuracy.py. Arguments: the call, which uses x and y, and a file with
# three lines for each problem: x, y, and the x to predict at. Writes a line of predictions for each.

arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(mgcv))
fit <- eval(parse(text = paste("function(x, y)", arguments[1])))
lines <- lapply(strsplit(readLines(arguments[2]), " "), as.numeric)

for (first in seq(1, length(lines), by = 3)) {
  model <- fit(lines[[first]], lines[[first + 1]])
  at <- lines[[first + 2]]
  spline <- inherits(model, "smooth.spline")
  predicted <- if (spline) predict(model, at)$y else predict(model, data.frame(x = at))
  cat(sprintf("%.17g", predicted), "\n")
}
