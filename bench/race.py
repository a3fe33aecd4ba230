"""Race Beck's drop-in against libtensorflow, OpenVINO and TFLite, and print a Markdown table.

The first run installs them from conda-forge, with micromamba, and exports the models. Beck runs on
its default settings, and each rival gets the better of one thread and all. Each must give
TensorFlow's recorded output. A ratio above 1 means that Beck is better:

  Floor       the least time that this machine allows, from `beck bench`
  vs best     the median time of a run, against the fastest rival's
  vs libtf    the same against libtensorflow's, as the next two are
  Cold start  the time from loading the library to the first result
  Memory      the peak resident memory
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

Figures = dict[str, float]

BENCH_DIR = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
TOLERANCE, RIVAL_TOLERANCE = 1e-4, 1e-3
MICROSECONDS = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6}
RIVALS = ["libtensorflow", "OpenVINO", "TFLite"]
TIMES = ["Floor", "Beck", *RIVALS]
RATIOS = ["vs best", "vs libtf", "Cold ratio", "Memory ratio"]
COLUMNS = [*TIMES, *RATIOS[:2], "Cold start", RATIOS[2], "Memory", RATIOS[3]]


class RaceError(Exception):
    pass


def conda_env(name: str) -> Path:
    installer = BENCH_DIR.parent / "tools/conda-env"
    return Path(subprocess.check_output([installer, name], text=True).strip())


def exported_models(name: str, build_dir: Path) -> Path:
    """The folder of a set of models, which appears only once it is complete."""
    folder = build_dir / "models" / name
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        python = conda_env("python") / "bin/python"
        subprocess.check_call([python, BENCH_DIR / "export_models.py", name, partial])
        partial.rename(folder)
    return folder


def case_arguments(case: Path) -> list[str | Path]:
    """The model, and the name and file of its input and of its output, as run_case takes them."""
    lines = {word: rest for word, *rest in map(str.split, case.read_text().splitlines())}
    (_, feed, feed_file), (_, fetch, fetch_file) = lines["feed"], lines["fetch"]
    folder = case.parent
    return [folder / lines["saved_model"][0], feed, folder / feed_file, fetch, folder / fetch_file]


def measure(command: list[str | Path], tolerance: float) -> Figures:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RaceError(f"{command[1]} failed with status {done.returncode}: {done.stderr.strip()}")
    figures: Figures = json.loads(done.stdout)
    if figures["error"] > tolerance:
        raise RaceError(f"{command[1]} has an error of {figures['error']}")
    return figures


def floor_us(case: Path, build_dir: Path) -> float:
    model, _, feed, *_ = case_arguments(case)
    command: list[str | Path] = [build_dir / "beck", "bench", model, feed, "--seconds=0.01"]
    report = subprocess.check_output(command, text=True)
    amount, unit = re.findall(r"^Floor +(\S+) (\w+)", report, re.MULTILINE)[0]
    return float(amount) * MICROSECONDS[unit]


def time_peer(peer: str | Path, cases: list[Path], seconds: float) -> Figures:
    """Microseconds by the folder of each case that the peer can run."""
    script: list[str | Path] = [
        conda_env("python") / "bin/python",
        BENCH_DIR / "time_peers.py",
        peer,
        str(seconds),
    ]
    command: list[str | Path] = [*script, *(case.parent for case in cases)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}\n{peer} failed with status {done.returncode}")
    outcomes = json.loads(done.stdout.splitlines()[-1])
    for case, outcome in outcomes.items():
        if isinstance(outcome, str):
            print(f"{Path(peer).name} cannot run {case}: {outcome}", file=sys.stderr)
    return {case: time for case, time in outcomes.items() if not isinstance(time, str)}


def race(case: Path, build_dir: Path, seconds: float, peers: dict[str, Figures]) -> Figures:
    def best(library: Path, thread_counts: list[int], tolerance: float) -> Figures:
        command = [build_dir / "bench/run_case", library, *case_arguments(case), str(seconds)]
        runs = [measure([*command, str(threads)], tolerance) for threads in thread_counts]
        return {key: min(run[key] for run in runs) for key in runs[0]}

    libtf = best(conda_env("libtf") / "lib/libtensorflow.so", [1, CORES], RIVAL_TOLERANCE)
    beck = best(build_dir / "compat/libtensorflow.so.2", [0, 0], TOLERANCE)
    folder = str(case.parent)
    rivals = {name: times[folder] for name, times in peers.items() if folder in times}
    rivals["libtensorflow"] = libtf["run_us"]
    return rivals | {
        "Floor": floor_us(case, build_dir),
        "Beck": beck["run_us"],
        "vs best": min(rivals.values()) / beck["run_us"],
        "vs libtf": libtf["run_us"] / beck["run_us"],
        "Cold start": beck["cold_ms"] * 1e3,
        "Cold ratio": libtf["cold_ms"] / beck["cold_ms"],
        "Memory": beck["peak_mb"],
        "Memory ratio": libtf["peak_mb"] / beck["peak_mb"],
    }


def three_digits(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def cell(column: str, value: float) -> str:
    if column in RATIOS:
        return three_digits(value)
    if column == "Memory":
        return f"{value:.0f} MB"
    return f"{three_digits(value)} µs" if value < 1e3 else f"{three_digits(value / 1e3)} ms"


def print_cells(name: str, cells: Iterable[str]) -> None:
    padded = (text.rjust(max(len(column), 7)) for text, column in zip(cells, COLUMNS, strict=True))
    print(f"| {name:28} |", " | ".join(padded), "|", flush=True)


def print_row(name: str, figures: Figures) -> None:
    print_cells(name, (cell(key, figures[key]) if key in figures else "" for key in COLUMNS))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="?", default="zoo", help="zoo, wide, or a folder of models")
    parser.add_argument("--build", type=Path, default=BENCH_DIR.parent / "build")
    parser.add_argument("--only", default="", help="race the cases whose MODEL/CASE name matches")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of each timing")
    parser.add_argument("--no-peers", action="store_true", help="leave out OpenVINO and TFLite")
    args = parser.parse_args()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

    is_set = args.models in ("zoo", "wide")
    folder = exported_models(args.models, args.build) if is_set else Path(args.models).resolve()
    cases = {f"{case.parts[-4]}/{case.parts[-2]}": case for case in folder.rglob("case.txt")}
    names = sorted(name for name in cases if re.search(args.only, name))
    if not names:
        parser.error(f"no case in {folder} matches '{args.only}'")
    peers = {}
    if not args.no_peers:
        chosen = [cases[name] for name in names]
        peers["TFLite"] = time_peer("tflite", chosen, args.seconds)
        peers["OpenVINO"] = time_peer(conda_env("openvino"), chosen, args.seconds)

    print_cells("Case", COLUMNS)
    print_cells("---", ("--:" for _ in COLUMNS))
    rows = []
    for name in names:
        try:
            rows.append(race(cases[name], args.build, args.seconds, peers))
            print_row(f"`{name}`", rows[-1])
        except RaceError as problem:
            print(f"{name}: {problem}", file=sys.stderr)
    if rows:
        ratios = {ratio: [row[ratio] for row in rows] for ratio in RATIOS}
        print_row("Geometric mean", {k: statistics.geometric_mean(v) for k, v in ratios.items()})
        print_row("Worst", {k: min(v) for k, v in ratios.items()})
    print(f"\n{len(rows)} passed, {len(names) - len(rows)} failed")
    return int(len(rows) < len(names))


if __name__ == "__main__":
    sys.exit(main())
