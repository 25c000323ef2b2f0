from .corrections import Corrections as Corrections
from .corrections import load_corrections as load_corrections
from .events import EventSettings as EventSettings
from .events import detect_events as detect_events
from .files.fixations import read_fixations as read_fixations
from .files.models import read_model as read_model
from .files.models import write_model as write_model
from .location import InputError as InputError
from .location import Location as Location
from .location import Variant as Variant
from .mapping import MappingSettings as MappingSettings
from .plots.style import save_figure as save_figure
from .processing import Mapping as Mapping
from .processing import load_mapping as load_mapping
from .processing import map_recording as map_recording
from .recordings import ReadOptions as ReadOptions
from .recordings import read_mapped_fixations as read_mapped_fixations
from .recordings import read_recording as read_recording
from .results import StudyResults as StudyResults
from .results import load_results as load_results
from .stitching import stitch_panorama as stitch_panorama
from .study import check_study as check_study
from .study import export_study as export_study
from .study import init_study as init_study
from .study import run_study as run_study

__version__: str
