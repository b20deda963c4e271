"""The two tables of the EBCL paper, with one set of models for each speaker."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from smallvox.config import Settings
from smallvox.data.batch import Arrays
from smallvox.evaluation.markdown import document, table
from smallvox.evaluation.statistics import p_value
from smallvox.pipeline.experiment import Fold, claims_table, measure, percent_right
from smallvox.pipeline.jobs import Runner
from smallvox.system.settings import ModelConfig, read_config

SIZES = (4, 8, 16, 32, 64)
# The paper's 20 MFCCs. It doesn't say how they are scaled: this did best within the training takes.
FEATURES = {"last-cep": 19, "deltas": 0, "cmvn": "level", "dynamic-range": 40}
ABLATIONS: dict[str, Settings] = {
    "Start from connected components": {"share": 0},
    "Start from as many random frames": {"start": "random"},
    "The start alone, with no learning": {"max-epochs": 0},
    "The nearest prototype wins": {"balance": 0},
    "A constant learning rate": {"rate": "constant"},
}


def _claims(ebcl: Arrays, lbg: dict[int, Arrays]) -> str:
    mean = ebcl["sizes"].mean()
    alike = min(SIZES, key=lambda size: abs(np.log(size / mean)))
    best = min(SIZES, key=lambda size: lbg[size]["wrong"].sum())
    level = next((s for s in SIZES if lbg[s]["wrong"].sum() <= ebcl["wrong"].sum()), SIZES[-1])
    theirs = lbg[level]
    return claims_table(
        [
            (
                f"EBCL errs less than LBG {alike}, the nearest in size",
                ebcl["wrong"],
                lbg[alike]["wrong"],
            ),
            (f"EBCL errs less than LBG {best}, the best", ebcl["wrong"], lbg[best]["wrong"]),
            (
                f"EBCL's codebooks are smaller than LBG {level}'s",
                ebcl["sizes"].ravel(),
                theirs["sizes"].ravel(),
            ),
            (
                f"EBCL recognises faster than LBG {level} (s a speaker)",
                ebcl["decode"],
                theirs["decode"],
            ),
        ]
    )


def codebook_tables(front_ends: Mapping[str, list[Fold]], conf: Path, runner: Runner) -> str:
    """The first front end is the paper's. Each has a fold for every speaker."""
    folds = next(iter(front_ends.values()))

    def config(name: str, changes: Settings) -> ModelConfig:
        return read_config(conf / f"{name}.yaml", "word", {"features": FEATURES, **changes})

    models = {"EBCL": config("ebcl", {})}
    models |= {f"LBG {size}": config("lbg", {"size": size, "surplus": 0}) for size in SIZES}
    setups = {(name, end): (c, f) for name, c in models.items() for end, f in front_ends.items()}
    setups |= {(name, ""): (config("ebcl", changes), folds) for name, changes in ABLATIONS.items()}
    found = measure(setups, runner)
    main = {name: found[name, next(iter(front_ends))] for name in models}

    truth = np.concatenate([test.labels for _, test in folds])
    words, ebcl = np.unique(truth), main["EBCL"]
    rates = [[w, *(percent_right(m["wrong"][truth == w]) for m in main.values())] for w in words]
    rates.append(["All", *(percent_right(m["wrong"]) for m in main.values())])
    sizes = [
        [w, f"{c.mean():.1f} ({c.min()}-{c.max()})", *SIZES]
        for w, c in zip(words, ebcl["sizes"].T, strict=True)
    ]
    sizes.append(["Mean", *(f"{m['sizes'].mean():.1f}" for m in main.values())])
    for name, key in (("Training, s", "train"), ("Recognition, s", "decode")):
        sizes.append([name, *(f"{m[key].sum():.2f}" for m in main.values())])
    others = [
        [
            end,
            *(percent_right(found[name, end]["wrong"]) for name in models),
            f"{found['EBCL', end]['sizes'].mean():.1f}",
        ]
        for end in front_ends
    ]
    parts = {"EBCL in full": ebcl} | {name: found[name, ""] for name in ABLATIONS}
    ablation = [
        [name, m["wrong"].sum(), f"{m['sizes'].mean():.1f}", p_value(m["wrong"], ebcl["wrong"])]
        for name, m in parts.items()
    ]
    return document(
        "Both methods use c0 to c19, with the level taken out of c0 and the spectrum floored 40 dB "
        "below its peak, and plain Euclidean distortion.",
        f"### Table 1: recognition rate ({len(truth)} utterances)",
        table(["Word", *models], rates),
        "### Table 2: codewords, and time on one core for all the speakers",
        table(["Word", "EBCL, mean (range)", *list(models)[1:]], sizes),
        "### The paper's claims",
        "Errors are compared by McNemar's exact test, and sizes and times by the sign test. Those "
        "are set against the smallest LBG that errs no more than EBCL, or else the largest. With "
        "fewer than six speakers, no difference in time can be significant.",
        _claims(ebcl, {size: main[f"LBG {size}"] for size in SIZES}),
        "### What each part of EBCL contributes",
        table(["Variant", "Errors", "Codewords", "p against the full method"], ablation),
        "### Other front ends",
        table(["Front end", *models, "EBCL codewords"], others),
    )
