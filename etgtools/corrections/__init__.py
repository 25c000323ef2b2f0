"""What a reviewer said, how it is stored, and how it is applied. Nothing here needs the server."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
