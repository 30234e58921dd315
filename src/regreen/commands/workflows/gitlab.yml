# When a pipeline goes red, regreen says why, and opens a merge request if it can prove a fix.
# Add two masked variables under Settings > CI/CD, each holding a project access token:
#   REGREEN_READ_TOKEN   role Reporter, scopes read_api and read_repository
#   REGREEN_WRITE_TOKEN  role Developer, scope api, for the environment regreen-publish only

.regreen:
  stage: .post
  image: python:3.12
  allow_failure: true
  variables:
    REGREEN_PIP_SOURCE: __SOURCE__
  before_script:
    - python3 -m venv /tmp/regreen
    - /tmp/regreen/bin/pip install -q "regreen[models] @ $REGREEN_PIP_SOURCE"

# Runs the project's code, so it has no write token. Give it the project's own image, with
# Python 3.11 or later, and install the project's dependencies in `script`.
regreen-fix:
  extends: .regreen
  rules:
    - if: $CI_COMMIT_REF_NAME !~ /^regreen\// && $CI_COMMIT_TAG == null
      when: on_failure
  variables:
    GIT_DEPTH: "0"
  script:
    - GITLAB_TOKEN="$REGREEN_READ_TOKEN" /tmp/regreen/bin/regreen ci fix "$CI_PIPELINE_URL" --handover regreen-handover.txt
  after_script:
    - /tmp/regreen/bin/regreen runs show last
  artifacts:
    paths: [regreen-handover.txt]
    expire_in: 1 week

# Has the write token, so it checks out and runs none of the project's code.
regreen-publish:
  extends: .regreen
  inherit:
    default: false
  needs: [regreen-fix]
  rules:
    # To approve each patch yourself, add `when: manual` to this rule.
    - if: $CI_COMMIT_REF_NAME !~ /^regreen\// && $CI_COMMIT_TAG == null
  environment:
    name: regreen-publish
    action: access
  resource_group: regreen-$CI_COMMIT_REF_SLUG
  variables:
    GIT_STRATEGY: none
  script:
    - touch regreen-handover.txt
    - GITLAB_TOKEN="$REGREEN_WRITE_TOKEN" /tmp/regreen/bin/regreen ci publish "$CI_PIPELINE_URL" --handover regreen-handover.txt --yes
