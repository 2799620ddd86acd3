def test_a_librarys_findings_have_their_own_tab(tmp_path, monkeypatch, blank_page, write_report):
    monkeypatch.setenv("MS_PORT_CACHE_DIR", str(tmp_path / "cache"))
    for name, text in [
        ("src/main.py", "import kit"),
        ("site/kit.py", "import torch\nx = torch.onnx.export(1)"),
    ]:
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    options = ("--with", "kit", "--library-path", str(tmp_path / "site"))
    blank_page.goto(write_report("convert", tmp_path / "src", *options))
    assert blank_page.locator("#work li").count() == 0
    blank_page.click("nav a[data-for=libraries]")
    place = blank_page.locator("#libraries li")
    place.wait_for()
    assert place.inner_text().split()[:2] == ["kit.py:2", "torch.onnx.export"]
    blank_page.fill("#search", "absent")
    blank_page.locator("#libraries .empty").wait_for()
