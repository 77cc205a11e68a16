"""A survey as a commented `kithgraph.toml`."""

import tomlkit
from tomlkit.items import Array, Table

from kithgraph.survey.finding import Survey, Target
from kithgraph_core.findings import PREDICTION


def config_text(survey: Survey) -> str:
    schema, document = survey.schema, tomlkit.document()
    document.add(tomlkit.comment("Only what is listed here is read, so nothing added to the database is read unasked."))
    document.add(tomlkit.comment("What is listed is not screened again."))
    graph = tomlkit.table()
    graph["label"] = schema.labels[0] if len(schema.labels) == 1 else list(schema.labels)
    graph["key"] = survey.key
    graph.add(tomlkit.comment('audit = ["gender"]  # compare its groups; never an input'))
    document["graph"] = graph
    targets = tomlkit.table(is_super_table=True)
    for target in survey.targets:
        targets[target.selection.target] = _target(survey, target)
    document["targets"] = targets
    serve = tomlkit.table()
    serve.add(tomlkit.comment('cron = "0 2 * * *"  # for `kithgraph serve`: every night at two'))
    serve["retrain_on_change"] = True
    document["serve"] = serve
    if survey.others:
        document.add(tomlkit.nl())
        document.add(tomlkit.comment(_line(f"Other possible targets: {', '.join(survey.others)}.")))
    return tomlkit.dumps(document)


def _target(survey: Survey, target: Target) -> Table:
    selection, schema, table = target.selection, survey.schema, tomlkit.table()
    table.add(tomlkit.comment(f"Known for {target.known:,} of {schema.people:,} people."))
    table["task"] = tomlkit.item(target.task).comment(target.task_reason)
    features = (schema.properties[name] for name in selection.features if name in schema.properties)
    table["features"] = _listed(
        {each.name: f"{' or '.join(each.types).lower()}, {each.fill:.0%} filled" for each in features}
        | {name: "of their current record" for name in selection.features if name not in schema.properties}
        | {str(each): f"of {'context nodes' if each.of == 'node' else 'ties'}" for each in selection.details}
    )
    table["relationships"] = _listed({tie.spelled(selection.labels): str(tie) for tie in selection.relations})
    for item in selection.left_out:
        if item.code != PREDICTION.code:
            table.add(tomlkit.comment(_line(f"Left out {item.name}: {item.reason.rstrip('.')}.")))
    return table


def _listed(comments: dict[str, str]) -> Array:
    array = tomlkit.array()
    for name, comment in comments.items():
        array.add_line(name, comment=_line(comment))
    if comments:
        array.add_line(indent="")
    return array


def _line(text: str) -> str:
    """A name with a line break in it must not end its comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
