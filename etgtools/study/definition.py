"""What a `study.toml` can say, and where a study keeps its files."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    PositiveInt,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from gazemodel.scene import Projection

STUDY_FILE = "study.toml"
FORMAT_VERSION = 1
WALK = "walk"
MAX_REPEATS = 100
MAX_FOLDS = 50


def _beside_the_study(path: Any, info: ValidationInfo) -> Any:
    if not (isinstance(path, str) and info.context):
        return path
    return info.context["folder"] / path.replace("\\", "/")


def _not_blank(name: str) -> str:
    if not name.strip():
        raise ValueError("a name cannot be empty")
    return name.strip()


def _reason_to_exclude(value: Any) -> Any:
    """People also answer this key with yes or no."""
    word = str(value).strip().casefold()
    if value is None or word in ("false", "no", "n", "0", "none", ""):
        return None
    return "excluded by the experimenter" if word in ("true", "yes", "y", "1") else value


def _one_or_several(value: Any) -> str | tuple[str, ...]:
    listed = value if isinstance(value, list | tuple) else [value]
    if not listed or not all(isinstance(name, str | int | float) for name in listed):
        raise ValueError("give a location's name, or a list of names")
    names = tuple(dict.fromkeys(_not_blank(str(name)) for name in listed))
    return names if len(names) > 1 else names[0]


File = Annotated[Path, BeforeValidator(_beside_the_study)]
Name = Annotated[str, AfterValidator(_not_blank)]
Milliseconds = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]


class StudyTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class LocationEntry(StudyTable):
    """A panorama or flat picture, with its text mask, its regions and previews of what is searched for."""

    panorama: File
    mask: File | None = None
    regions: File | None = None
    target_picture: File | None = None
    target_icon: File | None = None
    saliency_maps: dict[Name, File] = {}
    projection: Projection | None = None
    width_deg: Positive | None = None


class CalibrationTarget(StudyTable):
    """A span in which the person was asked to look at one point of the panorama."""

    start_ms: Milliseconds
    end_ms: Milliseconds
    pano_x: float
    pano_y: float
    location: Name | None = None


class RecordingEntry(StudyTable):
    """One person at one location, or walking past several.

    Times are on the gaze clock; `target` names a region.
    """

    name: Name = ""
    participant: Name
    location: Annotated[str | tuple[str, ...], PlainValidator(_one_or_several)] = Field(
        validation_alias=AliasChoices("location", "locations")
    )
    task: Name | None = None
    video: File
    gaze: File
    start_ms: Milliseconds | None = None
    end_ms: Milliseconds | None = None
    sync_offset_ms: float | None = None
    target: Name | None = None
    response_ms: Milliseconds | None = None
    condition: Name | None = None
    calibration_check: tuple[CalibrationTarget, ...] = ()
    exclude: Annotated[Name | None, BeforeValidator(_reason_to_exclude)] = None
    read: dict[str, Any] = {}

    @model_validator(mode="after")
    def _named_and_in_order(self) -> Self:
        if self.end_ms is not None and self.end_ms <= (self.start_ms or 0):
            raise ValueError("end_ms must be later than start_ms")
        if self.is_walk and self.target:
            raise ValueError(
                "a search for a target needs one location; cut the walk into trials, or remove target"
            )
        if self.is_walk and any(target.location not in self.locations for target in self.calibration_check):
            raise ValueError(
                "on a walk, each point of calibration_check needs a location that is in the recording's list"
            )
        object.__setattr__(self, "name", self.name or self.usual_name)
        return self

    @property
    def locations(self) -> tuple[str, ...]:
        return (self.location,) if isinstance(self.location, str) else self.location

    @property
    def is_walk(self) -> bool:
        return len(self.locations) > 1

    @property
    def place(self) -> str:
        """Its location, or a word that stays the same when a walk gains a picture."""
        return WALK if self.is_walk else self.locations[0]

    @property
    def usual_name(self) -> str:
        return "_".join(filter(None, (self.participant, self.place, self.task)))


class LostTrial(RecordingEntry):
    """A trial, or a whole recording, that is excluded because its times cannot be found."""


class TrialRules(StudyTable):
    """How recordings are cut into trials: between markers that fit two patterns, or as a sheet says."""

    start: Name | None = None
    end: Name | None = None
    skip: tuple[Name, ...] = ()
    duration_ms: Positive | None = None
    file: File | None = None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        from etgtools.recordings.trials import marker_pattern

        if bool(self.start) == bool(self.file) or (self.file and (self.end or self.skip)):
            raise ValueError("give either start (and perhaps end), or file, but not both")
        for pattern in filter(None, (self.start, self.end, *self.skip)):
            marker_pattern(pattern)
        return self


class FixationTable(StudyTable):
    """Fixations that are already on a picture. The labels hold for all of its rows."""

    file: File
    participant: Name | None = None
    location: Name | None = None
    task: Name | None = None
    fixations_size_px: tuple[PositiveInt, PositiveInt] | None = None


class QualityLimits(StudyTable):
    """Lipps's (2004) rule. Recordings past a limit are always flagged, and left out if `exclude` is set."""

    exclude: bool = False
    max_loss_pct: Annotated[float, Field(ge=0, le=100)] = 10
    max_error_deg: Positive = 1


class OwnVariant(StudyTable):
    """A variant under a name: a code to be `like`, a `model` file, and keys of `SimulationSettings`."""

    model_config = ConfigDict(extra="allow")

    like: str | None = None
    model: File | None = None
    preset: Literal["default", "thesis"] | None = None


class SimulationOptions(StudyTable):
    """Which models to compare with people. No `variants` means the usual set; an empty list means none."""

    variants: tuple[str, ...] | None = None
    task: Literal["search", "free"] | None = None
    folds: Annotated[int, Field(ge=2, le=MAX_FOLDS)] | None = None
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] | None = None
    text_model: File | None = None
    preset: Literal["default", "thesis"] = "default"
    own_variants: dict[Name, OwnVariant] = {}


class AnalysisOptions(StudyTable):
    """No `feature_maps` means all of them; an empty list means none."""

    compare: Annotated[tuple[Name, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = ()
    region_margin_deg: Annotated[float, Field(ge=0, le=30)] = 0
    max_reaction_ms: Positive | None = None
    feature_maps: tuple[str, ...] | None = None
    patch_radius_deg: Annotated[float, Field(ge=0, le=10)] = 1
    weight_by_duration: bool = False


class Study(StudyTable):
    """A loaded study. Every path in it is absolute.

    `projection` and `width_deg` hold for each location that does not state its own.
    """

    format_version: Literal[1] = 1
    name: Name
    folder: Path
    seed: Annotated[int, Field(ge=0)] = 0
    projection: Projection | None = None
    width_deg: Positive | None = None
    locations: dict[Name, LocationEntry] = {}
    recordings: tuple[RecordingEntry, ...] = ()
    trials: TrialRules | None = None
    participants: File | None = None
    fixation_tables: tuple[FixationTable, ...] = ()
    read: dict[str, Any] = {}
    mapping: dict[str, Any] = {}
    events: dict[str, Any] = {}
    quality: QualityLimits = QualityLimits()
    simulation: SimulationOptions = SimulationOptions()
    analysis: AnalysisOptions = AnalysisOptions()
    # What cutting the recordings into `trials` leaves over.
    _stray_trial_lines: list[int] = PrivateAttr(default_factory=list)
    _save_markers: Callable[[], None] | None = PrivateAttr(default=None)

    def __repr__(self) -> str:
        return f"<Study {self.name}: {len(self.locations)} locations, {len(self.recordings)} recordings>"

    @property
    def file(self) -> Path:
        return self.folder / STUDY_FILE

    @property
    def corrections_folder(self) -> Path:
        """Manual work lives beside the inputs, so that the results can be deleted."""
        return self.folder / "corrections"

    @property
    def wanted_recordings(self) -> list[RecordingEntry]:
        """Those that the study does not exclude itself."""
        return [entry for entry in self.recordings if entry.exclude is None]

    @property
    def lost_trials(self) -> list[LostTrial]:
        return [entry for entry in self.recordings if isinstance(entry, LostTrial)]

    @property
    def results_folder(self) -> Path:
        """Where results go unless another folder is asked for."""
        return self.folder / "results"

    def shortened(self, text: str) -> str:
        """A message without the study's own folder, which says nothing and differs between copies."""
        return text.replace(f"{self.folder}{os.sep}", "")

    def shown(self, file: Path) -> str:
        """A path as the study file would give it."""
        return Path(self.shortened(str(file))).as_posix()

    def stated_geometry(self, location: str) -> tuple[Projection | None, float | None]:
        """The projection and the width in degrees, as far as the study states them."""
        own = self.locations[location]
        shares_default = own.projection in (None, self.projection)
        return own.projection or self.projection, own.width_deg or (
            self.width_deg if shares_default else None
        )
