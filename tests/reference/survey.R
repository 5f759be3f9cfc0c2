# Standard errors of a saturated model from the survey package, and Mardia's statistics from their definitions.
suppressMessages(library(survey))
folder <- commandArgs(TRUE)[1]
data <- read.csv(file.path(folder, "replicated.csv"))
austria <- data[data$country == "AT", ]

# Two means, then the variances and the covariance as means of products.
errors <- function(design) {
  centre <- coef(svymean(~ y0 + y1, design))
  design <- update(design, a = y0 - centre[1], b = y1 - centre[2])
  estimates <- svymean(~ y0 + y1 + I(a * a) + I(b * b) + I(a * b), design)
  list(est = unname(coef(estimates)), se = unname(SE(estimates)))
}
replicates <- function(rows, pattern, ...) {
  svrepdesign(data = rows, weights = ~weight, repweights = pattern, combined.weights = TRUE, mse = TRUE, ...)
}
difference <- function(design) {
  by_country <- svyby(~y0, ~country, design, svymean, covmat = TRUE)
  as.numeric(SE(svycontrast(by_country, c(1, -1, 0))))
}
paired <- svydesign(~school, strata = ~stratum, weights = ~weight, data = austria)

centred <- scale(as.matrix(austria[paste0("y", 0:5)]), scale = FALSE)
products <- centred %*% solve(crossprod(centred) / nrow(centred), t(centred))

results <- list(
  weights = errors(svydesign(~1, weights = ~weight, data = austria)),
  clusters = errors(svydesign(~school, weights = ~weight, data = austria)),
  strata = errors(svydesign(~1, strata = ~stratum, weights = ~weight, data = austria)),
  clusters_in_strata = errors(paired),
  subpopulation = errors(subset(paired, school != 3 & age > 14)),
  fay = errors(replicates(austria, "brr[0-9]+", type = "Fay", rho = 0.5)),
  jk1 = errors(replicates(austria, "jk[0-9]+", type = "JK1", scale = 39 / 40)),
  zones = errors(as.svrepdesign(paired, type = "JKn", mse = TRUE)),
  shared_clusters = difference(svydesign(~school, strata = ~stratum, weights = ~weight, data = data)),
  shared_replicates = difference(replicates(data, "brr[0-9]+", type = "Fay", rho = 0.5)),
  mardia = list(skewness = mean(products^3), kurtosis = mean(diag(products)^2), distances = unname(diag(products)[1:5])),
  survey = as.character(packageVersion("survey"))
)
writeLines(jsonlite::toJSON(results, auto_unbox = TRUE, digits = I(10), pretty = TRUE), file.path(folder, "survey.json"))
