#!/bin/sh
# image-root.sh BINARY FOLDER: gathers all that the image holds. That is the binary, the libraries that it links
# and Debian's root certificates; there is no shell.
set -eu
binary=$1
root=$2/root

install -d "$2/data"
install -D -s "$binary" "$root/usr/bin/sz-mcp"
libraries=$(ldd "$binary" | grep -o '/[^ ]*')
for library in $libraries; do
    install -D "$library" "$root$library"
done
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
install -D -m 644 "$(dirname "$0")/../src/engine/intl/locales.LICENSE" "$root/usr/share/doc/sz-mcp/locales.LICENSE"
