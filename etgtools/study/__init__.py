"""A whole study: its `study.toml`, and the cached, parallel run from recordings to report."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
