#!/bin/bash
# The library, all that it loads at the start, and a 5 MB model fit in 50 MB.
# Usage: check_size.sh SHARED_LIBRARY
set -euo pipefail
mapfile -t needed < <(ldd "$1" | grep -oP '=> \K/.*(?= \()')
bytes=$(cat "$1" "${needed[@]}" | wc -c)
echo "$bytes bytes in $((${#needed[@]} + 1)) libraries"
((${#needed[@]} > 0 && bytes + 5000000 <= 50000000))
