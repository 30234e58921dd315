"""Actions and images that set up JavaScript's tools, or run its linters."""

from regreen.ecosystems.actions import Action, Image, Install, VersionFile, setup

ACTIONS = (
    setup("actions/setup-node", "node", prefix="v"),
    Action(
        "pnpm/action-setup",
        {"pnpm": "${{ inputs.version || versionIn('pnpm', inputs.package_json_file) }}"},
        run=(("inputs.run_install && inputs.run_install != 'false'", "pnpm install"),),
        defaults={"package_json_file": "package.json"},
    ),
    Action(
        "pnpm/setup",
        {
            "pnpm": "${{ inputs.version || versionIn('pnpm', 'package.json') }}",
            "node": "${{ startsWith(inputs.runtime, 'node@') && inputs.runtime || '' }}",
        },
        run=(("inputs.install != 'false'", "pnpm install"),),
    ),
    setup("oven-sh/setup-bun", "bun", "package.json"),
    setup("denoland/setup-deno", "deno"),
    Action(
        "bahmutov/npm-install",
        run=(
            ("inputs.install-command", "${{ inputs.install-command }}"),
            (
                "!inputs.install-command",
                "if [ -f yarn.lock ]; then yarn --frozen-lockfile; else npm install; fi",
            ),
        ),
    ),
    Action(
        "biomejs/setup-biome",
        run=("npm install -g @biomejs/biome@${{ inputs.version || 'latest' }}",),
    ),
)
_NODE = r"node|nodejs|js|np[mx]|pnpm|yarn"
INSTALLS = (
    Install(_NODE, "pnpm-lock.yaml", "pnpm install"),
    Install(_NODE, "yarn.lock", "yarn install"),
    Install(_NODE, "package-lock.json", "npm ci"),
    Install(_NODE, "package.json", "npm install"),
)
VERSION_FILES = (
    VersionFile("node", "package.json", r'"(?:volta|engines)"\s*:\s*\{[^}]*"node"\s*:\s*"([^"]+)"'),
    VersionFile("pnpm", "package.json", r'"packageManager"\s*:\s*"pnpm@([^"+]+)'),
    VersionFile("bun", "package.json", r'"packageManager"\s*:\s*"bun@([^"+]+)'),
)
IMAGES = (Image("node", r"node(?::(\d[\d.]*)|:|$)"),)
