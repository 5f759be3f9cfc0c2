# Times lavaan's four-level ladder. Arguments: a model file, a CSV file, the number of repeats, estimator, missing.
suppressMessages(library(lavaan))
arguments <- commandArgs(TRUE)
model <- readLines(arguments[1])
data <- read.csv(arguments[2])
measures <- c("chisq", "df", "cfi", "tli", "rmsea", "srmr", "aic", "bic")
if (arguments[4] != "ML") measures <- c(measures, "chisq.scaled", "cfi.robust", "rmsea.robust")

ladder <- function() {
  equal <- list("", "loadings", c("loadings", "intercepts"), c("loadings", "intercepts", "residuals"))
  fits <- lapply(equal, function(kinds) {
    cfa(model, data, group = "country", group.equal = kinds, ceq.simple = TRUE, estimator = arguments[4], missing = arguments[5])
  })
  tests <- lavTestLRT(fits[[1]], fits[[2]], fits[[3]], fits[[4]])
  sapply(fits, fitMeasures, measures)
  tests[["Chisq diff"]][-1]
}

seconds <- Inf
for (run in seq_len(as.integer(arguments[3]))) {
  seconds <- min(seconds, system.time(differences <- suppressWarnings(ladder()))[["elapsed"]])
}
cat(seconds, format(differences, digits = 12))
