#!/bin/sh
# Compiles Criterion and Catch2 into a folder once, so that the specs compile only their own benchmarks.
set -eu
rm -rf "$1"
mkdir -p "$1/criterion/benches" "$1/criterion/.cargo"
cd "$1"
printf '#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n' |
    c++ -DCATCH_CONFIG_ENABLE_BENCHMARKING -c -o catch2.o -x c++ -
cd criterion
cat >Cargo.toml <<'END'
package = { name = "prebuilt", version = "0.1.0", edition = "2021" }
dev-dependencies = { criterion = { version = "*", default-features = false } }
profile.bench.package."*".opt-level = 0
END
printf 'source.crates-io.replace-with = "d"\nsource.d.directory = "/usr/share/cargo/registry"\n' >.cargo/config.toml
touch benches/none.rs
PATH=/usr/bin:/bin cargo bench --quiet --offline --no-run --target-dir target
