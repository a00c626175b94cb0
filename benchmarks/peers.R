# Times one R call for peers.py. Arguments: the call, which uses x and y; the time limit; the least
# time to measure; and a file whose columns are x and each y. Writes a line per y: CPU seconds, then
# the fitted values. Stops at the first fit that passes the limit.

arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(mgcv))
fit <- eval(parse(text = paste("function(x, y)", arguments[1])))
limit <- as.numeric(arguments[2])
least <- as.numeric(arguments[3])
data <- read.table(arguments[4])
cpu <- function() sum(proc.time()[1:2])

x <- data[[1]]
few <- round(seq(1, length(x), length.out = min(length(x), 100)))
for (warm_up in 1:3) fit(x[few], data[[2]][few])

for (y in data[-1]) {
  start <- cpu()
  calls <- 0
  setTimeLimit(cpu = limit)
  model <- try(silent = TRUE, {
    repeat {
      latest <- fit(x, y)
      calls <- calls + 1
      if (cpu() - start >= least) break
    }
    latest
  })
  setTimeLimit()
  seconds <- cpu() - start
  if (inherits(model, "try-error")) {
    if (seconds < 0.99 * limit) stop(model)
    break
  }
  fitted <- if (inherits(model, "smooth.spline")) predict(model, x)$y else fitted(model)
  cat(seconds / calls, sprintf("%.17g", fitted), "\n")
}
