import datetime
import json
from contextlib import suppress

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framebank.errors import UsageError
from framebank.features.clips import Clip
from framebank.orchestration.datasets import load_dataset
from tests.orchestration.datasets.trees import described, plant, sizes

CLEAN = "path,label,start,end\nclips/a.mp4,007,,\nclips/b.mp4,NA,1.5,62.5\nclips/é.mp4,marché,0,2\n"
ROWS = [["clips/a.mp4", "007", None, None], ["clips/b.mp4", "NA", 1.5, 62.5], ["clips/é.mp4", "marché", 0, 2]]
HEADER = ["path", "label", "start", "end"]


@pytest.fixture
def root(tmp_path):
    return plant(tmp_path, *(row[0] for row in ROWS))


def load(root, text, encoding="utf-8", name="labels.csv"):
    (root / name).write_bytes(text.encode(encoding))
    return load_dataset(root / name)


def clean_clips(root):
    return tuple(Clip(str(root / path), start, end, label) for path, label, start, end in ROWS)


SAME = {
    "clean": CLEAN,
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "german": "sep=;\n" + CLEAN.replace(",", ";").replace(".5", ",5").replace("1,5", "1,500"),
    "title": "Video\nVideos, by Ann; 2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "synonyms": CLEAN.replace("path,label,start,end", '"File Name",CLASS ,Start (s),end_time'),
    "windows paths": CLEAN.replace("clips/", ".\\clips\\"),
    "macos accents": CLEAN.replace("é", "e\u0301"),
    "clock": CLEAN.replace("62.5", "0:01:02.5").replace("1.5", "1.5 s"),
    "duration": CLEAN.replace("end", "duration").replace("62.5", "61"),
    "from R": CLEAN.replace("007,,", "007,NA,NA"),
    "short row": CLEAN.replace("007,,", "007"),
    "repeated row": CLEAN + "clips/a.mp4,007,,\n",
}


@pytest.mark.parametrize("form", SAME)
def test_text_tables_give_the_clean_result(root, form):
    assert load(root, SAME[form]).clips == clean_clips(root)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(root, encoding):
    assert load(root, CLEAN.replace("\n", "\r\n"), encoding, "labels.txt").clips == clean_clips(root)


def test_json_parquet_and_excel(root):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    (root / "t.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    (root / "t.json").write_text(json.dumps(records, indent=1))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), root / "t.parquet")
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["A title"], [], HEADER, *ROWS]:
        sheet.append([None, *row])
    sheet["E5"] = datetime.time(0, 1, 2, 500_000)
    book.save(root / "t.XLSX")
    for name in ("t.jsonl", "t.json", "t.parquet", "t.XLSX"):
        assert load_dataset(root / name).clips == clean_clips(root)


def test_merged_cells_are_spread_and_failed_formulas_refused(root):
    book = openpyxl.Workbook()
    for row in [["path", "label"], ["clips/a.mp4", 7], ["clips/b.mp4"]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(root / "t.xlsx")
    assert [clip.label for clip in load_dataset(root / "t.xlsx").clips] == ["7", "7"]
    book.active["B2"] = "#N/A"
    book.save(root / "t.xlsx")
    with pytest.raises(UsageError, match="row 2: a formula has failed with #N/A"):
        load_dataset(root / "t.xlsx")


def test_a_second_sheet_of_clips_is_not_passed_over(root):
    book = openpyxl.Workbook()
    for sheet, row in zip((book.active, book.create_sheet()), ROWS, strict=False):
        sheet.append(HEADER)
        sheet.append(row)
    book.save(root / "t.xlsx")
    with pytest.raises(UsageError, match="several sheets"):
        load_dataset(root / "t.xlsx")


@pytest.mark.parametrize("later_note", ["dark", '"dark, shaky"'])
def test_a_note_may_span_lines_but_not_swallow_rows(root, later_note):
    text = f'path,label,note\nclips/a.mp4,run,"two\nlines"\nclips/b.mp4,walk,{later_note}\n'
    assert [clip.label for clip in load(root, text).clips] == ["run", "walk"]
    with pytest.raises(UsageError, match=r"row 2: .* closing quote"):
        load(root, text.replace('lines"', "lines"))


def test_numbers_as_labels_are_kept_as_typed(root):
    text = '{"path": "clips/a.mp4", "label": 7}\n{"path": "clips/b.mp4", "label": 1.10}'
    assert [clip.label for clip in load(root, text, name="t.jsonl").clips] == ["7", "1.10"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "clips/a.mp4,run,0,", r"row 5: .*a.mp4 has the label 'run' here and '007' at .*row 2"),
        (CLEAN + "clips/c.mp4,Marché", "row 5: the label 'Marché' is nearly 'marché' of row 4"),
        (CLEAN + "clips/c.mp4,run,5,2", "row 5: the end, 2 s, is not after the start, 5 s"),
        (CLEAN + "clips/c.mp4,run,-1,2", "row 5: '-1' is not a time"),
        (CLEAN + 'clips/c.mp4,run,"1,250",', "row 5: '1,250' may hold decimals or thousands"),
        (CLEAN + "clips/c.mp4,run,1,5,2,5", "row 5: there are more values than columns"),
        (CLEAN + ",run", "row 5: the path is empty"),
        (CLEAN + "Total,,1.5,64.5", "row 5: 'Total' is not the path of a video"),
        (CLEAN.replace("007", '"007'), "row 2: .* closing quote"),
        (CLEAN.replace("start,end", "start_frame,end_frame"), "'start_frame' is not in seconds"),
        (CLEAN.replace("clips/", "C:\\videos\\"), "row 2: .* nor does any other video"),
        ("path,class,action\nclips/a.mp4,x,y", "'class' and 'action' could each be the label"),
        ("path,split\nclips/a.mp4,3", "row 2: the split is '3'"),
        ("clips/a.mp4,run", "no column 'path', only 'clips/a.mp4', 'run'"),
        ("path,label\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_row_and_cause(root, text, message):
    with pytest.raises(UsageError, match=message):
        load(root, text)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.jsonl"])
def test_a_broken_file_is_named(root, name):
    with pytest.raises(UsageError, match=name):
        load(root, CLEAN, name=name)


def test_half_a_character_is_refused(root):
    with pytest.raises(UsageError, match=r"row 1: .* control character"):
        load(root, r'{"path": "\ud800"}', name="t.json")


def test_columns_override_names_and_names_fill_in(tmp_path):
    names = ["Golf/v_Golf_g01_c01.avi", "Golf/v_Golf_g01_c02.avi", "Swim/v_Swim_g01_c01.avi"]
    plant(tmp_path, *names[1:])  # the missing one stays, to be rejected by name

    def read(header, *cells):
        dataset = load(tmp_path, "\n".join([header, *map(str.__add__, names, cells, strict=True)]))
        return [(clip.label, clip.group) for clip in dataset.clips], sizes(dataset)

    golf, swim = "v_Golf_g01", "v_Swim_g01"
    assert read("path", "", "", "") == ([("Golf", golf), ("Golf", golf), ("Swim", swim)], [])
    assert read("path,label", ",a", ",", ",b") == ([("a", golf), (None, golf), ("b", swim)], [])
    assert read("path,subject,split", ",1,train", ",2,Test", ",1,") == (
        [("Golf", "1"), ("Golf", "2"), ("Swim", "1")],
        [(1, 0, 1)],
    )


def test_paths_may_start_at_the_current_folder(root, monkeypatch):
    monkeypatch.chdir(root)
    assert [clip.path for clip in load(root / "clips", CLEAN).clips] == [row[0] for row in ROWS]


def test_a_table_as_annotations_finds_its_videos_by_name(root):
    (root / "t.csv").write_text("video_id,label\na,x\nD:\\old\\clips\\b.avi,y\nlost,y\n")
    dataset = load_dataset(root, annotations=root / "t.csv")
    assert described(dataset, root) == {"clips/a.mp4": "x", "clips/b.mp4": "y"}
    assert dataset.missing == ("lost",)
    with pytest.raises(UsageError, match=r"row 2: 'a' could be clips/a.mp4 or more/a.mp4"):
        load_dataset(plant(root, "more/a.mp4"), annotations=root / "t.csv")


@pytest.mark.parametrize(
    ("name", "top"), [("t.csv", ""), ("t.csv", "path,end,label\n"), ("t.json", '{"path":')]
)
@settings(max_examples=100)
@given(data=st.data())
def test_any_table_is_read_or_refused(tmp_path_factory, name, top, data):
    words = [
        "path",
        "start",
        "a.mp4",
        '"a.mp4"}',
        '"\\ud800"}',
        "1e99",
        "nan",
        "s3://",
        *",;\t|\n\"'1.:[]{}\0~",
    ]
    text = top + "".join(data.draw(st.lists(st.sampled_from(words) | st.text(max_size=2))))
    with suppress(UsageError):
        assert load(plant(tmp_path_factory.getbasetemp() / "tables", "a.mp4"), text, name=name).clips
