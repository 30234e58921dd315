"""Actions and images that set up Ruby."""

from regreen.ecosystems.actions import Action, Image

ACTIONS = (
    Action(
        "ruby/setup-ruby",
        {"ruby": "${{ inputs.ruby-version || versionIn('ruby', '.ruby-version') }}"},
        run=(("inputs.bundler-cache == 'true'", "bundle install"),),
    ),
)
IMAGES = (Image("ruby", r"ruby(?::(\d[\d.]*)|:|$)"),)
