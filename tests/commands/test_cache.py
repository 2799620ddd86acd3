from ms_port.transpiler.index.cache import SummaryCache
from ms_port.transpiler.index.summarise import summarise
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.source.python_file import Source


def stored(folder, source, rule_files=()):
    cache, summary = (
        SummaryCache(folder, folder, rule_files),
        summarise(Source(source).tree, load_rulebook()),
    )
    assert cache.get("a.py", source) is None
    cache.save({"a.py": summary})
    return summary


def test_a_summary_comes_back_equal(tmp_path, checkout):
    paths = sorted((checkout / "tests/fixtures/programs/training").glob("*.py"))
    assert paths
    for path in paths[::3]:
        summary = stored(tmp_path, path.read_bytes())
        assert SummaryCache(tmp_path, tmp_path).get("a.py", path.read_bytes()) == summary


def test_changed_rules_empty_it(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text("version = 1")
    summary = stored(tmp_path, b"x = 1", [rules])
    assert SummaryCache(tmp_path, tmp_path, [rules]).get("a.py", b"x = 1") == summary
    rules.write_text("version = 1\n")
    assert SummaryCache(tmp_path, tmp_path, [rules]).get("a.py", b"x = 1") is None


def test_it_builds_nothing_but_summaries(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    cache = SummaryCache(tmp_path, tmp_path)
    cache.get("a.py", b"")
    cache.save({"a.py": Trap()})
    assert SummaryCache(tmp_path, tmp_path).get("a.py", b"") is None
    assert not (tmp_path / "sprung").exists()
