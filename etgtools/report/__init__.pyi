from .page import draw_sections as draw_sections
from .page import write_report as write_report
