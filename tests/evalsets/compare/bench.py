"""A folder with a config and an eval set, and the command run on it in this process."""

import json
from dataclasses import dataclass

from typer.testing import CliRunner

from driftline.cli.main import build
from driftline.errors import DriftlineError
from tests.support.data import json_lines, shared

CLI = build()


@dataclass
class Done:
    status: int
    out: str
    err: str


class Bench:
    def __init__(self, folder):
        self.folder = folder

    def configure(self, endpoint, benchmarks, models="ab", extra=""):
        entries = "".join(
            f'  {name}: {{base_url: "{endpoint.url}", model: {name}, retries: 0, {extra}}}\n'
            for name in models
        )
        (self.folder / "driftline.yaml").write_text(f"models:\n{entries}benchmarks:\n  {benchmarks}\n")
        return self

    def file(self, name, rows):
        (self.folder / name).write_bytes(json_lines(rows))
        return self.folder / name

    def load(self, benchmark, items, examples=None):
        pool = ("--examples", self.file("examples.jsonl", examples)) if examples else ()
        done = self.run("set", "import", benchmark, self.file("items.jsonl", items), *pool)
        assert done.status == 0, done.err
        return self

    def run(self, *arguments):
        place = ("-c", self.folder / "driftline.yaml", "--data-dir", self.folder / "driftline-data")
        result = CliRunner().invoke(CLI, [str(part) for part in (*arguments, *place)])
        if isinstance(result.exception, DriftlineError):
            return Done(2, result.stdout, f"{result.stderr}error: {result.exception}")
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        return Done(result.exit_code, result.stdout, result.stderr)

    def compare(self, arguments, *more):
        return self.run("compare", *arguments.split(), *more)

    def result(self, arguments, *more):
        done = self.compare(arguments, *more, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)


def questions(count, **fields):
    return [{"id": f"q{n}", "input": f"Question {n}?", "reference": "yes"} | fields for n in range(count)]


def prompt(request):
    return request["messages"][-1]["content"]


def number(request):
    return int(prompt(request).rstrip("?").split()[-1])


def rows(name):
    return [json.loads(line) for line in shared(name).read_text().split("\n") if line]


def mmlu_pro():
    """The items, and each model's recorded answer by prompt."""
    a, b = (rows(f"mmlu-pro/Mistral-7B-Instruct-v0.{n}.jsonl") for n in (1, 2))

    def text(row):
        options = (
            f"{letter}. {option}" for letter, option in zip("ABCDEFGHIJ", row["options"], strict=False)
        )
        return "\n".join([f"{row['question_id']}. {row['question']}", *options])

    items = [
        {
            "id": str(r["question_id"]),
            "input": text(r),
            "reference": r["answer"],
            "attributes": {"category": r["category"]},
        }
        for r in a
    ]
    return items, {
        name: {text(r): r["generated_text"] for r in found} for name, found in (("a", a), ("b", b))
    }
