"""`async` as a name, from before Python 3.7."""

from parity.snippets import convert_files, ported_body


def test_async_as_an_argument_goes_with_the_move():
    source = """
        x = torch.ones(2)
        y = x.cuda(async=True)  # async=True
        z = x.cuda(
            0, async = True
        )
    """
    assert ported_body(source).splitlines()[1:] == ["y = x  # async=True", "z = x"]


def test_a_parameter_is_renamed_and_coroutines_stay():
    source = """
        def move(batch, async=False):
            return send(batch, "async=1", async=async)
        async def fetch():
            async with lock: pass
    """
    assert ported_body(source).splitlines() == [
        "def move(batch, non_blocking=False):",
        '    return send(batch, "async=1", non_blocking=non_blocking)',
        "async def fetch():",
        "    async with lock: pass",
    ]


def test_a_file_with_nothing_else_to_convert_is_mended_too():
    port = convert_files({"main.py": "import torch", "move.py": "def move(async=True): ...\n"})
    assert port.files[1].content == b"def move(non_blocking=True): ...\n"
