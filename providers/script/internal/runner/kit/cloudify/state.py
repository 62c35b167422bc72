"""The operation's inputs."""

from .context import ctx, ctx_parameters

__all__ = ["ctx", "ctx_parameters"]
