# Copy this folder to .github/actions/setup-bench, and fill in the default below. It expects a Debian 12
# container that has git. The URL is written here because a fork's pull request gets no variables.
name: Set up bench
description: Builds bench and puts it on the PATH
inputs:
  url:
    description: The git URL of bench, which must need no credentials
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        URL: ${{ inputs.url }}
      run: |
        : "${URL:?write the git URL of bench into .github/actions/setup-bench/action.yml}"
        git config --global --add safe.directory "$GITHUB_WORKSPACE"
        git clone --depth 1 "$URL" "$RUNNER_TEMP/bench"
        "$RUNNER_TEMP/bench/dev" build
        echo "$RUNNER_TEMP/bench/build/bin" >> "$GITHUB_PATH"
