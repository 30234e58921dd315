name: regreen
description: Explain a red run, prove a fix for it, and open the pull request.
branding:
  icon: check-circle
  color: green

inputs:
  job:
    description: >-
      `fix` runs the project's code and must have no write token. `publish` runs none of it:
      it comments, checks the patch again and opens the pull request. `in-job` does the work of
      `fix` as the last step of the red job itself.
    required: true
  run:
    description: The red run's URL.
    default: ${{ github.event.workflow_run.html_url }}
  token:
    description: Read-only for `fix`. For `publish`, an App's token lets CI start on the fix.
    default: ${{ github.token }}
  model:
    description: For `fix` and `in-job`, the model as provider:name. Pass its key in `env`.
    default: ""
  handover:
    description: For `publish`, the output of `fix`. Without it there is only a diagnosis.
    default: ""
  from-logs:
    description: For `publish`, whether to take the patch that `in-job` left in the red job's log.
    default: "false"
  matrix:
    description: For `in-job`, the job's row of its matrix.
    default: ${{ toJSON(matrix) }}
  comment:
    description: For `publish`, whether to keep the diagnosis in a comment.
    default: "true"
  install:
    description: Set to false where the runner already has regreen and a sandbox.
    default: "true"

outputs:
  handover:
    description: From `fix`, its result and any proved patch, packed for `publish`.
    value: ${{ steps.regreen.outputs.handover }}
  outcome:
    description: fixed, already_green, retry, needs_person, not_fixed or diagnosed.
    value: ${{ steps.regreen.outputs.outcome }}
  url:
    description: From `publish`, the pull request's address, if there is one.
    value: ${{ steps.regreen.outputs.url }}

runs:
  using: composite
  steps:
    - name: Install bubblewrap
      if: >-
        inputs.install == 'true' && inputs.job != 'publish'
        && runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      # Ubuntu forbids the user namespaces that it needs. This machine lives for one job.
      run: |
        sudo=$(command -v sudo || true)
        { $sudo apt-get update -q && $sudo apt-get install -qy bubblewrap python3-venv &&
          $sudo sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
        } || echo "bubblewrap may not work here; regreen then uses Landlock"

    - name: Install regreen
      if: inputs.install == 'true'
      shell: bash
      env:
        EXTRAS: ${{ inputs.job != 'publish' && '[models]' || '' }}
      # The project may have put first on PATH a Python that is too old, or too new to have wheels.
      run: |
        cd "$RUNNER_TEMP"
        for python in /usr/bin/python3 python3 python3.13 python3.12 python3.11; do
          if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null &&
            "$python" -m venv regreen-venv; then
            exec regreen-venv/bin/pip install -q --disable-pip-version-check \
              --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH$EXTRAS"
          fi
        done
        echo "::error::regreen needs Python 3.11 or later: add actions/setup-python before it"
        exit 1

    - name: Run regreen
      id: regreen
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.job != 'in-job' && inputs.token || '' }}
        JOB: ${{ inputs.job }}
        RUN: ${{ inputs.run }}
        MODEL: ${{ inputs.model }}
        HANDOVER: ${{ inputs.handover }}
        FROM_LOGS: ${{ inputs.from-logs }}
        MATRIX: ${{ inputs.matrix }}
        COMMENT: ${{ inputs.comment == 'true' && '--comment' || '--no-comment' }}
        INSTALLED: ${{ inputs.install == 'true' && format('{0}/regreen-venv/bin/', runner.temp) || '' }}
      run: |
        file="$RUNNER_TEMP/regreen-handover.txt"
        case "$JOB" in
          fix)
            # The runner's disk goes with the job, so the trace goes into its log.
            trap 'echo "::group::The run, step by step"; "${INSTALLED}regreen" runs show last || true; echo "::endgroup::"' EXIT
            REGREEN_MODEL="${MODEL:-${REGREEN_MODEL:-}}" "${INSTALLED}regreen" ci fix "$RUN" --handover "$file" ;;
          in-job)
            REGREEN_MODEL="${MODEL:-${REGREEN_MODEL:-}}" "${INSTALLED}regreen" ci in-job --matrix "$MATRIX" ;;
          publish)
            printf %s "$HANDOVER" > "$file"
            source=(--handover "$file")
            [ "$FROM_LOGS" != true ] || source=(--from-logs)
            "${INSTALLED}regreen" ci publish "$RUN" "${source[@]}" "$COMMENT" --yes ;;
          *)
            echo "::error::the input 'job' must be fix, in-job or publish"
            exit 2 ;;
        esac
