"""The operator's settings. All come from the environment, and none from a served repository."""

import json
import os
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from regreen.errors import InputError
from regreen.forges.access import Access, Host
from regreen.service.job import Action, app_token, name_of
from regreen.settings import Settings, home, load_settings

Secret = Annotated[str | None, Field(min_length=1, repr=False)]
SECRET_VARIABLES = re.compile(
    r"REGREEN_(TOKEN|WEBHOOK_SECRET|TENANTS|APP_KEY)|(GH|GITHUB|GITLAB|GITEA)\w*_TOKEN"
)


class NotServed(InputError):
    """The repository is off the allowlist, or another tenant's."""


class Tenant(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    token: Secret = None
    webhook_secret: Secret = None
    forge_token: Secret = None
    on_red: Action | None = None


class Config(BaseModel):
    """Each field but the last two is the variable REGREEN_<NAME>: see docs/service.md."""

    model_config = ConfigDict(frozen=True)

    token: Secret = None
    webhook_secret: Secret = None
    database_url: Secret = None
    repositories: tuple[str, ...] = ()
    tenants: dict[str, Tenant] = {}
    on_red: Action = "fix"
    app_id: str | None = None
    app_key: Secret = None
    slots: PositiveInt = 2
    concurrency: PositiveInt = 1
    daily_cost: PositiveFloat = 20
    daily_tokens: PositiveInt = 2_000_000
    job_seconds: PositiveFloat = 3300  # within the hour that an App's token lasts
    takeover_seconds: PositiveFloat = 30
    hosts: tuple[Host, ...] = ()
    settings: Settings = Settings()

    @property
    def queue_url(self) -> str:
        """The store's database, as DBOS spells it."""
        url = self.database_url or f"sqlite:///{home() / 'runs.db'}"
        return re.sub("^postgres:", "postgresql:", url)

    def tenant(self, name: str) -> Tenant:
        return self.tenants.get(name, Tenant())

    def owner_of(self, repository: str, asker: str | None = None) -> str:
        """The tenant of a served repository: its host and owner, such as github.com/acme."""
        host, path = self._split(repository)
        owner = f"{name_of(host.server)}/{path.partition('/')[0]}"
        listed = any(fnmatchcase(repository, pattern) for pattern in self.repositories)
        if not listed or asker not in (None, owner):
            raise _not_served(repository)
        return owner

    def host_for(self, repository: str) -> Host:
        """The repository's forge, with its tenant's token, else the App's, else the operator's."""
        host, path = self._split(repository)
        token = self.tenant(self.owner_of(repository)).forge_token
        # An App is registered on one server, and the configured GitHub comes first.
        if not token and self.app_id and self.app_key and host == self.hosts[0]:
            token = app_token(host, path, self.app_id, self.app_key)
        return replace(host, token=token or host.token)

    def _split(self, repository: str) -> tuple[Host, str]:
        for host in self.hosts:
            if repository.startswith(site := f"{name_of(host.server)}/"):
                return host, repository.removeprefix(site)
        raise _not_served(repository)


def load_config() -> Config:
    given = {name: os.environ.get(f"REGREEN_{name.upper()}", "") for name in Config.model_fields}
    values: dict[str, object] = {name: text.strip() for name, text in given.items() if text.strip()}
    try:
        tenants = {
            name.lower(): each for name, each in json.loads(given["tenants"] or "{}").items()
        }
    except (ValueError, AttributeError):
        raise InputError("REGREEN_TENANTS must be a JSON object: see docs/service.md") from None
    values |= {
        "tenants": tenants,
        "repositories": re.findall(r'[^\s,"\[\]]+', given["repositories"].lower()),
        "hosts": Access.from_environment().hosts,
        "settings": load_settings(),
    }
    try:
        config = Config.model_validate(values)
    except ValidationError as error:  # its own text would quote the secrets
        name, *inner = map(str, (first := error.errors()[0])["loc"])
        raise InputError(
            f"{' '.join([f'REGREEN_{name.upper()}', *inner])}: {first['msg']}"
        ) from None
    _check_safety(config)
    _check_names(config)
    return config


def _check_safety(config: Config) -> None:
    settings, at_once = config.settings, config.concurrency
    for name in ("no_sandbox", "trust_fork", "agent"):
        if getattr(settings, name):
            raise InputError(
                f"the service runs no fork's code, and nothing outside the sandbox: "
                f"unset REGREEN_{name.upper()}"
            )
    for name in ("cost", "tokens"):
        needed = at_once * getattr(settings, f"max_{name}")
        if settings.model and getattr(config, f"daily_{name}") < needed:
            raise InputError(
                f"REGREEN_DAILY_{name.upper()} does not cover {at_once} run(s) at once: "
                f"raise it to {needed:g}, or lower REGREEN_MAX_{name.upper()}"
            )
    tokens = [each for each in (config.token, *(t.token for t in config.tenants.values())) if each]
    if len(set(tokens)) < len(tokens):
        raise InputError("two callers share a token: give each of REGREEN_TENANTS its own")
    if bool(config.app_id) != bool(config.app_key):
        raise InputError(
            "a GitHub App needs both REGREEN_APP_ID and REGREEN_APP_KEY: set the other"
        )


def _check_names(config: Config) -> None:
    sites = tuple(f"{name_of(host.server)}/" for host in config.hosts)
    for variable, names, form in (
        ("REGREEN_REPOSITORIES", config.repositories, r"[^/]+/.+|\*"),
        ("REGREEN_TENANTS", config.tenants, r"[^/*]+"),
    ):
        for name in names:
            if not re.fullmatch(f"(?:{'|'.join(map(re.escape, sites))})(?:{form})", name):
                example = "acme" if variable == "REGREEN_TENANTS" else "acme/*"
                raise InputError(
                    f"{variable} holds {name!r}, which is on no configured forge: "
                    f"write it like {sites[0]}{example}"
                )


def _not_served(repository: str) -> NotServed:
    return NotServed(f"{repository} is not served to you: ask for it in REGREEN_REPOSITORIES")
