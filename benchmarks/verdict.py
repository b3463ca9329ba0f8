"""How often the verdict is right: on simulated tables, on real noise and on real tables."""

import warnings

import numpy as np
import pandas as pd
from scipy import special, stats

import ordinate as od
from benchmarks.harness import case, check, compare, measure, python_peer, require_real_tables
from benchmarks.structures import draw_structure, draw_study, shuffle_columns
from ordinate.data import validate_table
from ordinate.diagnosis.assembly import build_diagnosis
from ordinate.diagnosis.estimate import StudyOptions, estimate_table_structure

SIZES = {
    (30, 15): 0.20,
    (60, 25): 0.22,
    (100, 40): 0.28,
    (200, 60): 0.18,
    (400, 120): 0.08,
    (1000, 300): 0.04,
}
TOLERANCES = ((0.35, 0.7), (0.5, 1.1), (0.5, 1.1), (0.8, 1.5))
REPORTED_SEEDS = range(50_000, 51_000)  # the constants were set on other seeds
KNOWN_GRADIENTS = {
    "beetle": "Management",
    "dune": "Moisture",
    "michelsberg": "phase_number",
    "microbial": "pH",
    "mite": "WatrCont",
    "munsingen": "hodson_order",
    "nelson": "Depth",
    "soils88": "ph",
    "spider": "WaterCon",
    "varespec": "Al",
}


def count_gradients(table, **options):
    """Return the diagnosis of `table` without the model fits, which only the axes need."""
    with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
        valid = validate_table(od.as_table(table, as_is=True))
        if "metadata" in options:
            options["metadata"] = options["metadata"].loc[valid.rows]
        return build_diagnosis(estimate_table_structure(valid, StudyOptions(**options))[0], {})


def make_calibration_design(seed):
    """Return the arguments of one simulated table of the calibration study."""
    rng = np.random.default_rng([seed, 1])
    n_rows, n_columns = list(SIZES)[rng.choice(len(SIZES), p=list(SIZES.values()))]
    n_axes, (low, high) = seed % 4, TOLERANCES[rng.integers(len(TOLERANCES))]
    widths = [(low * factor, high * factor) for factor in (1, *rng.choice([1, 1.5], 2))]
    return {
        "n_rows": n_rows,
        "n_columns": n_columns,
        "n_axes": n_axes,
        "family": str(rng.choice(["poisson", "negative_binomial", "bernoulli"])),
        "positions": str(rng.choice(["normal", "uniform", "clustered"])),
        "tolerances": widths[:n_axes] or None,
        "peaks": (0.5 + 0.5 * max(n_axes - 1, 0), 2.5 + 0.5 * max(n_axes - 1, 0)),
        "effort": float(rng.choice([0, 0.4, 0.8])),
        "skew": float(rng.choice([0, 0, 0.3, 0.6])),
        "seed": seed,
    }


def compute_recovery(truth, row_effect_sd):
    """Return the least correlation of a true gradient with its estimate from the true curves."""
    n_axes, y = truth.positions.shape[1], truth.table.values
    if not n_axes:
        return 1.0
    rng = np.random.default_rng(0)
    nodes = rng.standard_normal((3000 * n_axes, n_axes))
    means = np.clip(truth.expected(nodes).to_numpy(), 1e-100, None)
    effects = rng.normal(0, row_effect_sd, (len(nodes), 1))
    if truth.family == "bernoulli":
        eta = special.logit(np.minimum(means, 1 - 1e-12)) + effects
        likelihood = y @ eta.T - np.logaddexp(0, eta).sum(axis=1)
    elif truth.family == "poisson":
        eta = np.log(means) + effects
        likelihood = y @ eta.T - np.exp(eta).sum(axis=1)
    else:
        eta = np.log(means / 2) + effects  # the simulator's size is 2
        likelihood = y @ eta.T - (y + 2) @ np.logaddexp(0, eta).T
    estimates = pd.DataFrame(special.softmax(likelihood, axis=1) @ nodes)
    return estimates.corrwith(pd.DataFrame(truth.positions.to_numpy())).min()


def read_real_tables(data):
    """Yield the name, table and measured gradient of each table in `data`/data and /corpus."""
    index = pd.read_csv(data / "corpus" / "index.csv").dropna(subset="gradient")
    sources = [(data / "data", *item) for item in KNOWN_GRADIENTS.items()]
    sources += [(data / "corpus", row.name, row.gradient) for row in index.itertuples()]
    for directory, name, variable in sources:
        table = od.read_table(directory / f"{name}.csv")
        path = directory / ("varechem.csv" if name == "varespec" else f"{name}_env.csv")
        values = pd.read_csv(path, index_col=0).rename(index=str)[variable]
        yield name, table, values.reindex(table.rows.map(str)).to_numpy(float)


def score_axes(scores, gradient):
    """Return |Spearman| of the gradient with the first axis, and with its fit on all axes."""
    is_known = np.isfinite(gradient)
    x, ranks = scores.to_numpy()[is_known], stats.rankdata(gradient[is_known])
    design = np.insert(x, 0, 1, axis=1)
    fitted = design @ np.linalg.lstsq(design, ranks)[0]
    return [abs(stats.spearmanr(values, ranks).statistic) for values in (x[:, 0], fitted)]


def describe_result(diagnosis, count, structure=None):
    structure = structure or ("gradients" if count else "none")
    return {
        "true": count,
        "counted": diagnosis.n_gradients,
        "structure": diagnosis.structure,
        "strength": diagnosis.strength,
        "is_right": (diagnosis.n_gradients, diagnosis.structure) == (count, structure),
    }


def check_strong_verdicts(study):
    strong = study[study.strength == "strong"]
    check(f"right among {len(strong)} strong verdicts", strong.is_right.mean(), at_least=0.99)


@case(long=True)
def calibration(data):
    """The number of gradients in 1,000 simulated tables, against the true number."""
    records = []
    for seed in REPORTED_SEEDS:
        design = make_calibration_design(seed)
        truth = od.simulate.coenocline(**design)
        is_recoverable = compute_recovery(truth, design["effort"]) >= 0.8
        result = describe_result(count_gradients(truth.table), design["n_axes"])
        records.append(design | result | {"is_recoverable": is_recoverable})
    study = pd.DataFrame(records)
    fair = study[study.is_recoverable]
    print(pd.crosstab([study.is_recoverable, study.true], study.counted))
    for factor in ("n_rows", "family", "strength"):
        print(fair.groupby(factor).is_right.agg(["size", "mean"]).round(3))
    check("right where the gradients can be recovered", fair.is_right.mean(), at_least=0.95)
    check("with a false extra gradient", (study.counted > study.true).mean(), at_most=0.01)
    is_other = study.structure[study.true > 0].isin(["cycle", "clusters"])
    check("gradients called a cycle or clusters", is_other.mean(), at_most=0.03)
    check_strong_verdicts(study)


@case(long=True)
def structures(data):
    """Cycles, clusters, branches and replicates: 54 tables of each."""
    records = []
    for kind in ("cycle", "clusters", "branch", "replicates"):
        for seed in REPORTED_SEEDS[:54]:
            cells, truth = draw_structure(kind, seed)
            count = truth.max() if kind == "clusters" else 1 if kind == "replicates" else 2
            structure = kind if kind in ("cycle", "clusters") else None
            records.append(
                {"kind": kind} | describe_result(count_gradients(cells), count, structure)
            )
    study = pd.DataFrame(records)
    print(study[~study.is_right])
    for kind, is_right in study.groupby("kind").is_right:
        check(f"{kind}: right", is_right.mean(), at_least=0.9)
    check_strong_verdicts(study)


@case(long=True)
def designs(data):
    """The count with a batch effect removed, and with 12 units visited 11 times: 45 tables each."""
    for kind, option in (("batch", "covariates"), ("visits", "groups")):
        results = []
        for seed in REPORTED_SEEDS[:45]:
            cells, metadata, count = draw_study(kind, seed)
            diagnosis = count_gradients(cells, metadata=pd.DataFrame(metadata), **{option: kind})
            results.append(describe_result(diagnosis, count))
        study = pd.DataFrame(results)
        print(pd.crosstab(study.true, study.counted))
        check(f"{option}=: right", study.is_right.mean(), at_least=0.95)


def draw_percentages(means, rng):
    counts = rng.poisson(means * rng.lognormal(0, rng.choice([0.5, 1, 1.5]), (len(means), 1)))
    return 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def draw_false_zeros(means, rng):
    is_lost = rng.random(means.shape) < rng.uniform(0, 0.7, (len(means), 1))
    return rng.negative_binomial(2, 2 / (2 + means)) * ~is_lost


def draw_reads(means, rng):
    abundances = rng.lognormal(0, rng.choice([1, 1.5, 2]), means.shape[1])
    amounts = means * abundances * rng.lognormal(0, rng.choice([0.5, 1, 1.5]), means.shape)
    return rng.multinomial(5000, amounts / amounts.sum(axis=1, keepdims=True))


@case(long=True)
def odd_noise(data):
    """The count under noise that no family describes: 45 tables of each kind."""
    for draw_cells in (draw_percentages, draw_false_zeros, draw_reads):
        errors = []
        for seed in REPORTED_SEEDS[:45]:
            n_axes, shape = seed % 3, [(40, 20), (80, 40), (150, 60)][seed // 3 % 3]
            widths = [(0.5, 1.1)] * n_axes or None
            truth = od.simulate.coenocline(
                *shape, n_axes, peaks=(0.5, 3.5), tolerances=widths, seed=seed
            )
            means = truth.expected(truth.positions.to_numpy()).to_numpy()
            cells = draw_cells(means, np.random.default_rng(seed))
            errors.append(count_gradients(cells).n_gradients - n_axes)
        right, extra = np.mean(np.equal(errors, 0)), np.mean(np.greater(errors, 0))
        print(
            f"  {draw_cells.__name__}: {right:.1%} right, {extra:.1%} with a false extra gradient"
        )


@case(long=True)
def few_rows(data):
    """The count in full tables of 6 x 6 to 12 x 8, with a clear gradient or none."""
    for name, size in {"independent individuals": 1e9, "overdispersed counts": 5}.items():
        for n_axes in (0, 1):
            counts = []
            for seed in REPORTED_SEEDS[:200]:
                rng = np.random.default_rng(seed)
                n, m = [(6, 6), (8, 6), (10, 10), (12, 8)][seed % 4]
                distances = np.linspace(-1, 1, n)[:, None] - np.linspace(-1, 1, m)
                means = rng.lognormal(4.5, 0.5, m) * np.exp(-n_axes * distances**2)
                cells = rng.negative_binomial(size, size / (size + means))
                counts.append(count_gradients(cells).n_gradients)
            print(f"  {name}, truly {n_axes}: 0, 1, ... in {np.bincount(counts) / 2} percent")


@case(long=True)
@require_real_tables
def real_noise(data):
    """Real tables of 50 rows or more, shuffled so that 0, 1 or 2 gradients remain; twice."""
    rng, records = np.random.default_rng(REPORTED_SEEDS[0]), []
    for name, table, gradient in read_real_tables(data):
        cells, gradient = table.values[np.isfinite(gradient)], gradient[np.isfinite(gradient)]
        for count in [0, 1, 2] * 2 * (len(cells) >= 50):
            diagnosis = count_gradients(shuffle_columns(cells, gradient, count, rng))
            records.append({"name": name} | describe_result(diagnosis, count))
    study = pd.DataFrame(records)
    print(study[~study.is_right])
    check(
        f"count right in {len(study)} tables", (study.counted == study.true).mean(), at_least=0.95
    )
    check_strong_verdicts(study)


@case(long=True)
@require_real_tables
def stability(data):
    """The count of each real table, against that of four runs without 5% of its rows."""
    rng, records = np.random.default_rng(REPORTED_SEEDS[0]), []
    for name, table, _ in read_real_tables(data):
        full, n = count_gradients(table), len(table.rows)
        for _ in range(4):
            part = count_gradients(table.take(np.sort(rng.permutation(n)[max(n // 20, 1) :])))
            records.append((name, full.strength, full.n_gradients, part.n_gradients))
    study = pd.DataFrame(records, columns=["name", "strength", "full", "part"])
    print(study[study.full != study.part])
    check("count unchanged", (study.full == study.part).mean(), at_least=0.9)


@case(long=True)
@require_real_tables
def real_tables(data):
    """The recommended gradients against the measured one, beside CA of square roots."""
    records = {}
    for name, table, gradient in read_real_tables(data):
        run = measure(lambda table=table: od.analyze(table), memory=False)
        analysis = run.answer
        peer = od.ca(table, analysis.gradients.shape[1], "sqrt").row_scores
        scores = [*score_axes(analysis.gradients, gradient), *score_axes(peer, gradient)]
        records[name] = [analysis.n_gradients, analysis.method, run.seconds, *scores]
    columns = ["gradients", "method", "seconds", "first", "space", "peer_first", "peer_space"]
    frame = pd.DataFrame.from_dict(records, "index", columns=columns)
    print(frame.round(3).to_string(), frame[columns[2:]].mean().round(3), sep="\n")
    check("first axis", frame["first"].mean(), at_least=0.785)
    check("space", frame.space.mean(), at_least=0.85)
    check("most below the peer in space", (frame.peer_space - frame.space).max(), at_most=0.15)
    for name in ("munsingen", "soils88"):
        check(f"|Spearman| on {name}", frame["first"][name], at_least=0.94)


@case(long=True)
@require_real_tables
def small_tables(data):
    """One axis of 30 rows drawn from each real table: the default beside maximum likelihood."""
    rng, scores = np.random.default_rng(REPORTED_SEEDS[0]), []
    for _, table, gradient in read_real_tables(data):
        for _ in range(2 * (len(table.rows) >= 60 and len(table.columns) <= 400)):
            rows = np.sort(rng.permutation(len(table.rows))[:30])
            with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
                default = od.unimodal(table.take(rows))
                fits = default, od.unimodal(table.take(rows), family=default.family)
            scores.append([score_axes(fit.row_scores, gradient[rows])[0] for fit in fits])
    default, plain = np.mean(scores, axis=0)
    check(f"mean |Spearman| in {len(scores)} tables", default, at_least=round(plain, 3))


@case
def analyze_small(data):
    """All of analyze on 100 x 40."""
    for n_axes in (1, 2):
        table = od.simulate.coenocline(100, 40, n_axes, "negative_binomial", effort=0.4).table
        run = measure(lambda table=table: od.analyze(table).n_gradients, memory=False)
        check(f"seconds with {n_axes} gradients", run.seconds, at_most=1)


@case(long=True)
def analyze_large(data):
    """All of analyze on 3,000 x 1,000, against one fit by glmpca."""
    table = od.simulate.coenocline(3000, 1000, 2).table
    run = measure(lambda: od.analyze(table).n_gradients, memory=False)
    peer = python_peer("glmpca.glmpca", lambda m: m.glmpca(table.values.T, 2), memory=False)
    compare("analyze, 3,000 x 1,000", run, [peer], target=0.1)
