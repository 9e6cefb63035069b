# Measures any fork's branch on request. Only the second job can write, and it runs none of the fork's code.
name: Benchmark a fork
on:
  workflow_dispatch:
    inputs:
      fork:
        description: OWNER/NAME
        required: true
      ref:
        description: A branch, tag or commit
        required: true
      request:
        description: The number of a pull request to comment on
        required: false
permissions:
  contents: read
jobs:
  measure:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # without credentials, bench could not fetch older commits later
          persist-credentials: false
      - uses: ./.github/actions/setup-bench
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.fork }}
          ref: ${{ inputs.ref }}
          path: .fork
          token: ${{ secrets.FORK_TOKEN || github.token }} # a private fork needs a token that can read it
          fetch-depth: 0
          persist-credentials: false
      - run: >-
          bench recipes/pull-request.lua --repo="$GITHUB_WORKSPACE/.fork" --ref=HEAD
          --time-limit 15min --no-publish --output-dir out || test $? = 1
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: out/report.json
  report:
    needs: measure
    if: ${{ !cancelled() }}
    permissions:
      contents: read
      pull-requests: write
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup-bench
      - uses: actions/download-artifact@v8
        with:
          name: report
          path: /tmp/report
      - run: bench publish /tmp/report/report.json --to github ${NUMBER:+--pr "$NUMBER"}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ inputs.request }}
