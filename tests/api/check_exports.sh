#!/bin/bash
# Both libraries define exactly the functions that the headers declare.
# Usage: check_exports.sh NM SHARED_LIBRARY ARCHIVE INCLUDE_FOLDER
set -euo pipefail
declared=$(grep -hoP '^BECK_API [^(]*\b\Kbeck_\w+(?=\()' "$4"/beck/*.h | sort)
for symbols in "$("$1" --dynamic --defined-only "$2")" "$("$1" --extern-only --defined-only "$3")"; do
  diff <(echo "$declared") <(echo "$symbols" | awk 'NF == 3 { print $3 }' | sort)
done
