"""The files of a JavaScript or TypeScript project."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={
        **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        ".tsx": "tsx",
    },
    tests=r"""(^|/)(__tests__|__mocks__|__snapshots__|__fixtures__|cypress)/
        | (^|/)(specs?/.*|tests?|setupTests|(jest|vitest|test)[.-]setup)\.[cm]?[jt]sx?$
        | [._-]((unit)?test|spec|test-d|cy)\.[cm]?[jt]sx?$""",
    packages=r"(^|/)package\.json$",
    dependency_lists=r"(^|/)pnpm-workspace\.yaml$",
    locks=r"\.lockb$ | shrinkwrap\.json$",
    scripts=r"^\.husky/",
    tool_settings=r"""(^|/)(package\.json|[tj]sconfig[\w.-]*\.json|(biome|deno)\.jsonc?|turbo\.json
        |(jest|vitest|vite|playwright|cypress|eslint|prettier|ava|karma|stylelint)[\w.-]{0,30}
            \.(config|conf|workspace|setup)(\.\w+)+
        |\.(eslint|prettier|mocha|nyc|c8|stylelint|oxlint)(rc|ignore)[\w.]*)$""",
    vendored=r"(^|/)(node_modules|bower_components)/",
    generated=r"\.min\.(js|css)$ | \.(js|css)\.map$",
    migrations=r"(^|/)schema\.prisma$",
    caches="node_modules",
    no_reports="node_modules",
)
