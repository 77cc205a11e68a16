"""The saved queries."""

import io
import zipfile
from collections.abc import Collection

from kithgraph_core.naming import OUTPUT_SUFFIXES, output_name
from kithgraph_core.person_names import name_properties
from kithgraph_core.run import RunRecord
from kithgraph_core.staff import Stays, currencies_among
from kithgraph_cypher.query import query

_GAPS, _UNCERTAIN, _OFTEN = "Gaps now filled", "Least certain: label these next", "Suggested most often"
_CUT = "// This stops at 100 rows, and in_all says how many there are. Raise the LIMIT for more.\n"
_OF_TASKS = {
    "regression": {
        _GAPS: "regression/gaps",
        _UNCERTAIN: "regression/uncertain",
        "Far outside their interval": "regression/outside",
        "The total, gaps included": "regression/total",
    },
    **{
        task: {_GAPS: f"{task}/gaps", _UNCERTAIN: f"{task}/uncertain", "Far outside their set": f"{task}/outside"}
        for task in ("classification", "membership")
    },
    "multilabel": {
        _GAPS: "multilabel/gaps",
        _UNCERTAIN: "multilabel/uncertain",
        "Items that a known list lacks": "multilabel/lacking",
    },
    "link": {
        "Suggested ties": "link/suggestions",
        "The likeliest missing ties": "link/likeliest",
        _OFTEN: "link/often",
    },
    "single link": {_GAPS: "single_link/gaps", _UNCERTAIN: "single_link/uncertain", _OFTEN: "link/often"},
    "forecast": {"The likeliest": "forecast/likeliest", "How the risk is spread": "forecast/spread"},
    "amount": {"The highest": "forecast/highest"},
}


def saved_queries(run: RunRecord, properties: Collection[str] = ()) -> dict[str, str]:
    """By title. Each begins with its title as a comment, which Browser shows as its name.

    Among people's `properties` are found their names, the dates by which leavers are left out, and the currency.
    """
    selection, task = run.selection, run.evaluation.task if run.evaluation else "regression"
    question = selection.forecast
    by, is_amount = question.by if question and not question.crossed else None, question and question.is_amount
    own = _OF_TASKS.get("amount" if is_amount else task, {}) | ({"Expected, by group": "forecast/groups"} if by else {})
    records, states = selection.records, {"One person's history": "states"} if selection.history else {}
    files = {"A person and their circle": "circle", **({} if records else states), **own, "Run history": "history"}
    names = {suffix[1:] or "value": output_name(selection.target, suffix) for suffix in OUTPUT_SUFFIXES}
    names |= {"key": selection.key, "target": selection.target} | ({"by": by} if by else {})
    names["expected"] = names["mean" if is_amount else "probability"]
    names |= selection.link.model_dump(exclude_none=True) if selection.link else {}
    codes = [code for code in selection.codes(selection.target) if code]
    codes += [f"{code}.0" for code in codes if code.lstrip("-").isdigit()]  # as Cypher spells a float
    if task == "regression" and not question and run.evaluation and run.evaluation.diagnostics.compressed:
        files[_UNCERTAIN] = "regression/uncertain_share"
    stays = Stays.among({*properties, *(records.names if records else ())}, selection.end)
    units = {*(run.evaluation.units if run.evaluation else ()), *currencies_among(properties, selection.target)}
    names["name"], *surname = name_properties(properties) or [selection.key if properties else "name"]
    lists = {
        "surname": surname,
        "codes": codes,
        "exits": [*stays.exits],
        "hires": [*stays.hires],
        "units": sorted(units),
    }
    texts = {
        title: query(f"browser/{file}", labels=selection.labels, **lists, **names) for title, file in files.items()
    }
    if records and not selection.forecast:
        tie, exit_name = records.relation, next(iter(stays.exits), "exit_date")
        where = {"type": tie.type, "context": str(tie.context(selection.labels)), "exit": exit_name}
        where |= records.model_dump(include={"of", "start", "start_of"})
        people = query("browser/current_record", labels=selection.labels, target=selection.target, **where)
        texts |= {title: people + texts[title][texts[title].index("\n") :] for title in own}
    return {title: f"// {title}\n{_CUT * ('LIMIT 100' in text)}{text}" for title, text in texts.items()}


def gaps_query(run: RunRecord) -> str:
    """The people who had no value, with what `run` predicted for them."""
    return saved_queries(run)[_GAPS]


def queries_zip(queries: dict[str, str], folder: str) -> bytes:
    """What Browser imports when it is dropped on its window: a favourite for each file, in a folder of that name."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for number, text in enumerate(queries.values(), 1):
            archive.writestr(f"{folder}/{number}.cypher", text)
    return content.getvalue()
