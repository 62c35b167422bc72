"""Cloudify's API for scripts, as Damper offers it."""

from .context import ctx

__all__ = ["ctx"]
