# Writes <table>__distance_tests.json: vegan's PERMANOVA, PERMDISP, dbRDA, variation partitioning
# and forward selection for the bundled tables. Run it from the root of the repository.
library(vegan)
library(jsonlite)

read_bundled <- function(name) {
  path <- sprintf("src/ordinate/datasets/data/%s.csv", name)
  read.csv(path, row.names = 1, check.names = FALSE, stringsAsFactors = TRUE)
}

record <- function(name, formulas, sets, factor_name) {
  Y <- read_bundled(name)
  env <- read_bundled(paste0(name, "_env"))[rownames(Y), ]
  distances <- vegdist(Y)
  hellinger <- decostand(Y, "hellinger")
  scope <- environment()
  make_formula <- function(response, terms) as.formula(paste(response, "~", terms), env = scope)
  set.seed(1)
  permutations <- unclass(shuffleSet(nrow(Y), 49))

  record_permanova <- function(terms, by) {
    table <- adonis2(make_formula("distances", terms), env, permutations = permutations, by = by)
    table <- table[-nrow(table), ]
    list(df = table$Df, inertia = table$SumOfSqs, r2 = table$R2, F = table$F, p_value = table[[5]])
  }
  record_dbrda <- function(terms) {
    fit <- dbrda(make_formula("distances", terms), env)
    axes <- seq_len(min(2, fit$CCA$poseig))
    tests <- anova(fit, by = "terms", permutations = permutations)
    list(
      eigenvalues = I(fit$CCA$eig),
      inertia = c(fit$tot.chi, sum(fit$pCCA$tot.chi), fit$CCA$tot.chi, fit$CA$tot.chi),
      r2 = unlist(RsquareAdj(fit)), F = tests$F,
      wa = fit$CCA$wa[, axes, drop = FALSE], lc = fit$CCA$u[, axes, drop = FALSE],
      biplot = fit$CCA$biplot[, axes, drop = FALSE]
    )
  }
  record_partition <- function(response, count) {
    set_formulas <- lapply(sets[seq_len(count)], function(terms) make_formula("", terms))
    do.call(varpart, c(list(response), set_formulas, list(data = env)))$part$indfract$Adj.R
  }
  record_selection <- function(method, response) {
    fit <- function(terms) do.call(method, list(make_formula(response, terms), data = env))
    all_terms <- paste(names(env), collapse = " + ")
    steps <- ordiR2step(fit("1"), fit(all_terms), Pin = 0.1, permutations = 999, trace = FALSE)$anova
    list(terms = I(sub("^\\+ ", "", head(rownames(steps), -1))), adjusted_r2 = I(steps$R2.adj), F = I(steps$F))
  }
  record_permdisp <- function() {
    dispersion <- betadisper(distances, env[[factor_name]], type = "centroid")
    table <- anova(dispersion)
    list(distances = dispersion$distances, inertia = table$`Sum Sq`, F = table$`F value`[1])
  }

  list2env(list(distances = distances, hellinger = hellinger, Y = Y), globalenv())  # for update()
  unconditioned <- grep("Condition", formulas, invert = TRUE, value = TRUE)
  result <- list(
    program = paste("vegan", packageVersion("vegan")),
    permutations = permutations - 1,
    permanova = sapply(unconditioned, simplify = FALSE, function(terms) {
      lapply(list(model = NULL, term = "terms", margin = "margin"), record_permanova, terms = terms)
    }),
    dbrda = sapply(formulas, record_dbrda, simplify = FALSE),
    sets = sets,
    partition = lapply(list(rda = hellinger, dbrda = distances), function(response) {
      lapply(2:4, record_partition, response = response)
    }),
    selection = list(
      rda = record_selection("rda", "hellinger"), cca = record_selection("cca", "Y"),
      dbrda = record_selection("dbrda", "distances")
    ),
    permdisp = if (!is.null(factor_name)) record_permdisp()
  )
  path <- sprintf("tests/data/reference/%s__distance_tests.json", name)
  write_json(result, path, digits = NA, auto_unbox = TRUE, na = "null", null = "null")
}

record(
  "dune", c("Management", "A1 * Management + Moisture", "A1 + Management + Condition(Moisture)"),
  c("A1 + Moisture", "Management", "Manure", "Use"), "Management"
)
variables <- names(read_bundled("spider_env"))
record(
  "spider", paste(variables, collapse = " + "),
  c(paste(variables[1:2], collapse = " + "), variables[3:5]), NULL
)
