"""Race Beck's drop-in against libtensorflow 2.19.1, on the models of export_models.py.

The first run installs libtensorflow and Python's TensorFlow from conda-forge, with micromamba, and
exports the models. Beck runs on its default settings, and libtensorflow gets the best of its thread
counts. Both must give TensorFlow's recorded output. A ratio above 1 means that Beck is better:

  vs_libtf  the median time of a run
  cold      the time from loading the library to the first result
  memory    the peak resident memory
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

Figures = dict[str, float]

BENCH_DIR = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
TOLERANCE, RIVAL_TOLERANCE = 1e-4, 1e-3
RATIOS = {"vs_libtf": "run_us", "cold": "cold_ms", "memory": "peak_mb"}
COLUMNS = ["beck_us", "libtf_us", "beck_cold_ms", "beck_mb", *RATIOS]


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


def race(case: Path, build_dir: Path, libtensorflow: Path, seconds: float) -> Figures:
    def best(library: Path, thread_counts: list[int], tolerance: float) -> Figures:
        command = [build_dir / "bench/run_case", library, *case_arguments(case), str(seconds)]
        runs = [measure([*command, str(threads)], tolerance) for threads in thread_counts]
        return {key: min(run[key] for run in runs) for key in runs[0]}

    rival = best(libtensorflow, [0, 1, CORES], RIVAL_TOLERANCE)
    beck = best(build_dir / "compat/libtensorflow.so.2", [0, 0], TOLERANCE)
    ratios = [rival[key] / beck[key] for key in RATIOS.values()]
    values = [beck["run_us"], rival["run_us"], beck["cold_ms"], beck["peak_mb"], *ratios]
    return dict(zip(COLUMNS, values, strict=True))


def print_row(name: str, figures: Figures) -> None:
    cells = (f"{figures[column]:13.2f}" if column in figures else " " * 13 for column in COLUMNS)
    print(f"{name:28}", *cells, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="?", default="zoo", help="zoo, wide, or a folder of models")
    parser.add_argument("--build", type=Path, default=BENCH_DIR.parent / "build")
    parser.add_argument("--only", default="", help="race the cases whose MODEL/CASE name matches")
    parser.add_argument("--seconds", type=float, default=1.0, help="the length of each timing")
    args = parser.parse_args()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

    is_set = args.models in ("zoo", "wide")
    folder = exported_models(args.models, args.build) if is_set else Path(args.models).resolve()
    cases = {f"{case.parts[-4]}/{case.parts[-2]}": case for case in folder.rglob("case.txt")}
    names = sorted(name for name in cases if re.search(args.only, name))
    if not names:
        parser.error(f"no case in {folder} matches '{args.only}'")
    libtensorflow = conda_env("libtf") / "lib/libtensorflow.so"

    print(f"{'case':28}", *(f"{column:>13}" for column in COLUMNS))
    rows = []
    for name in names:
        try:
            rows.append(race(cases[name], args.build, libtensorflow, args.seconds))
            print_row(name, rows[-1])
        except RaceError as problem:
            print(f"{name:28} {problem}", flush=True)
    if rows:
        ratios = {ratio: [row[ratio] for row in rows] for ratio in RATIOS}
        print_row("geometric mean", {k: statistics.geometric_mean(v) for k, v in ratios.items()})
        print_row("worst", {k: min(v) for k, v in ratios.items()})
    print(f"{len(rows)} passed, {len(names) - len(rows)} failed")
    return int(len(rows) < len(names))


if __name__ == "__main__":
    sys.exit(main())
