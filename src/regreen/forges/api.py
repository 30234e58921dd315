"""One forge's HTTP API: paging, waiting, redirects, and refusals that name their remedy."""

import io
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from time import sleep
from typing import BinaryIO

import httpx2

from regreen import __version__
from regreen.forges.access import Host
from regreen.forges.refusals import ForgeError, refusal, seconds_to_wait
from regreen.forges.replies import Json
from regreen.settings import MAX_LOG_BYTES

MAX_WAIT_SECONDS = 180  # a limit that lasts longer is reported, not sat out
_RETRIES = 3
_MAX_PAGES = 50
_MAX_REDIRECTS = 5
_MAX_JSON_BYTES = 64 * 1024**2

_tls_context = cache(httpx2.create_ssl_context)  # reading the certificates takes 50 ms


class Api:
    def __init__(self, host: Host, headers: Mapping[str, str], notify: Callable[[str], None]):
        self.host = host
        self._base = httpx2.URL(host.api_url)
        self._headers = headers
        self._notify = notify
        logging.getLogger("httpx2").setLevel(logging.WARNING)  # it would log signed addresses
        agent = {"User-Agent": f"regreen/{__version__}"}
        timeout = httpx2.Timeout(60, connect=15)
        self._client = httpx2.Client(headers=agent, timeout=timeout, verify=_tls_context())

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: object) -> Json:
        return self._json("GET", self._url(path, query))[0]

    def pages(self, path: str, key: str | None = None, **query: object) -> Iterator[Json]:
        """The items of a list, which `key` unwraps. A page is fetched when it is reached."""
        url = self._url(path, {"per_page": 100, **query})
        for _ in range(_MAX_PAGES):
            page, following = self._json("GET", url)
            yield from page[key] if key else page
            if following is None:
                return
            url = url.join(following)
        raise ForgeError(f"{self.host.name} lists over {_MAX_PAGES} pages of {path}: name a job")

    def send(self, method: str, path: str, **body: object) -> Json:
        return self._json(method, self._url(path, {}), body)[0]

    def download(self, path: str, into: Path, limit: int = MAX_LOG_BYTES) -> None:
        with into.open("wb") as file:
            self._fetch("GET", self._url(path, {}), None, file, limit)

    def _url(self, path: str, query: Mapping[str, object]) -> httpx2.URL:
        given = {name: str(value) for name, value in query.items() if value is not None}
        return httpx2.URL(self.host.api_url + path, params=given or None)

    def _json(self, method: str, url: httpx2.URL, body: object = None) -> tuple[Json, str | None]:
        content = io.BytesIO()
        response = self._fetch(method, url, body, content, _MAX_JSON_BYTES)
        try:
            value = json.loads(content.getvalue() or "null")
        except ValueError as error:
            raise ForgeError(
                f"{self.host.api_url} did not answer in JSON: check the server's address, "
                "and whether a proxy or a sign-in page stands before it"
            ) from error
        return Json(value, self.host.api_url, url.path), response.links.get("next", {}).get("url")

    def _fetch(
        self, method: str, url: httpx2.URL, body: object, into: BinaryIO, limit: int
    ) -> httpx2.Response:
        """Each try starts at the API again, because a redirect's signed address soon expires."""
        tries = 0
        while True:
            # A write that got no clear answer may have happened, so only a limit repeats it.
            backoff = 0.5 * 2**tries if method == "GET" else None
            try:
                response = self._follow(method, url, body, into, limit)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                wait, failure = backoff, self._unreachable(error)
            else:
                if response.is_success:
                    return response
                from_api = self._is_own(response.url)
                wait = seconds_to_wait(response, tries) if from_api else None
                failure = refusal(self.host, method, url.path, response, wait, from_api)
                if wait is None and (response.is_server_error or not from_api):
                    wait = None if response.status_code == 404 else backoff
            if wait is None or wait > MAX_WAIT_SECONDS or tries == _RETRIES:
                raise failure
            self._notify(f"{self.host.name} is busy or unreachable: trying again in {wait:g} s")
            sleep(wait)
            tries += 1

    def _follow(
        self, method: str, url: httpx2.URL, body: object, into: BinaryIO, limit: int
    ) -> httpx2.Response:
        for _ in range(_MAX_REDIRECTS):
            headers = self._headers if self._is_own(url) else {}
            with self._client.stream(method, url, headers=headers, json=body) as response:
                if response.is_success:
                    self._save(response, into, limit)
                    return response
                response.read()
                if not response.has_redirect_location:
                    return response
                url = url.join(response.headers["location"])
                # A write follows only a redirect that keeps its method, within the API.
                if method != "GET" and not (response.status_code > 306 and self._is_own(url)):
                    return response
        raise ForgeError(f"{self.host.name} redirects in a circle: check the server's address")

    def _save(self, response: httpx2.Response, into: BinaryIO, limit: int) -> None:
        into.seek(0)
        into.truncate()
        for chunk in response.iter_bytes():
            into.write(chunk)
            if into.tell() > limit:
                raise ForgeError(f"{self.host.name} sent more than the limit of {limit >> 20} MiB")

    def _is_own(self, url: httpx2.URL) -> bool:
        return (url.scheme, url.netloc) == (self._base.scheme, self._base.netloc)

    def _unreachable(self, error: Exception) -> ForgeError:
        return ForgeError(
            f"cannot reach {self.host.name} ({error or type(error).__name__}): check the network, "
            "HTTPS_PROXY and, for a private certificate, SSL_CERT_FILE"
        )
