# mgcv's adaptive smooth: a P-spline whose penalty varies along x, tuned by REML.
#
# Wood (2011), JRSS B 73, 3-36; Wood and Fasiolo (2017), Biometrics 73, 1071-1081. The default basis
# of 40 functions cannot follow a sharp feature, so `k` is far larger here. The cost grows as k^3.
# `m` is the number of smoothing parameters.

suppressPackageStartupMessages(library(mgcv))

fit <- function(x, y, k = min(floor(0.75 * length(unique(x))), 250), m = min(15, k %/% 4)) {
  if (k < 20) not_applicable("the adaptive smooth needs at least 20 basis functions")
  # With this many smoothing parameters, Fellner-Schall steps are quicker than Newton's.
  model <- gam(y ~ s(x, bs = "ad", k = k, m = m), method = "REML", optimizer = "efs")
  curve <- predict(model, se.fit = TRUE)
  list(fitted = as.vector(curve$fit), df = sum(model$edf), se = as.vector(curve$se.fit))
}
