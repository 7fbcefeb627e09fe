#!/usr/bin/env bash
# "check" fails if a module's exported API breaks its baseline in api/.
# "update" records the present API as the baseline, which a release does.
set -o errexit -o nounset -o pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)"
mode="${1:-}"
if [[ "${mode}" != check && "${mode}" != update ]]; then
  echo "usage: hack/api.sh check|update" >&2
  exit 2
fi

version=v0.0.0-20261121134650-e1094eeca1b5
apidiff="${root}/bin/apidiff-${version}/apidiff"
[[ -x "${apidiff}" ]] || GOBIN="$(dirname "${apidiff}")" go install "golang.org/x/exp/cmd/apidiff@${version}"

status=0
for dir in "${root}" "${root}"/adapters/*; do
  cd "${dir}"
  module="$(go list -m)"
  baseline="${root}/api/${module##*/}.export"
  if [[ "${mode}" == update ]]; then
    # A baseline holds file positions, which must not depend on the checkout's place.
    GOFLAGS="$(go env GOFLAGS) -trimpath" "${apidiff}" -m -w "${baseline}" "${module}"
    continue
  fi
  breaks="$("${apidiff}" -m -incompatible "${baseline}" "${module}" 2> >(sed '/^Ignoring internal package/d' >&2))"
  if [[ -n "${breaks}" ]]; then
    printf '%s breaks its released API; keep the old form beside the new:\n%s\n' "${module}" "${breaks}" >&2
    status=1
  fi
done
[[ "${status}" != 0 || "${mode}" == update ]] || echo "The API is compatible with the last release."
exit "${status}"
