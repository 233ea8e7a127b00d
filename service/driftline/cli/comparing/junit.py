"""The gate's result as JUnit XML: a suite for each benchmark, and a case for each model."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from driftline.evalsets.compare.results import Comparison, ModelResult, Report
from driftline.evalsets.compare.verdict import broken_by, gaps_of
from driftline.reports import words


def to_junit(report: Report) -> bytes:
    root = Element("testsuites", name="driftline compare")
    for comparison in report.benchmarks:
        suite = SubElement(root, "testsuite", name=words.printable(comparison.benchmark))
        suite.extend(_case(comparison, model) for model in comparison.models)
    return _document(root)


def undecided(benchmarks: Sequence[str], why: str) -> bytes:
    """For a gate that came to no comparison."""
    root = Element("testsuites", name="driftline compare")
    for name in map(words.printable, benchmarks):
        suite = SubElement(root, "testsuite", name=name)
        _say(SubElement(suite, "testcase", classname=name, name="the models are compared"), "error", why)
    return _document(root)


def _document(root: Element) -> bytes:
    for element in (*root, root):
        for name, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            element.set(name, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _case(comparison: Comparison, model: ModelResult) -> Element:
    baseline, name = comparison.models[0], model.model
    title = f"{name} is the baseline" if model is baseline else f"{name} is no worse than {baseline.model}"
    case = Element("testcase", classname=words.printable(comparison.benchmark), name=words.printable(title))
    own = tuple(f"{name} {verb} " for verb in ("is", "has", "and"))
    if reasons := broken_by(model):
        _say(case, "error", f"{name} has no score ({', '.join(reasons)})")
    elif regressions := [text for text in comparison.regressions if text.startswith(own)]:
        _say(case, "failure", "; ".join(regressions))
    elif gaps := gaps_of(model):
        _say(case, "error", "; ".join(gaps))
    SubElement(case, "system-out").text = words.printable(
        f"{comparison.evaluator}: {words.percent(model.mean)} on {words.count(model.scored, 'item')} "
        f"of set version {comparison.set_version}, in run {model.run}"
    )
    return case


def _say(case: Element, kind: str, text: str) -> None:
    """Some readers show only the attribute, and some only the text."""
    SubElement(case, kind, message=words.printable(text)).text = words.printable(text)
