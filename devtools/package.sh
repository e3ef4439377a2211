#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Builds the Debian packages into build/. Debian's tools want debian/ at the top of the source and
# write beside it, so they work on a copy.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=build/package/roce-pmd
version=$(meson introspect --projectinfo meson.build |
	/usr/bin/python3 -c 'import json, sys; print(json.load(sys.stdin)["version"])')
maintainer=$(sed -n 's/^Maintainer: //p' devtools/debian/control)

rm -rf build/package
mkdir -p "$copy"
cp -r ./*.md LICENSE meson.build meson_options.txt app devtools doc drivers examples lib "$copy"
cp -r devtools/debian "$copy"
cp LICENSE "$copy/debian/copyright"
cat >"$copy/debian/changelog" <<EOF
roce-pmd ($version) unstable; urgency=medium

  * Built from the source tree. CHANGELOG.md lists the changes.

 -- $maintainer  $(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})
EOF
(cd "$copy" && dpkg-buildpackage --build=binary --no-sign)
rm -f build/*.deb
mv build/package/*.deb build
ls build/*.deb
