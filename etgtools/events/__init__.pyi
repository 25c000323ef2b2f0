from .detection import detect_events as detect_events
from .quality import ExclusionRule as ExclusionRule
from .quality import Quality as Quality
from .quality import data_quality as data_quality
from .recordings import recording_events as recording_events
from .settings import EventSettings as EventSettings
