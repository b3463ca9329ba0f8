"""How the objects of one class are stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

type Fields = dict[str, Any]


@dataclass(frozen=True)
class StoredType:
    """A dataclass or NamedTuple, stored as its fields by name.

    Attributes
    ----------
    cls
    private
        Fields that hold cells or metadata. They are stored only with the table.
    transient
        Fields that are never stored, and take their defaults on loading.
    cached
        Cached properties that need private fields. Their values are stored.
    renamed
        The present attribute for each stored name that differs from it.
    export, rebuild
        Conversions to and from the stored fields, if those are not the class's own.
    """

    cls: type[Any]
    private: tuple[str, ...] = ()
    transient: tuple[str, ...] = ()
    cached: tuple[str, ...] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    export: Callable[[Any], Fields] | None = None
    rebuild: Callable[..., Any] | None = None

    def get_fields(self, value: Any) -> Fields:
        """Return the fields and cached properties of `value`, by their stored names."""
        if self.export:
            return self.export(value)
        names = [f.name for f in fields(value) if f.init] if is_dataclass(value) else value._fields
        stored_names = {attribute: name for name, attribute in self.renamed.items()}
        return {
            stored_names.get(name, name): getattr(value, name)
            for name in (*names, *self.cached)
            if name not in self.transient
        }

    def create_object(self, stored: Fields) -> Any:
        """Invert `get_fields`. A field that an older file lacks takes its default."""
        values = {self.renamed.get(name, name): value for name, value in stored.items()}
        cached = {name: values.pop(name) for name in self.cached if name in values}
        result = (self.rebuild or self.cls)(**values)
        if cached:
            vars(result).update(cached)
        return result
