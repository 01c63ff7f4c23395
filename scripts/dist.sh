#!/usr/bin/env bash
# Writes the released modules, as they are in the working tree, into dist/.
source "$(dirname "$0")/lib.sh"

rm -rf dist
go run ./scripts/cmd/dist dist "$version" $(released)
cat <<END
dist/ holds $version. To build against it:
  export GOPROXY="file://$root/dist,\$(go env GOPROXY)" GONOSUMDB=$prefix
END
