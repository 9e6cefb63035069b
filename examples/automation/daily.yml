# Every commit of a day. The recipe's publishers upload the results.
name: Daily benchmarks
on:
  schedule:
    - cron: "30 0 * * *"
  workflow_dispatch:
    inputs:
      date:
        description: YYYY-MM-DD, today or yesterday
        default: yesterday
      variant:
        description: Names with commas, or all
        default: all
      environment:
        description: The name of this kind of machine
        default: ci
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
      - run: bench recipes/daily.lua --time-limit 5h --date="$DATE" --variant="$VARIANT" --environment="$ENVIRONMENT" --output-dir out
        env:
          DATE: ${{ inputs.date || 'yesterday' }}
          VARIANT: ${{ inputs.variant || 'all' }}
          ENVIRONMENT: ${{ inputs.environment || 'ci' }}
          MEMORY_TRACKER_TOKEN: ${{ secrets.MEMORY_TRACKER_TOKEN }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: results
          path: out
          retention-days: 30
