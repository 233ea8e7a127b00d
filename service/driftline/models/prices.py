"""What tokens cost, from the config or from the list that genai-prices ships. Nothing is fetched."""

import ipaddress
import re
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import urlsplit

from driftline.config import ModelConfig

BYTES_A_TOKEN = 4
"""A guess, for where no count is known."""

_Tariff = Callable[[int, int, int, int, int], float]

_SOLD_ONLY = re.compile(r"(?i)(.*/)?(gpt-\d|chatgpt-|o\d(-|$)|claude-|gemini-|grok-)")
"""Models that nobody can host for themselves, so that the vendor's price holds behind a gateway too."""
_ON_BEDROCK = re.compile(r"(?:[a-z-]+\.)?anthropic\.claude-[^/]*$")


def cost(
    model: ModelConfig | str,
    input_tokens: int | None,
    output_tokens: int | None,
    *,
    cached_tokens: int = 0,
    written_tokens: int = 0,
    written_for_an_hour: int = 0,
    reported: str | None = None,
) -> float | None:
    """US dollars for one call, or None when the price or a count is unknown.

    Long prompts can have a higher rate, so don't pass the sum of many calls. `reported` is the name in
    the reply, which says more than a deployment's or a gateway's own name.
    """
    if input_tokens is None or output_tokens is None:
        return None
    read = min(cached_tokens, input_tokens)
    written = min(written_tokens, input_tokens - read)
    if isinstance(model, str):
        tariff = _tariff(model, None)
    elif price := model.price:
        return (
            (input_tokens - read - written) * price.input
            + read * (price.input if price.cache_read is None else price.cache_read)
            + written * (price.input if price.cache_write is None else price.cache_write)
            + output_tokens * price.output
        ) / 1e6
    else:
        tariff = (_tariff(reported, model.base_url) if reported else None) or _tariff(
            model.model, model.base_url
        )
    return (
        tariff(input_tokens, output_tokens, read, written, min(written_for_an_hour, written))
        if tariff
        else None
    )


@lru_cache(maxsize=1024)
def _tariff(name: str, url: str | None) -> _Tariff | None:
    if url and not _is_private(url) and (tariff := _listed(name, url=url)):
        return tariff
    if (sold := _ON_BEDROCK.search(name)) and (tariff := _listed(sold[0], provider="aws")):
        return tariff
    if url and not _SOLD_ONLY.match(name):
        return None
    provider, _, bare = name.partition("/")
    if not bare:
        return _listed(name)
    return _listed(bare, provider=provider) or (
        _listed(name.rpartition("/")[2]) if _SOLD_ONLY.match(name) else None
    )


def _is_private(url: str) -> bool:
    """Such an address is in no price list, and loading the list takes a second."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".svc", ".internal", ".invalid", ".test"))


def _listed(name: str, *, provider: str | None = None, url: str | None = None) -> _Tariff | None:
    from genai_prices import Usage
    from genai_prices.data_snapshot import get_snapshot

    try:
        seller, model = get_snapshot().find_provider_model(name, None, provider, url)
    except LookupError:
        return None

    def tariff(input_tokens: int, output_tokens: int, read: int, written: int, for_an_hour: int) -> float:
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
            cache_write_1h_tokens=for_an_hour,
        )
        return float(model.calc_price(usage, seller).total_price)

    # The list gives 0 for a model that has no price by the token.
    return tariff if tariff(1000, 1000, 0, 0, 0) else None
