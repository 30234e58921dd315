# When a pipeline goes red, regreen says why, and opens a merge request if it can prove a fix.
# Add under Settings > CI/CD > Variables, masked, and with "Protect variable" unticked:
%% if not in_job
#   REGREEN_READ_TOKEN   role Reporter, scopes read_api and read_repository
%% endif
#   REGREEN_WRITE_TOKEN  role Developer, scope api, for the environment regreen-publish only
# Use project access tokens where your plan has them, else a service account's or personal ones.

variables:
  REGREEN_PIP_SOURCE: << source >>
%% if in_job
  RUNNER_AFTER_SCRIPT_TIMEOUT: 45m
%% endif

# With the versions that this commit of regreen pins, so that no new release gets a token.
.regreen-pinned: &pinned |
  install_regreen() (
    from=${REGREEN_PIP_SOURCE#git+} copy=$(mktemp -d)
    trap 'rm -rf "$copy"' EXIT
    git clone -q "${from%@*}" "$copy" && git -C "$copy" checkout -q "${from##*@}" &&
      /tmp/regreen/bin/pip install -q --constraint "$copy/constraints.txt" "$copy${1:-}"
  )

.regreen-install: &install |
  if [ "${CI_JOB_STATUS:-}" != success ] && [ "${CI_JOB_STATUS:-}" != canceled ]; then
    { apt-get update -qq && apt-get install -qqy bubblewrap git python3-venv; } >/dev/null ||
      echo "bubblewrap was not installed; regreen then needs Landlock"
    for python in /usr/bin/python3 python3; do
      "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null &&
        "$python" -m venv /tmp/regreen && break
    done || echo "regreen needs Python 3.11 or later, with venv, in this image"
    install_regreen "[models]"
  fi

%% if in_job
# A job with an after_script of its own needs `- !reference [default, after_script]` in it.
default:
  after_script:
    - *pinned
    - *install
    - if [ "$CI_JOB_STATUS" = failed ]; then /tmp/regreen/bin/regreen ci in-job; fi
%% else
# Runs the project's code, so it has no write token. It repeats the red job's set-up by itself.
regreen-fix:
  stage: .post
  image: << image >>
  inherit:
    default: [tags]
  allow_failure: true
  rules:
    - if: $CI_COMMIT_REF_NAME !~ /^regreen\// && $CI_COMMIT_TAG == null
      when: on_failure
  variables:
    GIT_DEPTH: "0"
  script:
    - *pinned
    - *install
    - GITLAB_TOKEN="$REGREEN_READ_TOKEN" /tmp/regreen/bin/regreen ci fix "$CI_PIPELINE_URL" --handover regreen-handover.txt
  after_script:
    - /tmp/regreen/bin/regreen runs show last
  artifacts:
    paths: [regreen-handover.txt]
    expire_in: 1 week
%% endif

# Has the write token, so it checks out and runs none of the project's code.
regreen-publish:
  stage: .post
  image: python:3.12
  inherit:
    default: [tags]
  allow_failure: true
%% if not in_job
  needs: [regreen-fix]
%% endif
  rules:
    # To approve each patch yourself, give this rule `when: manual`.
    - if: $CI_COMMIT_REF_NAME !~ /^regreen\// && $CI_COMMIT_TAG == null
%% if in_job
      when: on_failure
%% endif
  environment:
    name: regreen-publish
    action: access
  resource_group: regreen-$CI_COMMIT_REF_SLUG
  variables:
    GIT_STRATEGY: none
  script:
    - python3 -m venv /tmp/regreen
    - *pinned
    - install_regreen
%% if in_job
    - GITLAB_TOKEN="$REGREEN_WRITE_TOKEN" /tmp/regreen/bin/regreen ci publish "$CI_PIPELINE_URL" --from-logs --yes
%% else
    - touch regreen-handover.txt
    - GITLAB_TOKEN="$REGREEN_WRITE_TOKEN" /tmp/regreen/bin/regreen ci publish "$CI_PIPELINE_URL" --handover regreen-handover.txt --yes
%% endif
