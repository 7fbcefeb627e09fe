#!/usr/bin/env bash
# Fails if hack/update-codegen.sh or go generate would change a file. Both run
# on a copy, so the working tree is never touched.
set -o errexit -o nounset -o pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)"
# A fixed place keeps Go's build cache, which is keyed by directory, of use.
copy="${root}/bin/_verify"
trap 'rm -rf "${copy}"' EXIT
rm -rf "${copy}"
mkdir -p "${copy}"
tar -C "${root}" --exclude=./bin --exclude=./.git -cf - . | tar -C "${copy}" -xf -

compare() {
  if ! diff -ru "${root}/examples" "${copy}/examples" || ! diff -ru "${root}/test/internal/wrapped" "${copy}/test/internal/wrapped"; then
    echo "$1 changes generated code; run hack/update-codegen.sh and commit the result" >&2
    exit 1
  fi
}

"${copy}/hack/update-codegen.sh"
compare hack/update-codegen.sh
(cd "${copy}/examples/crd" && go generate .)
compare "go generate"
echo "Generated code is up to date."
