# Measures a pull request that has the label "benchmark". It runs the fork's code, so it has no
# secrets and cannot write. comment.yml posts what it leaves.
name: Benchmark
on:
  pull_request:
    types: [labeled, synchronize]
permissions:
  contents: read
concurrency:
  group: benchmark-${{ github.event.number }}
jobs:
  measure:
    if: contains(github.event.pull_request.labels.*.name, 'benchmark')
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # without credentials, bench could not fetch older commits later
          persist-credentials: false
      - uses: ./.github/actions/setup-bench
      # Status 1 is a regression, which the comment tells of.
      - run: bench recipes/pull-request.lua --time-limit 15min --no-publish --output-dir out || test $? = 1
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: out/report.json
