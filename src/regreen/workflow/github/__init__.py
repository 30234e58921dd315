"""GitHub Actions workflows, and those of Gitea and Forgejo."""
