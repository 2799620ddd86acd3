"""`ms-port explain`, and docs/findings.md."""

from __future__ import annotations

import difflib
import re
import textwrap
from collections.abc import Iterable, Iterator

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.findings import CODES, EFFORTS, EXPLANATIONS, SEVERITIES
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.describing import circumstances, signature_text, spellings
from ms_port.transpiler.rulebook.model import Rule

_WIDTH = 96
_USUAL_ALIASES = {
    "F": "torch.nn.functional",
    "torch.Tensor": "Tensor",
    "nn.Module": "Module",
    "torch.nn.Module": "Module",
    "dist": "torch.distributed",
}


def explain(subject: str, book: Rulebook) -> str:
    """`subject` is a finding code or a torch name, which may be shortened as in `F.relu`."""
    subject = subject.strip().removesuffix("()")
    if re.fullmatch(r"(MP)?\d+", subject, re.IGNORECASE):
        code = f"MP{subject.upper().removeprefix('MP')}"
        if code not in CODES:
            raise PortError(f"there is no code {code}{_suggestion(_near(code, CODES))}")
        return "\n".join(_code(code))
    found = _rules_named(subject, book)
    if not found:
        raise PortError(
            f"{subject} has no rule{_suggestion(_near_names(subject, book))}\n"
            "A torch name without a rule is reported as MP101: see `ms-port explain MP101`."
        )
    return "\n\n".join("\n".join(_rule(name, rule, book)) for name, rule in found.items())


def code_list() -> str:
    return "\n".join(f"{code}  {e.severity:8} {e.title}" for code, e in EXPLANATIONS.items())


def _code(code: str) -> Iterator[str]:
    explanation = EXPLANATIONS[code]
    yield f"{code}: {explanation.title}\n"
    yield f"{_wrapped(explanation.meaning)}\n"
    yield _wrapped(
        f"{explanation.severity}. {SEVERITIES[explanation.severity].meaning}", "Severity"
    )
    yield _wrapped(f"{explanation.effort}: {EFFORTS[explanation.effort]}.", "Effort")
    yield _wrapped(explanation.fix, "Fix")
    yield _wrapped(f"# ms-port: ignore[{code}]  on or above the line", "Silence")


def _rule(name: str, rule: Rule, book: Rulebook) -> Iterator[str]:
    yield f"{name}{signature_text(rule.signature)}\n"
    forms = spellings(rule)
    for number, (text, condition) in enumerate(forms):
        yield f"{'' if number else 'MindSpore':11}{text}"
        if condition or len(forms) > 1:
            yield f"{'':15}{f'if {condition}' if condition else 'otherwise'}"
    if name not in book.rules:
        yield _wrapped("The port computes this value and stores it in the tensor.", "In place")
    if rule.note:
        yield _wrapped(rule.note, "Note")
    limitations = book.limitations_of(name, rule)
    for limitation in limitations:
        yield _wrapped(f"{limitation.code} {limitation.message}", "Limit")
        yield _wrapped(circumstances(limitation), "  Applies")
        yield _wrapped(limitation.remedy, "  Fix")
    if not limitations:
        yield _wrapped("None known.", "Limits")
    if others := [other for other in (rule.name, *rule.also) if other != name]:
        yield _wrapped(", ".join(others), "Same rule")


def _wrapped(text: str, label: str = "") -> str:
    first = f"{label:11}" if label else ""
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
    )


def _rules_named(subject: str, book: Rulebook) -> dict[str, Rule]:
    name = book.public_name(_spelled_out(subject))
    if rule := book.find(name):
        return {name: rule}
    ending = f".{name.lstrip('.')}"
    names = [known for known in book.rules if known.endswith(ending)]
    names = names or [f"Tensor{ending}", book.public_name(f"torch{ending}")]
    by_rule = {rule: known for known in reversed(names) if (rule := book.find(known))}
    return {known: rule for rule, known in reversed(by_rule.items())}


def usual_spellings(name: str) -> list[str]:
    """What people write for a name, such as `F.relu`."""
    start, _, last = name.rpartition(".")
    return [f"{alias}.{last}" for alias, meant in _USUAL_ALIASES.items() if meant == start]


def _spelled_out(subject: str) -> str:
    start, _, last = subject.rpartition(".")
    return f"{_USUAL_ALIASES[start]}.{last}" if start in _USUAL_ALIASES else subject


def _near_names(subject: str, book: Rulebook) -> list[str]:
    """Judged by the last part, since a long common start makes any two names look alike."""
    name = _spelled_out(subject)
    by_last: dict[str, list[str]] = {}
    for known in book.rules:
        by_last.setdefault(known.rpartition(".")[2].lower(), []).append(known)
    return [
        max(by_last[last], key=lambda known: difflib.SequenceMatcher(None, name, known).ratio())
        for last in _near(name.rpartition(".")[2].lower(), by_last)
    ]


def _near(word: str, choices: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(word, list(choices), n=3, cutoff=0.7)


def _suggestion(near: list[str]) -> str:
    return f"; did you mean {' or '.join(near)}?" if near else "."


def markdown() -> str:
    lines = [
        "# Findings\n",
        "<!-- From rules/findings.toml: ms-port explain --markdown > docs/findings.md -->\n",
        "A finding marks a line whose port needs a person. `ms-port explain CODE` shows it.",
        "To silence one, write `# ms-port: ignore[CODE]` on or above the PyTorch line.\n",
        "| Severity | In the report | Meaning |\n|---|---|---|",
        *(f"| {name} | {s.label} | {s.meaning} |" for name, s in SEVERITIES.items()),
        "\nEffort is a rough guide for each code, not a measurement: "
        + "; ".join(f"{name} is {meaning}" for name, meaning in EFFORTS.items())
        + ".\n",
        "| Code | Finding | Severity | Effort |\n|---|---|---|---|",
    ]
    for code, e in EXPLANATIONS.items():
        lines.append(f"| [{code}](#{code.lower()}) | {e.title} | {e.severity} | {e.effort} |")
    for code, e in EXPLANATIONS.items():
        lines.append(f"\n## {code}\n\n**{e.title}.** {e.meaning}\n\n**Fix.** {e.fix}")
    return "\n".join(lines)
