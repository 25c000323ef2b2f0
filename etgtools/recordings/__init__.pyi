from .frame_size import with_frame_size as with_frame_size
from .options import ReadOptions as ReadOptions
from .reading import is_gaze_export as is_gaze_export
from .reading import read_recording as read_recording
from .reading import read_recordings as read_recordings
from .reading import source_files as source_files
from .recording import Recording as Recording
