"""The bundler, on small packages that hold each thing it must handle."""

import ast
import importlib
import sys
import textwrap

import pytest

from ms_port.transpiler.bundle.package import write_package
from ms_port.transpiler.bundle.selection import Selection
from ms_port.transpiler.bundle.sources import Sources
from ms_port.transpiler.bundle.uses import names_used
from ms_port.transpiler.errors import RuleError
from parity.snippets import write_files


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """Bundles these names from these files. Gives the imported package and its text."""

    def make(files, names, replacements=None):
        inits = {f"{name.rpartition('/')[0] or '.'}/__init__.py": "" for name in ("", *files)}
        texts = {name: textwrap.dedent(text) for name, text in {**inits, **files}.items()}
        selection = Selection(Sources(replacements, write_files(tmp_path / "source", texts)))
        for name in names.split():
            selection.add(name)
        written = {name: data.decode() for name, data in write_package(selection).items()}
        write_files(tmp_path / "bundled", written)
        monkeypatch.syspath_prepend(tmp_path)
        return importlib.import_module("bundled"), written

    yield make
    for name in [name for name in sys.modules if name.partition(".")[0] == "bundled"]:
        del sys.modules[name]


def test_only_what_is_reached_comes_along_with_its_comments(bundle):
    source = '''
        """Areas."""
        import json
        import urllib.parse
        from math import pi, tau

        __all__ = ["area", "unused"]

        # Why it is two.
        _POWER = 2  # here too
        """Its docstring."""
        _UNITS = {}
        _UNITS.update(m=urllib.parse.quote("m 2"))

        def unused():
            return json.dumps(tau)

        def area(r, unused=None):
            """Of a circle."""
            return pi * r**_POWER, _UNITS["m"], unused
    '''
    package, files = bundle({"shapes/round.py": source}, "area")
    assert package.area(1) == (pytest.approx(3.14159), "m%202", None)
    assert sorted(files) == ["__init__.py", "shapes.py"]
    for kept in (
        "# --- Areas.",
        "# Why it is",
        "# here too",
        "Its docstring.",
        "Of a circle.",
    ):
        assert kept in files["shapes.py"]
    assert not any(word in files["shapes.py"] for word in ("json", "tau", "def unused"))


def test_names_that_meet_in_one_file_keep_their_meanings(bundle):
    first = """
        from functools import reduce
        from . import second

        __all__ = ["one"]

        def _plan():
            return "first"

        class Box:
            _plan = _plan
            sizes = [_plan() for _ in "a"]

        def one(pad):
            total = sum([reduce(max, [1, 2])])
            return f"{_plan()}", Box._plan(), Box.sizes, second.pad(pad), total
    """
    second = """
        __all__ = ["reduce", "sum"]
        try:
            import json
        except ImportError:
            json = None

        def _plan():
            return "second"

        def pad(x):
            return f"{_plan()} {json.dumps(x)}"

        def sum():
            return "our sum"

        def reduce():
            return "our reduce"
    """
    third = "__all__ = ['json']\ndef json(): return 'our json'\n"
    files = {"a/first.py": first, "a/second.py": second, "a/third.py": third}
    package, _ = bundle(files, "one sum reduce json")
    assert package.one(3) == ("first", "first", ["first"], "second 3", 2)
    assert (package.sum(), package.reduce()) == ("our sum", "our reduce")
    assert package.json() == "our json"


def test_subjects_that_need_each_other_do_not_import_in_a_circle(bundle):
    files = {
        "core/base.py": """
            __all__ = ["Base"]
            class Base:
                def wrapped(self):
                    from ..nn.layers import Wrapper, count

                    count()
                    return Wrapper()
        """,
        "nn/layers.py": """
            from ..core.base import Base
            __all__ = ["Other", "counted"]
            _calls = 0

            class Wrapper(Base): pass
            class Other(Base): pass

            def count():
                global _calls
                _calls += 1

            def counted():
                return _calls
        """,
    }
    package, written = bundle(files, "Base Other counted")
    assert isinstance(package.Other().wrapped(), package.Base)
    assert package.counted() == 1
    assert "from ." not in written["core.py"]
    assert "class Other" in written["nn.py"]


EXTRAS = {
    "core/base.py": """
        from ..tape.recording import start
        __all__ = ["Base"]
        class Base:
            def begin(self):
                # Only a program that records needs this.
                # Bundled only with: finish, other
                return start()

            # Bundled only with: start
            @property
            def is_recorded(self):
                return True
    """,
    "tape/recording.py": "__all__ = ['finish']\ndef start(): return 1\ndef finish(): pass\n",
}


def test_a_marked_statement_is_left_out_with_all_that_it_needs(bundle):
    package, files = bundle(EXTRAS, "Base")
    assert package.Base().begin() is None and not hasattr(package.Base, "is_recorded")
    assert sorted(files) == ["__init__.py", "core.py"]
    assert "records" not in files["core.py"]


@pytest.mark.parametrize("names", ["Base finish", "finish Base"])
def test_a_marked_statement_comes_with_the_definition_that_it_names(bundle, names):
    package, files = bundle(EXTRAS, names)
    assert package.Base().begin() == 1 and package.Base().is_recorded
    assert "records" in files["core.py"] and "Bundled" not in files["core.py"]


NAMESPACES = {
    "optim/__init__.py": """
        from collections import Counter
        from . import rates
        from .kinds import SGD, Adam
        __all__ = ["SGD", "Adam", "Counter", "rates"]
    """,
    "optim/kinds.py": "class Adam: pass\nclass SGD: pass\n",
    "optim/rates/__init__.py": "from .steps import Flat, Step\n__all__ = ['Flat', 'Step']\n",
    "optim/rates/steps.py": "from ..kinds import SGD\nclass Step(SGD): pass\nclass Flat: pass\n",
    "init.py": "def ones(): pass\ndef zeros(): pass\n",
}


def test_a_namespace_is_pruned_by_member(bundle):
    package, files = bundle(NAMESPACES, "optim.rates.Step.mro optim.Counter init.ones")
    assert package.optim.rates.Step.__base__.__name__ == "SGD"
    assert package.optim.Counter("aa") == {"a": 2}
    assert package.init.ones
    assert not any(word in "".join(files.values()) for word in ("Adam", "Flat", "zeros"))


def test_a_namespace_that_is_used_as_a_value_keeps_everything(bundle):
    package, _ = bundle(NAMESPACES, "optim init.__dict__")
    assert package.optim.Adam and package.optim.rates.Flat and package.init.zeros


def test_a_variant_stands_in_everywhere_and_can_build_on_the_original(bundle):
    files = {
        "random/draws.py": """
            __all__ = ["draw", "pair"]
            def _seed(): return "own"
            def draw(): return _seed()
            def pair(): return draw(), _seed()
        """,
        "random/other_draws.py": """
            from . import draws
            def _seed(): return "other"
            def draw(): return f"{_seed()} over {draws.draw()}"
        """,
        "nn/noise.py": "from ..random.draws import draw\n__all__ = ['NOISE']\nNOISE = draw()\n",
    }
    package, _ = bundle(files, "draw pair NOISE", {"random.draws": "random.other_draws"})
    assert package.draw() == package.NOISE == "other over own"
    assert package.pair() == ("other over own", "own")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("def f(): return missing", "a/b.py:2: missing is not defined"),
        ("print(1)", "a/b.py:2: this statement belongs to no definition"),
    ],
)
def test_source_that_cannot_be_bundled_is_named(bundle, line, problem):
    with pytest.raises(RuleError, match=problem):
        bundle({"a/b.py": f"__all__ = ['f']\n{line}\n"}, "f")


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("import ms_support\nms_support.optim.Adam(p).step()", {"optim.Adam"}),
        ("from . import ms_support as s\ngetattr(s.optim, name)", {"optim"}),
        ("from kit.ms_support import optim\noptim.SGD", {"optim.SGD"}),
        ("from ms_support.optim import Adam as A", {"optim.Adam"}),
        ("from ms_support.init import *", {"init"}),
        ("import kit.ms_support.data\nkit.ms_support.data.Subset", {"data.Subset"}),
        ("import ms_support.data\nms_support.Cell", {"Cell"}),
        ("x: 'ms_support.data.Dataset'", {"data.Dataset"}),
        ("import ms_support\nvars(ms_support)", {""}),
        ("import ms_support", set()),
    ],
)
def test_the_names_that_code_uses(code, names):
    assert names_used(ast.parse(code)) == names
