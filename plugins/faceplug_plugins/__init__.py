"""The built-in methods."""

# TEMPORARY while modules are being written: every component, recipe and study is picked up.
import importlib
import inspect
import pkgutil
import sys

from faceplug import hookimpl
from faceplug.hookspecs import HOOKS

_found = {}
for _info in pkgutil.walk_packages(__path__, __name__ + "."):
    try:
        for _value in list(vars(importlib.import_module(_info.name)).values()):
            for _item in _value if isinstance(_value, (list, tuple)) else [_value]:
                if (
                    (hasattr(type(_item), "kind")
                    and hasattr(_item, "summary"))
                    or (
                        inspect.isclass(_item)
                        and "name" in vars(_item)
                        and hasattr(_item, "kind")
                        and _item.__module__ == _info.name
                    )
                ):
                    _found[_item.kind, _item.name] = _item
    except Exception as error:
        print("skipped", _info.name, repr(error), file=sys.stderr)
for _hook, _base in HOOKS.items():
    globals()[_hook] = hookimpl(
        (lambda kind: lambda: [v for k, v in _found.items() if k[0] == kind])(_base.kind)
    )
