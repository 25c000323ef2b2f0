"""Mobile eye tracking: put gaze on a picture of the place, learn how it moves there, and score it.

>>> import etgtools as etg
>>> results = etg.load_results("sample_data/results")
>>> results.locations["high_street"].heat_map(by="task")
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
