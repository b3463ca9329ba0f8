"""Calibration beside rioja's recorded errors, and dating and stratigraphy in simulation."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats

import ordinate as od
from benchmarks.harness import case, check, skip

# The variable of each table, and rioja 1.0-7's least RMSEP of WA, WA-PLS, MLRC and MAT.
RIOJA_BEST = {
    "swap": ("pH", 0.30258),
    "imbrie_kipp": ("SumSST", 1.72618),
    "ponds": ("TP", 159.632),
    "atlantic_forams": ("summ50", 1.14740),
    "everglades": ("TP.ugL", 0.45199),
    "bryce": ("elev", 247.291),
}
RIOJA_OPTIONS = {
    "wa_inverse": {"method": "wa"},
    "wa_classical": {"method": "wa", "deshrinking": "classical"},
    "wapls_2": {"method": "wapls"},
    "mat_5": {"method": "analogues"},
}
FAMILIES = ("bernoulli", "poisson", "negative_binomial")
REPORTED_SEEDS = range(1000, 1060)  # the settings were chosen on seeds below 1,000


def read_training_set(data, name):
    """Return the table and its variable from NAME.csv and NAME_env.csv, at any depth in `data`."""
    path, variable = next(data.rglob(f"{name}.csv")), RIOJA_BEST[name][0]
    values = pd.read_csv(path.with_stem(f"{name}_env"), index_col=0)[variable]
    table = od.as_table(pd.read_csv(path, index_col=0), as_is=True)
    return table, np.log(values) if name == "everglades" else values


def predict_folds(table, values, **options):
    """Predict each row from a calibration without its fold, which is its index modulo 10."""
    folds, parts = np.arange(len(values)) % 10, []
    for fold in range(10):
        calibration = od.calibrate(table.take(folds != fold), values, values.name, **options)
        parts.append(calibration.predict(table.take(folds == fold)))
    return pd.concat(parts).loc[values.index]


def compute_rmse(actual, expected):
    return float(np.sqrt(np.mean((actual - expected) ** 2)))


def simulate_cemetery(seed):
    """Return sparse graves of uneven wealth, their true dates, and a random generator."""
    rng = np.random.default_rng([seed, 1])
    truth = od.simulate.coenocline(
        int(rng.choice([60, 100, 150])),
        int(rng.choice([40, 70])),
        family=FAMILIES[seed % 3],
        positions=("uniform", "normal")[seed % 2],
        tolerances=(0.25, 0.7),
        peaks=(-0.5, 1.5),
        effort=0.4,
        seed=seed,
    )
    graves = truth.table.to_frame().loc[lambda frame: frame.any(axis=1)]
    return graves, (500 + 60 * truth.positions.iloc[:, 0][graves.index]).rename("date"), rng


@case(long=True)
def training_sets(data, names=RIOJA_BEST):
    """The default's RMSEP over that of rioja's best method, and coverage, on six tables."""
    if data is None or not all(any(data.rglob(f"{name}.csv")) for name in names):
        return skip(f"--data must hold NAME.csv and NAME_env.csv for {', '.join(names)}")
    ratios, is_covered = [], []
    for name in names:
        table, values = read_training_set(data, name)
        held_out = predict_folds(table, values)
        rmsep = compute_rmse(held_out["estimate"], values)
        ratios.append(rmsep / RIOJA_BEST[name][1])
        is_covered.append(values.between(held_out["lower"], held_out["upper"]))
        print(
            f"  {name:<16} RMSEP {rmsep:8.4g}, ratio {ratios[-1]:.3f}, coverage "
            f"{is_covered[-1].mean():.3f}, flagged {held_out['is_extrapolated'].mean():.3f}",
            flush=True,
        )
    check("geometric mean of the ratios", stats.gmean(ratios), at_most=0.97)
    check("largest ratio", max(ratios), at_most=1.10)
    check("pooled coverage", pd.concat(is_covered).mean(), at_least=0.92, at_most=0.98)


@case(long=True)
def cemeteries(data, seeds=REPORTED_SEEDS):
    """Undated graves when 10 to 15% are dated, beside a regression of the dates on CA axis 1."""
    ratios, is_covered = [], []
    for seed in seeds:
        graves, dates, rng = simulate_cemetery(seed)
        known = dates.sample(frac=rng.uniform(0.1, 0.15), random_state=rng)
        undated = dates.drop(known.index)
        estimates = od.calibrate(graves, known, "date").estimates.loc[undated.index]
        axis = od.ca(graves).row_scores.iloc[:, 0]
        regressed = np.polyval(np.polyfit(axis[known.index], known, 1), axis[undated.index])
        errors = compute_rmse(estimates["estimate"], undated), compute_rmse(regressed, undated)
        ratios.append(errors[0] / errors[1])
        is_covered.append(undated.between(estimates["lower"], estimates["upper"]))
    print(f"  smaller error in {np.sum(np.less(ratios, 1))} of {len(ratios)} cemeteries")
    check("geometric mean of RMSE over CA's", stats.gmean(ratios), at_most=1)
    check("pooled coverage", pd.concat(is_covered).mean(), at_least=0.92, at_most=0.98)


@case
def stratigraphy(data, seeds=REPORTED_SEEDS[:30]):
    """The error of the order with one true pair for each grave, beside that with none."""
    ratios, broken_count = [], 0
    for seed in seeds:
        graves, dates, rng = simulate_cemetery(seed)
        ids = dates.sort_values().index
        ranks = np.sort([rng.choice(len(ids), 2, replace=False) for _ in ids])
        pairs = ids.to_numpy()[ranks]
        with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
            free, constrained = (
                od.unimodal(graves, constraints=each).row_scores["axis1"] for each in (None, pairs)
            )
        broken_count += sum(constrained[a] >= constrained[b] for a, b in pairs)
        errors = 1 - constrained.corr(dates, "spearman"), 1 - abs(free.corr(dates, "spearman"))
        ratios.append(errors[0] / errors[1])
    print(f"  a better order in {np.sum(np.less(ratios, 1))} of {len(ratios)} cemeteries")
    check("geometric mean of 1 - Spearman over that with no pairs", stats.gmean(ratios), at_most=1)
    check("broken pairs", broken_count, at_most=0)


@case
def published_methods(data):
    """WA, WA-PLS and analogues beside rioja's RMSEP in DIR/calibration.csv, on the same folds."""
    if data is None or not (path := next(data.rglob("calibration.csv"), None)):
        return skip("--data must hold calibration.csv and the tables that it names")
    differences = {}
    for name, _, method, transform, expected, _ in pd.read_csv(path).to_numpy():
        if method in RIOJA_OPTIONS:
            table, values = read_training_set(data, name)
            transform = "proportions" if transform == "proportions" else "hellinger"
            held_out = predict_folds(
                table, values, transform=transform, folds=2, **RIOJA_OPTIONS[method]
            )
            difference = abs(compute_rmse(held_out["estimate"], values) / expected - 1)
            differences[method] = max(difference, differences.get(method, 0))
    for method, difference in differences.items():
        limit = 0.005 if method == "mat_5" else 1e-8  # rioja breaks ties by the order of rows
        check(f"{method}, largest relative difference", difference, at_most=limit)
