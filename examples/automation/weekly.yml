# Splits the weekly run over four machines. The recipe's plan keeps the history in a branch:
#   publish = { { "repository", url = "https://github.com/OWNER/NAME", branch = "results", token_env = "GITHUB_TOKEN" } }
name: Weekly benchmarks
on:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # without credentials, bench could not fetch older commits later
          persist-credentials: false
      - uses: ./.github/actions/setup-bench
      # A regression fails the job, and GitHub mails that.
      - run: bench recipes/weekly.lua --time-limit 1h --environment ci --shard ${{ matrix.shard }}/4 --output-dir out
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: part-${{ matrix.shard }}
          path: out
  publish:
    needs: measure
    if: ${{ !cancelled() }}
    permissions:
      contents: write
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup-bench
      - uses: actions/download-artifact@v8
        with:
          path: /tmp/parts
      - run: bench publish recipes/weekly.lua /tmp/parts
        env:
          GITHUB_TOKEN: ${{ github.token }}
