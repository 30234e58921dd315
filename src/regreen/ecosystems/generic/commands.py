"""What the common commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    interpreter=r"(?:ba|z|da)?sh",
    tasks=r"g?make|just|task|sam|fly",
    install=r"apt|apt-get|apk|dnf|yum|brew|add-apt-repository",
    lint=r"""
        pre-commit|prek|shellcheck|shfmt|actionlint|zizmor|yamllint|codespell|typos|hadolint
        |markdownlint(?:-cli2?)?|git diff(?: \S+)*? --(?:exit-code|quiet|check)
    """,
    deploy=r"""
        (?:git|docker|podman|helm|oras)(?: -\S+(?: [^-\s]\S*)??)* push|docker .*--push\S*
        |gh (?:release|pr|issue|api|workflow)|kubectl|helm (?:install|upgrade|uninstall)
        |(?:terraform|tofu) (?:apply|destroy)|pulumi (?:up|destroy)|ansible-playbook|gh-deploy
        |(?:aws|gcloud|gsutil|az|heroku|flyctl|vercel|netlify|scp|ssh|sftp)(?= )
        |rsync .*\S:\S+|curl .*(?:-X ?(?:POST|PUT|DELETE)|--upload-file|-T)
        |(?:\S+ )?\S*(?:codecov\.io|coveralls\.io)\S*|codecov\S*|coveralls\S*
    """,
    plain=r"""
        echo|printf|cd|pushd|popd|ls|cat|cp|mv|rm|ln|mkdir|touch|chmod|export|set|unset|test|\[\[?
        |exit|which|grep|sed|tee|tar|unzip|git (?:config|fetch|checkout|status|log|clone|submodule)
        |\S+ (?:--version|--help)$
    """,
)
