"""Ctrl-C in a workbook's calculation."""

import os
import signal
import threading
import zipfile
from pathlib import Path

import pytest

import isobit

LOAN = Path(__file__).parents[2] / "examples" / "loan.xlsx"
# Fibonacci's number of A1, by plain recursion.
FIBONACCI = "LET(f,LAMBDA(f,n,IF(n&lt;2,n,f(f,n-1)+f(f,n-2))),f(f,A1))"
SHEET = f"""<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">
<sheetData><row r="1"><c r="A1"><v>90</v></c><c r="B1"><f>{FIBONACCI}</f></c></row></sheetData>
</worksheet>"""


@pytest.fixture
def endless(tmp_path):
    """A workbook that would take centuries, until A1 is made small."""
    path = tmp_path / "endless.xlsx"
    with zipfile.ZipFile(LOAN) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, SHEET if name.endswith("/sheet1.xml") else old.read(name))
    return path


@pytest.mark.filterwarnings("ignore:scenarios run one at a time")
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("call", ["recalculate", "get", "save", "sweep"])
def test_ctrl_c_stops_a_workbook_and_leaves_it_usable(endless, call, threads):
    book = isobit.Workbook(endless, threads=threads)
    calls = {
        "recalculate": book.recalculate,
        "get": lambda: book["B1"],
        "save": lambda: book.save(endless.with_name("out.xlsx")),
        # The calling thread finishes the first scenario while another is still on the second.
        "sweep": lambda: book.sweep({"A1": [15.0, 90.0]}, "B1"),
    }
    timer = threading.Timer(0.05 if call != "sweep" else 1, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        calls[call]()
    assert not endless.with_name("out.xlsx").exists()
    book["A1"] = 10
    assert book["B1"] == 55
    assert book.sweep({"A1": [5.0, 6.0]}, "B1")["B1"].tolist() == [5, 8]
