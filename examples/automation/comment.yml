# Posts the report of label.yml. It runs only the default branch's code, and treats the report as data.
name: Benchmark comment
on:
  workflow_run:
    workflows: [Benchmark]
    types: [completed]
permissions:
  actions: read
  contents: read
  pull-requests: write
jobs:
  comment:
    if: contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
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
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      # The number comes from GitHub, never from the file.
      - id: request
        uses: actions/github-script@v8
        with:
          script: |
            const run = context.payload.workflow_run;
            const head = `${run.head_repository.owner.login}:${run.head_branch}`;
            const { data } = await github.rest.pulls.list({ ...context.repo, head });
            return data.find((request) => request.head.sha === run.head_sha)?.number ?? 0;
      - if: steps.request.outputs.result != '0'
        run: bench publish /tmp/report/report.json --to github --pr "$NUMBER"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ steps.request.outputs.result }}
