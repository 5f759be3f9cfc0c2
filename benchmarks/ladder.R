# Times lavaan's four-level ladder. Arguments: a model file, a CSV file, the number of repeats.
suppressMessages(library(lavaan))
arguments <- commandArgs(TRUE)
model <- readLines(arguments[1])
data <- read.csv(arguments[2])

ladder <- function() {
  equal <- list("", "loadings", c("loadings", "intercepts"), c("loadings", "intercepts", "residuals"))
  fits <- lapply(equal, function(kinds) cfa(model, data, group = "country", group.equal = kinds, ceq.simple = TRUE))
  lavTestLRT(fits[[1]], fits[[2]], fits[[3]], fits[[4]])
  sapply(fits, fitMeasures, c("chisq", "df", "cfi", "tli", "rmsea", "srmr", "aic", "bic"))
}

seconds <- Inf
for (run in seq_len(as.integer(arguments[3]))) {
  seconds <- min(seconds, system.time(table <- suppressWarnings(ladder()))[["elapsed"]])
}
cat(seconds, format(table["chisq", ], digits = 12))
