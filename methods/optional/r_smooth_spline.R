# R's smooth.spline, with a knot at every distinct x, tuned by GCV.
#
# Craven and Wahba (1979), Numerische Mathematik 31, 377-403. The band is Wahba's (1983) Bayesian
# one, JRSS B 45, 133-150.

fit <- function(x, y, all_knots = TRUE) {
  # The default search stops at spar = 1.5, too rough for a smooth curve from about n = 1000.
  spline <- smooth.spline(x, y, all.knots = all_knots, control.spar = list(high = 2))
  fitted <- predict(spline, x)$y
  variance <- sum((y - fitted)^2) / (length(y) - spline$df)
  # Tied x share one leverage.
  leverage <- approx(spline$x, spline$lev / spline$w, x, rule = 2)$y
  list(fitted = fitted, df = spline$df, se = sqrt(variance * leverage), lam = spline$lambda)
}
