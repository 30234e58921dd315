"""The pages of stored runs, as a router for an app that supplies authentication."""

from regreen.service.viewer.routes import Actions, viewer_router

__all__ = ["Actions", "viewer_router"]
