# When a workflow goes red, regreen says why, and opens a pull request if it can prove a fix.
name: regreen

on:
  # This trigger holds secrets even for a fork's run, so no job below runs a fork's code.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: << workflows >>
    types: [completed]
    branches-ignore: ["regreen/**"]

permissions: {}

concurrency:
  group: regreen-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}-${{ github.event.workflow_run.workflow_id }}

jobs:
%% if not in_job
  # Runs the project's code, so it has no write token. It repeats the red job's set-up by itself.
  fix:
    name: Prove a fix
    if: >-
      github.event.workflow_run.conclusion == 'failure'
      && github.event.workflow_run.head_repository.id == github.event.repository.id
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      actions: read # runs, logs and artifacts
      checks: read # annotations
      contents: read
      pull-requests: read # the base branch
    outputs:
      handover: ${{ steps.regreen.outputs.handover }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          fetch-depth: 0
          persist-credentials: false
      - id: regreen
        uses: << action >>
        with:
          job: fix
        # To let a model try too, add `model: provider:name` above, and its key:
        # env:
        #   ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

%% endif
  # Has the write token, so it runs none of the project's code.
  publish:
    name: Comment and publish
%% if not in_job
    needs: fix
%% endif
    if: >-
      !cancelled()
      && !contains(fromJSON('["success", "skipped", "neutral", "action_required"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 15
    # To approve each patch yourself, name an environment that has required reviewers:
    # environment: regreen
    permissions:
      actions: read # runs, logs and artifacts
      checks: read # annotations
      contents: write # regreen's own branches
      pull-requests: write # the request and the comment
    steps:
      - uses: << action >>
        with:
          job: publish
%% if in_job
          from-logs: true
%% else
          handover: ${{ needs.fix.outputs.handover }}
%% endif
