"""The settings of each stage, from the tables of a `study.toml`."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from etgtools.events import EventSettings, ExclusionRule
from etgtools.files.models import read_model
from etgtools.mapping import MappingSettings
from etgtools.problems import Problem
from etgtools.processing import RecordingPlan
from etgtools.recordings import ReadOptions
from etgtools.study.definition import RecordingEntry, Study
from etgtools.study.loading import unknown_name
from gazemodel.errors import InputError
from gazemodel.maps import MAP_LABELS
from gazemodel.simulation import PRESETS, SimulationSettings, Variant
from gazemodel.simulation.comparison import ComparisonSettings
from gazemodel.simulation.simulator import MOST_FIXATIONS
from gazemodel.simulation.variants import refuse_taken_name

Kind = TypeVar("Kind")
SET_ELSEWHERE = ("projection", "width_deg", "threads")


@dataclass(frozen=True)
class Settings:
    """`plans` has each recording's files and settings, by its name."""

    plans: dict[str, RecordingPlan]
    mapping: MappingSettings
    events: EventSettings
    exclusion: ExclusionRule
    comparison: ComparisonSettings

    def too_many_simulated(self, fixations: int) -> str | None:
        """What to do if a location with so many fixations of people cannot be simulated."""
        count = fixations * self.comparison.repeats_for(fixations) * len(self.comparison.all_variants)
        if count <= MOST_FIXATIONS:
            return None
        limit = f"{count:,} simulated fixations are over the limit of {MOST_FIXATIONS:,}"
        return f"{limit}; ask for fewer repeats or variants"


def stage_settings(study: Study) -> tuple[Settings, list[Problem]]:
    """The study's settings, and their mistakes. A table with a mistake gives the defaults."""
    mistakes: list[str] = []
    shared = _built(ReadOptions, study.read, "read", mistakes)
    shared_keys = {} if mistakes else study.read
    mapping = _built(MappingSettings, study.mapping, "mapping", mistakes)
    events, plans = _built(EventSettings, study.events, "events", mistakes), {}
    for entry in (entry for entry in study.recordings if set(entry.locations) <= study.locations.keys()):
        place = f"recording {entry.name}, read"
        reading = _built(ReadOptions, shared_keys | entry.read, place, mistakes) if entry.read else shared
        files = entry.video, entry.gaze, {name: study.locations[name].panorama for name in entry.locations}
        own = _own_settings(entry, mapping), events, reading
        plans[entry.name] = RecordingPlan(
            *files,
            *own,
            entry.name,
            entry.start_ms,
            entry.end_ms,
            in_study=True,
            geometries={name: study.stated_geometry(name) for name in entry.locations},
        )
    simulation = study.simulation.model_dump(
        exclude={"text_model", "preset", "own_variants"}, exclude_none=True
    )
    exclusion = ExclusionRule(study.quality.max_loss_pct / 100, study.quality.max_error_deg)
    try:
        comparison = ComparisonSettings(**simulation, seed=study.seed)
    except InputError as error:
        comparison = ComparisonSettings()
        mistakes.append(f"simulation: {error}")
    own_variants = tuple(_own_variants(study, mistakes))
    comparison = replace(comparison, simulation=PRESETS[study.simulation.preset], own_variants=own_variants)
    settings = Settings(plans, mapping, events, exclusion, comparison)
    mistakes += [
        f"analysis, feature_maps: {unknown_name('map', name, MAP_LABELS)}"
        for name in study.analysis.feature_maps or ()
        if name not in MAP_LABELS
    ]
    if study.simulation.text_model and not study.simulation.text_model.is_file():
        mistakes.append(
            f"simulation, text_model: {study.simulation.text_model}: no such file; check the path"
        )
    return settings, [Problem("error", str(study.file), mistake) for mistake in mistakes]


def _own_variants(study: Study, mistakes: list[str]) -> Iterator[Variant]:
    """Also checks the names of the study's own saliency maps, which share the column "source"."""
    for name in dict.fromkeys(name for entry in study.locations.values() for name in entry.saliency_maps):
        try:
            refuse_taken_name(name)
            if name in MAP_LABELS or name in study.simulation.own_variants:
                raise InputError(f"{name!r} is the name of another map or variant; choose another")
        except InputError as error:
            mistakes.append(f"saliency_maps: {error}")
    for name, entry in study.simulation.own_variants.items():
        place, preset = f"simulation, own_variants, {name}", PRESETS[entry.preset or study.simulation.preset]
        try:
            model = read_model(entry.model) if entry.model else None
            settings = _built(SimulationSettings, vars(preset) | (entry.model_extra or {}), place, mistakes)
            yield Variant.named(name, entry.like, model, settings)
        except InputError as error:
            mistakes.append(f"{place}: {error}")


def _own_settings(entry: RecordingEntry, shared: MappingSettings) -> MappingSettings:
    offset_ms = shared.sync_offset_ms if entry.sync_offset_ms is None else entry.sync_offset_ms
    return replace(shared, sync_offset_ms=offset_ms, threads=1)


def _built(kind: type[Kind], table: dict[str, Any], place: str, mistakes: list[str]) -> Kind:
    known = [field.name for field in fields(kind) if field.name not in SET_ELSEWHERE]  # type: ignore[arg-type]
    mistakes += [f"{place}: {unknown_name('key', key, known)}" for key in table if key not in known]
    try:
        return TypeAdapter(kind).validate_python({key: table[key] for key in table if key in known})
    except ValidationError as invalid:
        for error in invalid.errors():
            cause = error["msg"].removeprefix("Value error, ")
            mistakes.append(", ".join([place, *map(str, error["loc"][:1])]) + f": {cause}")
        return kind()
