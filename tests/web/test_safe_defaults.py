"""What SECURITY.md says of files that go in and out, where a library's default is all that makes it true."""

import io
import zipfile

from rankwell.web import assets
from tests.formats.samples import workbook
from tests.needs import only_sqlite
from tests.world import planted


@only_sqlite
def test_a_workbook_cannot_bring_in_a_file_of_the_servers(world, tmp_path):
    world.load(planted(1))
    (private := tmp_path / "private.txt").write_text("Not for managers")
    entity = f'<!DOCTYPE x [<!ENTITY file SYSTEM "{private.as_uri()}">]>'.encode()
    plain = zipfile.ZipFile(io.BytesIO(workbook(Rows=[["prompt", "chosen", "rejected"], ["HERE", "a", "b"]])))
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name in plain.namelist():
            part = plain.read(name)
            archive.writestr(name, entity + part.replace(b"HERE", b"&file;") if b"HERE" in part else part)
    reply = world["mia"].post("/api/v1/projects/p/imports", files={"file": changed.getvalue()})
    assert reply.status_code == 422 and "entity" in reply.text and "Not for managers" not in reply.text


@only_sqlite
def test_every_kind_of_text_names_its_encoding(world):
    world.load(planted(1))
    paths = ["/", "/projects/p/export?format=csv", *map(assets.url, ["icon.svg", "js/site.js", "css/base.css"])]
    for path in paths:
        assert world["mia"].get(path).headers["content-type"].endswith("; charset=utf-8"), path
