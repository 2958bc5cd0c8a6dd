"""Time `isobit recalc` on a filled-down pricing workbook, beside LibreOffice and IronCalc.

Each is timed as a whole process, from .xlsx to .xlsx. Then the rate changes: isobit recalculates
what depends on it, and IronCalc evaluates its model. The book has ten formulas a row.
"""

import argparse
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import ROOT, chart, header, processor, row

WINDOW, DESKS = 100, 500
# Columns F to O, from a spot, strike, term, volatility and desk in A to E. `#` is the row, `@` the
# row before it, and `~` the last row of its window.
FORMULAS = [
    "(LN(A#/B#)+(rate+D#^2/2)*C#)/(D#*SQRT(C#))",
    "F#-D#*SQRT(C#)",
    "A#*NORMSDIST(F#)-B#*EXP(-rate*C#)*NORMSDIST(G#)",
    "PMT(rate/12,ROUNDUP(C#*120,0),-A#*1000)",
    "AVERAGE(A#:A~)",
    "STDEV(A#:A~)",
    "MAX(H#:H~)",
    "N(M@)+H#",
    f"VLOOKUP(E#,Inputs!$D$1:$E${DESKS},2,FALSE)*H#",
    "IF(AND(H#&gt;5,A#&gt;J#),ROUND(N#-K#,2),0)",
]
RANGES = [(50, 150), (50, 150), (0.1, 2.1), (0.1, 0.5)]
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main"'
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"
STYLES = (
    '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills><fill><patternFill patternType="none"/></fill></fills><borders><border/></borders>'
    '<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>'
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
)

IRONCALC = """
import sys, time, ironcalc
model = ironcalc.load_from_xlsx(sys.argv[1])
start = time.perf_counter()
model.evaluate()
print(time.perf_counter() - start)
model.save_to_xlsx(sys.argv[2])
"""
# A child's peak memory starts from its parent's, so a small process of its own starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mebibytes: float
    printed: str


def sheet(rows: dict[int, dict[str, float | str]]) -> str:
    """A worksheet of numbers and formulas, with no stored results."""

    def cell(name: str, content: float | str) -> str:
        inside = f"<f>{content}</f><v/>" if isinstance(content, str) else f"<v>{content}</v>"
        return f'<c r="{name}">{inside}</c>'

    lines = (
        f'<row r="{at}">{"".join(cell(f"{col}{at}", x) for col, x in cells.items())}</row>'
        for at, cells in rows.items()
    )
    return f"<worksheet {MAIN}><sheetData>{''.join(lines)}</sheetData></worksheet>"


def links(targets: list[tuple[str, str]]) -> str:
    each = (
        f'<Relationship Id="rId{number}" Type="{LINKS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets, 1)
    )
    space = f"{SCHEMAS}/package/2006/relationships"
    return f'<Relationships xmlns="{space}">{"".join(each)}</Relationships>'


def make_book(path: Path, count: int) -> None:
    draw = random.Random(1)

    def deal(at: int) -> dict[str, float | str]:
        rows = str.maketrans(
            {"#": str(at), "@": str(at - 1), "~": str(min(at + WINDOW - 1, count + 1))}
        )
        cells: list[float | str] = [round(draw.uniform(*span), 4) for span in RANGES]
        cells += [draw.randint(1, DESKS), *(formula.translate(rows) for formula in FORMULAS)]
        return dict(zip("ABCDEFGHIJKLMNO", cells, strict=True))

    desks: dict[int, dict[str, float | str]] = {
        at: {"D": at, "E": draw.uniform(0.5, 2)} for at in range(1, DESKS + 1)
    }
    desks[1] = {"B": 0.03, **desks[1]}
    parts = [
        ("worksheet", "worksheets/sheet1.xml", sheet({at: deal(at) for at in range(2, count + 2)})),
        ("worksheet", "worksheets/sheet2.xml", sheet(desks)),
        ("styles", "styles.xml", f"<styleSheet {MAIN}>{STYLES}</styleSheet>"),
    ]
    workbook = (
        f'<workbook {MAIN} xmlns:r="{LINKS}"><sheets><sheet name="Book" sheetId="1" r:id="rId1"/>'
        '<sheet name="Inputs" sheetId="2" r:id="rId2"/></sheets><definedNames>'
        '<definedName name="rate">Inputs!$B$1</definedName></definedNames></workbook>'
    )
    everything = [("sheet.main", "workbook.xml", workbook), *parts]
    prefix = "application/vnd.openxmlformats"
    family = f"{prefix}-officedocument.spreadsheetml"
    types = (
        f'<Default Extension="rels" ContentType="{prefix}-package.relationships+xml"/>'
        + "".join(
            f'<Override PartName="/xl/{name}" ContentType="{family}.{kind}+xml"/>'
            for kind, name, _ in everything
        )
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        space = f"{SCHEMAS}/package/2006/content-types"
        book.writestr("[Content_Types].xml", f'<Types xmlns="{space}">{types}</Types>')
        book.writestr("_rels/.rels", links([("officeDocument", "xl/workbook.xml")]))
        book.writestr("xl/_rels/workbook.xml.rels", links([part[:2] for part in parts]))
        for _, name, text in everything:
            book.writestr(f"xl/{name}", text)


def measure(*command: object) -> Cost:
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    ended = subprocess.run(launch, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise SystemExit(f"{command[0]} failed:\n{ended.stderr}")
    *printed, seconds, kibibytes = ended.stdout.split()
    return Cost(float(seconds), int(kibibytes) / 1024, " ".join(printed))


def last_row(path: Path, count: int) -> list[float]:
    """The stored results of a late row whose window is whole."""
    with zipfile.ZipFile(path) as book:
        text = book.read("xl/worksheets/sheet1.xml").decode()
    start = text.index(f'<row r="{count - WINDOW}"')
    return list(map(float, re.findall("<v>(.*?)</v>", text[start : text.index("</row>", start)])))


def check(ours: Path, theirs: Path, count: int) -> None:
    pairs = zip(last_row(ours, count), last_row(theirs, count), strict=True)
    if not all(math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) for a, b in pairs):
        raise SystemExit(f"the results in {theirs.name} differ from isobit's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--peers", nargs="*", choices=["libreoffice", "ironcalc"])
    parser.add_argument("--built", action="store_true", help="use the release build as it is")
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    args = parser.parse_args()
    bars: list[tuple[str, float]] = []
    peers = ["libreoffice", "ironcalc"] if args.peers is None else args.peers
    if not args.built:
        build = "cargo build --release -p isobit-cli -p isobit-sheet --bins --examples"
        subprocess.run(build.split(), cwd=ROOT, check=True)
    isobit, what_if = ROOT / "target/release/isobit", ROOT / "target/release/examples/what_if"

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, book, out = (folder / f"{stem}.xlsx" for stem in ("small", "book", "isobit"))
        make_book(small, args.rows // 10)
        make_book(book, args.rows)
        tenth, ours = (
            min(measure(isobit, "recalc", path, "-o", out) for _ in range(3))
            for path in (small, book)
        )
        print(f"{10 * args.rows:,} formulas on {processor()}")
        header("File to file", "Seconds", "MiB", "Time over isobit's", "Memory over isobit's")

        def report(title: str, cost: Cost) -> None:
            ratios = cost.seconds / ours.seconds, cost.mebibytes / ours.mebibytes
            if not title.startswith("isobit"):
                bars.extend(zip((f"{title}, time", f"{title}, memory"), ratios, strict=True))
            row(
                title, f"{cost.seconds:.2f}", f"{cost.mebibytes:.0f}", *(f"{x:.2f}" for x in ratios)
            )

        report("isobit", ours)
        report("isobit, a tenth of the rows", tenth)
        if "libreoffice" in peers:
            profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
            convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir"]
            # Its first run makes the profile.
            measure(*convert, folder / "calc", small)
            report("LibreOffice", measure(*convert, folder / "calc", book))
            check(out, folder / "calc" / book.name, args.rows)
        evaluation = None
        if "ironcalc" in peers:
            cost = measure(sys.executable, "-c", IRONCALC, book, folder / "ironcalc.xlsx")
            report("IronCalc", cost)
            check(out, folder / "ironcalc.xlsx", args.rows)
            evaluation = float(cost.printed.split()[-1])

        changes = measure(what_if, book, "rate", "M2", 0.04, 0.05, 0.06, 0.07, 0.08)
        seconds = statistics.median(map(float, changes.printed.split()[::3]))
        header("After the rate changes", "Seconds", "Time over isobit's")
        row("isobit", f"{seconds:.3f}", 1)
        if evaluation:
            row("IronCalc", f"{evaluation:.1f}", f"{evaluation / seconds:.0f}")
            bars.append(("IronCalc, after the rate changes", evaluation / seconds))
    if args.chart:
        chart(args.chart, "Workbooks: the peer's cost over isobit's", bars)


if __name__ == "__main__":
    main()
