"""The five queries."""

import io
import zipfile

from kithgraph_core.naming import OUTPUT_SUFFIXES, output_name
from kithgraph_core.run import RunRecord
from kithgraph_cypher.query import query


def saved_queries(run: RunRecord) -> dict[str, str]:
    """By title. Each begins with its title as a comment, which Browser shows as its name."""
    selection = run.selection
    task = run.evaluation.task if run.evaluation else "regression"
    files = {
        "A person and their circle": "circle",
        "Gaps now filled": f"{task}/gaps",
        "Least certain: label these next": f"{task}/uncertain",
        f"Far outside their {'interval' if task == 'regression' else 'set'}": f"{task}/outside",
        "Run history": "history",
    }
    names = {suffix[1:] or "value": output_name(selection.target, suffix) for suffix in OUTPUT_SUFFIXES}
    names |= {"key": selection.key, "target": selection.target}
    codes = [code for code in selection.codes(selection.target) if code]
    codes += [f"{code}.0" for code in codes if code.lstrip("-").isdigit()]  # as Cypher spells a float
    return {
        title: f"// {title}\n{query(f'browser/{file}', labels=selection.labels, codes=codes, **names)}"
        for title, file in files.items()
        if task in ("regression", "classification") or "/" not in file
    }


def gaps_query(run: RunRecord) -> str:
    """The people who had no value, with what `run` predicted for them."""
    return saved_queries(run)["Gaps now filled"]


def queries_zip(run: RunRecord, folder: str) -> bytes:
    """What Browser imports when it is dropped on its window: a favourite for each file, in a folder of that name."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for number, text in enumerate(saved_queries(run).values(), 1):
            archive.writestr(f"{folder}/{number}.cypher", text)
    return content.getvalue()
