# Copy this folder to .github/actions/setup-bench. It expects a Debian 12 container that has git.
name: Set up bench
description: Builds bench and puts it on the PATH
inputs:
  url:
    description: The git URL of bench
    required: true
runs:
  using: composite
  steps:
    - shell: bash
      env:
        URL: ${{ inputs.url }}
      run: |
        git config --global --add safe.directory "$GITHUB_WORKSPACE"
        git clone --depth 1 "$URL" "$RUNNER_TEMP/bench"
        "$RUNNER_TEMP/bench/dev" build
        echo "$RUNNER_TEMP/bench/build/bin" >> "$GITHUB_PATH"
