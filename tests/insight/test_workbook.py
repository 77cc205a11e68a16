"""The workbook, as a spreadsheet program finds it."""

import openpyxl

from kithgraph_core.disclosure import disclosed
from tests.insight.support import SIZE, command, predicted, ring


def test_it_is_ready_to_hand_on(db):
    ring(db)
    run = predicted(db)
    command("export", "pay.xlsx", "--column", "NAME")
    sheet, *_, about = openpyxl.load_workbook("pay.xlsx").worksheets
    formats = {header.value: cell.number_format for header, cell in zip(sheet[1], sheet[3], strict=True)}
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", f"A1:M{SIZE + 1}")
    assert (formats["id"], formats["pay"], formats["pay_predicted_low"]) == ("0", "#,##0", "#,##0")
    assert formats["pay_predicted_difference_share"].startswith("+0.0%")

    rows = {title: text for title, text in about.iter_rows(values_only=True) if title}
    assert [name for name in formats if not rows.get(name)] == []
    said = " ".join(text for _, text in about.iter_rows(values_only=True) if text)
    assert f"off by {disclosed(run).evaluation.scores['model'].metrics['mae']:,.0f} on average" in said
    assert "no grounds for a decision" in said
