"""Text classifiers that rely on what a text means, not on shortcuts.

`__init__.pyi` lists the public API. Its names load on first use, so importing the package loads no torch.
"""

import lazy_loader

from cadcon_plugin.hardware.threads import wait_politely as _wait_politely

__version__ = "0.1.0"

_wait_politely()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
