"""From a name as the user has it, such as a file's header, to the name that is stored."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from kithgraph_core.config import Config, TargetConfig
from kithgraph_core.imports import earlier_imports
from kithgraph_core.measure import Measure
from kithgraph_core.naming import folded
from kithgraph_cypher.database import Database
from kithgraph_cypher.read import schema


class StoredNames:
    """`Job Title` finds `job_title`, and a column that became ties finds their type. Any other name stays as it is."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __call__(self, name: str) -> str:
        if len(found := self._alike.get(folded(name), set())) > 1:
            found = set(filter(self._is_in_use, found))
        owner, dot, detail = name.rpartition(".")
        if not found and dot:
            return f"{owner}.{self(detail)}"
        return min(found) if len(found) == 1 else name

    def of_input(self, name: str) -> str:
        """An input may be a label too, and `Team` one beside the property `team`."""
        return name if (stored := self(name)) != name and name in self._labels else stored

    def in_config(self, config: Config) -> Config:
        """The columns of the user's own query are theirs already, and so is a forecast's name."""
        if (graph := config.graph).people_query:
            return config
        graph = graph.changed(
            **{name: self(given) for name in ("key", "start", "end") if (given := getattr(graph, name))},
            **{name: _each(self, getattr(graph, name)) for name in ("audit", "time", "until")},
            relationships=_each(self.of_input, graph.relationships),
        )
        targets = {name if it.is_forecast else self(name): self.in_target(it) for name, it in config.targets.items()}
        return config.changed(graph=graph, targets=targets)

    def in_target(self, target: TargetConfig) -> TargetConfig:
        tables = {name: given for name in ("where", "missing") if isinstance(given := getattr(target, name), dict)}
        return target.changed(
            **{name: _each(self.of_input, getattr(target, name)) for name in ("include", "exclude", "relationships")},
            **{name: _each(self, getattr(target, name)) for name in ("features", "audit", "embed")},
            **{name: self(given) for name in ("split", "event", "silent") if (given := getattr(target, name))},
            by=_each(self.of_input, target.by),
            when=target.when and self._in_condition(target.when),
            forecast=self._in_measure(target.measure) if target.measure else None,
            **{name: {self(key): value for key, value in given.items()} for name, given in tables.items()},
            model=target.model.changed(weight=target.model.weight and self(target.model.weight)),
        )

    def _in_condition(self, condition: str) -> str:
        name, _, value = condition.partition("=")
        return f"{self(name)}={value}"

    def _in_measure(self, measure: Measure) -> str:
        names = {"type": measure.type and self(measure.type), "name": measure.name and self(measure.name)}
        return str(measure.model_copy(update=names))

    def _is_in_use(self, name: str) -> bool:
        """Neo4j also lists the properties that no one has any longer."""
        return name in self._types or any(schema.has_property(self._db, label, name) for label in self._labels)

    @cached_property
    def _labels(self) -> list[str]:
        return [*schema.label_counts(self._db)]

    @cached_property
    def _types(self) -> set[str]:
        return schema.relationship_types(self._db)

    @cached_property
    def _alike(self) -> dict[str, set[str]]:
        alike = defaultdict(set)
        for name in schema.property_tokens(self._db) | self._types:
            alike[folded(name)].add(name)
        for each in earlier_imports(self._db.identity()).values():
            for column, kind in each.links.items():
                alike[folded(column)] |= {kind} & self._types
        return alike


def _each(respell: Callable[[str], str], names: tuple[str, ...] | None) -> tuple[str, ...] | None:
    return names and tuple(map(respell, names))
