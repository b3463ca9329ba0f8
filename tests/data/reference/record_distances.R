# Records vegan's answers in *__distances.json. Run it from the repository's root, with Rscript.
library(vegan)

for (name in c("dune", "spider", "munsingen")) {
  Y <- as.matrix(read.csv(sprintf("src/ordinate/datasets/data/%s.csv", name), row.names = 1))
  robust <- decostand(Y, "rclr", impute = FALSE)
  robust[!is.finite(robust)] <- 0
  bray <- vegdist(Y)
  distances <- list(
    bray_curtis = bray,
    jaccard = vegdist(Y, "jaccard", binary = TRUE),
    sorensen = vegdist(Y, binary = TRUE),
    hellinger = vegdist(Y, "hellinger"),
    chord = vegdist(Y, "chord"),
    chi_square = vegdist(Y, "chisq"),
    euclidean = vegdist(Y, "euclidean"),
    aitchison = vegdist(Y, "aitchison", pseudocount = 1),
    robust_aitchison = dist(robust),
    wisconsin = vegdist(wisconsin(Y))
  )
  pcoa <- lapply(list(none = FALSE, lingoes = "lingoes", cailliez = "cailliez"), function(add) {
    fit <- wcmdscale(bray, k = 4, eig = TRUE, add = add)
    list(eigenvalues = fit$eig, constant = if (is.na(fit$ac)) 0 else fit$ac)
  })
  points <- wcmdscale(bray, k = 4)
  set.seed(1)
  answers <- list(
    vegan = format(packageVersion("vegan")),
    first_distances = lapply(distances, head, 60),
    distance_sums = lapply(distances, sum),
    pcoa = pcoa,
    row_scores = points,
    averages = wascores(points, Y),
    expanded = wascores(points, Y, expand = TRUE),
    stress = sapply(2:3, function(k) metaMDS(bray, k = k, trace = 0)$stress)
  )
  path <- sprintf("tests/data/reference/%s__distances.json", name)
  jsonlite::write_json(answers, path, digits = I(13), auto_unbox = TRUE)
}
