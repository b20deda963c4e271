"""Stages 3 to 6 for --sweep and --folds: every combination is trained and tested in every fold."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smallvox import __version__
from smallvox.data.datadir import OF_FEATURES, TABLES, DataDir
from smallvox.data.tables import write_tsv
from smallvox.errors import SmallvoxError
from smallvox.evaluation import markdown, plots
from smallvox.evaluation.outcome import Outcome
from smallvox.evaluation.sweep import Comparison, Row
from smallvox.files import digest, write_text
from smallvox.pipeline import stale
from smallvox.pipeline.changes import FRONT_ENDS, Setup, write_confs
from smallvox.pipeline.datadirs import make_data_dir
from smallvox.pipeline.extract import make_endpoints, make_features
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.origin import read_origin
from smallvox.pipeline.others import background_inputs
from smallvox.pipeline.prepare import SETS
from smallvox.pipeline.sweep_jobs import Plan, SweepJob
from smallvox.pipeline.train import training_inputs
from smallvox.step import log
from smallvox.system.connected import checked_grammar


@dataclass(frozen=True)
class Sweep:
    data: Path  # holds train and test
    exp: Path
    task: str
    folds: int  # 0 keeps to train and test
    bank: Path
    background: Path | None
    grammar: Path | None
    allow_pipes: bool


def _has_features(data: Path, conf: Path) -> bool:
    try:
        for name in SETS:
            stale.check_features(DataDir(data / name), conf / "mfcc.yaml")
            stale.check_endpoints(DataDir(data / name), conf / "vad.yaml")
    except SmallvoxError:
        return False
    return True


def _audio_tables(path: Path) -> dict[str, dict[str, str]]:
    data = DataDir(path)
    return data.subset(data.utterances, (name for name in TABLES if name not in OF_FEATURES))


def _features_for(setup: Setup, name: str, sweep: Sweep, runner: Runner) -> Path:
    """Where train and test have this set-up's features: those of stage 2, or a copy's."""
    own = sweep.data / "sweep" / name
    write_confs(setup, conf := own / "conf")
    if _has_features(sweep.data, conf):  # as are any given features
        shutil.rmtree(own)
        return sweep.data
    tables = {part: _audio_tables(sweep.data / part) for part in SETS}
    if not (_has_features(own, conf) and all(_audio_tables(own / p) == tables[p] for p in SETS)):
        for part, rate_from in zip(SETS, (None, own / "train"), strict=True):
            make_data_dir(own / part, tables[part], {}, {}, [])
            make_features(
                DataDir(own / part), conf / "mfcc.yaml", rate_from, runner, sweep.allow_pipes
            )
            make_endpoints(DataDir(own / part), conf / "vad.yaml", runner, sweep.allow_pipes)
    return own


def _jobs(setups: list[Setup], sweep: Sweep, grammar: str, runner: Runner) -> list[SweepJob]:
    places: dict[str, tuple[str, list[str]]] = {}
    jobs, background = [], background_inputs(sweep.background)
    for setup in setups:
        name = digest(json.dumps([setup.confs[conf] for conf in FRONT_ENDS], sort_keys=True))
        if name not in places:
            data = _features_for(setup, name, sweep, runner)
            inputs = [i for part in SETS for i in training_inputs(DataDir(data / part), sweep.task)]
            places[name] = str(data.absolute()), [i.fingerprint for i in inputs + background]
        jobs += [
            SweepJob.of(
                model=setup.confs["model"],
                task=sweep.task,
                data=places[name][0],
                folds=sweep.folds,
                fold=fold,
                bank=str(sweep.bank),
                background=str(sweep.background.absolute()) if sweep.background else "",
                grammar=grammar,
                allow_pipes=sweep.allow_pipes,
                inputs=[__version__, *places[name][1]],
            )
            for fold in range(sweep.folds or 1)
        ]
    if len(places) > 1 and len(set(map(str, places.values()))) == 1:
        raise SmallvoxError(f"{sweep.data}: has no audio, so its features can't be swept")
    return jobs


def _about(sweep: Sweep, plan: Plan, fixed: list[str]) -> str:
    origin = read_origin(sweep.data / "train")
    what = "recordings" + " of synthetic speech (the demo corpus)" * bool(
        origin and origin.synthetic
    )
    tested = f"Tested on {np.sum(plan.tests >= 0)} {what}, and trained on {np.sum(plan.tests < 0)}."
    if sweep.folds:
        how = "whole speakers" if plan.by_speaker else "takes of every label"
        tested = (
            f"Each of {len(plan.tests)} {what} is tested once, in {sweep.folds} folds of {how}."
        )
        if not plan.by_speaker:
            tested += " So the same voices, and sessions, may be on both sides."
    return tested + f" Every row has {' and '.join(fixed)}." * bool(fixed)


def run_sweep(setups: list[Setup], sweep: Sweep, fixed: list[str], runner: Runner) -> None:
    train, test = (DataDir(sweep.data / name) for name in SETS)
    plan, place = Plan.of(train, test, sweep.task, sweep.folds), sweep.exp / "sweep"
    words = sorted(set(" ".join(plan.labels).split()))
    jobs = _jobs(
        setups, sweep, checked_grammar(sweep.grammar, words) if sweep.grammar else "", runner
    )
    log.info("Training and testing %d models: %d combinations", len(jobs), len(setups))
    results, rows = iter(runner.keeping(place.absolute(), "sweep")(jobs)), []
    for setup in setups:
        heard, costs = np.full(len(plan.tests), "", object), []
        for fold in range(sweep.folds or 1):
            result = next(results)
            text = result["text"].tobytes().decode("utf-8", "surrogateescape")
            heard[plan.tests == fold] = text.split("\n")
            costs.append(result["cost"])
        sides = plan.labels[plan.tests >= 0].tolist(), heard[plan.tests >= 0].tolist()
        outcome = Outcome(*sides, sweep.task != "speaker", sweep.task == "connected")
        rows.append(Row(setup.model, dict(setup.swept), outcome, *np.mean(costs, axis=0)))

    comparison = Comparison(rows, _about(sweep, plan, fixed))
    header, cells = comparison.table
    plots.save(comparison.plot(), picture := sweep.exp / "sweep.png")
    write_tsv(place / "results.tsv", cells, map(str.lower, header))
    write_text(sweep.exp / "report.html", comparison.report_page(picture))
    write_text(sweep.exp / "RESULTS.md", comparison.results_page(picture.name))
    table = markdown.table(header, cells, comparison.left)
    log.info("\n%s\n\n%s\n\n%s", comparison.about, table, comparison.explanation)
    log.info("Saved as %s, with %s and report.html.", sweep.exp / "RESULTS.md", picture.name)
    best = setups[rows.index(comparison.best)]
    options = "".join(f" --set {change}" for change in (*fixed, *best.swept))
    log.info("No model is kept. To train the best: ./run.sh --models %s%s", best.model, options)
