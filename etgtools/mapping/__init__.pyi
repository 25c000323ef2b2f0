from .anchors import propose_from_anchors as propose_from_anchors
from .locate import locate_video as locate_video
from .matching.reference import Reference as Reference
from .settings import MappingSettings as MappingSettings
from .stabilise import stabilise_gaze as stabilise_gaze
from .still import LocatedPicture as LocatedPicture
from .still import locate_picture as locate_picture
from .track import Track as Track
