"""Check that each folder of src/ includes only from the layers below it, and only base from the OS.

Usage: python3 tools/check_includes.py SRC_DIR
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. Folders in one layer do not include each other.
LAYERS = [
    ["base"],
    ["tensor"],
    ["formats"],
    ["kernels"],
    ["graph"],
    ["ops"],
    ["builder"],
    ["autodiff"],
    ["optimize"],
    ["runtime"],
    ["train"],
    ["models"],
    ["api", "compat", "cli"],
]
LEVELS = {folder: level for level, layer in enumerate(LAYERS) for folder in layer}

# The folders that headers from outside src/ belong to: generated ones and the public ones.
OWNERS = {"proto": "formats", "op_families.inc": "ops", "beck": "api"}

# What any folder may include: C11 without its clocks, signals and threads, the compiler's
# intrinsics, and libraries that make no calls to the system.
PORTABLE_HEADER = re.compile(
    r"(complex|ctype|errno|fenv|float|inttypes|limits|math|setjmp|std\w+|string|tgmath"
    r"|\w+intrin|arm_\w+"
    r"|gif_lib|jerror|jpeglib|png|pcre2|utf8proc|zlib"
    r"|getopt|strings|jansson|csv|zip|dlpack/dlpack|protobuf-c/protobuf-c|snappy-c)\.h"
)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


def objection(folder: str, header: str, is_system: bool) -> str | None:
    first = header.split("/")[0]
    if is_system and first not in OWNERS:
        is_allowed = folder == "base" or PORTABLE_HEADER.fullmatch(header)
        return None if is_allowed else "only base may include the system's headers"
    owner = OWNERS.get(first, first)
    if owner not in LEVELS:
        return "an include must start with its folder"
    if owner != folder and LEVELS[owner] >= LEVELS[folder]:
        return f"{owner} is not below {folder}"
    return None


def problems(source_dir: Path) -> Iterator[str]:
    for path in sorted(source_dir.rglob("*.[ch]")):
        folder = path.relative_to(source_dir).parts[0]
        if folder not in LEVELS:
            yield f"{path}: {folder} is in no layer"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            include = INCLUDE.match(line)
            if include and (reason := objection(folder, include[2], include[1] == "<")):
                yield f"{path}:{number}: {include[2]}: {reason}"


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or 0)
