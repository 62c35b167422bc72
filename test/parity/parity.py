"""Holds Damper against the real Heat, template by template, on the lab. See docs/lab.md."""
import argparse
import collections
import concurrent.futures
import itertools
import pathlib
import re
import signal
import sys
import traceback
from typing import Callable

import openstack

import corpus
import damper
import heat
import project


class Run:
    """One pass over the corpus. Each step appends to a table in the results folder, so it can be stopped and resumed."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.corpus = options.corpus.resolve()
        self.binary = options.results.resolve() / "damper"
        self.names = [name for path in corpus.templates(self.corpus) if re.search(options.only, name := str(path.relative_to(self.corpus)))]
        (options.results / "recordings").mkdir(parents=True, exist_ok=True)

    def source(self, name: str) -> corpus.Source:
        return corpus.Source(self.corpus, self.corpus / name)

    def recording(self, name: str) -> pathlib.Path:
        return self.options.results / "recordings" / (name.replace("/", "+") + ".json")

    def table(self, step: str) -> dict[str, str]:
        """The latest outcome for each template."""
        path = self.options.results / f"{step}.tsv"
        rows = [line.split("\t") for line in path.read_text().splitlines()] if path.exists() else []
        return {row[0]: row[1] for row in rows if row[0] in self.names}

    def each(self, step: str, names: list[str], work: Callable[[str], tuple[str, str]]) -> collections.Counter:
        def attempt(name: str) -> None:
            try:
                outcome, reason = work(name)
            except Exception as error:
                traceback.print_exc()
                outcome, reason = "error", heat.one_line(repr(error))
            with (self.options.results / f"{step}.tsv").open("a") as table:
                table.write(f"{name}\t{outcome}\t{reason}\n")
            print(outcome, name, reason, flush=True)

        done = self.table(step)
        pending = [name for name in names if name not in done or done[name] in self.options.again]
        with concurrent.futures.ThreadPoolExecutor(self.options.jobs) as pool:
            list(pool.map(attempt, self.in_turn(pending)))
        counts = collections.Counter(self.table(step).values())
        print(f"{step}:", ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
        return counts

    def in_turn(self, names: list[str]) -> list[str]:
        """One template of each source in turn, lightest first, so that a run that is cut short has seen much variety."""
        turns = collections.defaultdict(itertools.count)
        lightest_first = sorted(names, key=lambda name: self.source(name).weight())
        return sorted(lightest_first, key=lambda name: next(turns[name.split("/")[0]]))

    def verdicts(self) -> bool:
        client = heat.client(openstack.connect("lab-admin"))

        def judge(name: str) -> tuple[str, str]:
            ours = damper.objection(self.binary, self.corpus, self.corpus / name)
            if not ours:
                return "valid", ""
            theirs = heat.fault(client, self.corpus / name) or heat.objection(client, self.source(name))
            return "invalid" if theirs else "disputed", f"Damper: {ours}; Heat: {theirs or 'accepts it'}"

        counts = self.each("verdicts", self.names, judge)
        return not counts["error"] and not counts["disputed"]

    def record(self) -> bool:
        available = {kind.resource_type for kind in heat.client(project.admin).resource_types.list()}
        counts = self.each("record", self.names, lambda name: heat.record(self.source(name), available, self.recording(name)))
        return not counts["error"]

    def compare(self) -> bool:
        built = [name for name in self.names if self.recording(name).exists()]
        counts = self.each("compare", built, lambda name: damper.compare(
            self.binary, self.corpus, self.source(name), self.recording(name), self.options.results / "builds"))
        share = 100 * counts["same"] / max(len(built), 1)
        print(f"Damper builds the same as Heat for {counts['same']} of {len(built)} templates ({share:.1f}%)")
        return share >= self.options.at_least


def main() -> int:
    parser = argparse.ArgumentParser(prog="test/parity/run", description=__doc__)
    parser.add_argument("corpus", type=pathlib.Path, help="a folder with one folder for each source of templates")
    parser.add_argument("results", type=pathlib.Path, help="where the tables and recordings go")
    parser.add_argument("steps", nargs="+", choices=["verdicts", "record", "compare"])
    parser.add_argument("--only", default="", metavar="REGEXP", help="limit the run to these templates")
    parser.add_argument("--again", action="append", default=[], metavar="OUTCOME", help="repeat the templates that ended so")
    parser.add_argument("--jobs", type=int, default=3, help="templates in flight")
    parser.add_argument("--at-least", type=float, default=95, metavar="PERCENT", help="fail below this parity")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Finish and clean up what is in flight.
    run = Run(options)
    return int(not all([getattr(run, step)() for step in options.steps]))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("stopped; the same command resumes")
