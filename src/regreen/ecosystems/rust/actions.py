"""Actions and images that set up Rust."""

from regreen.ecosystems.actions import Action, Image

ACTIONS = (
    Action("dtolnay/rust-toolchain", {"rust": "${{ inputs.toolchain || github.action_ref }}"}),
    Action(
        "actions-rs/toolchain|actions-rust-lang/setup-rust-toolchain",
        {"rust": "${{ inputs.toolchain }}"},
    ),
    Action("actions-rs/cargo", run=("cargo ${{ inputs.command }} ${{ inputs.args }}",)),
    Action("swatinem/rust-cache|mozilla-actions/sccache-action"),
)
IMAGES = (Image("rust", r"rust(?::(\d[\d.]*)|:|$)"),)
