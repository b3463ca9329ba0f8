# Writes model_matrices.json: R's design matrices for fitted rows and for new ones.
# Run it in this directory: Rscript model_matrices.R
library(splines)
set.seed(1)
make_rows <- function(n, scale) data.frame(
  x = round(exp(rnorm(n, 1, 0.4 * scale)), 2), y = round(rnorm(n, 0, scale), 2),
  df = round(runif(n), 2), f = rep_len(c("a", "b", "c"), n), g = rep_len(c("u", "u", "v", "v"), n)
)
fitted_rows <- make_rows(14, 1)
new_rows <- make_rows(5, 4)  # some lie beyond the fitted range
formulas <- c(
  "1", "1 + x", "f + g %in% f", "f + x %in% f", "(x + y) %in% f", "x %in% (f + g)", "f / x",
  "f + x:f", "(x + y + f)**2", "x * f - x",
  "I(x > 3)", "I(x >= 3 & y < 0 | !df <= 0.5)", "y * I(x < 3)", "I((x > 3) * y)",
  "I(f == 'a')", "I(f != \"b\")", "I(f %in% c('a', 'c'))", "factor(y > 0)",
  "I(x**2)", "I(-x^2/y)", "I(2^-y^2)", "I(x^(1/3))", "I(x^y)",
  "log(x, 10)", "log(x + 1, base = 2)", "scale(log(x))",
  "poly(x, 3)", "poly(x, degree = 2)", "poly(x, y, degree = 2)", "poly(x, y, df, degree = 2)",
  "poly(x, 2, raw = TRUE)", "poly(x, y, degree = 2, raw = TRUE)", "poly(x, 2):f",
  "bs(x)", "bs(df, df = 5)", "bs(x, 4, degree = 2)", "bs(y, knots = c(-0.5, 0.3), degree = 1)",
  "ns(x)", "ns(x, 3)", "ns(log(x), df = 4)", "ns(y, knots = 0, Boundary.knots = c(-1, 1))",
  "ns(y, 3, Boundary.knots = c(-1, 1))", "g * ns(x, 2)"
)
cases <- lapply(formulas, function(text) suppressWarnings({
  frame <- model.frame(as.formula(paste("~", text)), fitted_rows)
  model <- terms(frame)
  fitted <- model.matrix(model, frame)
  new <- model.matrix(model, new_rows, xlev = .getXlevels(model, frame))
  list(
    formula = jsonlite::unbox(text), labels = colnames(fitted)[-1],
    term_indices = attr(fitted, "assign")[-1] - 1, values = rbind(fitted, new)[, -1, drop = FALSE]
  )
}))
result <- list(fitted_rows = fitted_rows, new_rows = new_rows, cases = cases)
jsonlite::write_json(result, "model_matrices.json", digits = I(9))
