"""Registries that find a class by its name, among the built-in ones and installed plugins."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from dqcli.model.errors import SpecError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")


class PluginError(SpecError):
    """An installed plugin cannot be used."""


class Registry(Mapping[str, T]):
    """A mapping from names to subclasses of `base`, each imported when it is first asked for.

    `builtins` maps names to "module:attribute". Other names come from the entry points of `group`,
    which are scanned only on iteration or for a name that is not built in. So a plugin never
    replaces a built-in, nor takes a `reserved` name. Where the classes have a `name` of their own,
    `is_named` holds a plugin's to that of its entry point.
    """

    def __init__(
        self,
        group: str,
        base: type,
        builtins: Mapping[str, str],
        *,
        reserved: Collection[str] = (),
        is_named: bool = False,
    ) -> None:
        self.group = group
        self.base = base
        self.builtins = builtins
        self._reserved = reserved
        self._is_named = is_named
        self._loaded: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            path = self.builtins.get(name)
            self._loaded[name] = resolve_name(path) if path else self._load_plugin(name)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self.builtins or name in self._entry_points

    def __iter__(self) -> Iterator[str]:
        """Yield the built-in names, then those of plugins. Nothing is imported."""
        yield from self.builtins
        yield from sorted(self._entry_points)

    def __len__(self) -> int:
        return len(self.builtins) + len(self._entry_points)

    def find(self, name: str) -> T | None:
        """Return a class, or None if the name is unknown or its plugin is broken."""
        with suppress(PluginError):
            return self.get(name)
        return None

    def usable(self) -> Iterator[tuple[str, T]]:
        """Yield each name with its class, built-ins first, and skip broken plugins."""
        return ((name, found) for name in self if (found := self.find(name)) is not None)

    @cached_property
    def _entry_points(self) -> dict[str, list["EntryPoint"]]:
        from importlib.metadata import entry_points  # Slow to import, and to scan.

        found: dict[str, list[EntryPoint]] = {}
        for entry in entry_points(group=self.group):
            if entry.name not in self.builtins and entry.name not in self._reserved:
                found.setdefault(entry.name, []).append(entry)
        return found

    def _load_plugin(self, name: str) -> Any:
        entries = self._entry_points[name]
        packages = " and ".join(sorted(e.dist.name if e.dist else e.module for e in entries))
        plugin = f"The plugin '{name}' ({self.group}) of {packages}"
        if len(entries) > 1:
            raise PluginError(f"{plugin} is defined more than once. Uninstall all but one.")
        remedy = f"Upgrade or uninstall {packages}."
        try:
            found = entries[0].load()
        except (Exception, SystemExit) as error:  # An exit with 0 would look like a pass.
            cause = f"{type(error).__name__}: {error}"
            raise PluginError(f"{plugin} failed to load ({cause}). {remedy}") from error
        if not (isinstance(found, type) and issubclass(found, self.base)):
            base = f"{self.base.__module__}.{self.base.__name__}"
            raise PluginError(f"{plugin} is not a subclass of {base}. {remedy}")
        if self._is_named and getattr(found, "name", None) != name:
            raise PluginError(f"{plugin} must set name = '{name}' in its class. {remedy}")
        return found
