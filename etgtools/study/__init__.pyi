from .definition import Study as Study
from .loading import load_study as load_study
from .problems import Problem as Problem
from .results import StudyResults as StudyResults
