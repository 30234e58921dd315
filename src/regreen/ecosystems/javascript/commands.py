"""What JavaScript's commands are for."""

from regreen.ecosystems.commands import Commands, options

_OPTIONS = options("--filter", "-F", "--prefix", "--dir", "-C", "--cwd", "--package", "-p")

COMMANDS = Commands(
    launcher=rf"(?:npx|pnpx|bunx|(?:npm|pnpm|yarn){_OPTIONS} (?:exec|dlx)|cross-env){_OPTIONS}",
    interpreter=r"node|tsx|ts-node|bun|deno run",
    tasks=r"yarn|pnpm|turbo|nx|lerna|gulp|grunt|cdk|firebase|wrangler|serverless",
    install=rf"""
        (?:npm|pnpm|yarn|bun){_OPTIONS} (?:ci|clean-install|i|install|add|rebuild)
        |yarn(?: --(?!version)\S+)*$|corepack(?= (?:enable|prepare|install|use))
        |playwright install(?:-deps)?|nvm (?:install|use)
    """,
    build=r"(?:vite|next) build|webpack|rollup|tsup|esbuild",
    lint=r"eslint|prettier|biome|oxlint|stylelint|xo|standard|knip|tsc|vue-tsc|deno (?:lint|fmt)",
    test=r"ava|tap|deno test",
    deploy=r"""
        (?:npm|pnpm|yarn|bun|lerna|changeset|vsce|jsr) (?:\S+ ){0,3}?(?:un)?publish
        |semantic-release|release-it|gh-pages
    """,
    plain=r"(?:npm|pnpm|yarn) (?:config|ls|list|view|info|cache|store)",
)
