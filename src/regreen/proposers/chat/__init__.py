"""Ways to put messages to a model. SDKs load only when a model is named."""

from regreen.errors import InputError
from regreen.proposers.chat.protocol import Chat, Reply, TokenUsage

__all__ = ["Chat", "Reply", "TokenUsage", "connect"]


def connect(model: str, url: str | None = None) -> Chat:
    """Check the name, the extra and the key now, before any work is spent."""
    provider, _, name = model.partition(":")
    if provider == "local":
        from regreen.proposers.chat.local import LocalChat

        return LocalChat(name)
    if not name:
        raise InputError(f"name the model as provider:name, such as ollama:{model}")
    if provider == "ollama":
        from regreen.proposers.chat.ollama import OllamaChat

        return OllamaChat(name, url)

    from regreen.errors import require_extra

    require_extra("models", "pydantic_ai")
    from regreen.proposers.chat.hosted import HostedChat

    return HostedChat(provider, name, url)
