import subprocess
from pathlib import Path

from device import boards
from tests.tools import SANITISED, STRICT, need


def test_the_old_or_the_new_record_survives_every_power_cut_and_pages_wear_alike(tmp_path):
    need("cc")
    runtime, pages = boards.FOLDER.parent / "src", 7
    files = (
        Path(__file__).with_name("store_test.c"),
        boards.FOLDER / "nrf/store.c",
        runtime / "ftk_crc.c",
    )
    folders = [f"-I{folder}" for folder in (runtime, boards.FOLDER, boards.FOLDER / "nrf")]
    defines = [f"-D{one}" for one in (f"BOARD_STORE_BYTES={pages * 1024}", *boards.load("microbit").defines)]
    flags = "-std=c99", *defines, *STRICT, *SANITISED, *folders
    subprocess.run(["cc", *flags, *files, "-o", tmp_path / "test"], check=True)
    cuts, worst, interval = map(int, subprocess.check_output([tmp_path / "test"]).split())

    assert cuts > 5000
    assert worst == 300 // (pages // 2)  # a record of 1,500 bytes takes two pages
    years = 20_000 / worst * 300 * interval / (365.25 * 86_400)
    assert 10 <= years < 10.1
