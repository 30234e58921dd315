"""Actions that belong to no language."""

from regreen.ecosystems.actions import Action

ACTIONS = (
    Action("actions/(?:checkout|(?:up|down)load-artifact(?:/merge)?|cache(?:/restore|/save)?)"),
    Action("codecov/[\\w-]+|coverallsapp/github-action|step-security/harden-runner"),
    Action("test-summary/action|dorny/test-reporter|enricomi/publish-unit-test-result-action"),
    Action("mikepenz/action-junit-report|styfle/cancel-workflow-action|re-actors/alls-green"),
    Action(
        "pre-commit-ci/lite-action|actions/upload-pages-artifact|[\\w-]+/[\\w-]*problem-matchers?"
    ),
    # Any file may have changed.
    Action("dorny/paths-filter", outputs={"*_files": "", "changes": "[]", "*": "true"}),
    Action("tj-actions/changed-files", outputs={"*any_changed": "true", "*any_modified": "true"}),
    Action("nick-fields/retry|nick-invision/retry", run=("${{ inputs.command }}",)),
    Action(
        "liskin/gh-problem-matcher-wrap|coactions/setup-xvfb|gabrielbb/xvfb-action",
        run=("${{ inputs.run }}",),
    ),
)
