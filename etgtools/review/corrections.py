"""`etgtools.corrections` and `correct_mapping` are also offered here."""

from etgtools.corrections import *  # noqa: F403
from etgtools.processing import correct_mapping as correct_mapping
