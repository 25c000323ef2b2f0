"""How well the models predict the people whom they were not learned from, in bits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning import GazeModel
from gazemodel.learning.uncertainty import OUTLIER_DENSITY
from gazemodel.scoring.statistics import summarise
from gazemodel.scoring.trials import OVERALL, Tables
from gazemodel.simulation.comparison_settings import ComparisonSettings
from gazemodel.simulation.density import FixationDensity
from gazemodel.simulation.fitted import candidate_count, silenced_cues
from gazemodel.simulation.folds import CUE_SOURCE, Fold, fits_of, fold_numbers, participant_names
from gazemodel.simulation.history import landings
from gazemodel.simulation.variants import BIAS
from gazemodel.simulation.viewed import ViewedScene

MOST_LANDINGS = 2000  # At a location. The spread between people outweighs what more would add.
LATTICE_POINTS = 800  # Coarse for one fixation, and true to about 0.01 bits in a mean.


def held_out_bits(
    location: ViewedScene, folds: Sequence[Fold], settings: ComparisonSettings = ComparisonSettings()
) -> Tables:
    """Each participant's mean bits for a fixation that a saccade leads to.

    `likelihood` has `bits` over uniform and `bits_over_bias` for the bias and for each fitted variant, by
    `source`. `cue_gains` has the `bits` that each group of `cues` adds to all the others.
    """
    prepared, rng = location.prepared, np.random.default_rng(settings.seed_for(location.name, BIAS))
    later = landings(location.fixations, prepared.scene)
    later = later[rng.permutation(np.flatnonzero(later.is_saccade))[:MOST_LANDINGS]]
    table = location.fixations.iloc[later.rows]
    present, numbers = np.unique(fold_numbers(table, folds), return_inverse=True)
    folds, is_flat = [folds[number] for number in present], prepared.scene.is_flat
    bits: dict[str, Array] = {}
    gains: dict[str, Array] = {}

    def keep(into: dict[str, Array], name: str, number: int, values: Array) -> None:
        into.setdefault(name, np.empty(len(later)))[numbers == number] = values

    for number, fold in enumerate(folds if all(is_flat in fold.biases for fold in folds) else []):
        own = later[numbers == number]
        keep(bits, BIAS, number, fold.biases[is_flat].bits(prepared, own.points_px))
        for source in prepared.text:
            named = {}
            for variant in settings.all_variants:
                if variant.is_fitted and variant.sight == source and (fits := fits_of(variant, folds)):
                    running = variant.settings or settings.simulation
                    fit, silent = fits[number], silenced_cues(running)
                    weights = {cue: weight for cue, weight in fit.weights.items() if cue not in silent}
                    named[variant.code] = replace(
                        fit, weights=weights, candidates=candidate_count(fit, running)
                    )
            without = (
                fold.without_cues if source == CUE_SOURCE and all(one.without_cues for one in folds) else {}
            )
            if fits := [*named.values(), *without.values()]:
                scores = FixationDensity(prepared, source, fits, LATTICE_POINTS).bits(own)
                for code, values in zip(named, scores, strict=False):
                    keep(bits, code, number, values)
                for group, values in list(zip(without, scores[len(named) :], strict=True))[1:]:
                    keep(gains, group, number, scores[len(named)] - values)

    def by_person(columns: dict[str, Array], name: str, value: str) -> pd.DataFrame:
        means = pd.DataFrame(columns, index=range(len(later))).groupby(participant_names(table)).mean()
        rows = (
            means.rename_axis("participant")
            .reset_index()
            .melt("participant", var_name=name, value_name=value)
        )
        return rows.assign(location=location.name)

    over_bias = by_person({name: values - bits[BIAS] for name, values in bits.items()}, "source", "over")
    return {
        "likelihood": by_person(bits, "source", "bits").assign(bits_over_bias=over_bias["over"]),
        "cue_gains": by_person(gains, "cues", "bits"),
    }


def pool_bits(parts: Sequence[Tables], fold_count: int) -> Tables:
    """Join the locations' `held_out_bits` into the tables of a study."""
    tables = {}
    for name, by in (("likelihood", "source"), ("cue_gains", "cues")):
        if filled := [part[name] for part in parts if len(part[name])]:
            tables[name] = _summarised(pd.concat(filled, ignore_index=True), by, fold_count)
    return tables


def _summarised(table: pd.DataFrame, by: str, fold_count: int) -> pd.DataFrame:
    """Means with intervals over participants: over the locations that all rows share, then at each."""
    complete = table.groupby("location")[by].transform("nunique") == table[by].nunique()
    summaries = []
    for value, prefix in (("bits", ""), ("bits_over_bias", "over_bias_")):
        if value in table:
            pooled = summarise(table[complete], value, [by], strata="location").assign(location=OVERALL)
            summary = pd.concat([pooled, summarise(table, value, ["location", by])]).set_index(
                ["location", by]
            )
            summary = _widened(summary, value, fold_count)
            summaries.append(summary.rename(columns={end: prefix + end for end in ("ci_low", "ci_high")}))
    counts = [summary.pop("participants") for summary in summaries]
    return pd.concat([*summaries, counts[0]], axis=1).reset_index()


def _widened(summary: pd.DataFrame, value: str, fold_count: int) -> pd.DataFrame:
    """Folds share most training data, so their errors do not average out (Nadeau and Bengio 2003)."""
    factor, mean = np.sqrt(1 + fold_count / max(fold_count - 1, 1)), summary[value]
    return summary.assign(**{end: mean + factor * (summary[end] - mean) for end in ("ci_low", "ci_high")})


def model_transfer(saccades: Mapping[str, pd.DataFrame], folds: Sequence[Fold]) -> Tables:
    """How each location's laws of amplitude and direction predict the saccades at every location.

    `bits` is the gain for a held-out saccade over the generic model, with its interval over participants.
    """
    table = pd.concat([own.assign(location=name) for name, own in saccades.items()], ignore_index=True)
    numbers, parts = fold_numbers(table, folds), []
    names = [name for name in saccades if all(fold.generic and name in fold.specific for fold in folds)]
    for number, fold in enumerate(folds):
        own = table[numbers == number]
        if fold.generic and names and len(own):
            generic = saccade_bits(fold.generic, own)
            gains = pd.DataFrame({name: saccade_bits(fold.specific[name], own) - generic for name in names})
            keys = [own["location"].to_numpy(), participant_names(own)]
            means = (
                gains.groupby(keys, sort=False)
                .mean()
                .rename_axis(index=["location", "participant"], columns="learned_at")
            )
            parts.append(means.stack().rename("bits").reset_index())
    if not parts or len(saccades) < 2:
        return {}
    summary = summarise(pd.concat(parts), "bits", ["learned_at", "location"])
    return {"model_transfer": _widened(summary, "bits", len(folds))}


def saccade_bits(model: GazeModel, saccades: pd.DataFrame) -> Array:
    """Log2 of each saccade's density, per degree of amplitude and bin of direction."""
    amplitude_deg, previous, bins = (
        saccades[name].to_numpy() for name in ("amplitude_deg", "previous_bin", "direction_bin")
    )
    density = np.full(len(saccades), OUTLIER_DENSITY / len(model.short.transitions))
    for law, share in ((model.short, model.short_share), (model.long, 1 - model.short_share)):
        rows = np.vstack([law.transitions, law.transitions.mean(axis=0)])
        density += share * law.density(amplitude_deg) * rows[previous, bins]
    return np.log2(density)
