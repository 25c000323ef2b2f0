"""One recording, from its files to its tables: locate, map, correct, save and open.

The commands, a study, the review page and a notebook all take this path.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
